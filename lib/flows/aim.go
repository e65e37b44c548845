package flows

import (
	"cmp"
	"slices"

	"weft/machine/units"
)

// An aim is the search for the worst case of one flow's first packet. It starts with that flow alone, and
// times each other flow to ask for a wire just before the target, or something that the target waits for, would get it.
type aim struct {
	*search
	best *play
	left int // runs
}

func (s *search) aimAt(target *flow) {
	a := &aim{search: s, best: s.try(s.only(target), shortRun), left: s.runs}
	a.obstruct(target, 0)
	a.wander()
}

func (a *aim) latency(p *play) units.Time {
	if s := &p.streams[a.best.target.index]; s.lost == "" {
		return s.first
	}
	return units.Never
}

func (a *aim) finished() bool {
	return a.left <= 0 || a.err != nil || a.latency(a.best) >= a.best.target.bound
}

// obstruct puts rivals in the way of a flow's first packet, from one hop on, and then in theirs.
func (a *aim) obstruct(victim *flow, from int) {
	for _, at := range victim.passages[from:] {
		for _, rival := range rivalsOf(at) {
			if a.finished() || a.best.phases[rival.flow.index] != units.Never {
				continue
			}
			if p := a.place(rival, at, 0); p != nil && a.latency(p) > a.latency(a.best) {
				a.best = p
				a.obstruct(rival.flow, rival.hop+1)
			}
		}
	}
}

// rivalsOf lists the other users of a wire, in the order in which round-robin serves them all first, the dearest of each input first.
func rivalsOf(at *passage) []*passage {
	rivals := slices.DeleteFunc(slices.Clone(at.wire.passages), func(p *passage) bool {
		return p == at || at.hop > 0 && p.input == at.input
	})
	wraps := func(p *passage) int { return min(1, max(0, at.input-p.input)) }
	slices.SortStableFunc(rivals, func(p, q *passage) int {
		return cmp.Or(cmp.Compare(wraps(p), wraps(q)), cmp.Compare(p.input, q.input), cmp.Compare(q.whole, p.whole))
	})
	return rivals
}

// place runs the best plan with a rival moved to ask for a wire just before, or earlier by lead, it went to another flow.
func (a *aim) place(rival, at *passage, lead units.Time) *play {
	grants, alone := a.best.streams[at.flow.index].grants, a.alone[rival.flow.index]
	if len(grants) <= at.hop || len(alone) <= rival.hop {
		return nil
	}
	phase := grants[at.hop] - alone[rival.hop] - lead - 1
	if at.hop == 0 {
		phase = a.best.phases[at.flow.index] - lead - 1 // a node's queue is first come, first served
	}
	for _, p := range rival.flow.passages[:rival.hop] {
		phase -= units.Time(p.wire.pace - p.wire.token)
	}
	next := a.best.plan
	next.phases = slices.Clone(next.phases)
	next.phases[rival.flow.index] = phase
	earliest := slices.Min(next.phases)
	for i, phase := range next.phases {
		if phase != units.Never {
			next.phases[i] = phase - earliest
		}
	}
	a.left--
	return a.try(next, shortRun)
}

// wander moves flows at random, and keeps each move that loses nothing. It ends when it has long found nothing.
func (a *aim) wander() {
	const patience = 4 // moves for each flow
	for idle := 0; idle < patience*len(a.live) && !a.finished(); idle++ {
		active := slices.DeleteFunc(slices.Clone(a.live), func(f *flow) bool { return a.best.phases[f.index] == units.Never })
		victim := active[a.random.IntN(len(active))]
		at := victim.passages[a.random.IntN(len(victim.passages))]
		rival := at.wire.passages[a.random.IntN(len(at.wire.passages))]
		if rival == at {
			continue
		}
		var lead units.Time
		if a.random.IntN(2) == 0 {
			lead = units.Time(a.random.Float64() * min(float64(a.latency(a.best)), longest))
		}
		if p := a.place(rival, at, lead); p != nil && a.latency(p) >= a.latency(a.best) {
			if a.latency(p) > a.latency(a.best) {
				idle = 0
			}
			a.best = p
		}
	}
}
