package t9000_test

import (
	"math"
	"testing"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/switched"
	"weft/machine/t9000"
	"weft/machine/topology"
	"weft/machine/units"
)

const us = units.Microsecond

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func build(tb testing.TB, g *topology.Graph, params t9000.Params) *switched.Machine {
	w := sim.New(1)
	tb.Cleanup(w.Close)
	return must(switched.New(w, switched.Config{
		Kind: "test", Graph: g, Routing: topology.Adaptive, Hardware: switched.C104(),
		Attach: t9000.Attach(func(int) *t9000.Params { return &params }),
	}))
}

func spawn(node *fabric.Node, body func(p *sim.Process)) *sim.Process {
	return node.Spawn(sim.Options{High: true}, func(p *sim.Process) error {
		body(p)
		return nil
	})
}

func run(tb testing.TB, m *switched.Machine) {
	tb.Helper()
	if _, err := m.World().Run(); err != nil {
		tb.Fatal(err)
	}
}

// pour starts count channels that each carry rounds messages.
func pour(from, to *fabric.Node, size units.Size, count, rounds int) {
	for range count {
		ch := must(from.Machine.Channel(from, to))
		spawn(from, func(p *sim.Process) {
			for range rounds {
				_ = ch.Send(p, fabric.Message{Pad: size}, sim.Never)
			}
		})
		spawn(to, func(p *sim.Process) {
			for range rounds {
				must(ch.Recv(p, sim.Never))
			}
		})
	}
}

func TestTwoNodeResults(t *testing.T) {
	for _, c := range []struct {
		name         string
		graph        *topology.Graph
		params       t9000.Params
		size         units.Size
		count        int
		bothWays     bool
		microseconds float64 // for each message
	}{
		{name: "cable", graph: must(topology.Direct(1)), size: 4, count: 1, microseconds: 7.5},
		{name: "switch", graph: must(topology.Star(2, 1)), size: 4, count: 1, microseconds: 9.6},
		{name: "full packet", graph: must(topology.Star(2, 1)), size: 32, count: 1, microseconds: 9.6},
		{name: "long", graph: must(topology.Star(2, 1)), size: 1024, count: 1, microseconds: 217},
		{name: "one link", graph: must(topology.Direct(1)), size: 1024, count: 5, microseconds: 1024 / 7.0},
		{name: "four links", graph: must(topology.Star(2, 4)), size: 1024, count: 20, microseconds: 1024 / 28.0},
		{name: "both ways", graph: must(topology.Star(2, 4)), size: 1024, count: 12, bothWays: true, microseconds: 1024 / 16.0},
		{name: "short", graph: must(topology.Star(2, 1)), size: 4, count: 5, microseconds: 1e3 / 415},
		{name: "short on four", graph: must(topology.Star(2, 4)), size: 32, count: 40, microseconds: 1e3 / 430},
		{name: "external", graph: must(topology.Star(2, 4)), params: t9000.Params{Revision: "D02", Memory: "cached"},
			size: 1024, count: 20, microseconds: 1024 / 16.4},
	} {
		const rounds = 40
		m := build(t, c.graph, c.params)
		a, b := m.Nodes()[0], m.Nodes()[1]
		if pour(a, b, c.size, c.count, rounds); c.bothWays {
			pour(b, a, c.size, c.count, rounds)
		}
		run(t, m)
		got := float64(m.World().Now()) / float64(us) / float64(rounds*c.count)
		if t.Logf("%s: %.4g us, published %.4g", c.name, got, c.microseconds); math.Abs(got/c.microseconds-1) > 0.05 {
			t.Errorf("%s is over 5%% out", c.name)
		}
	}
}
