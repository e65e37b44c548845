package fabric

import (
	"fmt"

	"weft/machine/internal/far"
	"weft/machine/sim"
	"weft/machine/units"
)

// Connect joins self to the other nodes of its machine, which are Remote. It is for package live, which alone can make a Wire.
func Connect(self *Node, wire far.Wire) far.End {
	for _, n := range self.Machine.Nodes() {
		if n != self {
			n.peer = &peer{self: self, node: n, wire: wire, to: map[uint64]*channel{}, from: map[uint64]*channel{}}
		}
	}
	self.Transport = (*wired)(self)
	return (*end)(self)
}

// A peer is all that a node knows of a Remote one. That node's inboxes here hold nothing but the windows to it.
type peer struct {
	self, node *Node
	wire       far.Wire
	dead       bool
	// owing lists the flows from the peer that have room to report. The next packet to it does so.
	owing   []*flow
	packet  far.Packet
	landing landing
	// The channels to and from the peer are numbered in the order of their making, which both ends follow.
	to, from         map[uint64]*channel
	madeTo, madeFrom uint64
}

func (r *peer) tell(kind far.Kind, key uint64) { r.send(kind, key, Message{}) }

func (r *peer) send(kind far.Kind, key uint64, m Message) {
	value, hasValue := m.Value.(Encoded)
	bulk, hasBulk := m.Value.(Bulk)
	credits := r.packet.Credits[:0]
	for len(r.owing) > 0 && len(credits) < far.MaxCredits {
		last := len(r.owing) - 1
		credits, r.owing = append(credits, r.owing[last].report()), r.owing[:last]
	}
	r.packet = far.Packet{Kind: kind, Key: key, Credits: credits, Class: m.Class, HasValue: hasValue, Pad: m.Pad, Data: m.Data, Value: string(value)}
	if p := &r.packet; hasBulk {
		p.HasValue, p.Value, p.Bulk, p.Bytes = true, string(bulk.Label), units.Size(len(bulk.Bytes)), bulk.Bytes
	}
	r.wire.Send(r.node.ID-1, &r.packet)
	r.packet.Data, r.packet.Value, r.packet.Bytes = "", "", nil
}

// checkLeaving says why a message cannot go to a Remote node, if it cannot.
func (m Message) checkLeaving(to *Node) error {
	if _, encoded := m.Value.(Encoded); m.Value != nil && !encoded {
		return fmt.Errorf("%s is another program, so a message to it cannot carry a %T as its value; send the bytes, as a fabric.Encoded", to.Name, m.Value)
	}
	if m.Pad < 0 || m.Pad > MaxMessage {
		return fmt.Errorf("a message to %s cannot have %d bytes of padding", to.Name, m.Pad)
	}
	return nil
}

// checkEager is checkLeaving for an eager message, which may have a Bulk.
func (m Message) checkEager(to *Node) error {
	if bulk, ok := m.Value.(Bulk); ok {
		if size := units.Size(len(bulk.Bytes)); size == 0 || size > m.Pad {
			return fmt.Errorf("a message to %s with %d bytes of padding cannot have a bulk of %d", to.Name, m.Pad, size)
		}
		m.Value = nil
	}
	return m.checkLeaving(to)
}

func (n *Node) errRemote(p *sim.Process) error {
	return fmt.Errorf("%s is another program, so %s cannot act for it here", n.Name, p.Name())
}

// refuseRemote keeps an Alt from waiting for what only another program can receive.
func (n *Node) refuseRemote() {
	if n.Remote {
		panic(sim.Unwind{Err: n.errRemote(n.Machine.World().Current())})
	}
}

// wired is a node as its own Transport.
type wired Node

// Transmit serves channels. An eager message goes by sendFar.
func (*wired) Transmit(_ *sim.Process, t *Transfer) {
	t.To.peer.send(far.Offer, t.channel.number, t.release())
}

// SendAtOnce is Send for a message to a Remote node that needs no wait, and so no process. Otherwise it does nothing, and returns false.
// A library finds it by its shape.
func (*wired) SendAtOnce(to *Node, port Port, message Message) bool {
	if to.peer == nil {
		return false
	}
	f := to.peer.outflow(port)
	return f.inbox.fullFlows == 0 && message.Size() <= min(f.largest(), f.window) && to.peer.sendFar(nil, port, message, sim.Never) == nil
}

// Receive costs what it really costs.
func (*wired) Receive(*sim.Process, *Transfer) {}

func (*wired) Acknowledge(t *Transfer, _ sim.Handler) { t.channel.answer(far.Taken) }

// end is a node as a far.End.
type end Node

func (e *end) Receive(from int, p *far.Packet) error {
	r := e.Machine.Nodes()[from].peer
	if r.landing.owed > 0 || p.Kind == far.Piece {
		return r.receivePiece(p)
	}
	for _, room := range p.Credits {
		if err := r.outflow(Port(room.Port)).credit(room.Freed); err != nil {
			return err
		}
	}
	if p.Kind >= far.Offer {
		return r.receiveOnChannel(p)
	}
	return r.receiveOnPort(p)
}

func (r *peer) arrival(p *far.Packet) *Transfer {
	t := r.node.newTransfer()
	// The sender's clock is not ours, so the message's time on the wire is not known.
	*t = Transfer{From: r.node, To: r.self, Sent: r.self.Machine.World().Now(), Message: Message{Data: p.Data, Pad: p.Pad, Class: p.Class}}
	if p.HasValue {
		t.Message.Value = Encoded(p.Value)
	}
	return t
}

func (e *end) Lose(node int) {
	r := e.Machine.Nodes()[node].peer
	r.dead = true
	for _, b := range r.node.allInboxes() {
		r.outflow(b.port).open()
	}
	for number := range r.madeTo {
		if c := r.to[number]; c.withdrawing {
			c.settle(false)
		}
	}
}
