package t9000_test

import (
	"testing"
	"time"

	"weft/machine/switched"
	"weft/machine/t9000"
	"weft/machine/topology"
	"weft/machine/units"
	"weft/machine/wormhole"
)

// rawSource keeps a terminal's wire as busy as a T9000 would, with packets that need no acknowledge.
type rawSource struct {
	machine  *switched.Machine
	from, to int
}

func (r *rawSource) Fire() {
	packet := r.machine.Network().NewPacket()
	var terminal *wormhole.Terminal
	terminal, packet.Header = r.machine.RawRoute(r.from, r.to, 0, packet.Header)
	packet.Size = 32
	terminal.Send(packet)
	r.machine.World().After(4570*units.Nanosecond, r)
}

// BenchmarkPacketCost gives the cost of a data packet with its acknowledge, in raw packets on the same routes.
func BenchmarkPacketCost(b *testing.B) {
	const pairs = 128
	clos := topology.Clos{Nodes: 2 * pairs, Ports: 32, PerSwitch: 16, Uplinks: 16, Networks: 1}
	raw, full := build(b, must(clos.Build()), t9000.Params{}), build(b, must(clos.Build()), t9000.Params{})
	for i := range pairs {
		raw.World().After(0, &rawSource{raw, i, pairs + i})
		pour(full.Nodes()[i], full.Nodes()[pairs+i], 1024, 5, 1<<30)
	}
	var spent [2]time.Duration
	for b.Loop() {
		for i, m := range []*switched.Machine{raw, full} {
			began := time.Now()
			m.World().Main().Sleep(200 * us)
			spent[i] += time.Since(began)
		}
	}
	data := full.Counters().Injected - full.Counters().Control
	perRaw, perData := float64(spent[0])/float64(raw.Counters().Injected), float64(spent[1])/float64(data)
	b.ReportMetric(perData, "ns/data-packet")
	b.ReportMetric(perData/perRaw, "raw-packets/data-packet")
}
