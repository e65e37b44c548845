package fluid

import (
	"iter"
	"math"

	"weft/machine/internal/carry"
	"weft/machine/internal/transport"
	"weft/machine/units"
)

// A laneShadow is the same for a lane.
type laneShadow struct {
	listed bool
	queue  float64
	queued uint8   // has a bit for each class in it
	bursts float64 // what the flows in that queue would send before they heard of it
	// If its inputs would be full, it would serve them in turn. Those that want more than an even share are
	// the busy ones, and divide what the rest leave of the load.
	turns               bool
	class, inputs, busy int
	load, left          float64
	// passing is the backlog of the flows that are limited further on. If too much is sent, some of it waits here.
	passing float64
	// nearest and farthest bound, for the flows that it limits, the hops before it plus the switches of their routes.
	nearest, farthest int
	// oldest and newest bound when their messages set off.
	oldest, newest units.Time
	// hog is the slowest flow that crosses it and is limited further on, and stuck the slowest whose backlog reaches back to it.
	hog, stuck *connection
}

// An input is the flows that come to a lane by one hop.
type input struct{ load, backlog float64 }

func (a *auditor) lane(l *lane) *laneShadow {
	s := &a.lanes[l.ID]
	if !s.listed {
		s.listed, s.nearest, s.oldest, a.filled = true, math.MaxInt, units.Never, append(a.filled, l)
	}
	return s
}

func (a *auditor) forgetQueues() {
	if len(a.filled) == 0 {
		return
	}
	for _, l := range a.filled {
		if a.lanes[l.ID] = (laneShadow{}); l.from.Switch {
			a.memory[l.from.Number] = 0
		}
	}
	a.filled = a.filled[:0]
	clear(a.inputs)
}

// advance moves the backlogs on by a step that ended so many seconds ago, and adds them up.
func (a *auditor) advance(step, ago float64) {
	e := a.engine
	if a.lanes == nil {
		a.lanes, a.memory, a.inputs = make([]laneShadow, len(e.lanes)), make([]float64, len(e.graph.Switches)), map[[2]int]input{}
	}
	a.forgetQueues()
	for _, c := range e.busy {
		s := &c.shadow
		if s.rate == 0 && s.at == nil {
			continue
		}
		sends := min(s.offered, (1-s.cut)*e.lanes[c.route.Parts[0].Hop].Capacity())
		if s.backlog += float64((sends - s.rate) * step); s.backlog < 0 && s.cut > 0 {
			c.doubt(rateCut, -s.backlog/s.rate, s.cutAt)
		}
		s.backlog = min(max(s.backlog, 0), s.unsent+float64(s.rate*ago))
		burst := s.backlog
		if e.Transport.TCP != nil {
			s.backlog = min(s.backlog, max(c.shadowWindow()-float64(s.rate*c.trip), 0))
			burst = min(s.backlog, e.initialWindow())
		}
		if s.at == nil {
			continue
		}
		l, key := a.lane(s.at), [2]int{s.at.ID, s.input}
		l.queue, l.bursts, l.nearest, l.farthest = l.queue+s.backlog, l.bursts+burst, min(l.nearest, s.depth+c.route.switches), max(l.farthest, s.depth+c.route.switches)
		l.queued |= 1 << c.class
		began := c.messages.At(c.sent).began
		if l.oldest, l.newest = min(l.oldest, began), max(l.newest, began); e.Classes[c.class].Lossless {
			in := a.inputs[key]
			in.backlog += s.backlog
			if a.inputs[key] = in; s.at.link != nil && in.backlog > e.lossless(s.at) {
				l.turns, l.class = true, c.class
			}
		}
	}
	for _, l := range a.filled {
		s := &a.lanes[l.ID]
		if e.Transport.Algorithm == transport.DCTCP && e.Marking.Max > 0 { // slow start doubles the queue once more after the first mark
			s.queue = min(s.queue, 2*float64(e.Marking.Max)+s.bursts)
		}
		if l.from.Switch {
			a.memory[l.from.Number] += s.queue
		}
	}
	for _, c := range e.busy {
		if c.shadow.at != nil {
			a.markUpstream(c)
		}
	}
	if len(a.inputs) > 0 {
		a.takeTurns()
	}
}

