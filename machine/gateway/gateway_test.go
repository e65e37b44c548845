package gateway_test

import (
	"fmt"
	"math"
	"testing"

	"weft/machine/fabric"
	"weft/machine/gateway"
	"weft/machine/sim"
	"weft/machine/switched"
	"weft/machine/t9000"
	"weft/machine/topology"
	"weft/machine/units"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// echo sends a message from a T9000 to a gateway and back.
func echo(size units.Size) (*gateway.Gateway, units.Time) {
	w := sim.New(1)
	defer w.Close()
	nodes := must(switched.New(w, switched.Config{
		Kind: "switch", Graph: must(topology.Star(2, 1)), Routing: topology.Adaptive, Hardware: switched.C104(), Attach: t9000.Attach(nil),
	})).Nodes()
	g := must(gateway.New(nodes[1], gateway.T805()))
	up, down, err := g.Connect(nodes[0])
	must(g, err)
	nodes[0].Spawn(sim.Options{Name: "worker"}, func(p *sim.Process) error {
		must(g, up.Send(p, fabric.Message{Pad: size}, sim.Never))
		_, err := down.Recv(p, sim.Never)
		return err
	})
	g.Node().Spawn(sim.Options{Name: "server"}, func(p *sim.Process) error {
		return down.Send(p, must(up.Recv(p, sim.Never)), sim.Never)
	})
	must(w.Run())
	return g, w.Now()
}

func Example() {
	const zebraBlock = 23041
	g, elapsed := echo(zebraBlock)
	fmt.Printf("%.0f kB/s\n", 2*zebraBlock/float64(elapsed)*float64(units.Millisecond))
	fmt.Printf("%+v\n", must(g.Headers()))
	// Output:
	// 80 kB/s
	// [{Link:0 Node:node1 NodeLink:0 ToNode:[0 0] ToGateway:[1 0]}]
}

func TestThePartsOfTheLatencyAddUp(t *testing.T) {
	g, _ := echo(1000)
	l := g.Latency()
	parts := l.SourceQueue + l.Processor + l.Wire + l.Switching + l.Blocked + l.Receiver
	if l.Messages != 2 || math.Abs(parts/l.Total-1) > 1e-9 {
		t.Errorf("the parts come to %v of %+v", parts, l)
	}
}

func TestPacketsAllocateNothing(t *testing.T) {
	allocations := func(size units.Size) float64 { return testing.AllocsPerRun(3, func() { echo(size) }) }
	if short, long := allocations(1000), allocations(100_000); long > short+100 {
		t.Errorf("%v allocations for a short message, and %v for a long one", short, long)
	}
}
