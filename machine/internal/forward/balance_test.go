package forward

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/machine/topology"
	"weft/machine/units"
)

// path lists the outputs that a connection takes, as an engine would find them, or nil if it does not arrive.
func path(r *Router, from, to, serial int) (ends []topology.End) {
	g, ways := r.Graph(), r.Ways(nil, from, to)
	if len(ways) == 0 {
		return nil
	}
	var state State
	for out := (topology.End{Device: g.Nodes[from], Port: ways[0].Port}); len(ends) <= len(g.Switches); {
		ends = append(ends, out)
		in := g.Peer(out)
		if in.Device == g.Nodes[to] {
			return ends
		}
		var room [16]Hop
		hops := r.Hops(room[:0], g.Devices[in.Device].Number, in.Port, state, ways[0].To, Flow(from, to, serial), allUp)
		if len(hops) == 0 {
			break
		}
		out, state = topology.End{Device: in.Device, Port: int(hops[0].Port)}, hops[0].State
	}
	return nil
}

func inOrder(g *topology.Graph) (nodes []int) {
	for node := range g.Nodes {
		nodes = append(nodes, node)
	}
	return nodes
}

// quality is about the links between switches. A flow counts for more on a link that is slower than its sender's.
type quality struct {
	spoilt     int     // the shifts that overload a link
	worstShift float64 // the most flows on a link in any shift
	meanShift  float64
	mostPairs  float64 // on any link, when every node sends to every other
}

func loadsOf(r *Router, nodes []int, by int) []float64 {
	g := r.Graph()
	loads := make([]float64, 2*len(g.Links))
	for i, from := range nodes {
		ends := path(r, from, nodes[(i+by)%len(nodes)], 0)
		for _, end := range ends[1 : len(ends)-1] {
			link, side := g.LinkAt(end), 0
			if g.Links[link].Ends[1] == end {
				side = 1
			}
			loads[2*link+side] += float64(g.Links[g.LinkAt(ends[0])].Rate / g.Links[link].Rate)
		}
	}
	return loads
}

func measure(r *Router, nodes []int) (q quality) {
	pairs := make([]float64, 2*len(r.Graph().Links))
	for by := 1; by < len(nodes); by++ {
		loads := loadsOf(r, nodes, by)
		for i, load := range loads {
			pairs[i] += load
		}
		most := max(1, slices.Max(loads))
		if q.worstShift, q.meanShift = max(q.worstShift, most), q.meanShift+most/float64(len(nodes)-1); most > 1 {
			q.spoilt++
		}
	}
	q.mostPairs = slices.Max(pairs)
	return q
}

// scramble lists a graph's devices and links in another order, with other ports. Nodes keep their names, and their order if asked.
func scramble(g *topology.Graph, random *rand.Rand, keepNodes bool) *topology.Graph {
	mixed, order := &topology.Graph{}, random.Perm(len(g.Devices))
	if keepNodes {
		order = append(slices.Clone(g.Nodes), slices.DeleteFunc(order, func(d int) bool { return !g.Devices[d].Switch })...)
	}
	moved := make([]int, len(order))
	for _, d := range order {
		if g.Devices[d].Switch {
			moved[d] = must(mixed.AddSwitch(g.Devices[d].Name))
		} else {
			moved[d] = must(mixed.AddNode(g.Devices[d].Name))
		}
	}
	for _, link := range random.Perm(len(g.Links)) {
		ends := g.Links[link].Ends
		plug(mixed, moved[ends[0].Device], topology.AnyPort, moved[ends[1].Device], topology.AnyPort)
	}
	return mixed
}

// stages builds leaves of so many nodes, and cables each to the spines at the rates that a function gives.
func stages(leaves, perLeaf, spines int, gigabits func(leaf, spine int) []float64) *topology.Graph {
	g := &topology.Graph{}
	for i := range leaves + spines {
		must(g.AddSwitch(fmt.Sprint("s", i)))
	}
	for leaf := range leaves {
		for range perLeaf {
			plug(g, must(g.AddNode(fmt.Sprint("node", len(g.Nodes)+1))), topology.AnyPort, leaf, topology.AnyPort)
		}
		for spine := range spines {
			for _, rate := range gigabits(leaf, spine) {
				plug(g, leaf, topology.AnyPort, leaves+spine, topology.AnyPort)
				g.Links[len(g.Links)-1].Rate = units.Rate(rate) * gigabit
			}
		}
	}
	return g
}

