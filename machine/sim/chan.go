package sim

import (
	"errors"
	"sort"
	"strconv"

	"weft/machine/probe"
)

// ErrClosed is the outcome of sending on a closed channel, or receiving from one that is also empty.
var ErrClosed = errors.New("closed")

// Chan carries values between processes, in order. With no capacity it is a rendezvous.
type Chan[T any] struct {
	world              *World
	name               string
	serial, capacity   int
	closed             bool
	buffer             FIFO[T]
	senders, receivers Waiters
	spare              []*handoff[T]
	// returned holds the values that killed receivers never saw. They come before the buffer's.
	returned FIFO[handoff[T]]
	// passed counts the values that have been handed over, and taken is the place among them of the last received.
	passed, taken uint64
	// The last users are the best guess at whom a stuck process is waiting for.
	lastSender, lastReceiver *Process
	gauge                    gauge
}

// handoff holds the value of a process that is blocked on the channel.
type handoff[T any] struct {
	value  T
	passed uint64 // its place among the values passed, from 1; 0 until then
}

// NewChan returns a channel that buffers up to capacity values. The name may be empty.
func NewChan[T any](w *World, name string, capacity int) *Chan[T] {
	c := &Chan[T]{world: w, name: name, serial: w.Serial("chan"), capacity: capacity}
	c.gauge.init(w, c, "channels", "values", capacity)
	return c
}

// Name is the channel's name in reports.
func (c *Chan[T]) Name() string {
	if c.name == "" {
		return "chan" + strconv.Itoa(c.serial)
	}
	return c.name
}

// Len counts the buffered values.
func (c *Chan[T]) Len() int { return c.returned.Len() + c.buffer.Len() }

// Cap is the number of values that the channel can buffer.
func (c *Chan[T]) Cap() int { return c.capacity }

// Tap tells of its Level and its Refusals, which are the sends that timed out.
func (c *Chan[T]) Tap() *probe.Tap { return c.gauge.openTap() }

// Send blocks p until value is buffered or received. After ErrTimeout or ErrClosed, nobody will receive it.
func (c *Chan[T]) Send(p *Process, value T, deadline Time) error {
	p.Charge(LocalSend)
	if c.closed {
		return ErrClosed
	}
	c.lastSender = p
	c.gauge.offered++
	if receiver := c.receivers.WakeFirst(); receiver != nil {
		c.passed++
		*receiver.handoff.(*handoff[T]) = handoff[T]{value, c.passed}
		p.meet(receiver)
		return nil
	}
	if c.receivers.Watched() {
		c.receivers.Offer()
	}
	if c.buffer.Len() < c.capacity {
		c.buffer.Push(value)
		c.reportLevel()
		return nil
	}
	held := c.join(p, &c.senders, deadline)
	held.value = value
	p.suspend((*sending[T])(c))
	_, err := c.leave(p, held)
	if err != nil && p.timedOut {
		c.gauge.refuse(1)
	}
	return err
}

// Recv blocks p until there is a value. After ErrTimeout or ErrClosed, or if p is killed, it has taken nothing.
func (c *Chan[T]) Recv(p *Process, deadline Time) (value T, err error) {
	c.lastReceiver = p
	if c.returned.Len() > 0 {
		first := c.returned.Pop()
		c.taken = first.passed
		c.reportLevel()
		return first.value, nil
	}
	if sender := c.senders.WakeFirst(); sender != nil {
		offer := sender.handoff.(*handoff[T])
		c.passed++
		offer.passed = c.passed
		if c.buffer.Len() == 0 {
			taken := *offer
			if p.host != nil {
				c.meetSender(p, sender, taken)
			}
			c.taken = taken.passed
			return taken.value, nil
		}
		c.buffer.Push(offer.value)
	}
	switch {
	case c.buffer.Len() > 0:
		c.passed++
		value, c.taken = c.buffer.Pop(), c.passed
		c.reportLevel()
		return value, nil
	case c.closed:
		return value, ErrClosed
	}
	held := c.join(p, &c.receivers, deadline)
	defer c.giveBack(held) // which finds it empty, unless p unwinds
	p.suspend((*receiving[T])(c))
	return c.leave(p, held)
}