// turnsOf yields each lane of a connection's route that would serve its inputs in turn, with the key of its input.
func (a *auditor) turnsOf(c *connection) iter.Seq2[*laneShadow, [2]int] {
	return func(yield func(*laneShadow, [2]int) bool) {
		parts := c.route.Parts
		for i := 1; i < len(parts) && c.shadow.rate > 0 && !c.route.Forks; i++ {
			if l := &a.lanes[parts[i].Hop]; l.turns && l.class == c.class && !yield(l, [2]int{parts[i].Hop, parts[i-1].Hop}) {
				return
			}
		}
	}
}

// takeTurns works out what such lanes would give to each input.
func (a *auditor) takeTurns() {
	a.keys = a.keys[:0]
	for _, c := range a.engine.busy {
		for l, key := range a.turnsOf(c) {
			in := a.inputs[key]
			if in.load == 0 {
				l.inputs, a.keys = l.inputs+1, append(a.keys, key)
			}
			in.load += c.shadow.rate
			l.load, a.inputs[key] = l.load+c.shadow.rate, in
		}
	}
	for _, key := range a.keys {
		if l, in := &a.lanes[key[0]], a.inputs[key]; in.backlog > 0 || in.load > l.load/float64(l.inputs) {
			l.busy, l.left = l.busy+1, l.left+in.load
		}
	}
}

// markUpstream tells the lanes that a connection crosses before the one that limits it.
func (a *auditor) markUpstream(c *connection) {
	s, full := &c.shadow, a.backsUp(c)
	for _, part := range c.route.Parts {
		if part.Depth >= s.depth {
			return
		}
		l := a.lane(&a.engine.lanes[part.Hop])
		if l.passing += float64(part.Share * s.backlog); l.hog == nil || s.rate < l.hog.shadow.rate {
			l.hog = c
		}
		if full && (l.stuck == nil || s.rate < l.stuck.shadow.rate) {
			l.stuck = c
		}
	}
}

// backsUp reports whether the input at which a connection waits would be full, and hold up the link behind it.
func (a *auditor) backsUp(c *connection) bool {
	s := &c.shadow
	return a.engine.Classes[c.class].Lossless && a.inputs[[2]int{s.at.ID, s.input}].backlog > a.engine.lossless(s.at)
}

// lossless is the most that an input holds for a lane before it stops its sender.
func (e *engine) lossless(l *lane) float64 {
	switch {
	case e.Kind == carry.InfiniBand:
		return float64(e.SwitchBuffer)
	case e.PauseThreshold > 0 && l.from.Switch:
		return float64(e.PauseThreshold)
	case e.PortBuffer > 0:
		return float64(e.PortBuffer) / float64(max(l.Flows(), 1))
	}
	return e.auditor.room(l)
}

// room is the length to which an Ethernet queue may grow, given the others of its switch.
func (a *auditor) room(l *lane) float64 {
	e := a.engine
	switch {
	case !l.from.Switch:
		return float64(carry.HostBuffer)
	case e.PortBuffer > 0:
		return float64(e.PortBuffer)
	}
	size := float64(e.SharedBuffer)
	if size == 0 {
		size = float64(carry.DefaultSharedBuffer(len(l.from.Ports)))
	}
	if e.Lossless() {
		size -= float64(units.Size(len(l.from.Ports)) * e.HeadroomFor(l.link.rate, l.link.delay, 1))
	}
	if a.memory != nil {
		size -= a.memory[l.from.Number]
	}
	return max(size, 0) * min(e.BufferAlpha, 1e3)
}
