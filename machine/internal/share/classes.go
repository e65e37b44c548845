package share

import "math"

func (r *Resource) lane(i int) *lane {
	if i == 0 {
		return &r.first
	}
	return r.others[i-1]
}

// laneOf finds a class's lane, or adds it.
func (r *Resource) laneOf(class int) *lane {
	if l := &r.first; l.class == class && l.resource != nil {
		return l
	}
	return r.findLane(class)
}

func (r *Resource) findLane(class int) *lane {
	if l := &r.first; l.resource == nil {
		l.resource, l.class, l.crossing = r, class, l.room[:0]
	}
	for i := range 1 + len(r.others) {
		if l := r.lane(i); l.class == class {
			return l
		}
	}
	r.first.tighten()
	l := &lane{resource: r, class: class, capacity: r.capacity}
	r.others = append(r.others, l)
	return l
}

func (l *lane) load() float64 { return l.foreign + float64(l.own.weight*l.level) }

// arbitrate gives each class of a resource what the others leave it, and solves again until that changes nothing.
// Priorities need a round each. Weights may only approach their answer, since two classes can limit each other.
func (s *Solver) arbitrate() {
	const wholeSteps, mostRounds = 10, 1000
	for round := 0; len(s.contested) > 0 && round < mostRounds; round++ {
		unsettled := s.contested[:0]
		for _, r := range s.contested {
			changed := false
			for i := range 1 + len(r.others) {
				l := r.lane(i)
				if l.approach(s.allowance(l), round < wholeSteps) {
					changed = true
					s.touch(l, 0)
				}
			}
			if r.listed = changed; changed {
				unsettled = append(unsettled, r)
			}
		}
		s.contested = unsettled
		s.fill()
	}
}

// approach moves a lane's capacity towards its allowance, and reports whether it had to.
// Steps that are not whole shrink at each turn, since classes could otherwise swing for ever.
func (l *lane) approach(allowance float64, whole bool) bool {
	all := l.resource.capacity
	if allowance < 10*sameLimit*all {
		allowance = 0
	}
	gap := allowance - l.capacity
	if gap == 0 || allowance > 0 && math.Abs(gap) <= sameLevel*all {
		return false
	}
	if whole || allowance == 0 || l.step == 0 {
		l.capacity, l.step = allowance, math.Copysign(1, gap)
		return true
	}
	step := min(1.2*math.Abs(l.step), 1)
	if (gap < 0) != (l.step < 0) {
		step = math.Abs(l.step) / 2
	}
	l.capacity, l.step = l.capacity+float64(step*gap), math.Copysign(step, gap)
	return true
}

// allowance is what a class would get of a resource if it wanted it all, and the others no more than they have.
func (s *Solver) allowance(l *lane) float64 {
	r, own := l.resource, s.classes[l.class]
	for each, modest := 0.0, -1; ; {
		left, weight, count := r.capacity, own.Weight, 0
		for i := range 1 + len(r.others) {
			other := r.lane(i)
			switch class := s.classes[other.class]; {
			case other == l || class.Priority < own.Priority:
			case class.Priority > own.Priority || other.load() <= each*float64(class.Weight):
				left -= other.load()
				count++
			default:
				weight += class.Weight
			}
		}
		if count <= modest {
			return each * float64(own.Weight)
		}
		each, modest = max(each, left/float64(weight)), count
	}
}
