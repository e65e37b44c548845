package loggp

import (
	"weft/machine/internal/phases"
	"weft/machine/sim"
	"weft/machine/units"
)

// A queue is an interface of a machine with no Network. It serves whole messages in order of arrival.
type queue struct {
	freeAt units.Time
	busy   units.Time
	// lone says that the last message found the interface idle. Its end is then freeAt, and not yet in ends.
	lone bool
	ends sim.FIFO[units.Time] // when each message in the queue will have passed
}

func (q *queue) listLone() {
	if q.lone {
		q.lone = false
		q.ends.Push(q.freeAt)
	}
}

// reserve queues for the lane and returns how long the wait will be.
func (l *lane) reserve(w *sim.World, occupancy units.Time) units.Time {
	now := w.Now()
	if l.tap != nil {
		l.link.forgetPassed()
	}
	for l.ends.Len() > 0 && *l.ends.At(0) <= now {
		l.ends.Pop()
	}
	if l.busy = l.busy.Add(occupancy); l.freeAt <= now && l.tap == nil {
		l.freeAt, l.lone = now.Add(occupancy), true
		return 0
	}
	l.listLone()
	start := max(now, l.freeAt)
	l.freeAt = start.Add(occupancy)
	l.waited += (start - now).Seconds()
	l.peakQueue = max(l.peakQueue, l.ends.Len())
	l.ends.Push(l.freeAt)
	l.tellLevel(now)
	return start - now
}

// queued is the progress of a message on such a machine. Its head queues for the sender's interface and then
// for the receiver's, and its bytes follow at the pace of the slower.
type queued struct {
	event      sim.Event
	interfaces [2]*lane
	// holding is how long it holds an interface that is as it was built.
	holding, bytesTime units.Time
	// posted is when it was sent, and slowed how long it waited for the receiver's interface.
	posted, slowed units.Time
	lag            phases.Lag
}

func (m *message) price() *price { return m.machine.price(m.size, m.transfer.Posted()) }

// launch sends the message off, or holds it at its source while a link stops it.
func (m *message) launch() {
	w := m.machine.world
	m.since = w.Now()
	for _, l := range m.interfaces {
		if m.machine.altered && l.link.stops(m.size) {
			l.link.held = append(l.link.held, m)
			return
		}
	}
	if m.countInjected(); m.transfer == nil {
		m.passed = 2
		w.Schedule(&m.event, m.since.Add(m.latency))
		return
	}
	costs := m.price()
	m.passed, m.holding, m.bytesTime = 0, costs.holding, costs.bytesTime
	m.advance()
}

// Fire is the head reaching the receiver's interface, or the last byte reaching the receiver.
func (m *message) Fire() {
	if m.passed < 2 {
		m.advance()
		return
	}
	for _, l := range m.interfaces {
		if m.machine.altered && (l.link.stops(m.size) || l.link.upSince > m.since) {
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

// crossAltered says how long the message holds an interface whose link may be slow or noisy, and how long it is resent there.
func (m *message) crossAltered(l *lane) (occupancy, resending units.Time) {
	costs := m.price().Segment
	if rate := l.link.rate; rate != 0 {
		m.bytesTime = max(m.bytesTime, rate.TimeFor(m.size))
	}
	if occupancy = l.occupancy(&costs, m.size); l.link.noise > 0 {
		frames := l.link.resent(m.size)
		m.machine.countLost(l.link, "bit_error", frames)
		resending = l.resending(&costs, m.size, frames)
	}
	return occupancy, resending
}

func (m *message) advance() {
	w, lane, split := m.machine.world, m.interfaces[m.passed], &m.transfer.Split
	var resending, onward units.Time
	occupancy := m.holding
	if m.machine.altered {
		occupancy, resending = m.crossAltered(lane)
	}
	wait := lane.reserve(w, occupancy.Add(resending))
	if w.Watcher() != nil { // at once, since an event at the span's end would change the run's event count
		lane.reportSpan(label{m.size, m.from, m.to}, w.In(wait), lane.freeAt)
	}
	if m.passed++; m.passed == 1 {
		split.SourceQueue += wait
		m.since, onward = w.In(wait), m.latency
	} else {
		split.Blocked += wait
		if onward, m.slowed = m.bytesTime, wait; phases.Sizeable(m.size) {
			m.machine.ledger.Queue(m.receivingHop(), m.flow(), occupancy, lane.freeAt)
		}
	}
	split.Wire += resending + onward
	w.Schedule(&m.event, w.In(wait).Add(resending).Add(onward))
}
