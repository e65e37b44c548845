package fluid

import (
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"testing"

	"weft/machine/internal/carry"
	"weft/machine/internal/forward"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bareTree is an InfiniBand engine with no hosts in front of it.
func bareTree(tb testing.TB, nodes, perSwitch, uplinks int, routing topology.Routing) *engine {
	g := must(topology.Clos{Nodes: nodes, PerSwitch: perSwitch, Uplinks: uplinks, Ports: 2 * max(perSwitch, uplinks), Networks: 1}.Build())
	for i := range g.Links {
		g.Links[i].Rate, g.Links[i].Delay = 25e9, 10*units.Nanosecond
	}
	w := sim.New(1)
	tb.Cleanup(w.Close)
	hardware := &carry.Hardware{
		Kind: carry.InfiniBand, MTU: 4096, SwitchBuffer: 64 << 10, RoutingDelay: 100 * units.Nanosecond, HostDelay: units.Microsecond,
		Classes: []carry.Class{{Weight: 1, Lossless: true}},
	}
	router := must(forward.New(g, forward.Config{Routing: routing, Lossless: true}))
	e := must(New(carry.Network{World: w, Hardware: hardware, Router: router, Note: func(string) {}})).(*engine)
	for i := range g.Links {
		must(e.Connect(i))
	}
	return e
}

func TestDirectRoutesEqualThoseThatTheSearchFinds(t *testing.T) {
	var direct, mirrored, searched int
	for seed := range uint64(90) {
		random := rand.New(rand.NewPCG(seed, 0))
		routing := []topology.Routing{topology.Deterministic, forward.ECMP, forward.Spray}[seed%3]
		e := bareTree(t, 6+random.IntN(50), 2+random.IntN(3), 2+random.IntN(2), routing)
		e.StoreAndForward = seed%2 == 0
		f, l := &e.finder, &e.links[0]
		for range 40 {
			switch random.IntN(40) {
			case 0:
				l = &e.links[random.IntN(len(e.links))]
				must(0, l.retime(units.Rate(1e9*float64(1+random.IntN(50))), units.Time(random.IntN(1e6))))
			case 1:
				l.Restore()
				l = &e.links[random.IntN(len(e.links))]
				[]func(){l.Fail, func() { l.SetNoise(1e-7) }, func() { must(0, l.Storm(0)) }}[random.IntN(3)]()
			case 2:
				e.SetFailed(0, !e.failed[0])
			case 3, 4, 5:
				l.Restore()
				l.SetNoise(0)
				e.SetFailed(0, false)
			}
			pair := random.Perm(len(e.graph.Nodes))
			way, _ := f.wayOf(pair[0], pair[1], 0)
			there := sender{pair[0], pair[1], 0, way, random.Uint64(), 4096}
			var got, want route
			f.find(&got, there)
			f.search(&want, there)
			if want.direct, want.evenIn = got.direct, got.evenIn; !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
			}
			if !got.direct {
				searched++
				continue
			}
			want.evenIn = 0
			if data := e.trainOf(1e5, float64(e.Wire(1e5))); e.latency(&got, &data) != e.latency(&want, &data) {
				t.Fatalf("seed %d: the first link cannot stand for all of %+v", seed, got)
			}
			back := f.mirror(new(route), &got)
			if direct++; back == nil {
				continue
			}
			mirrored++
			f.search(&want, sender{pair[1], pair[0], 0, e.router.Back(pair[0], way), random.Uint64(), 30})
			if ack := (&train{wire: 30, first: 30, last: 30}); e.latency(back, ack) != e.latency(&want, ack) || back.speed != want.speed {
				t.Fatalf("seed %d: the mirror is %+v, and the way back %+v", seed, back, want)
			}
		}
	}
	if mirrored < 500 || direct < mirrored+100 || searched < 500 {
		t.Errorf("the cases are too alike: %d direct, of which %d mirrored, and %d searched", direct, mirrored, searched)
	}
}

