package packet

import (
	"weft/machine/internal/cache"
	"weft/machine/internal/transport"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

type kind uint8

const (
	data kind = iota
	raw
	ack
	notification // it takes no buffer and no lane, and goes ahead of all others
)

// A packet is on a wire, in a queue, or spare. It fills two cache lines.
type packet struct {
	// arrival is its reaching the end of a wire, and so also when it joined the queue that it is in.
	arrival sim.Event
	route   *route
	frame   int32
	// switches counts those that have routed it.
	switches int32
	via      int32 // as in forward.State
	kind     kind
	marked   bool
	corrupt  bool
	// last says that its wire ends in a host's memory.
	last bool

	// came is the lane that it last crossed, in whose buffer it waits.
	came *lane
	next *packet
	// heldBy is the congested port whose back-pressure has held it up, until it crosses that port itself.
	heldBy  *port
	waited  units.Time
	segment transport.Segment
	more    *more
}

// more is what data packets do not need. It stays with a packet that is reused.
type more struct {
	ack transport.Ack
	// out is the output of a packet whose tail a switch is waiting for.
	out *lane
	// A raw packet has a route of its own.
	route  route
	queued units.Time
	wire   float64
}

// inject makes a packet, and counts it.
func (e *engine) inject(k kind, r *route, frame units.Size) *packet {
	p := e.sparePackets
	if p == nil {
		p = e.makePackets()
	}
	if e.sparePackets = p.next; p.next != nil {
		cache.Fetch(p.next)
	}
	*p = packet{kind: k, route: r, frame: int32(frame), more: p.more}
	if p.more == nil && (k == raw || k == ack) {
		p.more = new(more)
	}
	e.counts.Injected++
	e.counts.InFlight++
	if k >= ack {
		e.counts.Control++
	}
	return p
}

// makePackets returns a list of spare ones. A busy network takes them in blocks, which the collector marks
// several times as fast as single packets. A block of over 32 KiB starts on a cache line.
func (e *engine) makePackets() *packet {
	const blockSize = 512
	if e.counts.InFlight < blockSize {
		return new(packet)
	}
	block := make([]packet, blockSize)
	for i := range blockSize - 1 {
		block[i].next = &block[i+1]
	}
	return &block[0]
}

func (e *engine) recycle(p *packet) { p.next, p.route, e.sparePackets = e.sparePackets, nil, p }

// A loss is why a packet was dropped, as m:counters() says it.
type loss string

const (
	bufferFull   loss = "buffer_full"
	headroomFull loss = "headroom_full"
	linkFailed   loss = "link_failed"
	switchFailed loss = "switch_failed"
	bitError     loss = "bit_error"
	noRoute      loss = "no_route"
)

// drop ends a packet, and charges it to a port.
func (o *port) drop(p *packet, why loss) {
	e := o.engine
	e.counts.InFlight--
	e.counts.Dropped++
	e.counts.Drops[string(why)]++
	if o.troubles().countDrop(why); e.world.Heeded() {
		e.world.Tell(sim.Drop{Part: o.name(), Reason: string(why), Packets: 1})
	}
	o.count(probe.Drops)
	if link := p.route.raw; link != nil {
		link.sink.Lost()
	}
	e.recycle(p)
}

// A queue holds packets in order of arrival.
type queue struct{ head, tail *packet }

func (q *queue) push(p *packet) {
	// The test of tail spares the compiler's own for nil, which would wait for a cold line of that packet.
	if p.next = nil; q.head == nil || q.tail == nil {
		q.head = p
	} else {
		q.tail.next = p
	}
	q.tail = p
}

func (q *queue) pop() *packet {
	p := q.head
	q.head = p.next
	return p
}
