package rtikit

import (
	"fmt"
	"slices"
	"strconv"

	"weft/bindings/internal/api"
	"weft/machine/fabric"
)

func (w *rtiWorld) use(m fabric.Machine) {
	if !slices.Contains(w.used, m) {
		w.used = append(w.used, m)
		fabric.AddSurvey(m, w.survey())
	}
}

// survey records, in decimal, the multicast copies that found no subscription on each node whose script uses rti.
func (w *rtiWorld) survey() fabric.Survey {
	return fabric.Survey{
		Name:    "multicasts",
		Explain: func([]fabric.Encoded) []string { return nil },
		Take: func(n *fabric.Node) fabric.Encoded {
			if kit := w.kits[n]; kit != nil && kit.mcast != nil {
				return fabric.Encoded(strconv.Itoa(kit.mcast.Counters().Unsubscribed))
			}
			return "0"
		},
	}
}

// toReport returns the records of a machine if this process is to speak for it. In a live run only the first
// that could does, since each would see the machine at another moment.
func (w *rtiWorld) toReport(m fabric.Machine) []fabric.Encoded {
	records, _ := w.survey().Records(m.World().Current(), m) // a job that has failed says so itself
	if first := slices.IndexFunc(records, func(r fabric.Encoded) bool { return r != "" }); first < 0 || m.Nodes()[first].Remote {
		return nil
	}
	return records
}

// UndeliveredEvents says what each federation of the current world missed.
func UndeliveredEvents(host *api.Host) (notes []string) {
	world := api.PerWorld[rtiWorld](host)
	for _, m := range world.used {
		if (host.Live != nil || slices.Contains(world.machines, m)) && world.toReport(m) != nil {
			notes = append(notes, world.federation(m).Undelivered())
		}
	}
	return notes
}

// UndeliveredMulticasts says what the current world missed by leaving groups, or returns "".
func UndeliveredMulticasts(host *api.Host) string {
	world, left := api.PerWorld[rtiWorld](host), 0
	for _, m := range world.used {
		for _, record := range world.toReport(m) {
			count, _ := strconv.Atoi(string(record))
			left += count
		}
	}
	if left == 0 {
		return ""
	}
	return fmt.Sprintf("undelivered multicast messages: %d because the node had unsubscribed", left)
}
