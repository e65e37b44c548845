package forward

import (
	"fmt"
	"testing"

	"weft/machine/topology"
	"weft/machine/units"
)

const gigabit = units.Rate(1e9 / 8)

var routings = []topology.Routing{topology.Deterministic, ECMP, topology.Adaptive, Spray, Minimal}

func allUp(int) bool { return false }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func infiniBand(g *topology.Graph, routing topology.Routing) *Router {
	for i := range g.Links {
		if g.Links[i].Rate == 0 {
			g.Links[i].Rate = 100 * gigabit
		}
	}
	return must(New(g, Config{Routing: routing, Lossless: true, BreakCycles: true}))
}

func clos(nodes, perSwitch, uplinks, ports, levels int) *topology.Graph {
	return must(topology.Clos{Nodes: nodes, PerSwitch: perSwitch, Uplinks: uplinks, Ports: ports, Levels: levels, Networks: 1}.Build())
}

func lattice(wrap bool, shape ...int) *topology.Graph {
	return must(topology.Grid{Shape: shape, Wrap: wrap, PerSwitch: 1, Width: 1, Ports: 32, Networks: 1}.Build())
}

// longWay hides a router's short cuts from topology.Check.
func longWay(r *Router, down func(int) bool) error {
	return topology.Check(struct{ topology.Router }{r.AnyFlow()}, down)
}

func TestRegularShapesNeedFewLanes(t *testing.T) {
	for name, c := range map[string]struct {
		graph        *topology.Graph
		fixed, other int
	}{
		"two nodes":        {must(topology.Direct(2)), 1, 1},
		"one switch":       {must(topology.Star(5, 2)), 1, 1},
		"two levels":       {clos(32, 4, 4, 8, 0), 1, 1},
		"three levels":     {clos(54, 3, 3, 6, 0), 1, 1},
		"four levels":      {clos(32, 2, 2, 4, 0), 1, 1},
		"GPMIMD":           {must(topology.GPMIMD(3, 4, 2, 2)), 1, 1},
		"a line":           {lattice(false, 7), 1, 1},
		"a ring":           {lattice(true, 12), 2, 2},
		"a grid":           {lattice(false, 6, 5), 1, 2},
		"a solid grid":     {lattice(false, 4, 3, 4), 1, 4},
		"a small torus":    {lattice(true, 4, 4), 1, 3},
		"a torus":          {lattice(true, 6, 5), 2, 3},
		"a long torus":     {lattice(true, 20, 4), 2, 6},
		"a torus of 2 x n": {lattice(true, 2, 16), 2, 4},
		"a hypercube":      {lattice(false, 2, 2, 2, 2, 2), 1, 3},
	} {
		for routing, want := range map[topology.Routing]int{topology.Deterministic: c.fixed, ECMP: c.other} {
			t.Run(fmt.Sprint(name, "/", routing), func(t *testing.T) {
				r := infiniBand(c.graph, routing)
				if err := longWay(r, allUp); err != nil || r.Lanes() != want {
					t.Errorf("%d lanes, want %d; %v", r.Lanes(), want, err)
				}
			})
		}
	}
}
