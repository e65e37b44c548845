package fabric

import (
	"fmt"

	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// Transport is the part of eager messaging that each machine models for itself.
type Transport interface {
	// Transmit charges p, the sender, its processor time and starts the transfer. The machine later
	// calls Arrive or Drop on it, once, in order of Transmit for each pair of nodes and port.
	Transmit(p *sim.Process, t *Transfer)
	// Receive charges p, the receiver, its processor time and records the message's latency.
	Receive(p *sim.Process, t *Transfer)
}

// Transfer is a message on its way.
type Transfer struct {
	From, To *Node
	Port     Port
	Message  Message
	// Strand is 0 unless the message was posted. Those of different strands need keep no order, as on connections of their own.
	Strand uint8
	// Sent is when Send was called, and Arrived when the last byte reached the receiving node.
	Sent, Arrived units.Time
	// Split is for the machine to fill in. The wait for the window and for Recv are already in it.
	Split probe.Split

	flow    *flow
	channel *channel  // set in place of flow for a channel's message
	arrival Arrival   // set in place of both for a posted message
	serial  uint64    // its place among the arrivals there
	spare   *Transfer // the sender's next, while this one is spare
}

// Arrive hands the whole message to the receiving node.
func (t *Transfer) Arrive() {
	w := t.To.Machine.World()
	t.Arrived = w.Now()
	if t.channel != nil && t == &t.channel.reply {
		t.channel.Fire()
		return
	}
	if watcher := w.Watcher(); watcher != nil {
		watcher.Message(t.From.Track(), t.To.Track(), t.Sent, t.Arrived, t.Message.Size())
	}
	if w.Heeded() {
		w.Tell(Delivery{t.From, t.To, t.via(), t.contents(), t.Sent})
	}
	switch {
	case t.arrival != nil:
		t.handOver()
	case t.channel != nil:
		t.channel.arrive(t)
	default:
		t.flow.land(t)
		t.flow.inbox.add(t)
	}
}

// Delivery is the sim.Incident of a message that has reached its node, and has yet to be received there.
type Delivery struct {
	From, To *Node
	// Via is the name of the port, or "channel", "post" or, for a bare packet, "packet".
	Via     string
	Message Message
	Sent    units.Time
}

// contents is the user's message, where a library sends something of its own that has one inside.
func (t *Transfer) contents() Message {
	for _, outer := range []any{t.arrival, t.Message.Value} {
		if envelope, ok := outer.(interface{ Contents() Message }); ok {
			return envelope.Contents()
		}
	}
	return t.Message
}

func (t *Transfer) via() string {
	switch {
	case t.arrival != nil:
		return "post"
	case t.channel != nil:
		return "channel"
	}
	return t.Port.String()
}

// Drop says that a fault has destroyed the message.
func (t *Transfer) Drop() {
	switch {
	case t.arrival != nil:
		t.arrival.Dropped(t.Message)
	case t.channel != nil:
		t.channel.drop()
	default:
		t.flow.land(t)
		t.flow.free(t)
	}
}

// Track is the node's row for messages in a trace.
func (n *Node) Track() probe.Track {
	if n.CPU == nil { // a bare network's
		return probe.Track{Owner: n.Name, Name: "messages"}
	}
	return n.CPU.Track("messages")
}

// Send passes a message to a port of any node of the machine. It blocks p, the current process,
// only while the window to that port is full. A message larger than the window waits until the
// receiver is ready for it, and Send returns when it has arrived. After sim.ErrTimeout nothing
// was sent; once a message has set off, the deadline no longer applies.
func (n *Node) Send(p *sim.Process, to *Node, port Port, message Message, deadline units.Time) error {
	if !n.Hosts(p) {
		return n.Visit(p, func() error { return n.Send(p, to, port, message, deadline) })
	}
	if to.Machine != n.Machine {
		return fmt.Errorf("%s and %s are on different machines", n.Name, to.Name)
	}
	if to.peer != nil {
		return to.peer.sendFar(p, port, message, deadline)
	}
	w, f := p.World(), to.Inbox(port).flowFrom(n)
	sent, size := w.Now(), message.Size()
	if !f.take(p, size, deadline) {
		return sim.ErrTimeout
	}
	t := n.newTransfer()
	*t = Transfer{From: n, To: to, Port: port, Message: message, Sent: sent, flow: f}
	t.Split.SourceQueue = w.Now() - sent
	if size > f.window {
		f.streaming = t
	}
	transport := n.transportTo(to)
	if transport == nil {
		t.Arrive()
		return nil
	}
	transport.Transmit(p, t)
	for f.streaming == t && t.Sent == sent {
		f.landed.Wait(p, (*crossing)(f), sim.Never)
	}
	return nil
}

// Recv blocks p, the current process, until a message has reached the port, and returns the
// oldest with its sender. After sim.ErrTimeout, or if p is killed, it has taken nothing.
func (n *Node) Recv(p *sim.Process, port Port, deadline units.Time) (Message, *Node, error) {
	if !n.Hosts(p) {
		return n.recvAsVisitor(p, port, deadline)
	}
	t := n.Inbox(port).take(p, deadline)
	if t == nil {
		return Message{}, nil, sim.ErrTimeout
	}
	t.flow.free(t)
	split, received := t.Split, false
	defer func() {
		if !received {
			t.Split = split
			t.flow.inbox.putBack(t)
		}
	}()
	t.Split.Receiver += p.World().Now() - t.Arrived
	if transport := n.transportTo(t.From); transport != nil {
		transport.Receive(p, t)
	}
	received = true
	return t.release(), t.From, nil
}

// release returns the message of a transfer that is over, and keeps the transfer for its sender's next.
func (t *Transfer) release() Message {
	message := t.Message
	t.Message, t.arrival = Message{}, nil
	t.spare, t.From.spare = t.From.spare, t
	return message
}

func (n *Node) recvAsVisitor(p *sim.Process, port Port, deadline units.Time) (message Message, from *Node, err error) {
	err = n.Visit(p, func() (err error) {
		message, from, err = n.Recv(p, port, deadline)
		return err
	})
	return message, from, err
}

func (n *Node) newTransfer() *Transfer {
	t := n.spare
	if t == nil {
		return new(Transfer)
	}
	n.spare = t.spare
	return t
}
