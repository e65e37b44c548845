package fluid

import (
	"math"

	"weft/machine/units"
)

// A train is the packets of a message, by their bytes on the wire.
type train struct {
	wire, first, last float64
	// bus is the seconds that it takes of a host's bus, and lastBus those of its last packet.
	bus, lastBus float64
	// weight is what each of its bytes takes of TCP's window, which does not count the headers of short segments.
	weight float64
}

func (e *engine) trainOf(size units.Size, wire float64) train {
	full := units.Size(e.Packets(size) - 1)
	rest := max(size, 1) - full*e.Payload()
	t := train{wire: wire, first: float64(e.Frame(min(max(size, 1), e.Payload()), true) + e.Gap())}
	if t.last = t.first; full > 0 {
		t.last = float64(e.Frame(rest, false) + e.Gap())
	}
	if e.BusRate > 0 {
		t.bus, t.lastBus = float64(full*e.Payload())/float64(e.BusRate), float64(rest)/float64(e.BusRate)
	}
	if e.MessageRate > 0 {
		t.lastBus = max(t.lastBus, 1/float64(e.MessageRate))
	}
	t.bus += t.lastBus
	t.weight = e.inFullPackets(size) / wire
	return t
}

// inFullPackets is what so many bytes take of a link when no packet is short.
func (e *engine) inFullPackets(size units.Size) float64 {
	return float64(float64(max(size, 1)) / float64(e.Payload()) * e.fullPacket())
}

// alone is the time that a train takes to flow by a route, with nothing else about.
func (t *train) alone(r *route) float64 { return max(t.wire/r.speed, t.bus) }

// latency is the time from the end of a train's flow to its arrival. Each place where packets are stored adds
// about one packet's time, which is what a pipeline of whole packets takes beyond its slowest stage.
// It is negative if the hosts are held for longer than the way takes.
func (e *engine) latency(r *route, t *train) units.Time {
	var stored, firstOut, lastOut, rate float64
	parts, slowest, depth := r.Parts, math.Inf(1), -1
	if e.even(r) && !e.StoreAndForward {
		parts = parts[:1]
	}
	for _, part := range parts {
		l := e.linkOf(part.Hop)
		if part.Depth == depth {
			continue
		}
		if depth = part.Depth; float64(l.rate) == rate && !e.StoreAndForward {
			continue
		}
		rate = float64(l.rate)
		slowest, firstOut = min(slowest, rate/part.Share), firstOut+t.first/rate
		if t.wire > t.last {
			lastOut = max(lastOut, firstOut+(t.wire-t.first-t.last)/slowest)
		}
		lastOut += t.last / rate
		stored = max(lastOut-t.wire/slowest, 0)
	}
	return r.Delay.Add(e.HostDelay).Add(seconds(stored)) - t.afterArrival(r)
}

// afterArrival is how much of a train's flow comes after its last packet has left. A bus passes a packet on at the start of its turn.
func (t *train) afterArrival(r *route) units.Time {
	if t.bus == 0 {
		return 0
	}
	return seconds(t.alone(r) - max(t.wire/r.speed, t.bus-t.lastBus+t.first/r.speed))
}

// seconds rounds as math.Round does, in a third of the instructions.
func seconds(s float64) units.Time {
	ps := s * float64(units.Second)
	if ps >= float64(units.Never/2) {
		return units.Never/2 + 1
	}
	whole := units.Time(ps)
	return whole + units.Time(2*(float64(ps)-float64(whole)))
}
