package loggp

import (
	"math"

	"weft/machine/probe"
	"weft/machine/units"
)

const queueUnit = "messages crossing or waiting"

func (l *link) lane(end int) *lane { return l.machine.lanes[2*l.number+end] }

// Busy is how long one direction has been in use.
func (l *link) Busy(end int) units.Time { return l.lane(end).busyTime(l.machine.world.Now()) }

func (l *lane) busyTime(now units.Time) units.Time {
	if l.time != nil {
		return min(now, units.Time(math.Round(l.link.machine.flows.solver.Carried(l.time)*float64(units.Second))))
	}
	return l.busy - max(l.freeAt-now, 0)
}

// Tap tells how many messages share one direction, or queue for it.
func (l *link) Tap(end int) *probe.Tap {
	lane := l.lane(end)
	if lane.tap == nil {
		lane.listLone()
		l.forgetPassed()
		lane.setTap(probe.NewTap(queueUnit, false))
		lane.tellLevel(l.machine.world.Now())
	}
	return lane.tap
}

func (l *lane) setTap(tap *probe.Tap) {
	if l.tap = tap; tap != nil {
		tap.CatchUp = l.link.forgetPassed
	}
}

func (l *lane) tellLevel(at units.Time) {
	switch {
	case l.tap == nil:
	case l.time != nil:
		l.tap.Set(probe.Level, at, float64(l.time.Flows()))
	default:
		l.tap.Set(probe.Level, at, float64(l.ends.Len()))
	}
}

// forgetPassed takes from both queues, in order of time, the messages that have passed. That has no event of its own.
func (l *link) forgetPassed() {
	for now := l.machine.world.Now(); ; {
		first, other := l.lane(0), l.lane(1)
		if first.ends.Len() == 0 || other.ends.Len() > 0 && *other.ends.At(0) < *first.ends.At(0) {
			first = other
		}
		if first.ends.Len() == 0 || *first.ends.At(0) > now {
			return
		}
		first.tellLevel(first.ends.Pop())
	}
}
