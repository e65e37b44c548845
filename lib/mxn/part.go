package mxn

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"weft/machine/fabric"
	"weft/machine/sim"
)

// ErrReleased is the outcome of waiting for a transfer whose connection was released first.
var ErrReleased = errors.New("released")

// Part is one rank's share of a data object.
type Part struct {
	data    *Data
	node    *fabric.Node
	station *station // nil if the node is another program
	view    view
	content
	members []*member
	calls   int    // the collective calls that it has made
	failure error  // of a collective request, which had returned by then
	after   []mark // its node's control calls since its last iteration

	iteration  int
	time       float64
	lastTime   float64 // at the iteration before
	timed      bool    // it has been given a time
	repeatable bool    // it has ended an iteration
	again      bool    // the next window is a repeat
	moving     bool    // it waits for its object to be rebalanced
	leaving    bool    // so does every other rank, and it can join no more connections
	vacated    bool    // its elements have gone
	window
	caller  *sim.Process
	waiters sim.Waiters
}

// A window is the time for which a part is ready.
type window struct {
	open        bool
	repeated    bool
	closing     bool // the rank has begun to wait for the window's end
	abandoned   bool // and the wait timed out
	over        bool // or it has been woken, so nothing more may begin
	served      int
	wanted      int
	interrupted bool // a release cut a transfer short
}

func (part *Part) String() string {
	return fmt.Sprintf("rank %d of %q", part.view.rank+1, part.data.spec.Name)
}

// Rank returns the part's rank.
func (part *Part) Rank() int { return part.view.rank }

// Node returns the node that holds the part.
func (part *Part) Node() *fabric.Node { return part.node }

// Len returns the number of elements that the rank owns.
func (part *Part) Len() int { return part.view.tile.owned }

// Reach checks that the current process can use the part's elements, iteration and time. It is an error if the part
// is in another program, or has been rebalanced away. A process on another node of a simulation gets a note.
func (part *Part) Reach() error {
	d := part.data
	switch p := d.port.world.Current(); {
	case part.station == nil:
		return part.errRemote()
	case part.vacated:
		return fmt.Errorf("%q %s", d.spec.Name, rebalanced)
	case !d.trespass && p.Host() != nil && !part.node.Hosts(p):
		d.trespass = true
		d.port.note("%s on %s uses %v, which is in the memory of %s; that works only in a simulation, not on a real machine",
			p.Name(), p.Host().Name(), part, part.node.Name)
	}
	return nil
}

func (part *Part) errRemote() error {
	return fmt.Errorf("%v is in the memory of %s, which is another process; only a process on that node can use it", part, part.node.Name)
}

func (part *Part) checkSettled() error {
	if part.moving {
		return fmt.Errorf("%v is being rebalanced", part)
	}
	return nil
}

// Iteration counts the times that the part has become ready, without the repeats.
func (part *Part) Iteration() int { return part.iteration }

// upcoming is the iteration that a call made now belongs to.
func (part *Part) upcoming() int {
	if part.open && !part.over {
		return part.iteration
	}
	return part.iteration + 1
}

// Time returns the object's own time on this rank.
func (part *Part) Time() float64 { return part.time }

// SetTime sets the object's own time on this rank, for connections that count it.
func (part *Part) SetTime(t float64) error {
	switch {
	case part.station == nil:
		return part.errRemote()
	case math.IsNaN(t) || math.IsInf(t, 0):
		return fmt.Errorf("the time of %v must be finite", part)
	case t < part.time && part.iteration > 0:
		return fmt.Errorf("the time of %v cannot go back from %g to %g", part, part.time, t)
	case t != part.time && (part.open || part.again):
		return fmt.Errorf("the time of %v cannot change while it is ready, or in a repeat", part)
	}
	part.time, part.timed = t, true
	return nil
}

// Repeat makes the next Ready or ReadyBegin a repeat of the last iteration, for implicit coupling. It does not count, and each
// connection that had a transfer in that iteration has it again, with the present elements. Both sides must repeat equally often.
func (part *Part) Repeat() error {
	switch {
	case part.station == nil:
		return part.errRemote()
	case part.abandoned && part.repeated:
		return nil
	case part.open:
		return part.errOpen()
	case !part.repeatable:
		return fmt.Errorf("%v has no iteration to repeat", part)
	case part.time != part.lastTime:
		return fmt.Errorf("%v cannot repeat its iteration of time %g at time %g", part, part.lastTime, part.time)
	}
	part.again = true
	return nil
}

