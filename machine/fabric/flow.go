package fabric

import (
	"fmt"

	"weft/machine/sim"
	"weft/machine/units"
)

const (
	// DefaultWindow is the buffering between one sender and one port of a node.
	DefaultWindow units.Size = 64 << 10
	// envelope is the least that a message takes of a window, so that empty ones are bounded too.
	envelope units.Size = 16
)

// flow is one sender's window into an inbox. In a simulation freed room is known to the sender
// at once: the credit messages of a real library are not modelled.
type flow struct {
	inbox           *Inbox
	window, used    units.Size
	senders, landed sim.Waiters
	lines           *[2]line  // the senders of high and of low priority, once one has waited
	streaming       *Transfer // an oversized message on the wire
	invited, listed bool
	// shut says that there is no room for the smallest message that has been offered.
	shut     bool
	smallest units.Size
	far      *credits // set if one end is Remote
}

// largest is the size of the largest message that may set off now, or -1 if none may.
func (f *flow) largest() units.Size {
	readers := &f.inbox.readers
	switch room := f.window - f.used; {
	case f.used > 0 && room < envelope:
		return -1
	case f.used == 0 && (f.invited || readers.Len() > 0 || readers.Watched()):
		return vacant
	default:
		return room
	}
}

// take blocks p until it has taken room for a message. It reports false if the deadline came first.
func (f *flow) take(p *sim.Process, size units.Size, deadline units.Time) bool {
	if f.inbox.offered++; size < f.smallest {
		f.smallest = size
		f.account()
	}
	if size > f.largest() && !f.awaitRoom(p, size, deadline) {
		f.inbox.refuse()
		return false
	}
	f.occupy(size)
	f.invited = f.invited && size <= f.window
	f.admit()
	return true
}

func (f *flow) awaitRoom(p *sim.Process, size units.Size, deadline units.Time) (found bool) {
	if f.lines == nil {
		f.lines = new([2]line)
	}
	b, line := f.inbox, &f.lines[1]
	if p.High() {
		line = &f.lines[0]
	}
	b.account()
	b.fullFlows++
	ticket := line.join(p, size)
	defer func() {
		b.account()
		b.fullFlows--
		if line.leave(ticket); !found {
			f.review()
		}
	}()
	var question uint64
	if f.far != nil {
		question = f.ask(size, deadline != sim.Never)
	}
	for size > f.largest() {
		until := deadline
		if f.far != nil {
			f.ask(size, false)
			until = f.putOff(p, question, deadline)
		} else if f.used == 0 && !f.listed {
			b.account()
			f.listed, b.oversized = true, append(b.oversized, f)
		}
		if f.admit(); !f.senders.Wait(p, f, until) {
			return false
		}
	}
	return true
}

// admit wakes, of each priority, the oldest sender whose message fits. That one admits the next.
func (f *flow) admit() { f.wake(false) }

// review is admit when there is news. If no message fits it wakes the oldest sender, who may have to ask for a reader.
func (f *flow) review() { f.wake(true) }

func (f *flow) wake(orOldest bool) {
	for i := 0; f.senders.Len() > 0 && i < len(f.lines); i++ {
		p := f.lines[i].firstWithin(f.largest())
		if p == nil && orOldest {
			p = f.lines[i].firstWithin(vacant)
		}
		if p != nil {
			f.senders.Wake(p)
		}
	}
}

// invite lets an oversized message set off, since a reader has asked for one.
func (f *flow) invite() {
	if f.far != nil {
		f.inviteFar()
		return
	}
	f.invited, f.listed = f.senders.Len() > 0, false
	f.review()
}

func (f *flow) land(t *Transfer) {
	if f.streaming == t {
		f.streaming = nil
		f.landed.WakeAll()
	}
}

func (f *flow) occupy(size units.Size) {
	f.used += max(size, envelope)
	f.account()
}

// account follows each change to used or smallest.
func (f *flow) account() {
	if shut := f.used > 0 && f.window-f.used < max(f.smallest, envelope); shut != f.shut {
		f.setShut(shut)
	}
}

func (f *flow) setShut(shut bool) {
	b := f.inbox
	b.shut, b.shutSince = b.shutTime(), b.node.Machine.World().Now()
	if f.shut = shut; shut {
		b.shutWindows++
	} else {
		b.shutWindows--
	}
}

func (f *flow) free(t *Transfer) {
	room := max(t.Message.Size(), envelope)
	f.used -= room
	if f.account(); f.far != nil {
		f.owe(room)
	}
	f.review()
}

func (f *flow) WaitingFor() string {
	if f.used == 0 {
		return fmt.Sprintf("%s to receive a message too large for the %v buffer of %s, which it would leave full", f.inbox.node.Name, f.window, f.inbox.Name())
	}
	return fmt.Sprintf("room in the full buffer of %s (%v of %v)", f.inbox.Name(), f.used, f.window)
}

func (f *flow) BlockingHost() sim.Host { return f.inbox.node.CPU }

type crossing flow

func (c *crossing) WaitingFor() string { return "its message to reach " + c.inbox.node.Name }
