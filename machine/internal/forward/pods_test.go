package forward

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"testing"

	"weft/machine/topology"
)

// looseTree has two pods under one top switch, to which each middle switch may or may not have a link.
func looseTree(random *rand.Rand) *topology.Graph {
	g := &topology.Graph{}
	link := func(a, b int) { plug(g, a, topology.AnyPort, b, topology.AnyPort) }
	add := func() int { return must(g.AddSwitch(fmt.Sprint("s", len(g.Switches)))) }
	top := add()
	for range 2 {
		leaves := []int{add(), add()}
		for _, leaf := range leaves {
			link(must(g.AddNode(fmt.Sprint("n", leaf))), leaf)
		}
		for range 2 {
			middle := add()
			link(leaves[0], middle)
			if link(leaves[1], middle); random.IntN(4) > 0 {
				link(middle, top)
			}
		}
	}
	return g
}

func TestPodsGiveWhatTheSearchFinds(t *testing.T) {
	var deep, refused int
	for seed := range uint64(rounds(200)) {
		random := rand.New(rand.NewPCG(seed, 5))
		g := anyNetwork(random)
		switch seed % 3 {
		case 1:
			g = looseTree(random)
		case 2:
			g = must(topology.Clos{Nodes: 2 + random.IntN(70), PerSwitch: 1 + random.IntN(3), Uplinks: 1 + random.IntN(3), Ports: 6 + random.IntN(3), Networks: 1}.Build())
		}
		r := must(New(g, Config{Routing: Spray, Lossless: true, BreakCycles: true}))
		must(0, r.Relabel(Spray, someDown(g, random, allUp)))
		for _, n := range r.subnets {
			if n.pods == nil {
				refused++
				continue
			}
			if n.pods.levels > 2 {
				deep++
			}
			quick := allWays(n)
			s := newSearch(n)
			must(0, s.fillColumns())
			n.pods = nil
			if lanes := n.rankForFewestLanes(s.twins); lanes != 1 {
				t.Fatalf("seed %d: a tree needs %d lanes", seed, lanes)
			}
			if r.orient(); !reflect.DeepEqual(quick, allWays(n)) {
				t.Fatalf("seed %d: the pods give\n%v\nand the search\n%v", seed, quick, allWays(n))
			}
		}
	}
	if deep < 20 || refused < 20 {
		t.Errorf("the cases are too easy: %d deep trees, and %d other networks", deep, refused)
	}
}

func allWays(n *subnet) (all []group) {
	for _, v := range n.vertices {
		for _, target := range n.vertices {
			if target.nodes > 0 && target != v {
				all = append(all, *n.towards(v, target))
			}
		}
	}
	return all
}

func TestRoutingAFatTreeTakesMemoryInProportionToItsLinks(t *testing.T) {
	for _, routing := range []topology.Routing{ECMP, topology.Deterministic} {
		t.Run(fmt.Sprint(routing), func(t *testing.T) {
			perLink := func(nodes int) float64 {
				g := must(topology.Clos{Nodes: nodes, PerSwitch: 4, Uplinks: 4, Ports: 8, Networks: 1}.Build())
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				must(New(g, Config{Routing: routing, Lossless: true}))
				runtime.ReadMemStats(&after)
				return float64(after.TotalAlloc-before.TotalAlloc) / float64(len(g.Links))
			}
			if few, many := perLink(512), perLink(8192); many > 1.3*few {
				t.Errorf("a link takes %.0f B with 512 nodes, and %.0f B with 8,192", few, many)
			}
		})
	}
}
