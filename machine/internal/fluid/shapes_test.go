package fluid_test

import (
	"fmt"
	"math"
	"math/rand/v2"

	"weft/machine/fabric"
	"weft/machine/packetnet"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
)

func between(r *rand.Rand, low, high float64) float64 { return low * math.Pow(high/low, r.Float64()) }

// irregular is a random tree of switches with a few more cables, and nodes anywhere on it.
func irregular(r *rand.Rand) *topology.Graph {
	g, switches := new(topology.Graph), 2+r.IntN(5)
	join := func(a, b int) {
		must(0, g.Connect(topology.Link{Ends: [2]topology.End{{Device: a, Port: topology.AnyPort}, {Device: b, Port: topology.AnyPort}}}))
	}
	for i := range switches {
		if must(g.AddSwitch(fmt.Sprint("s", i))); i > 0 {
			join(i, r.IntN(i))
		}
	}
	for range r.IntN(2 * switches) {
		if a, b := r.IntN(switches), r.IntN(switches); a != b {
			join(a, b)
		}
	}
	for i := range 4 + r.IntN(12) {
		join(must(g.AddNode(fmt.Sprint("n", i))), r.IntN(switches))
	}
	return g
}

func randomWiring(r *rand.Rand) (string, *topology.Graph) {
	switch perSwitch := 2 + r.IntN(4); r.IntN(8) {
	case 0, 1:
		return "star", must(topology.Star(3+r.IntN(14), 1))
	case 2:
		return "rails", must(topology.Star(3+r.IntN(8), 2))
	case 3:
		return "tree", must(tree(2+r.IntN(3), perSwitch, perSwitch).Build())
	case 4:
		return "thin tree", must(tree(2+r.IntN(3), perSwitch, 1+r.IntN(perSwitch-1)).Build())
	case 5:
		return "grid", must(topology.Grid{Shape: []int{2 + r.IntN(3), 2 + r.IntN(3)}, Wrap: r.IntN(2) == 0, PerSwitch: 1, Width: 1, Ports: 8, Networks: 1}.Build())
	case 6:
		return "dragonfly", must(topology.Dragonfly{Nodes: 12, Groups: 3, PerGroup: 2, PerSwitch: 2, GlobalLinks: 1, Ports: 8, Networks: 1}.Build())
	}
	return "irregular", irregular(r)
}

// inRounds has each node send its eager messages of a round, and then receive as many as the round has for it.
func inRounds(rounds [][]transfer) func(*packetnet.Machine, func()) {
	return func(m *packetnet.Machine, done func()) {
		for i, node := range m.Nodes() {
			node.Spawn(sim.Options{}, func(p *sim.Process) error {
				for _, round := range rounds {
					for _, x := range round {
						if x.from == i {
							must(0, node.Send(p, m.Nodes()[x.to], fabric.ScriptPort, fabric.Message{Pad: x.size, Class: uint8(x.class)}, sim.Never))
						}
					}
					for _, x := range round {
						if x.to == i {
							_, _, err := node.Recv(p, fabric.ScriptPort, sim.Never)
							must(0, err)
						}
					}
				}
				done()
				return nil
			})
		}
	}
}

// byChannels sends each transfer so many times over a channel of its own.
func byChannels(transfers []transfer, times int) func(*packetnet.Machine, func()) {
	return func(m *packetnet.Machine, done func()) {
		for _, x := range transfers {
			from, to := m.Nodes()[x.from], m.Nodes()[x.to]
			channel := must(m.Channel(from, to))
			from.Spawn(sim.Options{}, func(p *sim.Process) error {
				for range times {
					must(0, channel.Send(p, fabric.Message{Pad: x.size, Class: uint8(x.class)}, sim.Never))
				}
				done()
				return nil
			})
			to.Spawn(sim.Options{}, func(p *sim.Process) error {
				for range times {
					must(channel.Recv(p, sim.Never))
				}
				return nil
			})
		}
	}
}

