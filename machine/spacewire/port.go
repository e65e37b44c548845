package spacewire

import (
	"weft/machine/dslink"
	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
	"weft/machine/wormhole"
)

// A parcel is something that a node sends: a raw packet, a message or a channel's acknowledgement.
type parcel struct {
	from, to *Node // to is nil for a raw packet
	header   []byte
	cargo    fabric.Message // of a raw packet
	eep      bool
	queued   units.Time
	due      units.Time // it does not start before this
	unsent   units.Size
	away     int // its packets in the network
	started  bool
	unwanted bool // it was withdrawn before it started
	sender   sim.Waiters

	transfer     *fabric.Transfer
	acknowledged sim.Handler
	order        *sim.FIFO[*parcel]
	arrived      units.Time // never until then
	lost         bool
}

func (n *Node) newParcel() *parcel {
	net := n.net
	var p *parcel
	if last := len(net.spare) - 1; last >= 0 {
		p, net.spare = net.spare[last], net.spare[:last]
	} else {
		p = new(parcel)
	}
	*p = parcel{from: n, header: p.header[:0], queued: net.world.Now(), arrived: units.Never}
	return p
}

// A port is one link of a node. It sends in the order in which it was asked.
type port struct {
	node     *Node
	number   int
	link     int // its place in the node's Links
	terminal *wormhole.Terminal
	queue    sim.FIFO[*parcel]
	unwanted int  // in the queue
	waiting  bool // for the wire or the timer
	timer    sim.Event
}

func newPort(n *Node, number int, terminal *wormhole.Terminal) *port {
	p := &port{node: n, number: number, link: len(n.ports), terminal: terminal}
	p.timer.Init(0, sim.HandlerFunc(p.WireFree))
	terminal.SetReceiver(p)
	return p
}

func (p *port) send(next *parcel) {
	if p.queue.Push(next); !p.waiting {
		p.WireFree()
	}
}

// WireFree starts the next packet if it can, and otherwise asks to be called again.
func (p *port) WireFree() {
	world := p.node.net.world
	for p.waiting = true; p.queue.Len() > 0; {
		switch next := *p.queue.At(0); {
		case next.unwanted:
			p.queue.Pop()
			p.unwanted--
		case next.due > world.Now():
			world.Schedule(&p.timer, next.due)
			return
		case !p.terminal.Free():
			p.terminal.WhenFree(p)
			return
		default:
			p.start(next)
		}
	}
	p.waiting = false
}

// start sends a parcel, or as much of a message as the engine's longest packet holds.
func (p *port) start(next *parcel) {
	net := p.node.net
	packet := net.machine.Network().NewPacket()
	packet.Header = append(packet.Header, next.header...)
	packet.Data = append(packet.Data, next.cargo.Data...)
	packet.Size, packet.Tag = int(min(next.unsent, wormhole.MaxPacket)), next
	if next.eep {
		packet.End = dslink.EOM // the same bits
	}
	if next.acknowledged != nil {
		net.acknowledgements++
	}
	if next.unsent -= units.Size(packet.Size); next.unsent == 0 {
		p.queue.Pop()
	}
	next.away++
	next.started = true
	next.sender.WakeAll()
	p.terminal.Send(packet)
}

// withdraw takes back a parcel that has not started.
func (p *port) withdraw(unwanted *parcel) {
	unwanted.unwanted = true
	if p.unwanted++; p.unwanted > p.queued() {
		p.queue.Keep(func(next *parcel) bool { return !next.unwanted })
		p.unwanted = 0
	}
}

func (p *port) queued() int { return p.queue.Len() - p.unwanted }

// Name is the buffer that holds the port's packets back when it is full.
func (p *port) Name() string { return p.node.bufferName() }

// Header asks for no time between packets.
func (p *port) Header(*wormhole.Packet) units.Time { return 0 }

// Tail takes a packet in.
func (p *port) Tail(packet *wormhole.Packet) {
	carried, ours := packet.Tag.(*parcel)
	if !ours {
		return
	}
	split := packet.Delay
	split.SourceQueue = packet.Sent - carried.queued
	if carried.to == nil {
		p.takeRaw(packet, carried, split)
	} else if !packet.Damaged {
		carried.land(p.node, split)
	}
}

func (p *port) takeRaw(packet *wormhole.Packet, carried *parcel, split probe.Split) {
	net := p.node.net
	arrival := Packet{Link: p.link, EEP: packet.Damaged || packet.End == dslink.EOM}
	arrival.Data = string(packet.Header) + string(packet.Data)
	arrival.Pad, arrival.Value = units.Size(packet.Size-len(packet.Data)), carried.cargo.Value
	if !packet.Damaged {
		net.latency.Add(net.world.Now()-carried.queued, split)
	}
	if watcher := net.world.Watcher(); watcher != nil {
		watcher.Message(carried.from.node.Track(), p.node.node.Track(), carried.queued, net.world.Now(), arrival.Size())
	}
	if net.world.Heeded() {
		net.world.Tell(fabric.Delivery{From: carried.from.node, To: p.node.node, Via: "packet", Message: arrival.Message, Sent: carried.queued})
	}
	p.node.take(arrival)
}
