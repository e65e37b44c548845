package transport

import "weft/machine/units"

// roundTrip estimates TCP's retransmission timeout, after RFC 6298.
type roundTrip struct {
	smooth, variation units.Time
	backoff           uint8
}

const longestRTO = 120 * units.Second

func (r *roundTrip) sample(rtt units.Time) {
	if r.backoff = 0; r.smooth == 0 {
		r.smooth, r.variation = rtt, rtt/2
		return
	}
	r.variation += (max(r.smooth-rtt, rtt-r.smooth) - r.variation) / 4
	r.smooth += (rtt - r.smooth) / 8
}

// timeout has the least timeout in the place of the RFC's clock granularity, as Linux has: a steady round trip
// that is longer than the least still gets a margin.
func (r *roundTrip) timeout(least units.Time) units.Time {
	rto := r.smooth + max(4*r.variation, least)
	ceiling := max(rto, longestRTO)
	for range r.backoff {
		rto = min(rto.Add(rto), ceiling)
	}
	return rto
}

func (r *roundTrip) backOff() { r.backoff = min(r.backoff+1, 48) }
