// Package share divides resources, such as links, among flows: max-min fairly within a class, and by priority and
// weight between classes. It has one event for each instant at which something changes, whatever the flows' sizes.
//
// The flows that one resource limits all have one rate, so they form a group with one clock, and a new rate
// costs the same for one flow as for thousands. A change spreads from group to group only as far as it alters a rate.
package share

import (
	"cmp"
	"math"
	"slices"

	"weft/machine/sim"
	"weft/machine/units"
)

// A Class is a kind of flow. On each resource it gets only what those of a higher Priority leave,
// and shares that with its equals by Weight, however many flows each has.
type Class struct{ Priority, Weight int }

// A Resource has a capacity, in units a second. It must not be copied once it is used.
type Resource struct {
	// ID is its owner's.
	ID       int
	capacity float64
	flows    int32
	listed   bool    // in Solver.contested
	carried  float64 // for the flows that have stopped
	others   []*lane // of further classes
	first    lane
}

// A Use says that each unit of a flow's work takes so much of a resource.
type Use struct {
	Resource *Resource
	Amount   float64
}

// An Owner hears from an event that its flow has done all its work. It must then Stop or Extend it.
type Owner interface{ Drained() }

// A Flow is work under way. It can be started again once it has stopped, and must not be copied.
type Flow struct {
	Owner Owner
	Class int
	// Cap, if above zero when the flow starts, bounds its rate.
	Cap float64

	group   *lane
	uses    []use
	origin  float64 // the group's clock, less the work done
	size    float64
	serial  uint64
	place   int32 // among the group's members
	drained bool
	limit   *Resource // stands for Cap
}

// A Solver holds the flows of one network.
type Solver struct {
	world          *sim.World
	classes        []Class
	settle, finish sim.Event
	unsettled      heap[lane] // by the least rate at which each may differ from before
	due            heap[lane] // by when the first member drains
	retimed        []*lane
	contested      []*Resource // those with several classes, whose loads have changed
	drained        []*Flow
	spare          []*edge
	started        uint64
	crowd          crowd
	// visits counts the edges looked at, for tests of cost.
	visits int
}

// afterProcesses is the rank of timeouts, so that one solution covers all that processes do at an instant.
const afterProcesses = sim.MaxRank + 2

// New returns a solver. With one class, the list may be empty.
func New(w *sim.World, classes []Class) *Solver {
	s := &Solver{world: w, classes: classes}
	s.settle.Init(afterProcesses, sim.HandlerFunc(s.solve))
	s.finish.Init(0, sim.HandlerFunc(s.drain))
	s.crowd.deadline.Init(0, sim.HandlerFunc(s.hurry))
	return s
}

// SetCapacity acts at once on the flows under way. With none left, they wait.
func (s *Solver) SetCapacity(r *Resource, capacity float64) {
	r.capacity = capacity
	if r.others == nil {
		r.first.capacity = capacity
	}
	if r.flows > 0 {
		s.touch(&r.first, 0)
		s.hurry()
	}
}

// Start sets a flow to do so much work, which may be infinite. It needs a Cap or a use, and no two uses of one resource.
func (s *Solver) Start(f *Flow, work float64, uses []Use) {
	f.uses = slices.Grow(f.uses[:0], len(uses))
	for _, u := range uses {
		if u.Amount > 0 {
			f.uses = append(f.uses, use{flow: f, lane: u.Resource.laneOf(f.Class), amount: u.Amount})
		}
	}
	if f.Cap > 0 {
		if f.limit == nil {
			f.limit = new(Resource)
		}
		s.SetCapacity(f.limit, f.Cap)
		f.uses = append(f.uses, use{flow: f, lane: f.limit.laneOf(0), amount: 1})
	}
	// Any group would do, but a good guess saves moving it.
	group, least := f.uses[0].lane, math.Inf(1)
	for i := range f.uses {
		u := &f.uses[i]
		u.lane.resource.flows++
		if rate := u.lane.offer(u.amount); rate < least {
			group, least = u.lane, rate
		}
	}
	if group.own.count == 0 {
		group.level = least
	}
	s.started++
	f.size, f.serial, f.drained = work, s.started, false
	s.join(f, group, 0)
	for i := range f.uses {
		s.touch(f.uses[i].lane, 0)
	}
	if s.crowd.running++; s.crowd.running == 1 {
		s.crowd.since = s.world.Now()
	}
	s.changed(f, group, work)
}

// Extend gives a flow more work.
func (s *Solver) Extend(f *Flow, work float64) {
	f.size, f.drained = f.size+work, false
	f.group.members.move(f.place, f.origin+f.size, f.serial)
	s.retime(f.group)
	s.wake()
}

