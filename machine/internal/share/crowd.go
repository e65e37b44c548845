package share

import (
	"math"

	"weft/machine/sim"
	"weft/machine/units"
)

// In a crowd, such as a large all-to-all of uneven messages, each start or end moves every rate a little. Such changes
// are solved together, each up to a thousandth of its flow's life late, which moves a finishing time by about as much.
const (
	crowdInAll  = 1000 // flows
	crowdOnEach = 16   // flows on every resource that the changed one uses
	lateness    = 1e-3
)

// A crowd is the changes that have been put off.
type crowd struct {
	running, putOff int
	since           units.Time // when there last was no flow
	urgent          bool       // some change cannot wait
	deadline        sim.Event
}

// changed asks for a solution after a flow has started or stopped, whose life is so much work.
func (s *Solver) changed(f *Flow, g *lane, work float64) {
	c := &s.crowd
	s.wake()
	if c.putOff++; c.running < crowdInAll || c.putOff*crowdOnEach > c.running || g.own.count < 2 || g.level == 0 {
		c.urgent = true
	}
	for i := 0; i < len(f.uses) && !c.urgent; i++ {
		r := f.uses[i].lane.resource
		c.urgent = r.flows < crowdOnEach || r.others != nil
	}
	if c.urgent {
		return
	}
	life := min(work/g.level*float64(units.Second), float64(s.world.Now()-c.since))
	if at := s.world.In(units.Time(math.Round(lateness * life))); !c.deadline.Pending() || at < c.deadline.At() {
		s.world.Schedule(&c.deadline, at)
	}
}

func (s *Solver) hurry() {
	s.crowd.urgent = true
	s.wake()
}
