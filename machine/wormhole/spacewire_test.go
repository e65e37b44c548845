package wormhole

import (
	"fmt"
	"testing"

	"weft/machine/units"
)

// SpaceWire's routers have one-byte addresses and little credit, and its packets are far longer than their buffers.
func TestSpaceWireAgreesWithTheReference(t *testing.T) {
	for _, size := range []int{16, 300} {
		for seed := range uint64(min(scale(), 4)) {
			d := clos(seed, 2, 3, 2)
			d.config, d.terminalBuffer = SwitchConfig{Buffer: 64, RoutingDelay: 630 * ns, HeaderBytes: 1}, 64
			for i := range d.cables {
				c := &d.cables[i]
				c.Rate, c.Delay, c.MaxCredit, c.FCTLimit = []units.Rate{200, 100, 50}[i%3]*mbit, 15*ns, 56, 15
			}
			d.offer(size, 0.12, units.Time(size+8)*25*us)
			if difference := firstDifference(d.runExact(t), d.runReference(false)); difference != "" {
				t.Errorf("size %d, seed %d: %s", size, seed, difference)
			}
			compare(t, fmt.Sprint("latency with FCTs, size ", size), meanLatency(d, d.build(t).run(never)), meanLatency(d, d.runReference(true)))
		}
	}
}
