package mxn

import "slices"

// A cue says when a transfer falls due on one side.
type cue struct {
	Pace
	restart   bool // at the first chance, whatever the count since the last transfer
	apart     bool // but not in the same iteration as that one
	notBefore int  // an iteration
	lockstep  *lockstep
}

// slop is the share of a period by which a sum of time steps may fall short of it through rounding.
const slop = 1e-6

// A member is one rank on one side of a connection. It takes part in one transfer at a time, in order.
type member struct {
	conn *Connection
	side side
	part *Part
	site *site
	job  *job
	left bool // it has made a collective release

	last      int     // the number of its last transfer
	iteration int     // in which that began
	time      float64 // at which that was due
	every     float64 // the frequency then
}

func (m *member) end() *end { return &m.conn.ends[m.side] }

func (m *member) idle(r *routing) bool { return r.idle(m.side, m.part.view.rank) }

// upcoming is the iteration that a call made now belongs to.
func (part *Part) upcoming() int {
	if part.open {
		return part.iteration
	}
	return part.iteration + 1
}

// earliest is the first iteration in which a control call may take effect on
// this side: the caller's own in a collective call, and under Synch one that no rank has passed.
func (e *end) earliest(by *Part, apart bool) int {
	iteration := 0
	if by != nil && by.data == e.data {
		iteration = by.upcoming()
	}
	if e.lockstep == nil {
		return iteration
	}
	for _, m := range e.members {
		if m.idle(m.conn.routing) {
			continue
		}
		next := m.part.upcoming()
		if m.iteration == next && (apart || m.part.closing) {
			next++
		}
		iteration = max(iteration, next, e.lockstep.from)
	}
	return iteration
}

// pending returns the cue of the member's next transfer, with the transfer if it has been posted.
func (m *member) pending() (t *Transfer, q *cue) {
	c := m.conn
	for number := max(m.last+1, c.firstRound); ; number++ {
		switch t = c.round(number); {
		case m.left, t == nil && (!c.running || m.idle(c.routing)):
			return nil, nil
		case t != nil && m.idle(t.routing):
			m.last = number
		case number <= m.end().cued:
			return t, &t.cues[m.side]
		default:
			return t, &m.end().next
		}
	}
}

func (m *member) due(t *Transfer, q *cue) bool {
	part := m.part
	again := m.iteration == part.iteration
	switch {
	case part.iteration < q.notBefore:
		return false
	case q.restart || m.iteration == 0:
		// Late requests must not keep a waiting rank from ever going on.
		return !again || !q.apart && (!part.closing || t != nil && t.posted <= part.cutoff)
	case q.Count == OwnTime:
		return part.time >= m.time+q.Every*(1-slop)
	}
	return float64(part.iteration-m.iteration) >= q.Every
}

// advance begins the member's next transfer if it is due.
func (m *member) advance() {
	part := m.part
	if !part.open || m.job != nil {
		return
	}
	t, q := m.pending()
	if q == nil || !m.due(t, q) {
		return
	}
	if t == nil {
		t = m.conn.newRound()
	}
	if t.number > m.end().cued {
		t.takeCue(m.side)
	}
	q = &t.cues[m.side]
	// Times stay on the grid of the period, unless a new frequency has put the next one in the past.
	if m.time += q.Every; q.restart || m.iteration == 0 || q.Every != m.every && m.time <= part.lastTime {
		m.time = part.time
	}
	m.last, m.iteration, m.every = t.number, part.iteration, q.Every
	m.job = t.jobOf(m)
	m.job.begin()
	m.proceed()
}

// proceed opens the member's job once its node has heard of it and, under Synch, its cohort has caught up.
func (m *member) proceed() {
	if j := m.job; j != nil && !j.opened && m.site.heard >= j.transfer.notices && !m.awaitsCohort() {
		j.open()
	}
}

func (m *member) awaitsCohort() bool {
	lock := m.end().lockstep
	if lock == nil || m.left {
		return false
	}
	floor := lock.ranks[m.part.view.rank].floor
	if m.job != nil {
		return !m.job.opened && m.job.transfer.cues[m.side].lockstep == lock && floor < m.iteration
	}
	return m.part.iteration > lock.from && floor < m.part.iteration-1
}

// holds says whether the member keeps its rank from ending the iteration.
func (m *member) holds() bool { return m.job != nil || m.awaitsCohort() }

// dismiss takes the member from its part, when the connection is released.
func (m *member) dismiss() {
	part := m.part
	if j := m.job; j != nil && j.delivered == len(j.route.legs) {
		j.count() // only acknowledgements were missing
	} else if j != nil {
		part.interrupted = true
	}
	m.job, m.left = nil, true
	part.members = slices.DeleteFunc(part.members, func(n *member) bool { return n == m })
	part.interrupted = part.interrupted || len(part.members) == 0 && part.served < part.wanted
	part.review()
}
