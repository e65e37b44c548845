package fluid_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"weft/machine/packetnet"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
)

type transfer struct {
	from, to int
	size     units.Size
	start    units.Time
}

// A trial is a network and its traffic.
type trial struct {
	name      string
	family    packetnet.Family
	clos      topology.Clos
	adjust    func(*packetnet.Config)
	transfers []transfer
}

type outcome struct {
	finishes []units.Time
	last     units.Time
	notes    []string
	machine  *packetnet.Machine
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func single(nodes int) topology.Clos {
	return topology.Clos{Nodes: nodes, PerSwitch: nodes}
}

func tree(leaves, perSwitch, uplinks int) topology.Clos {
	return topology.Clos{Nodes: leaves * perSwitch, PerSwitch: perSwitch, Uplinks: uplinks, Ports: max(perSwitch+uplinks, leaves, 4), Networks: 1}
}

func (t trial) graph() *topology.Graph {
	if t.clos.Uplinks == 0 {
		return must(topology.Star(t.clos.Nodes, 1))
	}
	return must(t.clos.Build())
}

// build makes the machine and schedules its traffic.
func (t trial) build(w *sim.World, detail string) *outcome {
	o, config := &outcome{finishes: make([]units.Time, len(t.transfers))}, packetnet.Defaults(t.family)
	config.Graph, config.Detail, config.Note = t.graph(), detail, func(note string) { o.notes = append(o.notes, note) }
	if t.adjust != nil {
		t.adjust(&config)
	}
	o.machine = must(packetnet.New(w, config))
	var waiters sim.Waiters
	nodes, left := o.machine.Nodes(), len(t.transfers)
	for i, x := range t.transfers {
		flow := must(o.machine.NewFlow(nodes[x.from], nodes[x.to], x.size, 0, sim.HandlerFunc(func() {
			if o.finishes[i], o.last, left = w.Now(), w.Now(), left-1; left == 0 {
				waiters.WakeAll()
			}
		})))
		w.After(x.start, sim.HandlerFunc(flow.Start))
	}
	w.Spawn(sim.Options{}, func(p *sim.Process) error {
		waiters.Wait(p, o, sim.Never)
		return nil
	})
	return o
}

func (*outcome) WaitingFor() string { return "the flows" }

func (t trial) run(tb testing.TB, detail string) *outcome {
	w := sim.New(1)
	defer w.Close()
	o := t.build(w, detail)
	if _, err := w.Run(); err != nil {
		tb.Fatalf("%s, %s: %v", t.name, detail, err)
	}
	return o
}

// vary gives a trial other routes or options than the defaults.
func (t trial) vary(seed uint64) trial {
	r := rand.New(rand.NewPCG(seed, 18))
	type option struct {
		name string
		set  func(*packetnet.Config)
	}
	options := []option{
		{"adaptive", func(c *packetnet.Config) { c.Routing = topology.Adaptive }},
		{"spray", func(c *packetnet.Config) { c.Routing = "spray" }},
		{"the other fixed routes", func(c *packetnet.Config) { c.Routing = c.Family.Routings()[1] }},
		{"long cables", func(c *packetnet.Config) { c.CableDelay = 2 * units.Microsecond }},
		{"slow links", func(c *packetnet.Config) { c.LinkRate = 1.25e9 }},
		{"a bus", func(c *packetnet.Config) { c.BusRate = 8e9 }},
		{"stores", func(c *packetnet.Config) { c.StoreAndForward = true }},
		{"small buffers", func(c *packetnet.Config) { c.SwitchBuffer, c.Ethernet.PortBuffer = 16<<10, 250e3 }},
		{"fast uplinks", func(c *packetnet.Config) {
			for i, l := range c.Graph.Links {
				if c.Graph.Devices[l.Ends[0].Device].Switch && c.Graph.Devices[l.Ends[1].Device].Switch {
					c.Graph.Links[i].Rate = 2 * c.LinkRate
				}
			}
		}},
		{"other control", func(c *packetnet.Config) {
			c.Congestion = map[packetnet.Family]string{packetnet.InfiniBand: "none", packetnet.RoCE: "none", packetnet.TCP: "dctcp"}[c.Family]
		}},
		{"today's DCQCN", func(c *packetnet.Config) { c.DCQCN = packetnet.DCQCNToday() }},
	}
	chosen := options[r.IntN(len(options))]
	t.name, t.adjust = t.name+", "+chosen.name, chosen.set
	return t
}

// randomTrial has a profile's defaults, and about so many bytes at most.
func randomTrial(seed uint64, budget float64) trial {
	r := rand.New(rand.NewPCG(seed, 17))
	t := trial{family: []packetnet.Family{packetnet.InfiniBand, packetnet.RoCE, packetnet.TCP}[seed%3], clos: single(3 + r.IntN(15))}
	if perSwitch := 2 + r.IntN(7); r.IntN(3) > 0 {
		t.clos = tree(2+r.IntN(4), perSwitch, min(perSwitch, 1+r.IntN(2*perSwitch)))
	}
	nodes, pattern := t.clos.Nodes, []string{"permutation", "shift", "incast", "random"}[r.IntN(4)]
	order, by := r.Perm(nodes), 1+r.IntN(nodes-1)
	for i, partner := range r.Perm(nodes) {
		x := transfer{from: i, to: partner}
		switch pattern {
		case "shift":
			x.to = (i + by) % nodes
		case "incast":
			x.from, x.to = order[min(i, by)], order[0]
		case "random":
			x.from, x.to = r.IntN(nodes), r.IntN(nodes)
		}
		if x.from != x.to && (i <= by || pattern == "shift" || pattern == "permutation") {
			t.transfers = append(t.transfers, x)
		}
	}
	if len(t.transfers) == 0 {
		t.transfers = []transfer{{from: 0, to: 1}}
	}
	between := func(low, high float64) float64 { return low * math.Pow(high/low, r.Float64()) }
	size, unevenness, staggered := between(2e4, min(3e7, budget/float64(len(t.transfers)))), []float64{1, 1, 4, 30}[r.IntN(4)], r.IntN(4) == 0
	for i := range t.transfers {
		x := &t.transfers[i]
		if x.size = units.Size(max(1e4, between(size/unevenness, size))); staggered {
			x.start = units.Time(r.Float64() * size * 100)
		}
	}
	t.name = fmt.Sprintf("seed %d: %s, %d nodes by %d with %d uplinks, %s of %d flows of %.0f B / %g, staggered %v",
		seed, t.family, nodes, t.clos.PerSwitch, t.clos.Uplinks, pattern, len(t.transfers), size, unevenness, staggered)
	return t
}

func (o *outcome) errorFrom(exact *outcome) float64 { return float64(o.last)/float64(exact.last) - 1 }

// Under WEFT_LONG it logs the figures that docs/models/fluid.md gives.
func TestWithNoNoteTheFluidEndsWhenPacketsDo(t *testing.T) {
	seeds, budget, allowed := uint64(240), 2e7, 0
	if os.Getenv("WEFT_LONG") != "" {
		seeds, budget, allowed = 6000, 1.2e8, 6 // the notes rest on estimates
	}
	for _, varied := range []bool{false, true} {
		var quiet, near, wrong [3]int
		for seed := range seeds {
			trial := randomTrial(seed, budget)
			if varied {
				trial = trial.vary(seed)
			}
			fluid := trial.run(t, "fluid")
			if fluid.notes != nil && allowed == 0 {
				continue
			}
			off := fluid.errorFrom(trial.run(t, "packets"))
			if math.Abs(off) <= 0.1 {
				near[seed%3]++
			}
			if fluid.notes != nil {
				continue
			}
			if quiet[seed%3]++; math.Abs(off) > 0.1 {
				wrong[seed%3]++
				t.Logf("%s: off by %.0f%% with no note", trial.name, 100*off)
			}
		}
		t.Logf("varied %v, of %d for each profile: within 10%% %v, no note %v, wrong with no note %v", varied, seeds/3, near, quiet, wrong)
		if varied {
			allowed *= 2
		}
		if 2*min(quiet[0], quiet[1], quiet[2]) < int(seeds/3) || wrong[0]+wrong[1]+wrong[2] > allowed {
			t.Error("the notes are too many, or too few")
		}
	}
}

func TestAMessageAloneTakesWhatItsPacketsDo(t *testing.T) {
	uneven := func(rates ...units.Rate) func(*packetnet.Config) {
		return func(c *packetnet.Config) {
			for i := range c.Graph.Links {
				c.Graph.Links[i].Rate = rates[i%len(rates)]
			}
		}
	}
	for name, adjust := range map[string]func(*packetnet.Config){
		"defaults":   func(*packetnet.Config) {},
		"stored":     func(c *packetnet.Config) { c.StoreAndForward = true },
		"uneven":     uneven(5e9, 25e9, 10e9, 12.5e9, 25e9),
		"bus":        func(c *packetnet.Config) { c.BusRate = 4e9 },
		"slow hosts": func(c *packetnet.Config) { c.MessageRate = 5e4 },
		"rate":       func(c *packetnet.Config) { c.MessageRate = 5e6 },
	} {
		for _, family := range []packetnet.Family{packetnet.InfiniBand, packetnet.RoCE, packetnet.TCP} {
			for _, size := range []units.Size{0, 100, 4096, 5000, 14000, 100e3, 3e6} {
				trial := trial{family: family, clos: tree(2, 2, 1), transfers: []transfer{{from: 0, to: 3, size: size}}, adjust: func(c *packetnet.Config) {
					c.Jitter, c.Marking = new(units.Time), &packetnet.Marking{}
					adjust(c)
				}}
				limit := 0.002
				if family == packetnet.TCP && size > 14000 { // slow start goes in rounds, and not by single acknowledgements
					limit = 0.05
				}
				if off := trial.run(t, "fluid").errorFrom(trial.run(t, "packets")); math.Abs(off) > limit {
					t.Errorf("%s, %s, %v: off by %.2f%%", name, family, size, 100*off)
				}
			}
		}
	}
}
