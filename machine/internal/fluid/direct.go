package fluid

import (
	"weft/machine/internal/spread"
	"weft/machine/units"
)

// Most networks have fixed, shortest routes and no fault. A route is then a list of links, with nothing to divide or to go round.

// A cable is all that a sound link adds to a route.
type cable struct {
	rate  units.Rate
	delay units.Time
}

// A survey keeps count of what rules out the short cuts.
type survey struct {
	faults int // links and switches
	// usual is the first cable between switches, and unusual counts those that differ.
	usual   cable
	unusual int
}

// recable notes a change to a link between switches. A new one had the zero cable.
func (s *survey) recable(from, to cable) {
	if s.usual == (cable{}) {
		s.usual = to
	}
	if from != (cable{}) && from != s.usual {
		s.unusual--
	}
	if to != s.usual {
		s.unusual++
	}
}

func (s *survey) setFaulty(was, is bool) {
	if is && !was {
		s.faults++
	} else if was && !is {
		s.faults--
	}
}

// findDirect is find, or else reports false.
func (f *finder) findDirect(r *route, s *sender) bool {
	e := f.engine
	if e.survey.faults > 0 {
		return false
	}
	if f.links = e.router.Shortest(f.links[:0], s.from, s.way, s.flow); len(f.links) == 0 {
		return false
	}
	parts, at, speed, delay := r.Parts[:0], int32(e.graph.Nodes[s.from]), 0.0, units.Time(0)
	evenIn := e.epoch
	for depth, number := range f.links {
		l, side := &e.links[number], 0
		if l.devices[0] != at {
			side = 1
		}
		if at, delay = l.devices[1-side], delay.Add(l.delay); depth > 0 {
			delay = delay.Add(e.RoutingDelay)
		}
		if rate := float64(l.rate); depth == 0 {
			speed = rate
		} else if rate != speed {
			speed, evenIn = min(speed, rate), 0
		}
		parts = append(parts, spread.Part{Hop: 2*int(number) + side, Share: 1, Depth: depth})
	}
	*r = route{Path: spread.Path{Parts: parts, Delay: delay, Blocked: -1}, speed: speed, switches: len(parts) - 1, survival: 1, direct: true, evenIn: evenIn}
	return true
}

// even reports whether the first link of a route can stand for all.
func (e *engine) even(r *route) bool { return r.evenIn == e.epoch }

// mirror returns a route that takes as long as the way back does, or else nil. It may cross other links, and may fill in back.
func (f *finder) mirror(back, there *route) *route {
	if !there.direct || f.engine.survey.unusual > 0 {
		return nil
	}
	if f.engine.even(there) {
		return there
	}
	parts := back.Parts[:0]
	for depth := range there.Parts {
		parts = append(parts, spread.Part{Hop: there.Parts[len(there.Parts)-1-depth].Hop ^ 1, Share: 1, Depth: depth})
	}
	*back = *there
	back.Parts = parts
	return back
}
