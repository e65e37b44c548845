package packet

import (
	"weft/machine/units"
)

// transmit starts a packet on the wire. The port is free, and the lane open.
func (l *lane) transmit(p *packet, now units.Time) {
	o := l.port
	e := o.engine
	var length units.Time
	if o.link != nil {
		length = o.timeFor(p.frame + e.gap)
	} else {
		length = e.busTime(p)
	}
	if o.freeAt, o.busy = now.Add(length), o.busy+length; e.credited {
		p.came.free(p, o.freeAt)
	}
	if p.came, p.last = l, o.delivers; p.heldBy == o {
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
	arrives := now.Add(o.reach)
	if o.whole {
		arrives = arrives.Add(length)
	}
	if e.Jitter > 0 && (o.delivers || l == p.route.start) {
		arrives = arrives.Add(l.jitter(p))
	}
	o.lastArrival = max(o.lastArrival, arrives)
	l.lastArrival = o.lastArrival
	p.arrival.Init(o.rank, p)
	e.world.Schedule(&p.arrival, o.lastArrival)
}

// jitter draws the hosts' random delay, on a packet's first lane or its last. Where queues drop, up to one packet's
// time comes first: a sender at line rate would otherwise take every place that a full queue frees, for ever.
func (l *lane) jitter(p *packet) units.Time {
	e, start := l.port.engine, p.route.start
	var early, most units.Time
	if !l.lossless {
		early = min(e.Jitter, start.port.rate.TimeFor(units.Size(e.largest+e.gap)))
	}
	if l == start {
		most = early
	}
	if l.port.delivers {
		most += e.Jitter - early
	}
	if most == 0 {
		return 0
	}
	return units.Time(e.jitter.Uint64N(uint64(most) + 1))
}

// Fire is the packet reaching a host, or the outputs of a switch.
func (p *packet) Fire() {
	e := p.route.engine
	now := e.world.Now()
	switch {
	case now <= e.lostUntil && now <= p.came.port.lostUntil:
		p.lose(p.came.port.outage(), now)
	case p.corrupt:
		p.lose(bitError, now)
	case p.last:
		e.deliver(p, now)
	default:
		switch out := e.choose(p, now); {
		case out == nil:
			p.lose(noRoute, now)
		case e.mixedRates && !p.came.port.whole && out.port.rate != p.came.port.rate:
			p.awaitTail(out, now)
		default:
			out.offer(p, now)
		}
	}
}

// lose drops a packet at the end of its wire.
func (p *packet) lose(why loss, now units.Time) {
	if !p.last {
		p.came.free(p, now)
	}
	p.came.port.drop(p, why)
}

// A storedPacket is one that must be whole before it leaves a switch, since its links differ in rate.
type storedPacket packet

func (p *packet) awaitTail(out *lane, now units.Time) {
	in := p.came.port
	if p.more == nil {
		p.more = new(more)
	}
	tail := now.Add(in.rate.TimeFor(units.Size(p.frame + in.engine.gap)))
	p.more.out, p.came.lastArrival = out, max(p.came.lastArrival, tail)
	p.arrival.Init(in.rank-1, (*storedPacket)(p)) // ahead of the next packet's first byte
	in.engine.world.Schedule(&p.arrival, tail)
}

func (p *storedPacket) Fire() { p.more.out.offer((*packet)(p), p.arrival.At()) }
