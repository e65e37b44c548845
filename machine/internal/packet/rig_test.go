package packet

import (
	"fmt"
	"math"
	"testing"

	"weft/machine/internal/carry"
	"weft/machine/internal/forward"
	"weft/machine/internal/transport"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
)

const (
	ns, us, ms = units.Nanosecond, units.Microsecond, units.Millisecond
	gbit       = 1000 * units.MbitPerSecond
	kb, mb     = units.Size(1000), units.Size(1_000_000)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within*math.Abs(want)) {
		t.Errorf("%s is %.6g, not within %g%% of %.6g", what, got, 100*within, want)
	}
}

func hardware(kind carry.Kind) carry.Hardware {
	h := carry.Hardware{
		Kind: kind, RoutingDelay: 100 * ns, MTU: 4096, Classes: []carry.Class{{Weight: 1, Lossless: kind != carry.TCP}},
		SwitchBuffer: 64 << 10, BufferAlpha: 0.125,
		Transport: transport.Config{Reliable: transport.DefaultReliable(), Algorithm: transport.None},
	}
	if kind == carry.TCP {
		h.MTU, h.Transport.TCP, h.Transport.Algorithm = 1500, new(transport.DefaultTCP()), transport.Reno
	}
	return h
}

// wiring joins devices by name. Those that start with "s" are switches.
type wiring struct{ topology.Graph }

func (g *wiring) device(name string) int {
	if index, known := g.Find(name); known {
		return index
	}
	if name[0] == 's' {
		return must(g.AddSwitch(name))
	}
	return must(g.AddNode(name))
}

func (g *wiring) join(a, b string, rate units.Rate, delay units.Time) {
	ends := [2]topology.End{{Device: g.device(a), Port: topology.AnyPort}, {Device: g.device(b), Port: topology.AnyPort}}
	must(0, g.Connect(topology.Link{Ends: ends, Rate: rate, Delay: delay}))
}

// chain is a line of switches at 100 Gbit/s, with so many nodes on each.
func chain(nodes ...int) *wiring {
	g := new(wiring)
	for sw, count := range nodes {
		for range count {
			g.join(fmt.Sprint("n", len(g.Nodes)), fmt.Sprint("s", sw), 100*gbit, 10*ns)
		}
	}
	for sw := 1; sw < len(nodes); sw++ {
		g.join(fmt.Sprint("s", sw-1), fmt.Sprint("s", sw), 100*gbit, 10*ns)
	}
	return g
}

type rig struct {
	*engine
	notes      []string
	unfinished int
	main       sim.Waiters
}

func build(w *sim.World, g *topology.Graph, h carry.Hardware, routing topology.Routing) (*rig, error) {
	router := must(forward.New(g, forward.Config{Routing: routing, Lossless: h.Lossless(), BreakCycles: h.Kind == carry.InfiniBand, Seed: w.Seed()}))
	r := new(rig)
	made, err := New(carry.Network{World: w, Hardware: &h, Router: router, Serial: 1, Note: func(note string) { r.notes = append(r.notes, note) }})
	for i := 0; err == nil && i < len(g.Links); i++ {
		r.engine = made.(*engine)
		_, err = made.Connect(i)
	}
	return r, err
}

func newRig(t testing.TB, g *wiring, h carry.Hardware) *rig {
	w := sim.New(1)
	t.Cleanup(w.Close)
	return must(build(w, &g.Graph, h, topology.Deterministic))
}

// A transfer is one message, and what became of it.
type transfer struct {
	carry.Message
	rig                           *rig
	connection                    carry.Connection
	posted, arrived, acknowledged units.Time
	arrivals                      int
}

func (f *transfer) Arrived(*carry.Message) { f.arrived, f.arrivals = f.rig.world.Now(), f.arrivals+1 }

func (f *transfer) Acknowledged(*carry.Message) {
	f.acknowledged = f.rig.world.Now()
	if f.rig.unfinished--; f.rig.unfinished == 0 {
		f.rig.main.WakeAll()
	}
}

func (r *rig) post(c carry.Connection, size units.Size) *transfer {
	f := &transfer{rig: r, connection: c, posted: r.world.Now()}
	f.Message = carry.Message{Size: size, Listener: f}
	r.unfinished++
	c.Send(&f.Message)
	return f
}

func (r *rig) send(from, to int, size units.Size) *transfer {
	return r.post(r.Open(from, to, 0, 0, 0), size)
}

func (f *transfer) gbps() float64 {
	return float64(f.connection.Progress().Delivered) / f.rig.world.Now().Seconds() / float64(gbit)
}

// run goes on until every message is acknowledged or the time is up, and calls check before each event.
func (r *rig) run(until units.Time, check func()) error {
	p := r.world.Spawn(sim.Options{}, func(p *sim.Process) error {
		for r.unfinished > 0 && r.main.Wait(p, sim.Because("its messages"), until) {
		}
		return nil
	})
	defer p.Kill()
	_, err := r.world.RunUntil(units.Never, func() bool {
		if check != nil {
			check()
		}
		return false
	})
	return err
}

func (r *rig) finish(t testing.TB, until units.Time) {
	t.Helper()
	if err := r.run(until, nil); err != nil {
		t.Fatal(err)
	}
}

func (r *rig) at(when units.Time, act func()) {
	r.world.After(when-r.world.Now(), sim.HandlerFunc(act))
}
