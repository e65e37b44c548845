package flows

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"weft/machine/units"
)

const (
	maxRounds   = 40  // of the sources' bounds feeding one another
	maxReleases = 300 // in one source's busy period
	// longest is the largest bound worth the name.
	longest = float64(maxPeriod)
)

// A source is a node's link with the flows that queue for it.
type source struct {
	*network
	wire *wire
	// reach is the wires that its packets, or any that may hold them up, can wait for. Each comes before those that it leads to.
	reach []*wire
}

// findBounds gives each flow its bound, or the reason for having none. A source's bound depends on
// how long the others' packets can linger, so all are raised together until none moves.
func (n *network) findBounds() {
	n.findCosts()
	var sources []*source
	for _, f := range n.live {
		if f.noBound == "" {
			f.bound = 0
		}
		if first := f.passages[0]; first == first.wire.passages[0] {
			s := &source{network: n, wire: first.wire}
			s.refuse(cmp.Or(n.unsound, s.findReach()))
			sources = append(sources, s)
		}
	}
	for round, moved := 0, true; moved; round++ {
		moved = false
		for _, s := range sources {
			if s.raise() {
				if moved = true; round >= maxRounds {
					s.refuse(s.unending())
				}
			}
		}
	}
	n.allowForTimeouts(sources)
}

// refuse takes away the bounds of the source's flows, if there is a reason.
func (s *source) refuse(reason string) {
	for _, p := range s.wire.passages {
		if f := p.flow; reason != "" && f.noBound == "" {
			f.bound, f.noBound = units.Never, reason
		}
	}
}

// allowForTimeouts withdraws the bounds of sources whose packets, or whose rivals, a router may spill.
func (n *network) allowForTimeouts(sources []*source) {
	timeout := n.machine.Hardware().SpillAfter
	if timeout == 0 {
		return
	}
	reasons := make([]string, len(sources))
	for i, s := range sources {
		for _, w := range s.reach {
			for _, p := range w.passages {
				if reasons[i] == "" && p.hop > 0 && p.flow.bound >= timeout {
					reasons[i] = fmt.Sprintf("%s may wait longer than the port timeout of %v, and be spilled", p.flow.Name, timeout)
				}
			}
		}
	}
	for i, s := range sources {
		s.refuse(reasons[i])
	}
}

// findReach fills s.reach, and returns why the bound does not hold there, or "".
func (s *source) findReach() string {
	const open, closed = 1, 2
	state := make([]byte, len(s.wires))
	var visit func(w *wire) string
	visit = func(w *wire) string {
		switch state[w.index] {
		case open:
			return fmt.Sprintf("routes wait for one another in a cycle through %s, so they can deadlock", w.name)
		case closed:
			return ""
		}
		state[w.index] = open
		for _, p := range w.passages {
			if next := p.flow.passages[p.hop+1:]; len(next) > 0 {
				if reason := visit(next[0].wire); reason != "" {
					return reason
				}
			}
		}
		state[w.index], s.reach = closed, append(s.reach, w)
		return s.flaw(w)
	}
	reason := visit(s.wire)
	slices.Reverse(s.reach)
	return reason
}

// raise works out the bounds of the source's flows again, and reports whether any grew. It goes through a busy
// period that starts with each of them releasing a packet; one released in it is delivered once all before it are.
func (s *source) raise() (grew bool) {
	if s.wire.passages[0].flow.noBound != "" {
		return false
	}
	var done float64
	for released, step := 0.0, 0; step < maxReleases && s.wire.load() < 1; step++ {
		// Late in a long busy period, the releases of a stretch of time are taken together.
		until, next := released+released*float64(step)/(8*maxReleases), math.Inf(1)
		if done = s.finish(until, done); done >= longest {
			break
		}
		for _, p := range s.wire.passages {
			next = min(next, p.flow.releases(until)*float64(p.flow.Period))
			if bound := units.Time(math.Ceil(s.delivery(p, until, done) - released)); bound > p.flow.bound {
				p.flow.bound, grew = bound, true
			}
		}
		if released = next; released >= done {
			return grew
		}
	}
	s.refuse(s.unending())
	return true
}

// releases is the most packets that a flow releases in a closed interval.
func (f *flow) releases(interval float64) float64 { return math.Floor(interval/float64(f.Period)) + 1 }

// alive is the most packets of a flow that exist at some time within a window.
func (f *flow) alive(window float64) float64 {
	if f.noBound != "" {
		return math.Inf(1)
	}
	return f.releases(window + float64(f.bound))
}

// finish is the latest that the source's packets released up to a time are delivered. It is at least atLeast.
func (s *source) finish(released, atLeast float64) float64 {
	const tries = 50
	window := atLeast
	for range tries {
		done := s.work(released, window)
		if done <= window {
			return window
		}
		window = done
	}
	return max(window, s.work(released, math.Inf(1)))
}

// unending says why the source's queue may grow for ever.
func (s *source) unending() string {
	busiest := slices.MaxFunc(s.reach, func(a, b *wire) int { return cmp.Compare(a.load(), b.load()) })
	if load := busiest.load(); load >= 1 {
		return fmt.Sprintf("%s is overloaded: its flows need %.0f%% of its time", busiest.name, math.Ceil(100*load))
	}
	return fmt.Sprintf("the queue at %s may grow without end, if every packet is blocked for as long as it can be", s.wire.name)
}