// shapedTrial has other networks and traffic than randomTrial: any size from a few bytes, programs, classes and links of mixed rates.
func shapedTrial(seed uint64, budget float64) trial {
	r := rand.New(rand.NewPCG(seed, 21))
	t := trial{family: []packetnet.Family{packetnet.InfiniBand, packetnet.RoCE, packetnet.TCP}[seed%3]}
	var shape string
	shape, t.wiring = randomWiring(r)
	nodes, classes := len(t.wiring.Nodes), 1
	switch r.IntN(5) {
	case 0:
		shape += " of mixed rates"
		for i := range t.wiring.Links {
			t.wiring.Links[i].Rate = []units.Rate{25, 100, 100, 200, 400}[r.IntN(5)] * 125e6
		}
	case 1:
		all := [][]packetnet.Class{{{}, {Priority: 1}}, {{Weight: 3}, {Weight: 1}}}[r.IntN(2)]
		shape, classes, t.adjust = shape+fmt.Sprint(" with classes of priority ", all[1].Priority), 2, func(c *packetnet.Config) { c.Classes = all }
	}
	var rounds [][]transfer
	add := func(round, from, to int) {
		for len(rounds) <= round {
			rounds = append(rounds, nil)
		}
		if from != to {
			rounds[round] = append(rounds[round], transfer{from: from, to: to, class: r.IntN(classes)})
		}
	}
	pattern, repeats := []string{"all-to-all", "arrivals", "incast", "permutation", "eager shifts", "eager queries", "eager halo", "eager stream", "channels", "channels to one"}[r.IntN(10)], 2+r.IntN(8)
	order, fanIn := r.Perm(nodes), 2+r.IntN(nodes-2)
	for i := range nodes {
		switch next := order[(i+1)%nodes]; pattern {
		case "all-to-all":
			for by := range nodes {
				add(0, i, (i+by)%nodes)
			}
		case "eager shifts":
			for by := range nodes {
				add(by, i, (i+by)%nodes)
			}
		case "arrivals":
			for range repeats {
				add(0, r.IntN(nodes), r.IntN(nodes))
			}
		case "incast", "channels to one":
			if i < fanIn {
				add(0, next, order[0])
			}
		case "permutation", "channels":
			add(0, order[i], next)
		case "eager queries":
			for k := 0; k < repeats && i < fanIn; k++ {
				add(2*k, order[0], next)
				add(2*k+1, next, order[0])
			}
		case "eager halo":
			for k := range repeats {
				add(k, i, (i+1)%nodes)
				add(k, (i+1)%nodes, i)
			}
		case "eager stream":
			for range repeats {
				add(0, order[i], next)
			}
		}
	}
	count := 0
	for _, round := range rounds {
		count += len(round)
	}
	if pattern[0] == 'c' {
		count *= repeats
	}
	most := min(budget/float64(count), 15e6/float64(repeats)) // what a window holds
	size, unevenness := between(r, []float64{30, 2e4}[r.IntN(2)], most), []float64{1, 1, 4, 100}[r.IntN(4)]
	for k, round := range rounds {
		for i := range round {
			if round[i].size = units.Size(between(r, size/unevenness, size)); pattern == "eager queries" && k%2 == 0 {
				round[i].size = 64
			} else if pattern == "arrivals" {
				round[i].start = units.Time(r.Float64() * float64(repeats) * (size*160 + 1e6))
			}
		}
	}
	switch pattern[0] {
	case 'e':
		t.program = inRounds(rounds)
	case 'c':
		t.program = byChannels(rounds[0], repeats)
	default:
		t.transfers = rounds[0]
	}
	t.name = fmt.Sprintf("seed %d: %s, %s, %d nodes, %s, %d messages of %.0f B / %g", seed, t.family, shape, nodes, pattern, count, size, unevenness)
	return t
}
