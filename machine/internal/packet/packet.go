package packet

import (
	"weft/machine/internal/forward"
	"weft/machine/internal/transport"
	"weft/machine/units"
)

type kind uint8

const (
	data kind = iota
	raw
	ack
	notification // it takes no buffer and no lane, and goes ahead of all others
)

// A packet is on a wire, in a queue, or spare. What every hop reads comes first.
type packet struct {
	next *packet
	// at is when it reaches the end of its wire, or when it joined its queue.
	at units.Time
	// length is its time on its last wire.
	length units.Time
	route  *route
	// came is the lane that it last crossed, in whose buffer it waits.
	came *lane
	// heldBy is the congested port whose back-pressure has held it up, until it crosses that port itself.
	heldBy *port
	frame  int32
	// switches counts those that have routed it.
	switches int32
	kind     kind
	marked   bool
	corrupt  bool

	state   forward.State
	waited  units.Time
	segment transport.Segment
	more    *more
}

// more is what data packets do not need. It stays with a packet that is reused.
type more struct {
	ack transport.Ack
	// A raw packet has a route of its own.
	route  route
	queued units.Time
	wire   float64
}

// inject makes a packet, and counts it.
func (e *engine) inject(k kind, r *route, frame units.Size) *packet {
	const batch = 64
	if e.sparePackets == nil {
		fresh := make([]packet, batch)
		for i := range batch - 1 {
			fresh[i].next = &fresh[i+1]
		}
		e.sparePackets = &fresh[0]
	}
	p := e.sparePackets
	e.sparePackets = p.next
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
	o.troubles().countDrop(why)
	if link := p.route.raw; link != nil {
		link.sink.Lost()
	}
	e.recycle(p)
}

// A queue holds packets in order of arrival.
type queue struct{ head, tail *packet }

func (q *queue) push(p *packet) {
	if p.next = nil; q.head == nil {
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
