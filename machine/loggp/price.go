package loggp

import (
	"math"

	"weft/machine/fabric"
	"weft/machine/units"
)

// Price returns the costs of one message between nodes, as a segment that holds for that size alone and has no SendBandwidth.
// A posted message is one of a library that does its own handshakes, as for fabric.Node.Post.
func (p *Profile) Price(size units.Size, posted bool) Segment {
	s := *segmentFor(p.Segments, size)
	shaken := posted && !p.NoHandshake && holdsHandshake(size, p.Software.EagerLimit)
	if s.SendBandwidth == 0 && !shaken {
		return s
	}
	j := journey{s.SendOverhead, s.Latency, s.Bandwidth.TimeFor(size), s.RecvOverhead}
	if s.SendBandwidth != 0 {
		j.send = j.send.Add(take(s.SendBandwidth.TimeFor(size), &j.bytes, &j.latency))
	}
	if shaken {
		empty := &p.Segments[0]
		j.dropHandshake(journey{send: empty.SendOverhead, latency: empty.Latency, receive: empty.RecvOverhead})
		take(empty.Gap, &s.Gap)
	}
	s.StreamBandwidth, s.SendBandwidth = s.streamRate(), 0
	if s.SendOverhead, s.Latency, s.RecvOverhead = j.send, j.latency, j.receive; size > 0 {
		s.Bandwidth = units.Rate(float64(size) / math.Max(j.bytes.Seconds(), 1e-13))
	}
	return s
}

// A price is what Price gives, with the times of the message's bytes on the wire and of the whole message at an interface.
type price struct {
	Segment
	bytesTime, holding units.Time
}

// price is good until the next call.
func (m *Machine) price(size units.Size, posted bool) *price {
	p, known := m.prices.find(size, posted)
	if !known {
		p.Segment = m.config.Profile.Price(size, posted)
		p.bytesTime, p.holding = p.Bandwidth.TimeFor(size), p.Gap.Add(p.streamRate().TimeFor(size))
	}
	return p
}

const memoBits = 5

// A memo keeps the costs of the sizes that were last asked for. A message needs them several times, and most programs use few sizes.
type memo[T any] [1 << memoBits]struct {
	key   uint64
	costs T
}

// find returns the place for some costs, which the caller must fill in unless they are known.
func (m *memo[T]) find(size units.Size, posted bool) (costs *T, known bool) {
	key := uint64(size)<<2 | 1
	if posted {
		key |= 2
	}
	entry := &m[key*golden>>(64-memoBits)]
	known, entry.key = entry.key == key, key
	return &entry.costs, known
}

func holdsHandshake(size, eagerLimit units.Size) bool { return eagerLimit > 0 && size > eagerLimit }

// A journey is the parts of a one-way time.
type journey struct{ send, latency, bytes, receive units.Time }

// dropHandshake shortens a journey by an empty message each way. Each end has sent one and received one.
func (j *journey) dropHandshake(empty journey) {
	ends := empty.send.Add(empty.receive)
	left := ends.Add(empty.latency).Add(ends).Add(empty.latency)
	left -= take(ends, &j.send)
	left -= take(ends, &j.receive)
	take(left, &j.latency, &j.bytes, &j.receive, &j.send)
}

// take subtracts an amount from the parts, the first ones first, and returns how much they had of it.
func take(amount units.Time, parts ...*units.Time) (taken units.Time) {
	for _, part := range parts {
		share := min(amount-taken, *part)
		*part -= share
		taken += share
	}
	return taken
}

// EagerLimit finds the largest message that needs no handshake in costs that were measured through MPI. A handshake
// shows as a segment whose fixed time is at least twice that of a small message. It spares the copies, so the segment also has
// half the bandwidth of the largest messages, or more. If there is none, seen is false, and the limit is a usual one,
// or the first beyond it whose messages take long enough to hold a handshake.
func EagerLimit(segments []Segment) (limit units.Size, seen bool) {
	const least, usual = 1 << 10, 64 << 10
	small := segmentFor(segments, 1).fixedTime()
	for _, s := range segments {
		if s.From >= least && s.fixedTime() > small.Add(small) && s.Bandwidth >= segments[len(segments)-1].Bandwidth/2 {
			return s.From - 1, true
		}
	}
	for limit = usual; limit < fabric.MaxMessage/2; limit *= 2 {
		if s := segmentFor(segments, limit+1); s.fixedTime().Add(s.Bandwidth.TimeFor(limit))/3 >= segments[0].fixedTime() {
			break
		}
	}
	return limit, false
}
