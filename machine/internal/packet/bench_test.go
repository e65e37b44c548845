package packet

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"weft/machine/internal/carry"
	"weft/machine/internal/forward"
	"weft/machine/sim"
	"weft/machine/topology"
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
					g := must(topology.Clos{Nodes: nodes, PerSwitch: ports / 2, Uplinks: ports / 2, Ports: ports, Networks: 1}.Build())
					for i := range g.Links {
						g.Links[i].Rate, g.Links[i].Delay = 100*gbit, us
					}
					r := must(build(sim.New(1), g, hardware(kind), forward.ECMP))
					order := rand.New(rand.NewPCG(1, 1)).Perm(nodes)
					for i, from := range order {
						r.send(from, order[(i+1)%nodes], 2*mb)
					}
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
