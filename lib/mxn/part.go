package mxn

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"weft/machine/sim"
)

// ErrReleased is the outcome of waiting for a transfer whose connection was released first.
var ErrReleased = errors.New("released")

// Part is one rank's share of a data object.
type Part struct {
	data    *Data
	station *station
	view    view
	members []*member
	calls   int // the collective calls that it has made

	iteration int
	time      float64
	lastTime  float64 // at the iteration before
	timed     bool    // it has been given a time
	content
	window
	caller  *sim.Process
	waiters sim.Waiters
}

// A window is the time for which a part is ready.
type window struct {
	open        bool
	closing     bool // the rank has begun to wait for the window's end
	abandoned   bool // and the wait timed out
	cutoff      int  // the port's count of requests at that moment
	served      int
	wanted      int
	interrupted bool // a release cut a transfer short
}

func (part *Part) String() string {
	return fmt.Sprintf("rank %d of %q", part.view.rank+1, part.data.spec.Name)
}

// Rank returns the part's rank.
func (part *Part) Rank() int { return part.view.rank }

// Len returns the number of elements that the rank owns.
func (part *Part) Len() int { return part.view.tile.owned }

// Iteration counts the times that the part has become ready.
func (part *Part) Iteration() int { return part.iteration }

// Time returns the object's own time on this rank.
func (part *Part) Time() float64 { return part.time }

// SetTime sets the object's own time on this rank, for connections that count it.
func (part *Part) SetTime(t float64) error {
	switch {
	case math.IsNaN(t) || math.IsInf(t, 0):
		return fmt.Errorf("the time of %v must be finite", part)
	case t < part.time && part.iteration > 0:
		return fmt.Errorf("the time of %v cannot go back from %g to %g", part, part.time, t)
	case t != part.time && part.open:
		return fmt.Errorf("the time of %v cannot change while it is ready", part)
	}
	part.time, part.timed = t, true
	return nil
}

// Ready is ReadyBegin and then ReadyEnd. After a timeout it goes on with the same iteration.
func (part *Part) Ready(p *sim.Process, atLeast int, deadline sim.Time) (transfers int, err error) {
	if !part.abandoned {
		if err := part.ReadyBegin(p); err != nil {
			return 0, err
		}
	}
	return part.ReadyEnd(p, atLeast, deadline)
}

// ReadyBegin counts one iteration, and lets transfers read and write the part. It does not block.
func (part *Part) ReadyBegin(p *sim.Process) error {
	if err := errors.Join(part.data.checkRegistered(), part.checkCaller(p, part.data, nil), part.checkStorage()); err != nil {
		return err
	}
	if part.open {
		return fmt.Errorf("%v is already ready, for iteration %d; end that first", part, part.iteration)
	}
	for _, m := range part.members {
		if m.conn.running && m.end().next.Count == OwnTime && !part.timed && part.iteration > 0 {
			return fmt.Errorf("connection %q counts the time of %v, which has been given none", m.conn.name, part)
		}
	}
	part.iteration++
	part.data.iterations++
	part.window, part.caller = window{open: true}, p
	for _, m := range part.members {
		if lock := m.end().lockstep; lock != nil {
			lock.report(part.view.rank)
		}
		m.advance()
	}
	return nil
}

// ReadyEnd blocks until the part's pending transfers have ended, and at least
// the given number have. It returns how many there were in this iteration. The
// error may be ErrReleased, or sim.ErrTimeout, which leaves the part ready.
func (part *Part) ReadyEnd(p *sim.Process, atLeast int, deadline sim.Time) (transfers int, err error) {
	if err := part.checkCaller(p, part.data, nil); err != nil {
		return 0, err
	}
	if !part.open {
		return 0, fmt.Errorf("%v has not begun to be ready", part)
	}
	if part.closing && !part.abandoned {
		return 0, fmt.Errorf("%s is already waiting for %v", part.caller.Name(), part)
	}
	if !part.closing {
		part.closing, part.cutoff = true, part.data.port.requests
	}
	part.abandoned, part.wanted, part.caller = false, atLeast, p
	defer func() { part.abandoned = part.open }()
	for part.held() {
		if !part.waiters.Wait(p, (*readying)(part), deadline) && part.held() {
			return 0, sim.ErrTimeout
		}
	}
	ended := part.window
	part.window, part.lastTime = window{}, part.time
	if ended.interrupted {
		return ended.served, ErrReleased
	}
	return ended.served, nil
}

func (part *Part) held() bool {
	return slices.ContainsFunc(part.members, (*member).holds) || part.wanting()
}

// wanting says whether the rank waits for a transfer that has yet to fall due.
// One that has nothing to exchange does not.
func (part *Part) wanting() bool {
	if part.served >= part.wanted || part.interrupted || !part.data.registered {
		return false
	}
	return len(part.members) == 0 || slices.ContainsFunc(part.members, func(m *member) bool { return !m.idle(m.conn.routing) })
}

// review wakes the rank if nothing holds it any more.
func (part *Part) review() {
	if part.waiters.Len() > 0 && !part.held() {
		part.waiters.WakeAll()
	}
}
