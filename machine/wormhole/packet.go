package wormhole

import (
	"weft/machine/dslink"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// Packet is a header, a payload and an end token. It belongs to the network
// from Send on, and is reused once its Tail or its drop has been reported.
type Packet struct {
	// Header holds the labels, the next to be read first. Switches delete from its front.
	Header               []byte
	shortHeader          [8]byte
	front                *hop // the hop furthest downstream
	net                  *Network
	cut, added           int32 // header tokens that the present switch has removed and made
	hops                 int32
	randomised, inFlight bool
	// End is dslink.EOP or dslink.EOM.
	End dslink.Token
	// Damaged marks what is left of a packet that was cut short. SpaceWire ends one with EEP.
	Damaged bool
	// Priority is the least priority that it has at a switch, whatever the tables say.
	Priority uint8
	// Delay divides the time from Sent to the tail's arrival among Wire,
	// Switching, Blocked and Receiver. The other parts are the sender's to set.
	Delay probe.Split
	// Data is the start of the payload.
	Data []byte
	// Size is the payload's length, where it goes on past Data with bytes that do not matter.
	Size int
	// Tag rides along free of charge.
	Tag any
	// Sink, if set, takes the packet in place of the far terminal's Receiver.
	Sink Sink
	// Sent is when the packet was given to its terminal.
	Sent units.Time
	// SentHeader is how long its header then was.
	SentHeader int

	finish   sim.Event
	rear     *hop
	terminal *Terminal // which is taking it in
}

// Sink takes packets at the end of their way. If a packet's own Sink has a
// method Lost(*Packet), that is called when the packet is dropped.
type Sink interface {
	// Tail is called when a packet's end token has been taken in.
	Tail(p *Packet)
}

// NewPacket returns an empty packet that ends with EOP.
func (n *Network) NewPacket() *Packet {
	last := len(n.spare) - 1
	if last < 0 {
		p := &Packet{net: n, End: dslink.EOP}
		p.Header = p.shortHeader[:0]
		n.packets = append(n.packets, p)
		return p
	}
	p := n.spare[last]
	n.spare = n.spare[:last]
	return p
}

// AppendLabel appends a label of the given number of bytes, most significant first.
func AppendLabel(header []byte, label, bytes int) []byte {
	if bytes == 2 { // nearly every packet's, and quicker than the loop
		return append(header, byte(label>>8), byte(label))
	}
	for i := bytes - 1; i >= 0; i-- {
		header = append(header, byte(label>>(8*i)))
	}
	return header
}

// finishing is a packet as the handler of its own end.
type finishing Packet

func (f *finishing) Fire() {
	p := (*Packet)(f)
	n := p.net
	if watcher := n.world.Watcher(); watcher != nil {
		p.reportSpans(watcher)
	}
	if p.terminal != nil {
		p.terminal.deliver(p)
	}
	p.rear.prev, n.spareHop = n.spareHop, p.front
	p.Header, p.Data, p.Size, p.End, p.Damaged = p.Header[:0], p.Data[:0], 0, dslink.EOP, false
	p.Tag, p.Sink, p.Delay, p.Priority = nil, nil, probe.Split{}, 0
	p.front, p.terminal, p.hops, p.randomised = nil, nil, 0, false
	n.spare = append(n.spare, p)
}

// The reasons for a drop, as Counters names them.
const (
	unroutable   = "unroutable"
	routingLoop  = "routing_loop"
	linkFailed   = "link_failed"
	bitError     = "bit_error"
	switchFailed = "switch_failed"
	timedOut     = "timeout"
)

// Drop says why and where a packet was lost.
type Drop struct {
	// Reason is "unroutable", "routing_loop", "link_failed", "bit_error", "switch_failed" or "timeout".
	Reason string
	// Where names the link or the switch.
	Where string
}

// OnDrop adds a function to call, once, for each packet that is lost or cut
// short. What is left of one that was cut short may still arrive, Damaged.
func (n *Network) OnDrop(fn func(*Packet, Drop)) { n.onDrop = append(n.onDrop, fn) }

// losses counts the packets lost at one link or switch.
type losses struct {
	lost     int64
	lastLoss string
}

func (n *Network) drop(p *Packet, drop Drop, at *losses) {
	if !p.inFlight {
		return
	}
	p.inFlight = false
	n.countDrop(drop)
	at.lost, at.lastLoss = at.lost+1, drop.Reason
	if sink, ok := p.Sink.(interface{ Lost(*Packet) }); ok {
		sink.Lost(p)
	}
	for _, fn := range n.onDrop {
		fn(p, drop)
	}
}
