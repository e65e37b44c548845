package wormhole

import (
	"fmt"

	"weft/machine/sim"
	"weft/machine/units"
)

// Terminal is a node's end of one link.
type Terminal struct {
	net       *Network
	out       *channel // the port's
	receiver  Receiver
	pace      units.Time
	held      bool
	heldUntil units.Time
	heldFor   units.Time

	port      Port
	senders   sim.FIFO[Sender]
	heldSince units.Time
	_         [16]byte // fills the last cache line, so that the fields before port share one
}

// Receiver takes the packets that come to a terminal. If it has a method
// Name() string, explanations charge the back-pressure that it causes to the part of that name.
type Receiver interface {
	// Header is called when a packet's header is in and the packet before it has been
	// taken. The next packet then stays in the buffer for at least the time returned.
	// The packet's Delay accounts for its time so far.
	Header(p *Packet) (hold units.Time)
	Sink
}

// Sender waits for a terminal's wire.
type Sender interface {
	// WireFree is called when the terminal is Free.
	WireFree()
}

// AddTerminal adds the link interface with the given port number on the named
// node. Its buffer, in tokens, is a multiple of 8 from 16 up.
func (n *Network) AddTerminal(node string, port, buffer int) (*Terminal, error) {
	if err := checkBuffer(buffer); err != nil {
		return nil, fmt.Errorf("node %s: %w", node, err)
	}
	t := &Terminal{net: n}
	t.port = Port{device: node, number: port, buffer: buffer, terminal: t}
	return t, nil
}

// Port is the terminal's socket.
func (t *Terminal) Port() *Port { return &t.port }

// SetReceiver says who takes the packets that have no Sink. With none they are thrown away.
func (t *Terminal) SetReceiver(r Receiver) { t.receiver = r }

// Free reports whether the terminal has a link, and its wire can take a packet now.
func (t *Terminal) Free() bool { return t.out != nil && t.out.free() }

// WhenFree calls s once, from an event, when the terminal is Free. Senders are served in order.
func (t *Terminal) WhenFree(s Sender) {
	if t.senders.Push(s); t.senders.Len() == 1 && t.out != nil {
		t.out.want()
	}
}

func (t *Terminal) wakeSenders() {
	for count := t.senders.Len(); count > 0 && t.Free(); count-- {
		s := t.senders.Pop()
		if t.senders.Len() == 0 {
			t.out.wanted--
		}
		s.WireFree()
	}
	t.out.armRelease()
}

// Send starts a packet from NewPacket on its way. The terminal must be Free.
func (t *Terminal) Send(p *Packet) {
	world := t.net.world
	p.Size = max(p.Size, len(p.Data))
	switch {
	case !t.Free():
		world.Fail(fmt.Errorf("%v was given a packet while its wire was not free", &t.port))
	case p.Size > MaxPacket:
		world.Fail(fmt.Errorf("%v was given a packet of %d bytes; the most is %d", &t.port, p.Size, MaxPacket))
	default:
		p.Sent, p.SentHeader, p.inFlight = world.Now(), len(p.Header), true
		t.net.injected++
		if !t.out.grantWhole(p, p.Sent) {
			t.out.grantInParts(p, p.Sent)
		}
	}
}

// Hold stops the terminal from taking further packets, until Resume.
func (t *Terminal) Hold() {
	if !t.held {
		t.held, t.heldSince = true, t.net.world.Now()
	}
}

// Resume ends a Hold.
func (t *Terminal) Resume() {
	if !t.held {
		return
	}
	t.held = false
	t.heldFor += t.net.world.Now() - t.heldSince
	if t.port.in != nil {
		t.port.in.offer()
	}
}

// SetDrain sets how fast the terminal takes the bytes of further packets. At 0, it keeps up with its link.
func (t *Terminal) SetDrain(rate units.Rate) error {
	if rate == 0 {
		t.pace = 0
		return nil
	}
	if err := checkRate(rate); err != nil {
		return fmt.Errorf("%v: %w", &t.port, err)
	}
	t.pace = rate.TimeFor(1)
	return nil
}

// acceptsEarly reports whether the terminal at the far end is sure to take the
// first packet as its header arrives, with nobody to tell, so that this needs no event.
func (c *channel) acceptsEarly(h *hop) bool {
	return h.packet.Sink != nil && c.terminalIsIdle(c.now())
}

// terminalIsIdle reports whether the terminal at the far end has dealt with every packet that has left the buffer.
func (c *channel) terminalIsIdle(now units.Time) bool {
	return c.inputFree <= now && c.terminal.heldUntil <= now && !c.terminal.held
}

// accepting is a channel to a terminal whose first packet can be taken in.
type accepting channel

func (a *accepting) Fire() { (*channel)(a).accept(a.world.Now()) }

// accept starts to take in the packet at the head of the buffer, at a time that may be a little ahead of the clock.
func (c *channel) accept(at units.Time) {
	t := c.terminal
	if t.held {
		return
	}
	h := c.head
	p := h.packet
	p.terminal, p.cut = t, int32(min(h.need, h.length-1))
	c.takeOut(p, at)
	if watcher := t.net.world.Watcher(); watcher != nil {
		c.reportLevel(watcher)
	}
	if p.Sink != nil || t.receiver == nil {
		return
	}
	p.countLastHeader()
	if hold := t.receiver.Header(p); hold > 0 {
		t.heldUntil = at.Add(hold)
		t.heldFor += hold
		c.offer()
	}
}

// countLastHeader brings Delay up to the instant at which the terminal took the header.
func (p *Packet) countLastHeader() {
	h := p.front
	h.prev.countHeader(&p.Delay)
	p.Delay.Receiver += h.grant - h.prev.header
}

func (t *Terminal) deliver(p *Packet) {
	n, h := t.net, p.front
	if p.Sink != nil || t.receiver == nil {
		p.countLastHeader() // it may have been accepted ahead of the clock, and planned again since
	}
	// Once its header is taken nothing blocks a packet: the rest comes at the pace of the slowest wire.
	if rest := h.tail - h.grant; t.pace > 0 && t.pace > h.prev.channel.token {
		wire := min(rest, units.Time(h.length-1)*h.prev.channel.token+h.prev.end)
		p.Delay.Wire += wire
		p.Delay.Receiver += rest - wire
		t.heldFor += rest
	} else {
		p.Delay.Wire += rest
	}
	if p.inFlight {
		p.inFlight = false
		n.delivered++
		if p.Sink != nil {
			n.latency.Add(n.world.Now()-p.Sent+p.Delay.SourceQueue+p.Delay.Processor, p.Delay)
		}
	}
	switch {
	case p.Sink != nil:
		p.Sink.Tail(p)
	case t.receiver != nil:
		t.receiver.Tail(p)
	}
}