// everyMiddleToEveryCentre is a fat tree of three pods whose top stage is not split into planes.
func everyMiddleToEveryCentre() *topology.Graph {
	g := stages(9, 3, 9, func(leaf, middle int) []float64 {
		if leaf/3 != middle/3 {
			return nil
		}
		return []float64{100}
	})
	for i := range 3 {
		centre := must(g.AddSwitch(fmt.Sprint("centre", i)))
		for middle := range 9 {
			plug(g, 9+middle, topology.AnyPort, centre, topology.AnyPort)
		}
	}
	return g
}

func TestNoShiftSharesALinkOnAWholeFatTree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i, g := range []*topology.Graph{
		clos(64, 8, 8, 16, 0), clos(32, 8, 8, 16, 0), clos(60, 6, 6, 12, 0), clos(128, 4, 4, 8, 0), clos(64, 4, 4, 8, 0), clos(48, 4, 4, 8, 0),
		clos(54, 3, 3, 6, 0), clos(32, 2, 2, 4, 0), clos(16, 2, 2, 4, 4), clos(64, 4, 4, 16, 3), clos(81, 3, 3, 6, 4), everyMiddleToEveryCentre(),
	} {
		for how, mixed := range map[string]*topology.Graph{"as built": g, "replugged": scramble(g, random, true), "in any order": scramble(g, random, false)} {
			var nodes []int
			for _, node := range g.Nodes {
				device, _ := mixed.Find(g.Devices[node].Name)
				nodes = append(nodes, mixed.Devices[device].Number)
			}
			r := infiniBand(mixed, topology.Deterministic)
			if q := measure(r, nodes); q.spoilt > 0 || r.Lanes() != 1 {
				t.Errorf("tree %d %s: %+v on %d lanes", i, how, q, r.Lanes())
			}
		}
	}
}

func cut(r *Router, links ...int) *Router {
	must(0, r.Relabel(r.Routing(), func(link int) bool { return slices.Contains(links, link) }))
	return r
}

func TestIrregularTreesAreBalanced(t *testing.T) {
	route := func(g *topology.Graph) *Router { return infiniBand(g, topology.Deterministic) }
	managed := clos(64, 8, 8, 8+8, 0)
	plug(managed, must(managed.AddNode("manager")), 0, managed.Switches[len(managed.Switches)-1], topology.AnyPort)
	for name, c := range map[string]struct {
		router *Router
		shift  float64
		bound  float64 // the pairs that must cross the narrowest cut, for each link of it, or those of whole destinations
	}{
		"163 nodes":                  {route(clos(163, 20, 20, 40, 0)), 2, 143},
		"oversubscribed":             {route(clos(96, 12, 4, 16, 0)), 3, 12 * 84 / 4},
		"three nodes to two uplinks": {route(stages(8, 12, 8, func(int, int) []float64 { return []float64{100} })), 2, 2 * 84},
		"a cut uplink":               {cut(route(clos(64, 8, 8, 16, 0)), 64), 2, 8 * 56 / 7},
		"cuts at each tier":          {cut(route(clos(128, 4, 4, 8, 0)), 130, 300), 2, 4 * 124 / 3.0},
		"a node on a spine":          {route(managed), 2, 8 * 57 / 8},
		"a fast spine":               {route(stages(6, 5, 2, func(_, spine int) []float64 { return [][]float64{{400}, {100}}[spine] })), 1, 25},
		"a mixed bundle":             {route(stages(6, 7, 1, func(int, int) []float64 { return []float64{100, 400, 200} })), 1, 35},
		"uneven bundles":             {route(stages(6, 6, 3, func(_, spine int) []float64 { return slices.Repeat([]float64{100}, spine+1) })), 1, 30},
		"a slow cable": {route(stages(8, 8, 8, func(leaf, spine int) []float64 {
			if leaf+spine == 0 {
				return []float64{25}
			}
			return []float64{100}
		})), 2, 8 * 56 / 7.25},
	} {
		q := measure(c.router, inOrder(c.router.Graph()))
		if t.Logf("%s: %+v, bound %.1f", name, q, c.bound); q.worstShift > c.shift || q.mostPairs > 1.15*c.bound {
			t.Errorf("%s is out of balance", name)
		}
	}
}

func TestARealFabric(t *testing.T) {
	g := sampleGraph(t, "topologies/ibnetdiscover-topograph.out")
	r := infiniBand(g, topology.Deterministic)
	q, halfway := measure(r, inOrder(g)), slices.Max(loadsOf(r, inOrder(g), len(g.Nodes)/2))
	if t.Logf("%+v, halfway %v", q, halfway); q.worstShift > 3 || r.Lanes() != 1 {
		t.Errorf("out of balance, or on %d lanes", r.Lanes())
	}
}