func (part *Part) errOpen() error {
	return fmt.Errorf("%v is already ready, for iteration %d; end that first", part, part.iteration)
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
	port, again := part.data.port, part.again
	a := port.actor(p, part)
	if err := part.checkCaller(a); err != nil {
		return err
	}
	part.again = false
	if a.allSeeing() && len(port.underway) > 0 {
		port.overtake(func(conn id) bool {
			return slices.ContainsFunc(part.members, func(m *member) bool { return m.site.id == conn })
		})
	}
	if err := errors.Join(part.station.checkRegistered(part.data), part.checkStorage(), part.checkSettled()); err != nil {
		return err
	}
	if part.open {
		return part.errOpen()
	}
	for _, m := range part.members {
		if at := m.site; at.running && at.terms.Paces[m.side].usesTime() && !part.timed && part.iteration > 0 {
			return fmt.Errorf("connection %q counts the time of %v, which has been given none", at.conn.name, part)
		}
	}
	if !again {
		part.iteration++
		port.iterations++
	}
	part.window, part.caller = window{open: true, repeated: again}, p
	for _, m := range part.members {
		if m.reportStep(); again {
			m.repeat()
		}
		m.advance()
	}
	port.settle()
	return nil
}

// ReadyEnd blocks until the part's pending transfers have ended, and at least
// the given number have. It returns how many there were in this iteration. The
// error may be ErrReleased, or sim.ErrTimeout, which leaves the part ready.
func (part *Part) ReadyEnd(p *sim.Process, atLeast int, deadline sim.Time) (transfers int, err error) {
	if err := part.checkCaller(part.data.port.actor(p, part)); err != nil {
		return 0, err
	}
	if !part.open {
		return 0, fmt.Errorf("%v has not begun to be ready", part)
	}
	if part.closing && !part.abandoned {
		return 0, fmt.Errorf("%s is already waiting for %v", part.caller.Name(), part)
	}
	if !part.closing {
		part.closing = true
		for _, m := range part.members {
			m.cutoff = max(m.cutoff, m.site.posted)
		}
	}
	part.abandoned, part.wanted, part.caller = false, atLeast, p
	defer func() { part.abandoned = part.open }()
	for !part.over && part.held() {
		if !part.waiters.Wait(p, (*readying)(part), deadline) && part.held() {
			return 0, sim.ErrTimeout
		}
	}
	if err := part.failure; err != nil {
		part.failure, part.over = nil, false
		return 0, err
	}
	ended := part.window
	part.window, part.lastTime, part.repeatable, part.after = window{}, part.time, true, nil
	if ended.interrupted {
		return ended.served, ErrReleased
	}
	return ended.served, nil
}

func (part *Part) held() bool {
	return part.failure == nil && (slices.ContainsFunc(part.members, (*member).holds) || part.wanting())
}

// wanting says whether the rank waits for a transfer that has yet to fall due.
// One that has nothing to exchange does not.
func (part *Part) wanting() bool {
	if part.served >= part.wanted || part.interrupted || part.station.retired[part.data.id] != "" {
		return false
	}
	return len(part.members) == 0 || slices.ContainsFunc(part.members, (*member).active)
}

// advance lets the rank act on a control call.
func (part *Part) advance() {
	for _, m := range part.members {
		m.advance()
	}
	for _, m := range part.members {
		m.proceed()
	}
	part.review()
}

// review wakes the rank if nothing holds it any more.
func (part *Part) review() {
	if part.waiters.Len() > 0 && !part.held() {
		part.over = part.open && part.failure == nil
		part.waiters.WakeAll()
	}
}

// follow records a control call that the rank's next elements must not overtake.
func (part *Part) follow(call mark) {
	part.after = append(slices.DeleteFunc(part.after, func(m mark) bool { return m.Conn == call.Conn }), call)
}

func (part *Part) membersOf(at *site) []*member {
	return slices.DeleteFunc(slices.Clone(part.members), func(m *member) bool { return m.site != at })
}

func (part *Part) standings() (standings []standing) {
	for _, m := range part.members {
		standings = append(standings, m.standing())
	}
	return standings
}