// RecvThen is Recv for a value that takes time to fetch. If p is killed in fetch, it has taken nothing.
func (c *Chan[T]) RecvThen(p *Process, deadline Time, fetch func(T)) (T, error) {
	value, err := c.Recv(p, deadline)
	if err == nil {
		taken := handoff[T]{value, c.taken}
		defer c.giveBack(&taken)
		fetch(value)
		taken.passed = 0
	}
	return value, err
}

// meet lets the host of p run the partner that p has just woken.
func (p *Process) meet(partner *Process) {
	if p.host != nil && p.host == partner.host {
		p.host.Charge(p, Rendezvous)
	}
}

func (c *Chan[T]) meetSender(p, sender *Process, taken handoff[T]) {
	defer c.giveBack(&taken)
	p.meet(sender)
	taken.passed = 0
}

// giveBack keeps a value for the next receiver, if it has been passed to one that is unwinding.
func (c *Chan[T]) giveBack(taken *handoff[T]) {
	if taken.passed == 0 {
		return
	}
	if receiver := c.receivers.WakeFirst(); receiver != nil {
		*receiver.handoff.(*handoff[T]) = *taken
		return
	}
	c.returned.Insert(sort.Search(c.returned.Len(), func(i int) bool { return c.returned.At(i).passed > taken.passed }), *taken)
	c.reportLevel()
	c.receivers.Offer()
}

// join begins a wait. Like beginWait, it leaves it to the caller to suspend p.
func (c *Chan[T]) join(p *Process, q *Waiters, deadline Time) (held *handoff[T]) {
	p.checkMayBlock()
	if n := len(c.spare); n > 0 {
		held, c.spare = c.spare[n-1], c.spare[:n-1]
	} else {
		held = new(handoff[T])
	}
	p.handoff = held
	q.join(p, deadline)
	return held
}

// leave gives the outcome of a wait, and empties its handoff.
func (c *Chan[T]) leave(p *Process, held *handoff[T]) (T, error) {
	result := *held
	*held = handoff[T]{}
	c.spare = append(c.spare, held)
	switch {
	case result.passed != 0:
		c.taken = result.passed
		return result.value, nil
	case p.timedOut:
		return result.value, ErrTimeout
	}
	return result.value, ErrClosed
}

func (c *Chan[T]) reportLevel() {
	c.gauge.set(c.Len())
	if watcher := c.world.watcher; watcher != nil {
		watcher.Level(probe.Track{Name: c.Name(), Serial: c.serial}, c.world.now, int64(c.Len()))
	}
}

// Close ends every wait with ErrClosed. Values already buffered can still be received.
func (c *Chan[T]) Close() {
	c.closed = true
	c.senders.WakeAll()
	c.receivers.WakeAll()
}

// Ready reports whether Recv would return at once.
func (c *Chan[T]) Ready() bool { return c.Len() > 0 || c.senders.Len() > 0 || c.closed }

// Readers is the queue of processes blocked in Recv.
func (c *Chan[T]) Readers() *Waiters { return &c.receivers }

// Writers is the queue of processes blocked in Send.
func (c *Chan[T]) Writers() *Waiters { return &c.senders }

// partners guesses who could serve those in q: its last partner, or else whoever can reach the channel.
func (c *Chan[T]) partners(last *Process, q *Waiters) []*Process {
	if last != nil && !last.Ended() && last.queue != q {
		return []*Process{last}
	}
	if len(c.world.processes) > maxListed {
		return nil
	}
	var found []*Process
	for _, p := range c.world.Processes() {
		if p.queue != q && p.script != nil && p.script.Refers(c) {
			found = append(found, p)
		}
	}
	return found
}

type (
	sending[T any]   Chan[T]
	receiving[T any] Chan[T]
)

func (s *sending[T]) WaitingFor() string {
	if s.capacity > 0 {
		return "room to send on " + (*Chan[T])(s).Name() + ", which is full"
	}
	return "a receiver on " + (*Chan[T])(s).Name()
}

func (s *sending[T]) Blockers() []*Process { return (*Chan[T])(s).partners(s.lastReceiver, &s.senders) }

func (r *receiving[T]) WaitingFor() string { return "a message on " + (*Chan[T])(r).Name() }

func (r *receiving[T]) Blockers() []*Process {
	return (*Chan[T])(r).partners(r.lastSender, &r.receivers)
}
