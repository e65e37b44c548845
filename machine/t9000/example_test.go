package t9000_test

import (
	"fmt"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/switched"
	"weft/machine/t9000"
	"weft/machine/topology"
)

func Example() {
	w := sim.New(1)
	defer w.Close()
	graph, _ := topology.Direct(1)
	m, _ := switched.New(w, switched.Config{
		Kind: "direct", Graph: graph, Routing: topology.Adaptive, Hardware: switched.C104(), Attach: t9000.Attach(nil),
	})
	a, b := m.Nodes()[0], m.Nodes()[1]
	channel, _ := m.Channel(a, b)
	a.Spawn(sim.Options{}, func(p *sim.Process) error { return channel.Send(p, fabric.Message{Data: "word"}, sim.Never) })
	message, _ := channel.Recv(w.Main(), sim.Never)
	fmt.Println(message.Data, "at", w.Now())
	// Output: word at 7.47025 us
}
