package fluid

import (
	"math"

	"weft/machine/internal/carry"
	"weft/machine/internal/transport"
	"weft/machine/units"
)

// A laneShadow is the same for a lane.
type laneShadow struct {
	listed bool
	queued uint8 // has a bit for each class in its queue
	// If its inputs would be full, it would serve those of a class in turn.
	turns bool
	class uint8
	// hog is the slowest flow that crosses it and is limited further on, and stuck the slowest whose backlog reaches back to it.
	hog, stuck rival
	// passing is the backlog of the flows that are limited further on. If too much is sent, some of it waits here.
	passing float64

	queue  float64
	bursts float64 // what the flows in that queue would send before they heard of it
	// The inputs that want more than an even share are the busy ones, and divide what the rest leave of the load.
	inputs, busy int32
	load, left   float64
	// nearest and farthest bound, for the flows that it limits, the hops before it plus the switches of their routes.
	nearest, farthest int32
	// oldest and newest bound when their messages set off.
	oldest, newest units.Time
}

// A rival is what a lane knows of a flow that is limited at another. At is nil if there is none.
type rival struct {
	at    *lane
	rate  float64
	class int
}

func (r *rival) keepSlower(other rival) {
	if r.at == nil || other.rate < r.rate {
		*r = other
	}
}

func (r *rival) isOf(class int) bool { return r.at != nil && r.class == class }

func (a *auditor) lane(id int) *laneShadow {
	s := &a.lanes[id]
	if !s.listed {
		s.listed, s.nearest, s.oldest, a.filled = true, math.MaxInt32, units.Never, append(a.filled, id)
	}
	return s
}

func (a *auditor) forgetQueues() {
	for _, id := range a.filled {
		if from := a.queueingAt(id); from >= 0 {
			a.memory[from] = 0
		}
		a.lanes[id] = laneShadow{}
	}
	a.filled = a.filled[:0]
}

// queueingAt is the switch whose memory holds a lane's queue, or -1 if none does.
func (a *auditor) queueingAt(id int) int {
	if a.lanes[id].queue == 0 || !a.engine.lanes[id].from.Switch {
		return -1
	}
	return a.engine.lanes[id].from.Number
}

// advance moves the backlogs on by a step that ended so many seconds ago, and adds them up.
func (a *auditor) advance(step, ago float64) {
	e := a.engine
	if a.lanes == nil {
		a.lanes, a.memory = make([]laneShadow, len(e.lanes)), make([]float64, len(e.graph.Switches))
	}
	a.forgetQueues()
	clear(a.inputs.all)
	for _, c := range a.audited {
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
		l, distance := a.lane(s.at.ID), int32(s.depth+c.route.switches)
		l.queue, l.bursts, l.nearest, l.farthest = l.queue+s.backlog, l.bursts+burst, min(l.nearest, distance), max(l.farthest, distance)
		l.queued |= 1 << c.class
		began := c.messages.At(c.sent).began
		if l.oldest, l.newest = min(l.oldest, began), max(l.newest, began); e.Classes[c.class].Lossless {
			in := &a.inputs.all[s.waitsIn]
			if in.backlog += s.backlog; s.at.link != nil && in.backlog > e.lossless(s.at) {
				l.turns, l.class = true, uint8(c.class)
			}
		}
	}
	for _, id := range a.filled {
		s := &a.lanes[id]
		if e.Transport.Algorithm == transport.DCTCP && e.Marking.Max > 0 { // slow start doubles the queue once more after the first mark
			s.queue = min(s.queue, 2*float64(e.Marking.Max)+s.bursts)
		}
		if from := a.queueingAt(id); from >= 0 {
			a.memory[from] += s.queue
		}
	}
	a.turns = a.turns[:0]
	for _, c := range a.audited {
		if c.shadow.at != nil {
			a.markUpstream(c)
		}
		a.findTurns(c)
	}
	a.takeTurns()
}

// markUpstream tells the lanes that a connection crosses before the one that limits it.
func (a *auditor) markUpstream(c *connection) {
	e, s := a.engine, &c.shadow
	s.backsUp = e.Classes[c.class].Lossless && a.inputs.all[s.waitsIn].backlog > e.lossless(s.at)
	for _, part := range c.route.Parts {
		if part.Depth >= s.depth {
			return
		}
		l, self := a.lane(part.Hop), rival{s.at, s.rate, c.class}
		l.passing += float64(part.Share * s.backlog)
		if l.hog.keepSlower(self); s.backsUp {
			l.stuck.keepSlower(self)
		}
	}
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
