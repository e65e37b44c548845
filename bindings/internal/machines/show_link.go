package machines

import (
	"cmp"
	"fmt"
	"slices"

	"weft/bindings/internal/api"
	"weft/bindings/internal/inspect"
	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/switched"
	"weft/machine/units"
)

// inBits is a rate as people give that of a link.
func inBits(rate units.Rate) string {
	bits := 8 * float64(rate)
	switch {
	case bits >= 1e9:
		return fmt.Sprintf("%.5gGbit/s", bits/1e9)
	case bits >= 1e6:
		return fmt.Sprintf("%.5gMbit/s", bits/1e6)
	}
	return fmt.Sprintf("%.6gbit/s", bits)
}

func showLink(r *api.Runtime, link fabric.Link) []string {
	a, b := link.Ends()
	head := fmt.Sprintf("joins port %d of %s and port %d of %s, at %s", a.Port, a.Device, b.Port, b.Device, inBits(link.Rate()))
	if link.Failed() {
		head += "; cut"
	}
	if r.Host.Live != nil {
		return []string{head, "in a live run nothing crosses it"}
	}
	if metered, ok := link.(meteredLink); ok {
		return []string{head, "from " + a.Device + ": " + showLoad(r, metered, 0), "from " + b.Device + ": " + showLoad(r, metered, 1)}
	}
	lines := []string{head}
	for _, source := range r.World().Sources() {
		if owner, ok := source.(interface{ Links() []fabric.Link }); !ok || !slices.Contains(owner.Links(), link) {
			continue
		}
		for _, part := range source.Usage() {
			if cmp.Or(part.Link, part.Name) == link.Name() {
				lines = append(lines, fmt.Sprintf("%s: busy %s of the time; longest queue %d", part.Name, inspect.Share(part.Busy, r.World().Now()), part.PeakQueue))
			}
		}
	}
	return lines
}

// showLoad describes one direction of a link. Each model has its own unit for a queue.
func showLoad(r *api.Runtime, link meteredLink, end int) string {
	return fmt.Sprintf("busy %s of the time; %s: %.0f", inspect.Share(link.Busy(end), r.World().Now()), queueName(link, end), queueAt(link, end))
}

func queueName(link meteredLink, end int) string { return link.Tap(end).Unit(probe.Level) }

func queueAt(link meteredLink, end int) float64 {
	level, stop := link.Tap(end).Follow(probe.Level, func(units.Time, float64) {})
	stop()
	return level
}

// showSwitch lists the outputs that matter most first: the cut ones, then those with a queue, then the busiest.
func showSwitch(r *api.Runtime, s *switched.Switch) []string {
	type output struct {
		line       string
		cut, queue float64
		busy       units.Time
	}
	var outputs []output
	for _, link := range s.Links() {
		here, there := link.Ends()
		end := 0
		if here.Device != s.Name() {
			here, there, end = there, here, 1
		}
		o := output{line: fmt.Sprintf("port %d to %s", here.Port, there.Device)}
		if link.Failed() {
			o.line, o.cut = o.line+" (cut)", 1
		}
		if metered, ok := link.(meteredLink); ok && r.Host.Live == nil {
			o.line, o.queue, o.busy = o.line+": "+showLoad(r, metered, end), queueAt(metered, end), metered.Busy(end)
		}
		outputs = append(outputs, o)
	}
	slices.SortStableFunc(outputs, func(a, b output) int {
		return cmp.Or(cmp.Compare(b.cut, a.cut), cmp.Compare(b.queue, a.queue), cmp.Compare(b.busy, a.busy))
	})
	head := inspect.Count(len(outputs), "link", "links")
	if s.Failed() {
		head += "; failed"
	}
	return append([]string{head}, inspect.List("outputs, the most loaded first", slices.Values(outputs), func(o output) string { return o.line })...)
}
