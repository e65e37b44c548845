package fabric

import (
	"fmt"

	"weft/machine/sim"
	"weft/machine/units"
)

// Acknowledger is a Transport with its own way to acknowledge a channel's message.
// Over any other, the receiver transmits an empty message.
type Acknowledger interface {
	// Acknowledge carries word from t.To back to t.From, and then fires arrived. It must not keep t.
	// If a fault destroys the word, it passes arrived to DropAcknowledgement instead.
	Acknowledge(t *Transfer, arrived sim.Handler)
}

// DropAcknowledgement frees the channel that an acknowledgement was for, since none will come.
func DropAcknowledgement(arrived sim.Handler) {
	if c, ok := arrived.(*channel); ok {
		c.drop()
	}
}

// NewChannel returns a channel between two of m's nodes, on their Transport. The message sets off at
// once and waits at the far end; the Recv that takes it sends the acknowledgement that ends the Send.
//
// A message is the receiver's from the instant that Recv takes it. A Send that times out or is
// killed before then withdraws the message, which nobody will receive. After then it has
// succeeded, and its deadline only cuts short the wait for the acknowledgement. If that Recv is
// killed before it returns, the next one gets the message.
//
// Between two programs, both must make the channel, and those between the same two nodes in the same order.
// A Send that times out asks the far end whether it was in time, and so returns a round trip late. One that is
// killed cannot wait for the answer, and its message may yet be received.
func NewChannel(m Machine, from, to *Node) (Channel, error) {
	if from.Machine != m {
		return nil, fmt.Errorf("%s is not a node of %s", from.Name, m.Name())
	}
	if to.Machine != m {
		return nil, fmt.Errorf("%s and %s are on different machines", from.Name, to.Name)
	}
	c := sharedChannel(from, to)
	if c == nil {
		c = &channel{from: from, to: to}
	}
	c.serial = m.World().Serial("channel")
	return c, nil
}

// stage is how far the present Send has got.
type stage uint8

const (
	unused stage = iota
	offered
	taken
	acknowledged
)

type channel struct {
	from, to *Node
	serial   int
	stage    stage
	// onWire outlasts a Send that gave up, so that a channel never has two things in the network.
	onWire, lost bool
	waiting      *Transfer // arrived and not yet taken
	reply        Transfer
	arrivals     uint64
	// returned holds the messages that killed readers took. Of those, owed is yet to be acknowledged.
	returned sim.FIFO[*Transfer]
	owed     *Transfer

	turn, sender, readers sim.Waiters

	// Between programs:
	number      uint64
	withdrawing bool
}

func (c *channel) Name() string {
	return fmt.Sprintf("channel%d (%s to %s)", c.serial, c.from.Name, c.to.Name)
}

func (c *channel) Machine() Machine      { return c.from.Machine }
func (c *channel) Readers() *sim.Waiters { return &c.readers }

func (c *channel) Ready() bool {
	c.to.refuseRemote()
	return c.waiting != nil || c.returned.Len() > 0
}

func (c *channel) Send(p *sim.Process, message Message, deadline units.Time) error {
	if !c.from.Hosts(p) {
		return c.from.Visit(p, func() error { return c.Send(p, message, deadline) })
	}
	if c.to.Remote {
		if err := message.checkLeaving(c.to); err != nil {
			return err
		}
	}
	w := p.World()
	sent := w.Now()
	for again := false; c.stage != unused || c.onWire; again = true {
		if !c.turn.Compete(p, (*channelBusy)(c), deadline, again) {
			return sim.ErrTimeout
		}
	}
	t := c.from.newTransfer()
	*t = Transfer{From: c.from, To: c.to, Message: message, Sent: sent, channel: c}
	t.Split.SourceQueue = w.Now() - sent
	c.stage, c.onWire, c.lost = offered, true, false
	defer c.endSend()
	if transport := c.from.transportTo(c.to); transport == nil {
		t.Arrive()
	} else {
		transport.Transmit(p, t)
	}
	for c.stage != acknowledged && c.sender.Wait(p, (*channelSending)(c), deadline) {
	}
	if c.stage == offered && c.to.Remote {
		c.giveUp(p)
	}
	if c.stage == offered {
		return sim.ErrTimeout
	}
	return nil
}

