package fluid_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"weft/machine/fabric"
	"weft/machine/packetnet"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
)

type transfer struct {
	from, to int
	size     units.Size
	start    units.Time
	class    int
}

// A trial is a network and its traffic.
type trial struct {
	name      string
	family    packetnet.Family
	clos      topology.Clos
	wiring    *topology.Graph // in place of clos
	adjust    func(*packetnet.Config)
	transfers []transfer
	// program, if set, has processes make the traffic, and they call done as they end.
	program func(m *packetnet.Machine, done func())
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
	if t.wiring != nil {
		return t.wiring.Clone()
	}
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
	if t.program != nil {
		t.program(o.machine, func() { o.last = w.Now() })
		return o
	}
	var waiters sim.Waiters
	nodes, left := o.machine.Nodes(), len(t.transfers)
	for i, x := range t.transfers {
		flow := must(o.machine.NewFlow(nodes[x.from], nodes[x.to], x.size, x.class, sim.HandlerFunc(func() {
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
	size, unevenness, staggered := between(r, 2e4, min(3e7, budget/float64(len(t.transfers)))), []float64{1, 1, 4, 30}[r.IntN(4)], r.IntN(4) == 0
	for i := range t.transfers {
		x := &t.transfers[i]
		if x.size = units.Size(max(1e4, between(r, size/unevenness, size))); staggered {
			x.start = units.Time(r.Float64() * size * 100)
		}
	}
	t.name = fmt.Sprintf("seed %d: %s, %d nodes by %d with %d uplinks, %s of %d flows of %.0f B / %g, staggered %v",
		seed, t.family, nodes, t.clos.PerSwitch, t.clos.Uplinks, pattern, len(t.transfers), size, unevenness, staggered)
	return t
}

func (o *outcome) errorFrom(exact *outcome) float64 { return float64(o.last)/float64(exact.last) - 1 }

// Under WEFT_LONG it logs the figures that docs/models/fluid.md gives. The notes were not made with those seeds.
func TestWithNoNoteTheFluidEndsWhenPacketsDo(t *testing.T) {
	first, seeds, budget, long := uint64(0), uint64(150), 1e7, os.Getenv("WEFT_LONG") != ""
	if long {
		first, seeds, budget = 1e6, 3000, 6e7
	}
	for _, kind := range []struct {
		name string
		make func(seed uint64, budget float64) trial
	}{
		{"defaults", randomTrial},
		{"options", func(seed uint64, budget float64) trial { return randomTrial(seed, budget).vary(seed) }},
		{"shapes", shapedTrial},
	} {
		var quiet, near, wrong [3]int
		worst := 0.0
		for seed := first; seed < first+seeds; seed++ {
			trial := kind.make(seed, budget)
			fluid := trial.run(t, "fluid")
			if fluid.notes != nil && !long {
				continue
			}
			off := math.Abs(fluid.errorFrom(trial.run(t, "packets")))
			if off <= 0.1 {
				near[seed%3]++
			}
			if fluid.notes != nil {
				continue
			}
			if quiet[seed%3], worst = quiet[seed%3]+1, max(worst, off); off > 0.1 {
				wrong[seed%3]++
				t.Logf("%s: off by %.0f%% with no note", trial.name, 100*off)
			}
		}
		t.Logf("%s, of %d for each profile: within 10%% %v, no note %v, wrong with no note %v, by up to %.0f%%", kind.name, seeds/3, near, quiet, wrong, 100*worst)
		allowed := int(seeds / 300) // the notes rest on estimates
		if 2*(quiet[0]+quiet[1]+quiet[2]) < int(seeds) || wrong[0]+wrong[1]+wrong[2] > allowed {
			t.Errorf("%s: the notes are too many, or too few", kind.name)
		}
	}
}

func TestShiftsOnAFatTreeGetNoNote(t *testing.T) {
	for _, c := range [][2]int{{1, 8}, {8, 8}, {13, 8}, {32, 8}, {63, 8}, {8, 4}, {32, 2}} {
		by, shift := c[0], trial{family: packetnet.InfiniBand, clos: tree(8, 8, c[1])}
		for from := range 64 {
			shift.transfers = append(shift.transfers, transfer{from: from, to: (from + by) % 64, size: 1e6})
		}
		flows := shift.run(t, "fluid")
		shift.program = inRounds([][]transfer{shift.transfers, shift.transfers, shift.transfers})
		if eager := shift.run(t, "fluid"); flows.notes != nil || eager.notes != nil {
			t.Errorf("by %d, with %d uplinks: %q, %q", by, c[1], flows.notes, eager.notes)
		}
	}
}

// The reference raises all flows together along the router's own trace of each, until each meets a full link.
func TestRatesAreMaxMinFairOnTheirRoutes(t *testing.T) {
	for seed := range uint64(60) {
		r, w := rand.New(rand.NewPCG(seed, 22)), sim.New(1)
		g := irregular(r)
		for i := range g.Links {
			g.Links[i].Rate = units.Rate(between(r, 1e9, 5e10))
		}
		m := trial{family: packetnet.InfiniBand, wiring: g}.build(w, "fluid").machine
		var flows []fabric.Flow
		rising, spare := map[int][]topology.End{}, map[topology.End]float64{}
		for i := range 1 + r.IntN(30) {
			pair := r.Perm(len(g.Nodes))
			flows = append(flows, must(m.NewFlow(m.Nodes()[pair[0]], m.Nodes()[pair[1]], 1e12, 0, sim.HandlerFunc(func() {}))))
			flows[i].Start()
			for _, step := range must(topology.Trace(m.Wiring().Router(), pair[0], pair[1], 0, m.Wiring().Down)) {
				rising[i], spare[step.From] = append(rising[i], step.From), float64(g.Links[g.LinkAt(step.From)].Rate)
			}
		}
		w.Main().Sleep(units.Second)
		for level := 0.0; len(rising) > 0; {
			users, rise := map[topology.End]float64{}, math.Inf(1)
			for _, route := range rising {
				for _, out := range route {
					users[out]++
				}
			}
			for out, count := range users {
				rise = min(rise, spare[out]/count)
			}
			for out, count := range users {
				spare[out] -= rise * count
			}
			level += rise
			for i, route := range rising {
				if slices.ContainsFunc(route, func(out topology.End) bool { return spare[out] < 1 }) {
					if got, want := float64(flows[i].Progress().Delivered), level*4096/(4096+26); math.Abs(got/want-1) > 1e-5 {
						t.Errorf("seed %d: flow %d has delivered %g in a second, want %g", seed, i, got, want)
					}
					delete(rising, i)
				}
			}
		}
		w.Close()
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
