package mxn

import (
	"math"
	"slices"
)

// slop is the share of a period by which a sum of time steps may fall short of it through rounding.
const slop = 1e-6

// A member is the state machine of one rank on one side of a connection. It takes part in one transfer at a time, in order.
type member struct {
	site *site
	side side
	part *Part
	job  *job
	left bool // it has made a collective release

	progress
	done  round // the last that it has finished
	early []leg // the destinations that are ready for a round that it has not begun
	steps *lockstep
	// spare has the buffers of a route's bulk that are not in use, by turn.
	spare    []store
	spareFor *route

	calls  int // the node's control calls that belong to this iteration and are not yet in force
	gates  int // those of them that were made before it was ready
	cutoff int // the transfers that had been posted when the rank began to wait
}

func (m *member) rank() int { return m.part.view.rank }

// active says whether the rank has anything to exchange.
func (m *member) active() bool { return !m.site.course().idle(m.side, m.rank()) }

func (m *member) through() round {
	switch next := m.site.nextFor(m.side, m.rank(), m.done.Number); next {
	case never:
		return round{Number: never}
	case m.done.Number + 1:
		return m.done
	default:
		return round{Number: next - 1}
	}
}

func (m *member) standing() standing {
	part, passed := m.part, m.part.lastTime
	if part.over {
		passed = part.time
	}
	return standing{
		Conn: m.site.id, Side: m.side, Rank: m.rank(), Iteration: part.iteration, Upcoming: part.upcoming(),
		Passed: passed, Closing: part.closing, Through: m.through(), Progress: m.progress,
	}
}

// pending returns the cue of the member's next transfer, if there is to be one. Its First is that transfer.
func (m *member) pending() (cue, bool) {
	at := m.site
	if m.left {
		return cue{}, false
	}
	number := at.nextFor(m.side, m.rank(), m.Last.Number)
	if number == never || number > at.posted && !at.running {
		return cue{}, false
	}
	return at.cue(m.side, number), true
}

// started says whether the rank's time has reached the side's stated start.
func (m *member) started(p Pace) bool {
	if p.Start == nil {
		return true
	}
	rounding := slop * slop * math.Abs(*p.Start)
	if p.Count == OwnTime {
		rounding += slop * p.Every
	}
	return m.part.time >= *p.Start-rounding
}

// due returns the cue of the next transfer if the member could begin it now.
func (m *member) due() (cue, bool) {
	part := m.part
	if !part.open || part.over || m.job != nil {
		return cue{}, false
	}
	q, pending := m.pending()
	again, rejoins := m.Iteration == part.iteration, m.rejoinsAt(q)
	switch {
	case !pending || part.iteration < q.NotBefore || !m.started(q.Pace):
		return q, false
	case rejoins != nil && q.Pace.Count == OwnTime:
		return q, part.time >= rejoins.Time-q.Pace.Every*slop
	case rejoins != nil:
		return q, part.iteration >= rejoins.Iteration
	case q.Restart || m.Iteration == 0:
		// Late requests must not keep a waiting rank from ever going on. Under Synch the chair has seen to that.
		return q, !again || !q.Apart && (!part.closing || q.First <= m.cutoff || q.Lock != 0)
	case q.Pace.Count == OwnTime:
		return q, part.time >= m.Time+q.Pace.Every*(1-slop)
	}
	return q, float64(part.iteration-m.Iteration) >= q.Pace.Every
}

// withheld says whether a control call keeps the member from a transfer that it might have begun.
func (m *member) withheld() bool {
	if m.left || m.gates > 0 || m.site.polled == nil {
		return !m.left && m.gates > 0
	}
	_, due := m.due()
	return due
}

// advance begins the member's next transfer if it is due. It waits for a message that is partly written,
// which a source would send on torn, and which another connection's message would mix with.
func (m *member) advance() {
	if m.gates > 0 || m.site.polled != nil {
		return
	}
	q, due := m.due()
	if !due || slices.ContainsFunc(m.part.members, (*member).halfWritten) {
		return
	}
	part, pace := m.part, q.Pace
	switch next, rejoins := m.Time+pace.Every, m.rejoinsAt(q); {
	case rejoins != nil:
		m.Time = rejoins.Time
	case pace.Start != nil && pace.Count == OwnTime && pace.Every > 0 && (m.Iteration == 0 || m.Time < *pace.Start):
		m.Time = *pace.Start
	case q.Restart || m.Iteration == 0 || pace.Every != m.Every && next <= part.lastTime:
		m.Time = part.time
	default: // times stay on the grid of the period, unless a new frequency has put the next one in the past
		m.Time = next
	}
	m.Last, m.Iteration, m.Every = round{Number: q.First}, part.iteration, pace.Every
	m.begin(q, part)
}

// repeat begins the transfer of this iteration again, if there was one.
func (m *member) repeat() {
	if !m.left && m.Iteration == m.part.iteration {
		m.Last.Repeat++
		m.begin(m.site.cue(m.side, m.Last.Number), m.part)
	}
}

// proceed opens the member's job once its cohort has caught up, under Synch, and the part's other members have taken what they are to send.
func (m *member) proceed() {
	if j := m.job; j != nil && !j.opened && !m.awaitsCohort() && !slices.ContainsFunc(m.part.members, (*member).withheld) {
		j.open()
	}
}

// awaitsOrder says whether the rank must not end its iteration before a control call is in force.
func (m *member) awaitsOrder() bool {
	polled := m.site.polled
	return !m.left && (m.calls > 0 || polled != nil && (polled.Synch[m.side] || m.withheld()))
}

// holds says whether the member keeps its rank from ending the iteration.
func (m *member) holds() bool { return m.job != nil || m.awaitsCohort() || m.awaitsOrder() }

// holdBack keeps members in their iteration until the function that it returns is given the answer to a call.
// A rank that is already waiting for the end of its iteration is not held.
func holdBack(members []*member) func(*answer) {
	members = slices.DeleteFunc(members, func(m *member) bool { return m.part.closing && !m.part.abandoned })
	gates := make([]int, len(members))
	for i, m := range members {
		if !m.part.open {
			gates[i] = 1
		}
		m.calls, m.gates = m.calls+1, m.gates+gates[i]
	}
	return func(a *answer) {
		for i, m := range members {
			m.calls, m.gates, m.cutoff = m.calls-1, m.gates-gates[i], max(m.cutoff, a.Number)
			m.part.follow(mark{m.site.id, a.Orders})
		}
		for _, m := range members {
			m.part.advance()
		}
	}
}

// unseat takes the member from its part.
func (m *member) unseat() {
	m.job, m.left, m.steps, m.early, m.spare, m.spareFor = nil, true, nil, nil, nil, nil
	m.part.members = slices.DeleteFunc(m.part.members, func(n *member) bool { return n == m })
}

// dismiss ends the member when the connection is released, with the given round known to have ended.
func (m *member) dismiss(through round) {
	part := m.part
	if j := m.job; j != nil && m.side == source && (j.unanswered == 0 || j.unsent == 0 && !through.before(j.round)) {
		j.count() // only acknowledgements were missing
	} else if j != nil || part.open && m.withheld() && m.active() {
		part.interrupted = true
	}
	m.unseat()
	// A rank that has nothing to exchange waits for no transfer, so it misses none.
	part.interrupted = part.interrupted || len(part.members) == 0 && part.served < part.wanted && !part.over
}
