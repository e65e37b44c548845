package wormhole_test

import (
	"fmt"

	"weft/machine/sim"
	"weft/machine/units"
	"weft/machine/wormhole"
)

type printer struct{ world *sim.World }

func (s printer) Tail(p *wormhole.Packet) { fmt.Printf("%q at %v\n", p.Data, s.world.Now()) }

// Two nodes on one switch. The errors, which are for bad sizes and ports, are left out.
func Example() {
	world := sim.New(1)
	net := wormhole.New(world)
	c104, _ := net.AddSwitch("c104", 32, wormhole.SwitchConfig{Buffer: 72, RoutingDelay: 750 * units.Nanosecond, HeaderBytes: 1})
	a, _ := net.AddTerminal("a", 0, 40)
	b, _ := net.AddTerminal("b", 0, 40)
	cable := wormhole.LinkConfig{Rate: 100 * units.MbitPerSecond}
	_, _ = net.Connect("to a", c104.Port(0), a.Port(), cable)
	_, _ = net.Connect("to b", c104.Port(1), b.Port(), cable)
	_ = c104.SetTable([]wormhole.Interval{{Limit: 1, Ports: []int{0}}, {Limit: 2, Ports: []int{1}}})

	p := net.NewPacket()
	p.Header, p.Data, p.Sink = append(p.Header, 1), append(p.Data, "hello"...), printer{world}
	a.Send(p)
	world.Main().Sleep(units.Millisecond)
	// Output: "hello" at 1.49 us
}
