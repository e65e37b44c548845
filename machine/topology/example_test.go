package topology_test

import (
	"fmt"

	"weft/machine/topology"
)

func Example() {
	ring, _ := topology.Grid{Shape: []int{5}, Wrap: true, PerSwitch: 1, Width: 1, Ports: 32, Networks: 1}.Build()
	noneDown := func(int) bool { return false }
	for _, routing := range []topology.Routing{topology.Adaptive, topology.Shortest} {
		routes, _ := topology.Label(ring, routing)
		steps, _ := routes.Route(1, 4, 0, noneDown)
		fmt.Println(routing, len(steps), "links; sound:", routes.Check(noneDown) == nil)
	}
	// Output:
	// adaptive 5 links; sound: true
	// shortest 4 links; sound: false
}
