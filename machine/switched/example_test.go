package switched_test

import (
	"fmt"

	"weft/machine/sim"
	"weft/machine/switched"
	"weft/machine/t9000"
	"weft/machine/topology"
)

func Example() {
	w := sim.New(1)
	defer w.Close()
	g, _ := topology.Star(3, 1)
	m, _ := switched.New(w, switched.Config{
		Kind: "star", Graph: g, Routing: topology.Adaptive, Hardware: switched.C104(), Attach: t9000.Attach(nil),
	})
	fmt.Println(m.Check())
	m.Links()[2].Fail()
	fmt.Println(m.Check())
	// Output:
	// <nil>
	// packets are lost in the failed link node3:0--switch1:2, which the routes still use
}
