package packet

import (
	"fmt"
	"testing"

	"weft/machine/internal/carry"
	"weft/machine/units"
)

// BenchmarkPermutation sends 2 MB from each node of a three-level fat tree, with a microsecond a hop.
func BenchmarkPermutation(b *testing.B) {
	for _, kind := range []carry.Kind{carry.RoCE, carry.InfiniBand, carry.TCP} {
		for _, ports := range []int{8, 16} {
			nodes := ports * ports * ports / 4
			b.Run(fmt.Sprintf("%s/%d", kind, nodes), func(b *testing.B) {
				var packets, events float64
				for b.Loop() {
					r := fatTree(kind, ports)
					r.permute(1, 2*mb)
					r.finish(b, units.Never)
					packets, events = packets+float64(r.counts.Injected-r.counts.Control), events+float64(r.world.Events())
					r.world.Close()
				}
				b.ReportMetric(packets/b.Elapsed().Seconds(), "packets/s")
				b.ReportMetric(events/packets, "events/packet")
			})
		}
	}
}
