package packet

import (
	"weft/machine/internal/carry"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// pauses holds the pause frames that are on their way back to a port.
type pauses struct {
	port   *port
	frames sim.FIFO[pauseFrame]
	event  sim.Event
}

type pauseFrame struct {
	lane            *lane
	pause           bool
	leaves, takesAt units.Time
}

// setPausing has the lane's input pause its sender, or let it resume. The frame goes ahead of all but the one that is leaving.
func (l *lane) setPausing(pause bool, now units.Time) {
	if l.pausing == pause {
		return
	}
	o, back := l.port, l.port.back
	if l.pausing = pause; o.pauses == nil {
		o.pauses = &pauses{port: o}
		o.pauses.event.Init(pauseRank, o.pauses)
	}
	frames := &o.pauses.frames
	for i := frames.Len() - 1; i >= 0 && frames.At(i).leaves > now; i-- {
		if unsent := frames.At(i); unsent.lane == l {
			unsent.pause = pause
			return
		}
	}
	back.endStall(now)
	leaves, length := max(now, back.freeAt), back.timeFor(carry.PauseWire)
	back.freeAt, back.busy = leaves.Add(length), back.busy+length
	if back.waiting > 0 {
		o.engine.bringForward(&back.wake, back.freeAt)
	}
	frames.Push(pauseFrame{l, pause, leaves, back.freeAt.Add(o.delay + o.engine.ResponseAt(o.rate))})
	if frames.Len() == 1 {
		o.engine.world.Schedule(&o.pauses.event, frames.At(0).takesAt)
	}
}

// Fire is the first frame taking effect.
func (s *pauses) Fire() {
	o, frame := s.port, s.frames.Pop()
	now := o.engine.world.Now()
	if s.frames.Len() > 0 {
		o.engine.world.Schedule(&s.event, max(now, s.frames.At(0).takesAt))
	}
	if frame.pause && !frame.lane.paused {
		o.countPause()
	}
	if frame.lane.paused = frame.pause; !frame.pause {
		o.serve(now)
	}
}

func (o *port) countPause() {
	o.engine.congestion.Pauses++
	o.troubles().pauses++
	o.count(probe.Pauses)
}