// A shot is one message on a connection that is stopped after it, as a flow's is.
type shot struct {
	carry.Message
	connection carry.Connection
}

func (*shot) Arrived(*carry.Message)        {}
func (s *shot) Acknowledged(*carry.Message) { s.connection.Stop() }

func (e *engine) shoot(from, to int, size units.Size) {
	s := &shot{connection: e.Open(from, to, 0, 0, 0)}
	s.Size, s.Listener = size, s
	s.connection.Send(&s.Message)
}

func TestACalmNetworkHasNothingToObserve(t *testing.T) {
	var calm, troubled int
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		e := bareTree(t, 16, 4, 2, []topology.Routing{topology.Deterministic, forward.Spray}[seed%2])
		for range 100 {
			pair := random.Perm(16)
			e.shoot(pair[0], pair[1], units.Size(random.IntN(1e6)))
			e.world.Main().Sleep(units.Time(1+random.IntN(15)) * units.Microsecond)
			e.auditor.gather()
			for i, c := range e.busy {
				if e.flowing[i] != c.flow.Running() {
					t.Fatalf("seed %d: at %v an audit would take the wrong connections", seed, e.world.Now())
				}
			}
			switch isCalm, trouble := e.auditor.calm(), e.auditor.observe(); {
			case isCalm && trouble:
				t.Fatalf("seed %d: at %v it passed over trouble", seed, e.world.Now())
			case isCalm && len(e.busy) > 1:
				calm++
			case trouble:
				troubled++
			}
		}
	}
	if calm < 50 || troubled < 50 {
		t.Errorf("the cases are too alike: %d calm, and %d troubled", calm, troubled)
	}
}

func TestSecondsRoundAsTheLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 10000 {
		s := math.Ldexp(random.Float64()-0.3, random.IntN(66)-42)
		if i%2 == 0 {
			s = (float64(i/2-2500) + 0.5) / 1e12
		}
		if got, want := seconds(s), units.Time(math.Round(min(s*1e12, float64(units.Never/2)))); got != want {
			t.Fatalf("%g s is %d ps, want %d", s, got, want)
		}
	}
}

// permute runs random permutations in a row.
func permute(e *engine, random *rand.Rand, rounds int) {
	for range rounds {
		order := random.Perm(len(e.graph.Nodes))
		for i, from := range order {
			e.shoot(from, order[(i+1)%len(order)], units.Size(5e5+random.IntN(15e5)))
		}
		e.world.Main().Sleep(10 * units.Millisecond)
	}
}

func TestAFlowCostsAFewEventsAndAllocationsOnAnyNumberOfNodes(t *testing.T) {
	const rounds = 4
	for _, half := range []int{3, 7} { // 54 and 686 nodes
		nodes := 2 * half * half * half
		e, random := bareTree(t, nodes, half, half, topology.Deterministic), rand.New(rand.NewPCG(1, 3))
		permute(e, random, 6)
		var before, after runtime.MemStats
		events, flows := e.world.Events(), float64(rounds*nodes)
		runtime.ReadMemStats(&before)
		permute(e, random, rounds)
		runtime.ReadMemStats(&after)
		// A flow drains, is solved for, arrives and is acknowledged. The test allocates it and its handle, and lists still grow.
		perFlow, allocations := float64(e.world.Events()-events)/flows, float64(after.Mallocs-before.Mallocs)/flows
		if perFlow > 4.1 || allocations > 4 || len(e.spare) != nodes {
			t.Errorf("%d nodes: a flow takes %.2f events and %.2f allocations, and there are %d connections", nodes, perFlow, allocations, len(e.spare))
		}
	}
}

func BenchmarkHundredPermutations(b *testing.B) {
	for b.Loop() {
		permute(bareTree(b, 1024, 8, 8, topology.Deterministic), rand.New(rand.NewPCG(1, 4)), 100)
	}
}
