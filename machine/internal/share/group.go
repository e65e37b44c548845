package share

import (
	"math"

	"weft/machine/units"
)

// A lane is one class's part of a resource. It is also the group of the flows that it limits, its members.
// What a flow touches of a lane that it only crosses comes first, to fill few cache lines.
type lane struct {
	resource *Resource
	class    int
	capacity float64
	weight   float64  // the amounts of all its uses
	crossing []*edge  // the uses of other groups
	room     [2]*edge // for the first of them
	foreign  float64  // the load that they have booked
	highest  float64  // no less than the level of any of them
	loose    int32    // how many of them are booked above their level
	place    int32    // in Solver.unsettled
	own      edge     // its members' uses of it

	level   float64    // the rate of each member
	members heap[Flow] // by the clock's reading at which each drains
	clock   float64    // the work that a member since the first would have done
	since   units.Time // when the clock read that
	// edges lead to the other lanes that the members use. The first so many are tight: they hear of each new level.
	// The others have room to spare, and hear nothing until the level passes the ceiling.
	edges   []*edge
	tight   int
	ceiling float64

	dueAt    units.Time
	duePlace int32 // in Solver.due
	retimed  bool
	step     float64 // the share of the way to its allowance that it last moved, with its sign
}

// An edge is all the uses that the members of one group make of one lane.
type edge struct {
	count           int
	weight, booked  float64
	group, lane     *lane
	uses            *use
	inGroup, inLane int
}

type use struct {
	flow       *Flow
	lane       *lane
	amount     float64
	edge       *edge
	prev, next *use
}

// offer estimates the rate that the lane would give to one more flow.
func (l *lane) offer(amount float64) float64 {
	return max((l.capacity-l.foreign)/(l.own.weight+amount), l.capacity/(l.weight+amount))
}

func (l *lane) clockAt(now units.Time) float64 {
	return l.clock + float64(l.level*(now-l.since).Seconds())
}

// lastInstant stands for any beyond the clock's range. It is no error until it comes, since the rate may yet rise.
const lastInstant = units.Never - 1

// firstDrains is when the first member will have done its work, to the nearest picosecond.
func (l *lane) firstDrains(now units.Time) units.Time {
	if len(l.members) == 0 || math.IsInf(l.members[0].key, 1) {
		return units.Never
	}
	left := l.members[0].key - l.clock
	switch {
	case left <= 0:
		return now
	case l.level == 0:
		return units.Never
	}
	ps := math.Round(left * float64(units.Second) / l.level)
	if ps >= float64(lastInstant-l.since) {
		return lastInstant
	}
	return max(now, l.since+units.Time(ps))
}

// join makes a flow, which has done so much, a member of a group.
func (s *Solver) join(f *Flow, g *lane, done float64) {
	now := s.world.Now()
	if g.own.count == 0 {
		g.clock, g.since, g.ceiling = 0, now, math.Inf(1)
	}
	f.group, f.origin = g, g.clockAt(now)-done
	g.members.set(f, &f.place, f.origin+f.size, f.serial)
	s.retime(g)
	for i := range f.uses {
		u := &f.uses[i]
		l := u.lane
		e := &g.own
		if l != g {
			e = s.edgeBetween(g, l)
			l.foreign += float64(u.amount * e.booked)
		}
		if u.edge, u.prev, u.next = e, nil, e.uses; u.next != nil {
			u.next.prev = u
		}
		e.uses = u
		e.count++
		e.weight += u.amount
		l.weight += u.amount
	}
}

func (s *Solver) leave(f *Flow) {
	g := f.group
	g.members.remove(f.place)
	s.retime(g)
	for i := range f.uses {
		u := &f.uses[i]
		e, l := u.edge, u.lane
		if u.next != nil {
			u.next.prev = u.prev
		}
		if u.prev != nil {
			u.prev.next = u.next
		} else {
			e.uses = u.next
		}
		// Sums start afresh whenever they can, so that rounding does not add up.
		switch e.count--; e.count {
		case 0:
			e.weight = 0
		case 1:
			e.weight = e.uses.amount
		default:
			e.weight -= u.amount
		}
		l.weight -= u.amount
		if l != g {
			if l.foreign -= float64(u.amount * e.booked); e.count == 0 {
				s.removeEdge(e)
			}
		}
		if len(l.crossing) == 0 {
			l.weight, l.foreign, l.highest = l.own.weight, 0, 0
		}
	}
}

// edgeBetween finds the edge from a group to a lane, or makes a tight one.
func (s *Solver) edgeBetween(g, l *lane) *edge {
	shorter := g.edges
	if len(l.crossing) < len(shorter) {
		shorter = l.crossing
	}
	for _, e := range shorter {
		if e.group == g && e.lane == l {
			return e
		}
	}
	var e *edge
	if last := len(s.spare) - 1; last >= 0 {
		e, s.spare = s.spare[last], s.spare[:last]
	} else {
		e = new(edge)
	}
	e.group, e.lane, e.booked, e.inGroup, e.inLane = g, l, g.level, len(g.edges), len(l.crossing)
	g.edges, l.crossing, l.highest = append(g.edges, e), append(l.crossing, e), max(l.highest, g.level)
	g.swap(e.inGroup, g.tight)
	g.tight++
	return e
}

func (s *Solver) removeEdge(e *edge) {
	g, l := e.group, e.lane
	if e.inGroup < g.tight {
		g.tight--
		g.swap(e.inGroup, g.tight)
	} else {
		l.loose--
	}
	g.swap(e.inGroup, len(g.edges)-1)
	g.edges = g.edges[:len(g.edges)-1]
	last := l.crossing[len(l.crossing)-1]
	l.crossing[e.inLane], last.inLane = last, e.inLane
	l.crossing = l.crossing[:len(l.crossing)-1]
	s.spare = append(s.spare, e)
}

func (l *lane) swap(i, j int) {
	if i != j {
		a, b := l.edges[i], l.edges[j]
		l.edges[i], l.edges[j], a.inGroup, b.inGroup = b, a, j, i
	}
}

// book counts an edge in its lane's load at a level.
func (e *edge) book(level float64) {
	l := e.lane
	l.foreign += float64(e.weight * (level - e.booked))
	if e.booked = level; level > l.highest {
		l.highest = level
	}
}

// tighten has every group that crosses the lane book its true level from now on.
func (l *lane) tighten() {
	for i := 0; l.loose > 0; i++ {
		if e := l.crossing[i]; e.inGroup >= e.group.tight {
			e.group.swap(e.inGroup, e.group.tight)
			e.group.tight++
			l.loose--
			e.book(e.group.level)
		}
	}
}
