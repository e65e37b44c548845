package mxn

import "weft/machine/sim"

// Transfer is one move of the whole array over a connection. Transfer n of the
// source always meets transfer n of the destination, whatever their frequencies.
type Transfer struct {
	conn    *Connection
	number  int
	routing *routing
	cues    [2]cue
	jobs    [2]map[int]*job // by rank
	posted  int             // the port's count of requests
	notices int             // what a site must have heard before it takes part

	unfinished int // jobs
	unfilled   int // of those, the destination's
	begun      bool
	ended      bool
	waiters    sim.Waiters
}

// round returns the transfer with the given number, if it has been posted and not dropped.
func (c *Connection) round(number int) *Transfer {
	if i := number - c.firstRound; i >= 0 && i < c.rounds.Len() {
		return *c.rounds.At(i)
	}
	return nil
}

func (c *Connection) newRound() *Transfer {
	t := &Transfer{
		conn: c, number: c.firstRound + c.rounds.Len(), jobs: [2]map[int]*job{{}, {}},
		posted: c.port.requests, notices: c.notices,
	}
	c.rounds.Push(t)
	t.setRouting(c.routing)
	return t
}

func (c *Connection) dropEnded() {
	for c.rounds.Len() > 0 && (*c.rounds.At(0)).unfinished == 0 {
		c.rounds.Pop().jobs = [2]map[int]*job{}
		c.firstRound++
	}
	for s := range c.ends {
		c.ends[s].cued = max(c.ends[s].cued, c.firstRound-1)
	}
}

func (t *Transfer) setRouting(r *routing) {
	t.routing, t.unfinished, t.unfilled = r, r.active, 0
	for rank := range r.routes[destination] {
		if !r.idle(destination, rank) {
			t.unfilled++
		}
	}
	if t.unfilled == 0 {
		t.end()
	}
}

// takeCue fixes when the transfer falls due on one side, so that all its ranks agree.
func (t *Transfer) takeCue(s side) {
	e := &t.conn.ends[s]
	t.cues[s], e.cued = e.next, t.number
	e.next.restart, e.next.apart = false, false
}

func (t *Transfer) end() {
	t.ended = true
	t.conn.counters.Transfers++
	t.waiters.WakeAll()
}

// Test reports whether every element has arrived. The error is ErrReleased if they never will.
func (t *Transfer) Test() (bool, error) {
	if !t.ended && t.conn.released {
		return false, ErrReleased
	}
	return t.ended, nil
}

// Wait blocks p, the current process, until every element has arrived.
// It may return ErrReleased or sim.ErrTimeout.
func (t *Transfer) Wait(p *sim.Process, deadline sim.Time) error {
	if !t.ended && !t.conn.released && !t.waiters.Wait(p, (*awaiting)(t), deadline) {
		return sim.ErrTimeout
	}
	_, err := t.Test()
	return err
}
