package fabric

import (
	"errors"
	"fmt"

	"weft/machine/internal/far"
	"weft/machine/sim"
	"weft/machine/units"
)

// A window between programs is a flow at each end. The sender's counts what has not been credited,
// and the receiver's what has not been received.

// patience is how long a sender's timeout may be put off, while it asks whether there is room after all.
// The answer takes one round trip, unless the other program is computing.
const patience = 100 * units.Millisecond

// credits is what a flow between programs needs besides.
type credits struct {
	peer *peer

	// At the sender:
	asked, answered uint64
	silentSince     units.Time     // the receiver, with a question before it
	promised        bool           // the receiver will report the next room at once
	overdue         []*sim.Process // they wait past their deadlines for the answer

	// At the receiver:
	owed       units.Size
	wanted     bool // it has made that promise
	wantsLarge bool
}

func (r *peer) outflow(port Port) *flow { return r.adopt(r.node.Inbox(port).flowFrom(r.self)) }
func (r *peer) inflow(port Port) *flow  { return r.adopt(r.self.Inbox(port).flowFrom(r.node)) }

func (r *peer) adopt(f *flow) *flow {
	if f.far == nil {
		f.far = &credits{peer: r}
	}
	return f
}

func (f *flow) tell(kind far.Kind) { f.far.peer.tell(kind, uint64(f.inbox.port)) }

// sendFar is Send to a Remote node.
func (r *peer) sendFar(p *sim.Process, port Port, message Message, deadline units.Time) error {
	if err := message.checkEager(r.node); err != nil {
		return err
	}
	f := r.outflow(port)
	if r.dead {
		f.open()
	}
	if !f.take(p, message.Size(), deadline) {
		return sim.ErrTimeout
	}
	if r.send(far.Message, uint64(port), message); r.dead {
		f.open()
		return nil
	}
	if f.inbox.fullFlows > 0 { // those still in line may have asked about room that this message has taken
		f.ask(0, false)
	}
	if message.Size() > f.window {
		t := new(Transfer)
		for f.streaming = t; f.streaming == t; {
			f.landed.Wait(p, (*crossing)(f), sim.Never)
		}
	}
	return nil
}

// open lets everything through, to a program that has died.
func (f *flow) open() {
	f.used, f.invited = 0, true
	f.land(f.streaming)
	f.admit()
}

// ask makes sure that the receiver will say when a message of the size may go. A sender that may time out
// asks afresh, since a promised credit can be overtaken by news that comes another way. It returns the questions so far.
func (f *flow) ask(size units.Size, afresh bool) uint64 {
	switch c := f.far; {
	case size > f.window && !f.listed && !f.invited:
		f.listed = true
		f.question(far.AskLarge)
	case c.asked == c.answered && !c.promised, afresh && (c.asked == c.answered || f.now() < c.silentSince+patience):
		f.question(far.Ask)
	}
	return f.far.asked
}

func (f *flow) now() units.Time { return f.inbox.node.Machine.World().Now() }

func (f *flow) question(kind far.Kind) {
	if f.far.asked == f.far.answered {
		f.far.silentSince = f.now()
	}
	f.far.asked++
	f.tell(kind)
}

// putOff is how long p waits for room. A simulation's sender knows of room at once, so this one hears the
// answer to its question before it gives up.
func (f *flow) putOff(p *sim.Process, question uint64, deadline units.Time) units.Time {
	c := f.far
	until := min(c.silentSince, deadline).Add(patience)
	if c.answered >= question || until <= max(deadline, f.now()) {
		return deadline
	}
	c.overdue = append(c.overdue, p)
	return until
}

func (f *flow) credit(freed units.Size) error {
	if freed > f.used {
		return fmt.Errorf("a credit of %v for %s, where only %v were in use", freed, f.inbox.Name(), f.used)
	}
	f.used -= freed
	f.far.promised = false
	f.review()
	return nil
}

func (f *flow) hearAnswer() error {
	c := f.far
	if c.asked == c.answered {
		return errors.New("an answer to no question")
	}
	c.promised, c.silentSince = true, f.now()
	c.answered++
	for _, p := range c.overdue {
		f.senders.Wake(p)
	}
	c.overdue = nil
	return nil
}

func (r *peer) receiveOnPort(p *far.Packet) error {
	switch port := Port(p.Key); p.Kind {
	case far.Message:
		if p.Bulk > 0 {
			return r.beginBulk(r.inflow(port), p)
		}
		return r.inflow(port).accept(r.arrival(p))
	case far.Ask, far.AskLarge:
		f := r.inflow(port)
		f.far.wantsLarge = f.far.wantsLarge || p.Kind == far.AskLarge
		f.considerLarge()
		f.tell(far.Answer)
		f.setWanted(true)
	case far.Answer:
		return r.outflow(port).hearAnswer()
	case far.Invite:
		f := r.outflow(port)
		f.invited, f.listed = f.inbox.fullFlows > 0, false
		f.review()
	case far.Landed:
		f := r.outflow(port)
		f.land(f.streaming)
	}
	return nil
}

func (f *flow) accept(t *Transfer) error {
	size := t.Message.Size()
	if held := f.used + f.far.owed; held > 0 && held+max(size, envelope) > f.window {
		return fmt.Errorf("more than the %v buffer of %s holds; all programs must give a node the same window", f.window, f.inbox.Name())
	}
	t.Port, t.flow = f.inbox.port, f
	f.inbox.offered++
	f.smallest = min(f.smallest, size)
	f.occupy(size)
	if t.Arrive(); size > f.window {
		f.tell(far.Landed)
	}
	return nil
}

// considerLarge invites a large message, or lists it for the next reader, once the window is empty.
func (f *flow) considerLarge() {
	b := f.inbox
	if !f.far.wantsLarge || f.used > 0 || f.listed {
		return
	}
	if b.readers.Len() > 0 || b.readers.Watched() {
		f.inviteFar()
		return
	}
	b.account()
	f.listed, b.oversized = true, append(b.oversized, f)
}

func (f *flow) inviteFar() {
	f.far.wantsLarge, f.listed = false, false
	f.tell(far.Invite)
}

// owe notes room that a Recv has freed. It costs a packet of its own only if the sender is held up, or soon would be.
func (f *flow) owe(room units.Size) {
	c := f.far
	if c.owed == 0 {
		c.peer.owing = append(c.peer.owing, f)
	}
	c.owed += room
	f.considerLarge()
	for c.owed > 0 && (c.wanted || c.owed > f.window/2) {
		f.tell(far.Credit)
	}
}

func (f *flow) report() far.Room {
	room := far.Room{Port: uint64(f.inbox.port), Freed: f.far.owed}
	f.far.owed = 0
	f.setWanted(false)
	return room
}

// setWanted also counts the sender as held up, for the inbox's Usage.
func (f *flow) setWanted(wanted bool) {
	if f.far.wanted == wanted {
		return
	}
	f.inbox.account()
	if f.far.wanted = wanted; wanted {
		f.inbox.fullFlows++
	} else {
		f.inbox.fullFlows--
	}
}
