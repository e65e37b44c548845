package packet

import (
	"weft/machine/sim"
	"weft/machine/units"
)

// A port is one direction of a link: an output, the wire, and the input at its far end. A host's bus is one too.
// What a packet needs to pass straight through comes first.
type port struct {
	engine *engine
	// freeAt is when the last packet's tail leaves.
	freeAt units.Time
	// A byte takes perByte picoseconds, and a fraction in 32 bits, of which remainder is carried.
	perByte                    units.Time
	fractionPerByte, remainder uint32
	rate                       units.Rate
	// delay is the cable's, and onward what the far device adds.
	delay, onward units.Time
	busy          units.Time
	wire          queue
	// waiting counts the packets and sources that want the output.
	waiting     int32
	down, noisy bool
	stormed     bool
	// whole says that the far device waits for a packet's tail, and delivers that it is a host's memory.
	whole, delivers bool
	link            *link // nil for a bus
	// storing is the output of the wire's first packet, while the switch waits for its tail.
	storing  *lane
	arrival  sim.Event
	from, to *device
	only     lane // the first of lanes

	wake   sim.Event
	lanes  []*lane // by lane, and then by class
	urgent queue
	shares []share // by class, if there are several lanes
	// paidAt is when the host's bus lets an interface send more data.
	paidAt units.Time
	back   *port
	number int
	// headroom is what the far input keeps for each lossless lane, and reserved what that takes of its switch's memory.
	headroom, reserved units.Size
	pauses             *pauses

	stalledOn    *lane
	stalledSince units.Time
	waited       float64 // picoseconds
	peakPackets  int32
	hadStorm     bool
	trouble      *trouble
}

type (
	wakeUp  port
	arrival port
)

func (o *port) init(serial int) {
	o.wake.Init(sendRank+sim.Rank(serial), (*wakeUp)(o))
	o.arrival.Init(arrivalRank+sim.Rank(serial), (*arrival)(o))
	o.addLanes()
}

// timeFor is how long the next bytes take on the link.
func (o *port) timeFor(bytes int32) units.Time {
	fractions := uint64(bytes)*uint64(o.fractionPerByte) + uint64(o.remainder)
	o.remainder = uint32(fractions)
	return units.Time(bytes)*o.perByte + units.Time(fractions>>32)
}

// idle reports whether nothing is leaving or waiting.
func (o *port) idle(now units.Time) bool { return o.waiting == 0 && now >= o.freeAt }

// transmit starts a packet on the wire. The port is free, and the lane open.
func (l *lane) transmit(p *packet, now units.Time) {
	o, e := l.port, l.port.engine
	if o.link != nil {
		p.length = o.timeFor(p.frame + e.gap)
	} else {
		p.length = e.busTime(p)
	}
	o.freeAt, o.busy = now.Add(p.length), o.busy+p.length
	p.came.free(p, o.freeAt)
	if p.came = l; p.heldBy == o {
		p.heldBy = nil
	}
	if e.world.Watcher() != nil {
		o.reportPacket(p, now)
	}
	if o.down { // only a raw packet is sent regardless
		o.drop(p, o.outage())
		return
	}
	if l.credited {
		l.spend(p)
	}
	if o.noisy {
		p.corrupt = e.noise.Float64() >= o.link.survival(p.frame)
	}
	if p.at = now.Add(o.delay + o.onward); o.whole {
		p.at = p.at.Add(p.length)
	}
	if o.delivers && e.Jitter > 0 {
		p.at = p.at.Add(units.Time(e.jitter.Uint64N(uint64(e.Jitter) + 1)))
	}
	if o.wire.push(p); o.wire.head == p {
		e.world.Schedule(&o.arrival, p.at)
	}
}

// Fire is the wire's first packet reaching a host, or an output of a switch.
func (a *arrival) Fire() {
	o := (*port)(a)
	e, p, out := o.engine, o.wire.head, o.storing
	now := e.world.Now()
	if out == nil && !o.delivers && !p.corrupt {
		if out = o.choose(p, now); out != nil && !o.whole && out.port.rate != o.rate {
			o.storing = out
			e.world.Schedule(&o.arrival, now.Add(p.length))
			return
		}
	}
	if o.storing, o.wire.head = nil, p.next; p.next != nil {
		e.world.Schedule(&o.arrival, max(now, p.next.at))
	}
	switch {
	case out != nil:
		out.offer(p, now)
	case !o.delivers:
		p.came.free(p, now)
		if p.corrupt {
			o.drop(p, bitError)
		} else {
			o.drop(p, noRoute)
		}
	case p.corrupt:
		o.drop(p, bitError)
	default:
		e.deliver(p, now)
	}
}

// Fire is the end of a wait for the wire, for credits, for the end of a pause or for the bus.
func (w *wakeUp) Fire() { (*port)(w).serve(w.engine.world.Now()) }

// serve sends the next packet if it can, and otherwise sees that it will be woken when it may.
func (o *port) serve(now units.Time) {
	for now >= o.freeAt {
		if o.urgent.head != nil {
			o.waiting--
			o.endStall(now)
			p := o.urgent.pop()
			p.came.transmit(p, now)
			continue
		}
		l := o.arbitrate(now)
		if l == nil {
			o.stall(now)
			return
		}
		o.endStall(now)
		l.send(now)
		if o.shares != nil {
			o.charge(l, max(o.freeAt-now, 0))
		}
	}
	if o.waiting > 0 {
		o.engine.bringForward(&o.wake, o.freeAt)
	}
}