func (c *channel) endSend() {
	if c.to.Remote {
		c.withdraw()
	}
	c.stage, c.waiting, c.owed = unused, nil, nil
	c.turn.Offer()
}

func (c *channel) Recv(p *sim.Process, deadline units.Time) (Message, error) {
	if !c.to.Hosts(p) {
		return c.recvAsVisitor(p, deadline)
	}
	for again := false; !c.Ready(); again = true {
		if !c.readers.Compete(p, (*channelReceiving)(c), deadline, again) {
			return Message{}, sim.ErrTimeout
		}
	}
	t := c.waiting
	if c.returned.Len() > 0 {
		t = c.returned.Pop()
	} else {
		c.waiting, c.stage, c.owed = nil, taken, t
	}
	split, received := t.Split, false
	defer func() {
		if !received {
			t.Split = split
			insertInOrder(&c.returned, t)
			c.readers.Offer()
		}
	}()
	t.Split.Receiver += p.World().Now() - t.Arrived
	if t == c.owed {
		c.acknowledge(p, t)
	}
	if transport := c.to.transportTo(c.from); transport != nil {
		transport.Receive(p, t)
	}
	received = true
	return t.release(), nil
}

func (c *channel) acknowledge(p *sim.Process, t *Transfer) {
	c.onWire, c.lost = true, false
	transport := c.to.transportTo(c.from)
	switch acknowledger, own := transport.(Acknowledger); {
	case transport == nil:
		c.Fire()
	case own:
		acknowledger.Acknowledge(t, c)
	default:
		began := p.World().Now()
		c.reply = Transfer{From: c.to, To: c.from, Sent: began, channel: c}
		transport.Transmit(p, &c.reply)
		t.Split.Processor += p.World().Now() - began
	}
	if c.owed == t {
		c.owed = nil
	}
}

func (c *channel) recvAsVisitor(p *sim.Process, deadline units.Time) (message Message, err error) {
	err = c.to.Visit(p, func() (err error) {
		message, err = c.Recv(p, deadline)
		return err
	})
	return message, err
}

func (c *channel) arrive(t *Transfer) {
	c.leaveWire()
	if c.stage == offered {
		c.arrivals++
		c.waiting, t.serial = t, c.arrivals
		c.readers.Offer()
	}
}

func (c *channel) drop() {
	c.lost = true
	c.leaveWire()
}

// Fire is the arrival of the acknowledgement.
func (c *channel) Fire() {
	c.leaveWire()
	if c.stage == taken {
		c.stage = acknowledged
		c.sender.WakeAll()
	}
}

func (c *channel) leaveWire() {
	c.onWire = false
	if c.stage == unused {
		c.turn.Offer()
	}
}

type (
	channelBusy      channel
	channelSending   channel
	channelReceiving channel
)

func (b *channelBusy) WaitingFor() string {
	return "the end of an earlier message on " + (*channel)(b).Name()
}

func (s *channelSending) WaitingFor() string {
	name := (*channel)(s).Name()
	switch {
	case s.lost:
		return "an answer on " + name + " that a fault has destroyed"
	case s.stage == taken:
		return "the acknowledgement on " + name
	case s.onWire && !s.to.Remote:
		return "its message to cross " + name
	}
	return "a receiver on " + name
}

func (s *channelSending) BlockingHost() sim.Host {
	if s.waiting == nil && !s.to.Remote {
		return nil // it waits for the network
	}
	return s.to.CPU
}

func (r *channelReceiving) WaitingFor() string { return "a message on " + (*channel)(r).Name() }

func (r *channelReceiving) BlockingHost() sim.Host {
	if r.stage != unused {
		return nil
	}
	return r.from.CPU
}
