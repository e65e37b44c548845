package packet

import (
	"weft/machine/internal/carry"
	"weft/machine/sim"
	"weft/machine/units"
)

// A lane is one class's traffic on one virtual lane of a port: what waits to leave, and what the far input holds.
// Its first cache line has all that the far switch needs of it, unless there are credits.
type lane struct {
	port             *port
	input            input
	bytes            units.Size
	packets, credits int32
	// credited says that InfiniBand's credits guard it.
	credited, lossless bool
	// pausing says that the far input has asked for a pause, and paused that one has taken effect.
	pausing, paused bool
	// blocked says that it has traffic, and no leave to send it.
	blocked       bool
	class, number uint8

	// An InfiniBand switch's packets wait in inputs, and all others in queue.
	queue  queue
	inputs turns
	// lastArrival is when the last packet sent is in the far input.
	lastArrival units.Time
	peakBytes   units.Size
	blocking    blocking

	returns sim.FIFO[credit]
	// sources are a host's senders, who take turns.
	sources sim.FIFO[source]
	// firstOver is the first packet that a fixed buffer has no room for. It and those behind it, overBytes in all, are in headroom.
	firstOver *packet
	overBytes units.Size
}

// A source makes packets when its host's link can take them.
type source interface {
	// wants reports whether it has a packet for the lane now. If not, it loses its turn and is told to leave.
	wants(l *lane, now units.Time) bool
	leave(now units.Time)
	// emit may send one packet. The source has left the lane, and may join again.
	emit(l *lane, now units.Time)
}

func (o *port) addLanes() {
	e := o.engine
	for i := len(o.lanes); i < e.lanesEach*len(e.Classes); i++ {
		l, class := &o.only, i%len(e.Classes)
		if i > 0 {
			l = new(lane)
		}
		*l = lane{port: o, class: uint8(class), number: uint8(i / len(e.Classes)), lossless: e.Classes[class].Lossless}
		if l.credited = e.credited && o.link != nil; l.credited {
			l.credits = int32(min(e.SwitchBuffer/carry.Block, mostCredits))
		}
		o.lanes = append(o.lanes, l)
	}
	if len(o.lanes) > 1 && !o.severalLanes {
		o.severalLanes, o.shares = true, make([]share, len(e.Classes))
	}
}

func (o *port) lane(number, class int) *lane { return o.laneAt(number*len(o.engine.Classes) + class) }

func (o *port) laneAt(index int) *lane {
	if index == 0 { // which saves a look at the list
		return &o.only
	}
	return o.lanes[index]
}

// open reports whether the far input would take a frame now.
func (l *lane) open(frame int32, now units.Time) bool {
	return !l.paused && !l.inStorm() && (!l.credited || l.affords(frame, now))
}

func (l *lane) inStorm() bool { return l.port.stormed && l.lossless }

// offer gives the lane a packet, which leaves at once, waits, or is dropped.
func (l *lane) offer(p *packet, now units.Time) {
	o := l.port
	switch {
	case o.down:
		p.came.free(p, now)
		o.drop(p, o.outage())
	case o.idle(now) && (p.kind == notification || l.open(p.frame, now)):
		l.transmit(p, now)
	case p.kind == notification:
		p.came = l // it holds no buffer, so it can wait as if it had crossed
		o.urgent.push(p)
		o.waiting++
		o.serve(now)
	case p.came == nil || o.engine.credited || l.admit(p, now):
		l.enqueue(p, now)
	}
}

func (l *lane) enqueue(p *packet, now units.Time) {
	o, in := l.port, p.came
	if in != nil && in.credited {
		l.inputs.push(l, p)
	} else {
		l.queue.push(p)
	}
	l.bytes += units.Size(p.frame)
	l.packets++
	if l.packets > o.peakPackets {
		o.peakPackets = l.packets
	}
	if l.bytes > l.peakBytes {
		l.peakBytes = l.bytes
	}
	if in != nil && (in.input.longest == nil || l.bytes >= in.input.longest.bytes) {
		in.input.longest = l
	}
	if o.tap != nil || o.engine.world.Watcher() != nil {
		o.reportQueue(now)
	}
	// A small packet of a host's own may fit the credits that its senders are short of.
	if o.waiting++; !l.blocked || in == nil {
		o.serve(now)
	}
}

// first is the packet that leaves next, or nil.
func (l *lane) first() *packet {
	if l.queue.head == nil && l.inputs.head != nil {
		return l.inputs.head.head
	}
	return l.queue.head
}

// take removes the first packet from the switch's memory. Credits go back only when its tail has left.
func (l *lane) take(now units.Time) (p *packet) {
	o := l.port
	if l.queue.head != nil {
		p = l.queue.pop()
	} else {
		p = l.inputs.pop(l)
	}
	l.bytes -= units.Size(p.frame)
	l.packets--
	o.waiting--
	if since := p.arrival.At(); p.came != nil {
		if !o.engine.credited {
			l.release(p, now)
		}
		p.waited += now - since
		o.waited += float64(now - since)
		if l.blocking.ended > since {
			p.heldBy = l.blocking.root
		}
		if p.kind == data || o.holdsUpWindow(p, now-since) {
			l.noteWait(p, since, now)
		}
	}
	if o.tap != nil || o.engine.world.Watcher() != nil {
		o.reportQueue(now)
	}
	return p
}

// join gives a source a turn.
func (l *lane) join(s source) {
	l.sources.Push(s)
	l.port.waiting++
}

// ready reports whether the lane can send now, and keeps account of the time for which it is blocked.
func (l *lane) ready(now units.Time) bool {
	frame := l.port.engine.largest // an interface does not know the size of a packet that it has not made
	if p := l.first(); p != nil {
		frame = p.frame
	} else if !l.hasSource(now) {
		l.unblock(now)
		return false
	}
	if !l.open(frame, now) {
		l.block(now)
		return false
	}
	l.unblock(now)
	return true
}

func (l *lane) hasSource(now units.Time) bool {
	o := l.port
	for l.sources.Len() > 0 && !(*l.sources.At(0)).wants(l, now) {
		o.waiting--
		l.sources.Pop().leave(now)
	}
	if l.sources.Len() > 0 && now < o.paidAt {
		o.engine.bringForward(&o.wake, o.paidAt)
		return false
	}
	return l.sources.Len() > 0
}

// send starts what ready found.
func (l *lane) send(now units.Time) {
	if l.packets > 0 {
		l.transmit(l.take(now), now)
		return
	}
	l.port.waiting--
	l.sources.Pop().emit(l, now)
}

// launch transmits a source's packet.
func (l *lane) launch(p *packet, now units.Time) {
	if l.port.engine.buses {
		l.port.payBus(p, now)
	}
	l.transmit(p, now)
}
