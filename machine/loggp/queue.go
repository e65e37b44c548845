package loggp

import (
	"weft/machine/internal/phases"
	"weft/machine/sim"
	"weft/machine/units"
)

// A queue is an interface of a machine with no Network. It serves whole messages in order of arrival.
type queue struct {
	freeAt units.Time
	ends   sim.FIFO[units.Time] // when each message in the queue will have passed
	busy   units.Time
}

// reserve queues for the lane and returns how long the wait will be.
func (l *lane) reserve(w *sim.World, occupancy units.Time) units.Time {
	now := w.Now()
	start := max(now, l.freeAt)
	l.freeAt = start.Add(occupancy)
	l.busy = l.busy.Add(occupancy)
	l.waited += (start - now).Seconds()
	if l.tap != nil {
		l.link.forgetPassed()
	}
	for l.ends.Len() > 0 && *l.ends.At(0) <= now {
		l.ends.Pop()
	}
	l.peakQueue = max(l.peakQueue, l.ends.Len())
	l.ends.Push(l.freeAt)
	l.tellLevel(now)
	return start - now
}

// queued is the progress of a message on such a machine. Its head queues for the sender's interface and then
// for the receiver's, and its bytes follow at the pace of the slower.
type queued struct {
	event     sim.Event
	passed    int // how many of the two it has queued for
	bytesTime units.Time
	// posted is when it was sent, and slowed how long it waited for the receiver's interface.
	posted, slowed units.Time
	lag            phases.Lag
}

func (m *message) interfaces() [2]*lane {
	return [2]*lane{m.machine.lanes[2*(m.from.ID-1)], m.machine.lanes[m.receivingHop()]}
}

// launch sends the message off, or holds it at its source while a link stops it.
func (m *message) launch() {
	w := m.machine.world
	m.since = w.Now()
	for _, l := range m.interfaces() {
		if l.link.stops(m.size) {
			l.link.held = append(l.link.held, m)
			return
		}
	}
	if m.countInjected(); m.transfer == nil {
		m.passed = 2
		w.Schedule(&m.event, m.since.Add(m.latency))
		return
	}
	m.passed, m.bytesTime = 0, m.costs.Bandwidth.TimeFor(m.size)
	m.advance()
}

// Fire is the head reaching the receiver's interface, or the last byte reaching the receiver.
func (m *message) Fire() {
	if m.passed < 2 {
		m.advance()
		return
	}
	for _, l := range m.interfaces() {
		if l.link.stops(m.size) || l.link.upSince > m.since {
			m.machine.countCutOff(l.link)
			m.launch()
			return
		}
	}
	if m.machine.countDelivered(); phases.Sizeable(m.size) {
		m.leaveLedger()
	}
	m.finish()
}

func (m *message) advance() {
	w, lane := m.machine.world, m.interfaces()[m.passed]
	occupancy := lane.occupancy(&m.costs, m.size)
	if rate := lane.link.rate; rate != 0 {
		m.bytesTime = max(m.bytesTime, rate.TimeFor(m.size))
	}
	var resending, onward units.Time
	if lane.link.noise > 0 {
		frames := lane.link.resent(m.size)
		m.machine.countLost(lane.link, "bit_error", frames)
		resending = lane.resending(&m.costs, m.size, frames)
	}
	wait := lane.reserve(w, occupancy.Add(resending))
	if w.Watcher() != nil { // at once, since an event at the span's end would change the run's event count
		lane.reportSpan(label{m.size, m.from, m.to}, w.In(wait), lane.freeAt)
	}
	if m.passed++; m.passed == 1 {
		m.split.SourceQueue += wait
		m.since, onward = w.In(wait), m.latency
	} else {
		m.split.Blocked += wait
		if onward, m.slowed = m.bytesTime, wait; phases.Sizeable(m.size) {
			m.machine.ledger.Queue(m.receivingHop(), m.flow(), occupancy, lane.freeAt)
		}
	}
	m.split.Wire += resending + onward
	w.Schedule(&m.event, w.In(wait).Add(resending).Add(onward))
}
