package mxn

import (
	"errors"
	"fmt"
	"slices"

	"weft/machine/sim"
)

// Transfer is one move of the whole array over a connection. Transfer n of the
// source always meets transfer n of the destination, whatever their frequencies.
type Transfer struct {
	conn     *Connection
	number   int   // 0 until the request has been answered
	err      error // if it was refused
	numbered sim.Waiters
	holders  int // the ranks of a collective request that have yet to take the handle
}

func (c *Connection) transferFor(by *Part) *Transfer {
	if by == nil {
		return &Transfer{conn: c}
	}
	key := meetingKey{by.data.id, by.calls}
	t := c.posted[key]
	if t == nil || t.err != nil {
		t = &Transfer{conn: c}
		for _, part := range by.data.parts {
			if part.station != nil {
				t.holders++
			}
		}
		if c.posted == nil {
			c.posted = map[meetingKey]*Transfer{}
		}
		c.posted[key] = t
	}
	if t.holders--; t.holders == 0 {
		delete(c.posted, key)
	}
	return t
}

func (t *Transfer) take(a *answer) {
	if t.number == 0 {
		if t.number, t.err = a.Number, a.err(); t.number == 0 && t.err == nil {
			t.err = errMalformed
		}
		t.numbered.WakeAll()
	}
}

// watch asks the chair to say when the transfer has ended.
func (t *Transfer) watch(a actor) {
	at, number := a.site(t.conn.id), t.number
	if at.released || at.watched[number] {
		return
	}
	if at.watched == nil {
		at.watched = map[int]bool{}
	}
	at.watched[number] = true
	a.ask(t.conn.chair, message{Conn: at.id, Free: a.scripted, Watch: &round{Number: number}}, func(reply *answer) {
		delete(at.watched, number)
		if at.learn(reply.Number); reply.Released && !at.hasRanks() && at.chair == nil {
			at.release(round{})
		}
	}).void = at
}

// known says what the node has heard.
func (t *Transfer) known(a actor) (bool, error) {
	at := a.site(t.conn.id)
	switch {
	case t.number == 0:
		return false, t.err
	case t.number <= at.knownEnded().Number:
		return true, nil
	case at.released:
		return false, ErrReleased
	}
	return false, nil
}

// surveyed says what all the nodes together know.
func (t *Transfer) surveyed(p *sim.Process) (bool, error) {
	total, err := t.conn.total(p)
	switch {
	case err != nil:
		return false, err
	case t.number <= total.ended:
		return true, nil
	case total.released:
		return false, ErrReleased
	}
	return false, nil
}

// Test reports whether every element has arrived. The error is ErrReleased if they never will.
//
// On a node it does not block, and goes by what the node has heard: a third party hears of its own requests, and
// any other node once it has asked, which its first Test does. Outside the nodes of a live machine it waits for every program to answer.
func (t *Transfer) Test() (bool, error) {
	a := t.conn.port.actor(t.conn.port.world.Current(), nil)
	ended, err := t.known(a)
	inCondition := a.port.apart && a.process == a.port.world.Main() && a.port.world.Running() // where it cannot block
	if !a.scripted || inCondition || ended {
		if !ended && err == nil && t.number > 0 {
			a.peek(func() { t.watch(a) })
		}
		return ended, err
	}
	// A rank here that has not been told of the request settles it, without starting the script's processes.
	if t.number == 0 && err == nil && slices.ContainsFunc(a.site(t.conn.id).everyMember(), func(m *member) bool { return m.active() && m.gates > 0 }) {
		return false, nil
	}
	if a.allSeeing() && t.number == 0 {
		return false, err
	}
	if err := t.awaitNumber(a, sim.Never); err != nil {
		return false, err
	}
	return t.surveyed(a.process)
}

func (t *Transfer) awaitNumber(a actor, deadline sim.Time) error {
	if a.leftOut() {
		return errOutside
	}
	if t.number == 0 && t.err == nil && !t.numbered.Wait(a.process, (*awaiting)(t), deadline) && t.number == 0 {
		return sim.ErrTimeout
	}
	return t.err
}

// Wait blocks p, the current process, until it hears that every element has arrived.
// It may return sim.ErrTimeout, or ErrReleased if it hears of a release first.
func (t *Transfer) Wait(p *sim.Process, deadline sim.Time) error {
	a := t.conn.port.actor(p, nil)
	if err := t.awaitNumber(a, deadline); err != nil {
		return err
	}
	if a.allSeeing() {
		return t.lookOn(p, deadline)
	}
	for timedOut := false; ; {
		ended, err := t.known(a)
		if errors.Is(err, ErrReleased) && a.scripted {
			ended, err = t.Test()
		}
		switch {
		case ended || err != nil:
			return err
		case timedOut:
			return sim.ErrTimeout
		}
		a.peek(func() { t.watch(a) })
		if ended, err := t.known(a); !ended && err == nil {
			timedOut = !a.site(t.conn.id).waiters.Wait(p, (*awaiting)(t), deadline)
		}
	}
}

// awaiting is a transfer as the reason for a wait.
type awaiting Transfer

func (a *awaiting) WaitingFor() string {
	if a.number == 0 {
		return a.conn.chairTo("answer a request on")
	}
	return fmt.Sprintf("transfer %d of connection %q", a.number, a.conn.name)
}

// A lookout is a process outside the nodes of a simulation that waits for a transfer, and sees its end at once.
type lookout struct {
	transfer *Transfer
	node     int // those before it owed nothing when last seen
	released bool
	waiters  sim.Waiters
}

func (t *Transfer) lookOn(p *sim.Process, deadline sim.Time) error {
	port, l := t.conn.port, &lookout{transfer: t}
	if ended, err := t.surveyed(p); !ended && err == nil {
		port.lookouts = append(port.lookouts, l)
		defer func() {
			port.lookouts = slices.DeleteFunc(port.lookouts, func(other *lookout) bool { return other == l })
		}()
		if !l.waiters.Wait(p, (*awaiting)(t), deadline) {
			return sim.ErrTimeout
		}
	}
	_, err := t.surveyed(p)
	return err
}

func (l *lookout) over() bool {
	t, stations := l.transfer, l.transfer.conn.port.stations
	for ; l.node < len(stations) && !l.released; l.node++ {
		at := stations[l.node].sites[t.conn.id]
		if at != nil && slices.ContainsFunc(at.members[destination], func(m *member) bool { return m.through().Number < t.number }) {
			return false
		}
	}
	l.node = 0
	ended, err := t.surveyed(nil)
	return ended || err != nil
}

func (port *Port) lookOut() {
	for _, l := range port.lookouts {
		if l.waiters.Len() > 0 && l.over() {
			l.waiters.WakeAll()
		}
	}
}
