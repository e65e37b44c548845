package packetnet_test

import (
	"fmt"
	"testing"

	"weft/machine/fabric"
	"weft/machine/packetnet"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
)

func Example() {
	config := packetnet.Defaults(packetnet.RoCE)
	config.Graph, _ = topology.Star(3, 1)
	config.Congestion, config.Ethernet.SharedBuffer = "none", 1_000_000

	w := sim.New(1)
	defer w.Close()
	m, err := packetnet.New(w, config)
	if err != nil {
		panic(err)
	}
	sink := m.Nodes()[2]
	for _, node := range m.Nodes()[:2] {
		_ = node.Send(w.Main(), sink, fabric.ScriptPort, fabric.Message{Pad: 1_000_000}, sim.Never) // it has no deadline
	}
	for range 2 {
		_, _, _ = sink.Recv(w.Main(), fabric.ScriptPort, sim.Never)
	}
	fmt.Println(int(w.Now()/units.Microsecond), "us;", m.Congestion().Pauses > 0, m.Counters().Dropped)
	// Output: 164 us; true 0
}

func twoRails(t *testing.T, family packetnet.Family, detail string) *packetnet.Machine {
	config := packetnet.Defaults(family)
	config.Graph, _ = topology.Star(2, 2)
	config.Detail = detail
	w := sim.New(1)
	t.Cleanup(w.Close)
	m, err := packetnet.New(w, config)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestMessagesAllocateNothingOnceWarm(t *testing.T) {
	for _, family := range []packetnet.Family{packetnet.InfiniBand, packetnet.TCP} {
		for _, detail := range []string{"packets", "fluid"} {
			m := twoRails(t, family, detail)
			a, b := m.Nodes()[0], m.Nodes()[1]
			b.Spawn(sim.Options{Daemon: true}, func(p *sim.Process) error {
				for {
					message, _, _ := b.Recv(p, fabric.ScriptPort, sim.Never)
					_ = b.Send(p, a, fabric.ScriptPort, message, sim.Never) // it has no deadline
				}
			})
			allocations := -1.0
			a.Spawn(sim.Options{}, func(p *sim.Process) error {
				exchange := func() {
					for _, size := range []units.Size{8, 100_000} {
						_ = a.Send(p, b, fabric.ScriptPort, fabric.Message{Pad: size}, sim.Never)
						_, _, _ = a.Recv(p, fabric.ScriptPort, sim.Never)
					}
				}
				for range 200 {
					exchange()
				}
				allocations = testing.AllocsPerRun(50, exchange)
				return nil
			})
			if _, err := m.World().Run(); err != nil || allocations != 0 {
				t.Errorf("%s, %s: %v allocations for four messages, and the error %v", family, detail, allocations, err)
			}
		}
	}
}
