package traffic_test

import (
	"testing"

	"weft/lib/traffic"
	"weft/machine/packetnet"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
)

// BenchmarkFlows runs a flow of one packet between every pair of 256 nodes.
func BenchmarkFlows(b *testing.B) {
	const nodes = 256
	for _, detail := range []string{"packets", "fluid"} {
		b.Run(detail, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				w, config := sim.New(1), packetnet.Defaults(packetnet.InfiniBand)
				config.Graph, _ = topology.Star(nodes, 1)
				config.Detail = detail
				m, err := packetnet.New(w, config)
				if err != nil {
					b.Fatal(err)
				}
				var options traffic.FlowOptions
				for i, from := range m.Nodes() {
					for step := 1; step < nodes; step++ {
						options.Flows = append(options.Flows, traffic.Flow{From: from, To: m.Nodes()[(i+step)%nodes], Bytes: new(units.Size(4096))})
					}
				}
				if _, err := traffic.RunFlows(w.Main(), m, options); err != nil {
					b.Fatal(err)
				}
				w.Close()
			}
		})
	}
}
