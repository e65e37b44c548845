package carry

import (
	"math"
	"slices"

	"weft/machine/units"
)

// HostBuffer is what an Ethernet interface holds for each lane while its bus is busy. The figure is assumed.
const HostBuffer = 512 << 10

// DefaultSharedBuffer is the memory of an Ethernet switch with so many cabled ports: 32 MB, or more beyond 128 ports.
func DefaultSharedBuffer(ports int) units.Size { return units.Size(max(ports, 128)) * 250_000 }

// Lossless reports whether any class is.
func (h *Hardware) Lossless() bool {
	return slices.ContainsFunc(h.Classes, func(c Class) bool { return c.Lossless })
}

// ResponseAt is how long a port of a given rate goes on starting packets after a pause has reached it.
func (h *Hardware) ResponseAt(rate units.Rate) units.Time {
	if h.PauseResponse != nil {
		return *h.PauseResponse
	}
	const quantum, gbit = 64, 1000 * units.MbitPerSecond
	var quanta units.Size
	for _, limit := range [...]struct {
		rate   units.Rate
		quanta units.Size
	}{{1, 2}, {10, 67}, {25, 80}, {40, 118}, {50, 147}, {100, 394}, {200, 453}, {400, 905}} {
		if quanta = limit.quanta; rate <= limit.rate*gbit {
			break
		}
	}
	return rate.TimeFor(quanta * quantum)
}

// HeadroomNeeded is the most that can still come into a switch by a link once its input has decided to pause.
// It has the packet that did not fit; the frame that the pause waits behind, and the pauses; the round trip, with the
// response and the switch's own delay; a packet that is still being stored; and the last that the neighbour starts.
func (h *Hardware) HeadroomNeeded(rate units.Rate, delay units.Time, lanes int) units.Size {
	loop := 2*delay.Seconds() + h.ResponseAt(rate).Seconds() + h.RoutingDelay.Seconds()
	return 4*(h.LargestFrame()+h.Gap()) + 2*units.Size(lanes)*PauseWire + units.Size(math.Ceil(loop*float64(rate)))
}

// HeadroomFor is what an input keeps for each lossless lane.
func (h *Hardware) HeadroomFor(rate units.Rate, delay units.Time, lanes int) units.Size {
	if h.Headroom > 0 {
		return h.Headroom
	}
	return h.HeadroomNeeded(rate, delay, lanes)
}
