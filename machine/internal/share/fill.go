package share

import (
	"math"

	"weft/machine/internal/cache"
)

// Rates that differ by less than these shares are taken as equal: for a group's new level, and for which of two
// lanes limits a flow. The second is the larger, so that rounding never passes flows to and fro.
const (
	sameLevel = 1e-11
	sameLimit = 1e-9
)

// touch notes a change in a lane's load or capacity, which cannot make it fill at a rate below from.
func (s *Solver) touch(l *lane, from float64) {
	if r := l.resource; r.others != nil && !r.listed {
		r.listed, s.contested = true, append(s.contested, r)
	}
	if l.own.count == 0 && (l.foreign <= l.capacity*(1+sameLimit) || len(l.crossing) == 0) {
		return
	}
	if even := l.capacity / l.weight; even > from {
		from = even
	}
	if l.own.count > 0 {
		if left := (l.capacity - l.foreign) / l.own.weight; left > from {
			from = left
		}
		if l.level < from {
			from = l.level
		}
	}
	if l.place == 0 || from < s.unsettled[l.place-1].key {
		s.unsettled.set(l, &l.place, from, 0)
	}
}

// fill is progressive filling that visits only the lanes which a change reaches. It takes them in order of
// rate, so that every lower rate is final, and presumes that a group keeps its level until it is shown otherwise.
func (s *Solver) fill() {
	for len(s.unsettled) > 0 {
		l := s.unsettled[0].item
		s.unsettled.remove(l.place)
		level := s.fillsAt(l)
		if math.IsInf(level, 1) {
			continue
		}
		if l.own.count > 0 && level > l.level*(1+sameLevel) {
			if s.postpone(l, l.level) {
				continue
			}
			s.setLevel(l, level) // for now: another lane may fill first, and take members away
		}
		if s.postpone(l, level) {
			continue
		}
		if l.own.count == 0 {
			l.level = level
		} else if level < l.level*(1-sameLevel) {
			s.setLevel(l, level)
		}
		s.capture(l)
	}
}

// postpone puts a lane back if another comes before the given rate.
func (s *Solver) postpone(l *lane, rate float64) bool {
	if len(s.unsettled) == 0 || rate <= s.unsettled[0].key*(1+sameLevel) {
		return false
	}
	s.unsettled.set(l, &l.place, rate, 0)
	return true
}

// fillsAt is the rate at which a lane is full, if the groups that are slower keep their levels. It may be infinite.
func (s *Solver) fillsAt(l *lane) float64 {
	l.tighten()
	if l.own.count > 0 {
		if level := (l.capacity - l.foreign) / l.own.weight; level >= l.highest {
			return level
		}
	}
	l.foreign, l.highest, l.weight = 0, 0, l.own.weight
	for _, e := range l.crossing {
		l.foreign += float64(e.weight * e.booked)
		l.weight += e.weight
		if e.booked > l.highest {
			l.highest = e.booked
		}
	}
	s.visits += len(l.crossing)
	if l.own.count == 0 {
		if l.foreign <= l.capacity*(1+sameLimit) {
			return math.Inf(1)
		}
	} else if level := (l.capacity - l.foreign) / l.own.weight; level >= l.highest {
		return level
	}
	for level, slower := l.capacity/l.weight, 0; ; {
		left, weight, count := l.capacity, l.own.weight, 0
		for _, e := range l.crossing {
			if e.booked < level {
				left -= float64(e.weight * e.booked)
				count++
			} else {
				weight += e.weight
			}
		}
		s.visits += len(l.crossing)
		if count <= slower || weight == 0 {
			return level
		}
		level, slower = max(level, left/weight), count
	}
}

// setLevel gives a group a new rate, and tells the lanes to which that can matter.
func (s *Solver) setLevel(g *lane, level float64) {
	const manyEdges, margin, ahead = 16, 2, 16
	now, from := s.world.Now(), min(g.level, level)
	g.clock, g.since, g.level = g.clockAt(now), now, level
	s.retime(g)
	if level > g.ceiling {
		for _, e := range g.edges[g.tight:] {
			e.lane.loose--
		}
		g.tight, g.ceiling = len(g.edges), math.Inf(1)
	}
	s.visits += g.tight
	for i := g.tight - 1; i >= 0; i-- {
		if i >= ahead { // a crowd's edges do not fit in the cache
			cache.Fetch(g.edges[i-ahead])
		}
		e := g.edges[i]
		l := e.lane
		e.book(level)
		if len(g.edges) < manyEdges || l.own.count > 0 || margin*l.foreign > l.capacity || l.resource.others != nil {
			s.touch(l, from)
			continue
		}
		e.book(margin * level)
		g.tight--
		g.swap(i, g.tight)
		g.ceiling = min(g.ceiling, e.booked)
		l.loose++
	}
}

// capture takes over the flows that cross a full lane faster than its level.
func (s *Solver) capture(l *lane) {
	limit := l.level * (1 + sameLimit)
	if l.highest <= limit {
		return
	}
	s.visits += len(l.crossing)
	l.highest = 0
	for i := len(l.crossing) - 1; i >= 0; i-- {
		e := l.crossing[i]
		if e.booked <= limit {
			l.highest = max(l.highest, e.booked)
			continue
		}
		for range e.count {
			f := e.uses.flow
			done := s.Done(f)
			s.leave(f)
			s.join(f, l, done)
			for j := range f.uses {
				if other := f.uses[j].lane; other != l {
					s.touch(other, l.level)
				}
			}
		}
	}
	l.foreign = 0
	for _, e := range l.crossing {
		l.foreign += float64(e.weight * e.booked)
	}
}
