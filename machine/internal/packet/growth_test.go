package packet

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"weft/machine/internal/carry"
	"weft/machine/internal/forward"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
)

// fatTree is a whole one of three levels, with a microsecond a hop.
func fatTree(kind carry.Kind, ports int) *rig {
	g := must(topology.Clos{Nodes: ports * ports * ports / 4, PerSwitch: ports / 2, Uplinks: ports / 2, Ports: ports, Networks: 1}.Build())
	for i := range g.Links {
		g.Links[i].Rate, g.Links[i].Delay = 100*gbit, us
	}
	return must(build(sim.New(1), g, hardware(kind), forward.ECMP))
}

// permute starts so many flows from each node, and as many to each.
func (r *rig) permute(flows int, size units.Size) {
	random, nodes := rand.New(rand.NewPCG(1, 1)), len(r.graph.Nodes)
	for serial := range flows {
		order := random.Perm(nodes)
		for i, from := range order {
			r.post(r.Open(from, order[(i+1)%nodes], 0, 0, serial), size)
		}
	}
}

// work is what a run of permutations costs, once its machine is built.
type work struct{ packets, events, allocations, flows float64 }

func permutationWork(t *testing.T, kind carry.Kind, ports, flows, packets int) work {
	r := fatTree(kind, ports)
	defer r.world.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r.permute(flows, units.Size(packets)*r.Payload())
	r.finish(t, units.Never)
	runtime.ReadMemStats(&after)
	return work{float64(r.counts.Injected), float64(r.world.Events()), float64(after.Mallocs - before.Mallocs), float64(flows * len(r.graph.Nodes))}
}

func TestTenTimesTheNodesFlowsOrBytesCostNoMoreForEachPacket(t *testing.T) {
	// On each of its six links a packet has its arrival, and at most one event for the link to become free.
	const mostEvents = 12
	for _, kind := range []carry.Kind{carry.InfiniBand, carry.RoCE, carry.TCP} {
		usual := permutationWork(t, kind, 4, 1, 50)
		for what, w := range map[string]work{
			"nodes": permutationWork(t, kind, 10, 1, 50), "flows": permutationWork(t, kind, 4, 10, 50), "bytes": permutationWork(t, kind, 4, 1, 500),
		} {
			if each := w.events / w.packets; each > mostEvents {
				t.Errorf("%s, with more %s: %.1f events a packet", kind, what, each)
			}
			if each, want := w.allocations/w.packets, usual.allocations/usual.packets; each > 1.25*want {
				t.Errorf("%s, with more %s: %.2f allocations a packet, against %.2f", kind, what, each, want)
			}
		}
	}
}

func TestASteadyPermutationAllocatesNothing(t *testing.T) {
	for _, kind := range []carry.Kind{carry.InfiniBand, carry.RoCE, carry.TCP} {
		g := must(topology.Clos{Nodes: 4, PerSwitch: 2, Uplinks: 1, Ports: 4, Networks: 1}.Build())
		for i := range g.Links {
			g.Links[i].Rate, g.Links[i].Delay = 100*gbit, 100*ns
		}
		h := hardware(kind)
		h.Classes[0].Lossless, h.PauseThreshold = true, 60*kb
		r := must(build(sim.New(1), g, h, forward.ECMP))
		for from := range 4 {
			r.send(from, (from+2)%4, carry.Endless)
		}
		r.finish(t, ms)
		short := testing.AllocsPerRun(1, func() { r.finish(t, r.world.In(us)) })
		if long := testing.AllocsPerRun(1, func() { r.finish(t, r.world.In(ms)) }); long > short+20 {
			t.Errorf("%s: a millisecond made %v allocations", kind, long-short)
		}
		r.world.Close()
	}
}

func TestALongListOfBlameKeepsItsOrderAndItsSums(t *testing.T) {
	var got blames
	var want []blame
	ports, random := make([]port, 100), rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		o, time := &ports[random.IntN(len(ports))], units.Time(random.IntN(100))
		glance := got.clone()
		glance.add(&ports[random.IntN(len(ports))], 1)
		got.add(o, time)
		if i := slices.IndexFunc(want, func(b blame) bool { return b.port == o }); i >= 0 {
			want[i].time += time
		} else {
			want = append(want, blame{o, time})
		}
	}
	if !slices.Equal(got.list, want) || len(got.places) != len(want) {
		t.Errorf("the list is %v, with %d places, and should be %v", got.list, len(got.places), want)
	}
}