// Stop ends a flow, and returns the work that it has done.
func (s *Solver) Stop(f *Flow) float64 {
	done, group := s.Done(f), f.group
	s.leave(f)
	f.group, f.drained = nil, false
	for i := range f.uses {
		u := &f.uses[i]
		r := u.lane.resource
		r.flows--
		r.carried += float64(done * u.amount)
		s.touch(u.lane, math.Inf(1))
	}
	s.crowd.running--
	s.changed(f, group, done)
	return done
}

// Done is the work that a running flow has done.
func (s *Solver) Done(f *Flow) float64 {
	if f.drained {
		return f.size
	}
	return min(max(f.group.clockAt(s.world.Now())-f.origin, 0), f.size)
}

// Carried is all that flows have taken of a resource so far.
func (s *Solver) Carried(r *Resource) float64 {
	carried := r.carried
	add := func(e *edge) {
		for u := e.uses; u != nil; u = u.next {
			carried += float64(s.Done(u.flow) * u.amount)
		}
	}
	for i := range 1 + len(r.others) {
		l := r.lane(i)
		add(&l.own)
		for _, e := range l.crossing {
			add(e)
		}
	}
	return carried
}

// Flows counts those that use the resource.
func (r *Resource) Flows() int { return int(r.flows) }

// Rival is another flow that uses the resource, or nil.
func (r *Resource) Rival(f *Flow) *Flow {
	for i := range 1 + len(r.others) {
		l := r.lane(i)
		for j, e := 0, &l.own; e != nil; j++ {
			for u := e.uses; u != nil; u = u.next {
				if u.flow != f {
					return u.flow
				}
			}
			if e = nil; j < len(l.crossing) {
				e = l.crossing[j]
			}
		}
	}
	return nil
}

// Capacity is what was last set.
func (r *Resource) Capacity() float64 { return r.capacity }

// Running reports whether the flow has started and not stopped.
func (f *Flow) Running() bool { return f.group != nil }

// Rate is a running flow's work a second. The changes of an instant show only once it is over.
func (f *Flow) Rate() float64 { return f.group.level }

// Bottleneck is the resource that sets a running flow's Rate, or nil if its Cap does.
func (f *Flow) Bottleneck() *Resource {
	if r := f.group.resource; r != f.limit {
		return r
	}
	return nil
}

func (s *Solver) wake() {
	if !s.settle.Pending() {
		s.world.Schedule(&s.settle, s.world.Now())
	}
}

func (s *Solver) retime(g *lane) {
	if !g.retimed {
		g.retimed, s.retimed = true, append(s.retimed, g)
	}
}

// solve brings the rates up to date, and then the time at which the next flow drains.
func (s *Solver) solve() {
	if c := &s.crowd; c.urgent {
		s.fill()
		s.arbitrate()
		c.urgent, c.putOff = false, 0
		s.world.Cancel(&c.deadline)
	}
	now := s.world.Now()
	for _, g := range s.retimed {
		if g.retimed, g.dueAt = false, g.firstDrains(now); g.dueAt != units.Never {
			s.due.set(g, &g.duePlace, float64(g.dueAt), uint64(g.dueAt))
		} else if g.duePlace != 0 {
			s.due.remove(g.duePlace)
		}
	}
	s.retimed = s.retimed[:0]
	if len(s.due) == 0 {
		s.world.Cancel(&s.finish)
	} else if at := s.due[0].item.dueAt; !s.finish.Pending() || s.finish.At() != at {
		s.world.Schedule(&s.finish, at)
	}
}

// drain tells the owners of the flows that end now, oldest first.
func (s *Solver) drain() {
	now := s.world.Now()
	if now == lastInstant {
		s.world.Schedule(&s.finish, units.Never) // which ends the run, and says why
		return
	}
	for len(s.due) > 0 && s.due[0].item.dueAt <= now {
		g := s.due[0].item
		s.due.remove(g.duePlace)
		s.retime(g)
		for g.firstDrains(now) <= now {
			f := g.members[0].item
			f.drained, s.drained = true, append(s.drained, f)
			g.members.move(f.place, math.Inf(1), f.serial)
		}
	}
	slices.SortFunc(s.drained, func(a, b *Flow) int { return cmp.Compare(a.serial, b.serial) })
	for _, f := range s.drained {
		if f.drained { // an earlier owner may have stopped it
			f.Owner.Drained()
		}
	}
	s.drained = s.drained[:0]
	s.wake()
}
