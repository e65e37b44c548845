package player

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weft/lib/mpi/internal/critical"
	"weft/lib/mpi/internal/engine"
	"weft/machine/sim"
)

// listed bounds each list in a report.
const listed = 8

// A wait is a request that holds a rank up, with the place of its operation.
type wait struct {
	place   critical.Place
	request interface {
		sim.Reason
		Blocker() *engine.Rank
	}
}

func (p *player) describe(w wait) string {
	return fmt.Sprintf("%s: rank %d waits for %s", p.where(w.place), w.place.Rank, w.request.WaitingFor())
}

func (p *player) sortedWaits() []wait {
	waits := p.format.waits()
	slices.SortStableFunc(waits, func(a, b wait) int {
		return cmp.Or(cmp.Compare(a.place.Rank, b.place.Rank), cmp.Compare(a.place.Line, b.place.Line))
	})
	return waits
}

// unfinished says why a job that is at rest is not over, or returns nil if it is.
func (p *player) unfinished() error {
	waits, strays := p.sortedWaits(), p.strays()
	if len(waits) == 0 {
		if err := p.format.unmatched(); err != nil || len(strays) == 0 {
			return err
		}
		strays[0] += ", and the trace ends with no receive for it"
		return errors.New(strings.Join(strays, "\n  "))
	}
	first := map[int]int{} // each rank's first wait
	for i, w := range slices.Backward(waits) {
		first[int(w.place.Rank)] = i
	}
	for i, w := range waits {
		if blocker := w.request.Blocker(); blocker != nil {
			if _, waiting := first[blocker.Index()]; !waiting {
				head := fmt.Sprintf("%s, but %v has ended", p.describe(w), blocker)
				return errors.New(p.report(head, strays, slices.Delete(waits, i, i+1)))
			}
		}
	}
	// Whoever waits for one rank waits for one that is stuck too, so following them ends at a wildcard or in a cycle.
	var chain []int
	inChain := map[int]int{}
	for i := 0; ; i = first[waits[i].request.Blocker().Index()] {
		if at, again := inChain[i]; again {
			return p.cycle(waits, chain[at:], strays)
		}
		if waits[i].request.Blocker() == nil {
			head := p.describe(waits[i]) + ", but every other rank has ended or waits too"
			return errors.New(p.report(head, strays, slices.Delete(waits, i, i+1)))
		}
		inChain[i], chain = len(chain), append(chain, i)
	}
}

func (p *player) cycle(waits []wait, cycle []int, strays []string) error {
	var names []string
	var ordered []wait
	for n, i := range cycle {
		if ordered = append(ordered, waits[i]); n < listed {
			names = append(names, "rank "+strconv.Itoa(int(waits[i].place.Rank)))
		} else if n == listed {
			names = append(names, fmt.Sprintf("%d more", len(cycle)-listed))
		}
		waits[i].request = nil
	}
	ordered = append(ordered, slices.DeleteFunc(waits, func(w wait) bool { return w.request == nil })...)
	head := fmt.Sprintf("%s: deadlock at %v: the trace waits in a cycle, %s -> %s", p.where(ordered[0].place), p.world.Now(), strings.Join(names, " -> "), names[0])
	return &sim.Deadlock{Report: strings.Join(slices.Concat([]string{head}, p.list(ordered), strays), "\n  ")}
}

func (p *player) report(head string, strays []string, others []wait) string {
	return strings.Join(slices.Concat([]string{head}, strays, p.list(others)), "\n  ")
}

func (p *player) list(waits []wait) (lines []string) {
	for _, w := range waits[:min(len(waits), listed)] {
		lines = append(lines, p.describe(w))
	}
	if len(waits) > listed {
		lines = append(lines, fmt.Sprintf("and %d more operations wait", len(waits)-listed))
	}
	return lines
}

// strays describes the messages that have arrived and that no receive has taken.
func (p *player) strays() (lines []string) {
	count := 0
	for s := range p.job.Strays {
		if count++; count <= listed {
			lines = append(lines, fmt.Sprintf("%s: %v has not received %v", p.where(s.Origin), s.To, s))
		}
	}
	if count > listed {
		lines = append(lines, fmt.Sprintf("and %d more messages are not received", count-listed))
	}
	return lines
}

// diagnose adds to the world's own report of a run that a fault has stalled, or that was cut short. The player is nil once it is over.
func (p *player) diagnose() []string {
	if p == nil {
		return nil
	}
	return p.list(p.sortedWaits())
}
