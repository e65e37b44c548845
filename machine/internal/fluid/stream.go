package fluid

import (
	"weft/machine/internal/share"
	"weft/machine/internal/spread"
)

// A stream is a flow in the solver, with the lanes that it takes.
type stream struct {
	flow  share.Flow
	route route
	// sending and receiving are the hosts' buses, if they have limits.
	sending, receiving *lane
}

// start sets a stream to carry so many bytes of a train by some parts of its route. Each costs that many on the wire.
func (e *engine) start(s *stream, t *train, parts []spread.Part, bytes, cost float64) {
	e.auditor.catchUp()
	e.uses = e.uses[:0]
	for _, part := range parts {
		l := &e.lanes[part.Hop]
		l.wanted, l.frame = l.wanted+float64(part.Share*s.route.speed), t.first
		e.use(l, part.Share*cost)
	}
	e.countClass(parts, s.flow.Class, 1)
	if s.sending != nil {
		e.use(s.sending, t.bus/t.wire)
		e.use(s.receiving, t.bus/t.wire)
	}
	e.solver.Start(&s.flow, bytes, e.uses)
	e.tellLevels(parts)
	e.makeRoomForAcks(parts)
}

func (e *engine) use(l *lane, amount float64) {
	if l.peakFlows = max(l.peakFlows, l.Flows()+1); l.Flows() == 0 {
		l.traced = e.world.Now()
	}
	e.uses = append(e.uses, share.Use{Resource: &l.Resource, Amount: amount})
}

// stop undoes start, and returns the bytes that have flowed.
func (e *engine) stop(s *stream, parts []spread.Part) float64 {
	e.auditor.catchUp()
	done := e.solver.Stop(&s.flow)
	for _, part := range parts {
		l := &e.lanes[part.Hop]
		if l.wanted -= float64(part.Share * s.route.speed); l.Flows() == 0 {
			l.wanted = 0
		}
	}
	e.countClass(parts, s.flow.Class, -1)
	e.tellLevels(parts)
	e.makeRoomForAcks(parts)
	return done
}

func (e *engine) countClass(parts []spread.Part, class int, change int32) {
	for i := 0; len(e.Classes) > 1 && i < len(parts); i++ {
		e.lanes[parts[i].Hop].classes[class] += change
	}
}

func (e *engine) makeRoomForAcks(parts []spread.Part) {
	if e.Transport.TCP != nil && len(parts) > 0 {
		e.lanes[parts[0].Hop].opposite().setCapacity()
		e.lanes[parts[len(parts)-1].Hop].opposite().setCapacity()
	}
}

// narrowest is the lane that limits a running stream, or nil if none does.
func (e *engine) narrowest(s *stream) *lane {
	if r := s.flow.Bottleneck(); r != nil {
		return &e.lanes[r.ID]
	}
	return nil
}
