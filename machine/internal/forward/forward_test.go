package forward

import (
	"fmt"
	"slices"
	"strings"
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

func dragonfly(groups, perGroup, perSwitch int) *topology.Graph {
	return must(topology.Dragonfly{Groups: groups, PerGroup: perGroup, PerSwitch: perSwitch, Ports: 64, Networks: 1}.Build())
}

func TestADragonflyTakesTwoLanesOrThreeWithDetours(t *testing.T) {
	g := dragonfly(9, 4, 1)
	for routing, want := range map[topology.Routing]int{topology.Deterministic: 2, ECMP: 2, Minimal: 2, Spray: 2, topology.Adaptive: 3} {
		r := must(New(g, Config{Routing: routing, Lossless: true}))
		if err := longWay(r, allUp); err != nil || r.Lanes() != want {
			t.Errorf("%s: %d lanes, want %d; %v", routing, r.Lanes(), want, err)
		}
	}
	r, seen := infiniBand(g, topology.Adaptive), map[int32]bool{}
	for serial := range 20 {
		vias := map[int32]bool{}
		for _, hop := range r.Hops(nil, 0, 0, State{}, r.Ways(nil, 0, 20)[0].To, Flow(0, 20, serial), allUp) {
			if vias[hop.Via], seen[hop.Via] = true, true; (hop.Via == 0) != (hop.Cost == 1) {
				t.Errorf("%+v", hop)
			}
		}
		if len(vias) != 5 {
			t.Errorf("a flow is offered %v", vias)
		}
	}
	if len(seen) != 8 || seen[1] || seen[6] {
		t.Errorf("flows from group 1 to group 6 go by %v", seen)
	}
}

func TestHashesUseEveryPathEvenlyAndGoByTheSeed(t *testing.T) {
	const flows, paths = 3200, 16
	g := clos(128, 4, 4, 8, 0)
	a, b := must(New(g, Config{Routing: ECMP, Seed: 1})), must(New(g, Config{Routing: ECMP, Seed: 2}))
	counts, same := map[topology.End]float64{}, 0
	for i := range flows {
		from, to, serial := i%4, 64+i/4%50, i/200
		centre := path(a, from, to, serial)[2]
		if counts[centre]++; centre == path(b, from, to, serial)[2] {
			same++
		}
	}
	chiSquared := 0.0
	for _, count := range counts {
		chiSquared += (count - flows/paths) * (count - flows/paths) / (flows / paths)
	}
	if len(counts) != paths || chiSquared > 37.7 || same > 1.3*flows/paths { // one chance in a thousand, on 15 degrees of freedom
		t.Errorf("chi squared is %.1f over %d paths, and %d flows keep theirs under another seed", chiSquared, len(counts), same)
	}
}

func TestOnlyFixedTablesKeepPointingIntoAFailedLink(t *testing.T) {
	g := clos(16, 4, 4, 8, 0)
	failed := g.LinkAt(topology.End{Device: g.Switches[0], Port: 4})
	down := func(link int) bool { return link == failed }
	for _, routing := range routings {
		r, into := infiniBand(g, routing), 0
		for to := 4; to < 16; to++ {
			endpoint := r.Ways(nil, 0, to)[0].To
			before, after := r.Hops(nil, 0, 0, State{}, endpoint, Flow(0, to, 0), allUp), r.Hops(nil, 0, 0, State{}, endpoint, Flow(0, to, 0), down)
			if slices.ContainsFunc(after, func(hop Hop) bool { return hop.Port == 4 }) {
				into++
			}
			if len(after) == 0 || r.Fixed() && before[0].Port != 4 && before[0] != after[0] {
				t.Errorf("%s: %v became %v", routing, before, after)
			}
		}
		if (into > 0) != (routing == topology.Deterministic) {
			t.Errorf("%s sends %d destinations into the failed link", routing, into)
		}
		if must(0, r.Relabel(routing, down)); longWay(r, down) != nil {
			t.Error(longWay(r, down))
		}
	}
}

func TestTooManyLanesAreNotedAndAnUnknownRoutingChangesNothing(t *testing.T) {
	var notes []string
	r := must(New(lattice(true, 64, 3, 3), Config{Routing: Spray, BreakCycles: true, Note: func(note string) { notes = append(notes, note) }}))
	if len(notes) != 1 || !strings.Contains(notes[0], "16 lanes") {
		t.Errorf("notes %q", notes)
	}
	if r.Relabel(topology.Universal, allUp) == nil || r.Routing() != Spray || r.Lanes() != 16 {
		t.Errorf("%s on %d lanes", r.Routing(), r.Lanes())
	}
}

func TestHopsDoesNotAllocate(t *testing.T) {
	for _, g := range []*topology.Graph{clos(54, 3, 3, 6, 0), lattice(true, 20, 4), dragonfly(9, 4, 2)} {
		for _, routing := range routings {
			r, hops := infiniBand(g, routing), make([]Hop, 0, 32)
			if count := testing.AllocsPerRun(5, func() { hops = r.Hops(hops[:0], 0, 0, State{}, 50, 7, allUp) }); count > 0 {
				t.Errorf("%s: %v allocations", routing, count)
			}
		}
	}
}

func BenchmarkRouting(b *testing.B) {
	for _, c := range []struct {
		name  string
		graph func() *topology.Graph
	}{
		{"tree-1024", func() *topology.Graph { return clos(1024, 8, 8, 16, 0) }},
		{"tree-16384", func() *topology.Graph { return clos(16384, 32, 32, 64, 0) }},
		{"tree-65536", func() *topology.Graph { return clos(65536, 32, 32, 64, 0) }},
		{"torus-1024", func() *topology.Graph { return lattice(true, 32, 32) }},
		{"dragonfly-1056", func() *topology.Graph { return dragonfly(33, 8, 4) }},
		{"dragonfly-16512", func() *topology.Graph { return dragonfly(129, 16, 8) }},
	} {
		for _, routing := range routings[:3] {
			b.Run(fmt.Sprint(c.name, "/", routing), func(b *testing.B) {
				g := c.graph()
				r, oneCut := infiniBand(g, routing), func(link int) bool { return link == len(g.Nodes) }
				each := func(name string, work func()) {
					b.Run(name, func(b *testing.B) {
						for b.ReportAllocs(); b.Loop(); {
							work()
						}
					})
				}
				hops, turn := make([]Hop, 0, 64), 0
				each("hops", func() {
					hops, turn = r.Hops(hops[:0], 0, 0, State{}, Endpoint(turn%len(g.Nodes)), uint64(turn), allUp), turn+97
				})
				each("route", func() { infiniBand(g, routing) })
				each("check", func() { must(0, topology.Check(r, allUp)) })
				each("check-cut", func() { _ = topology.Check(r, oneCut) })
				each("relabel-cut", func() { must(0, r.Relabel(routing, oneCut)) })
			})
		}
	}
}
