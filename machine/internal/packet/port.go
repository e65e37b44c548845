package packet

import (
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// A port is one direction of a link: an output, the wire, and the input at its far end. A host's bus is one too.
// What most packets touch comes first, so that fetch can ask for it in one piece.
type port struct {
	wake   sim.Event
	engine *engine
	// freeAt is when the last packet's tail leaves.
	freeAt units.Time
	// waiting counts the packets and sources that want the output.
	waiting int32
	rank    sim.Rank

	// lastArrival is when the last packet arrives.
	lastArrival units.Time
	// A byte takes perByte picoseconds, and a fraction in 32 bits, of which remainder is carried.
	perByte                    units.Time
	fractionPerByte, remainder uint32
	// reach is the cable's delay and what the far device adds.
	reach                          units.Time
	busy                           units.Time
	link                           *link // nil for a bus
	from                           *device
	down, noisy, stormed, hadStorm bool
	// whole says that the far device waits for a packet's tail, and delivers that the far end is a host's memory.
	whole, delivers        bool
	fromHost, severalLanes bool

	delay units.Time
	// paidAt is when the host's bus lets an interface send more data.
	paidAt              units.Time
	urgent              queue
	stalledOn           *lane
	tap                 *probe.Tap
	waited              float64 // picoseconds
	number, peakPackets int32

	only lane // the first of lanes

	to *device
	// farSwitch is the number of that device, or -1 if it is a host, and farPort that of its port.
	farSwitch, farPort int32
	back               *port
	rate               units.Rate
	// headroom is what the far input keeps for each lossless lane, and reserved what that takes of its switch's memory.
	headroom, reserved units.Size
	pauses             *pauses
	trouble            *trouble
	stalledSince       units.Time
	// lostUntil is the last arrival of the packets that were on the wire when it went down.
	lostUntil units.Time
	lanes     []*lane // by lane, and then by class
	shares    []share // by class, if there are several lanes
}

type wakeUp port

func (o *port) init(serial int) {
	o.wake.Init(sendRank+sim.Rank(serial), (*wakeUp)(o))
	o.rank, o.lostUntil = arrivalRank+2*sim.Rank(serial)+1, -1
	o.tap = o.engine.world.NewTap(queueUnit)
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
		if o.severalLanes {
			o.charge(l, max(o.freeAt-now, 0))
		}
	}
	if o.waiting > 0 {
		o.engine.bringForward(&o.wake, o.freeAt)
	}
}
