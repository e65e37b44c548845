package fluid_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"weft/machine/fabric"
	"weft/machine/packetnet"
	"weft/machine/sim"
	"weft/machine/switched"
	"weft/machine/topology"
	"weft/machine/units"
)

const us = units.Microsecond

func incast(senders []int, to int, size units.Size) (all []transfer) {
	for _, from := range senders {
		all = append(all, transfer{from: from, to: to, size: size})
	}
	return all
}

func TestEachStoryIsToldOnceAndIsTrue(t *testing.T) {
	ib, roce, tcp := packetnet.InfiniBand, packetnet.RoCE, packetnet.TCP
	for want, trial := range map[string]trial{
		"switch1:0 -> node1:0 would outgrow its buffer": {family: tcp, clos: single(9), transfers: incast([]int{1, 2, 3, 4, 5, 6, 7, 8}, 0, 1e5),
			adjust: func(c *packetnet.Config) { c.Ethernet.PortBuffer = 32e3 }},
		"victims such as the flow from node5 to node2": {family: ib, clos: tree(2, 4, 1),
			transfers: append(incast([]int{2, 3, 5}, 0, 4e6), transfer{from: 4, to: 1, size: 1e6})},
		"input ports in turn":          {family: ib, clos: tree(2, 4, 1), transfers: incast([]int{1, 4, 5, 6}, 0, 2e6)},
		"DCQCN, which recovers slowly": {family: roce, clos: single(3), transfers: incast([]int{1, 2}, 0, 5e6)},
		"TCP's window would grow too slowly": {family: tcp, clos: single(4),
			transfers: append(incast([]int{1, 2}, 0, 2e6), transfer{from: 3, to: 0, size: 1e5, start: 150 * us})},
		"would wait behind them": {family: roce, clos: single(4), adjust: func(c *packetnet.Config) { c.Congestion = "none" },
			transfers: append(incast([]int{1, 2}, 0, 1e6), transfer{from: 3, to: 0, size: 64, start: 50 * us})},
		"credits for only": {family: ib, clos: single(2), transfers: incast([]int{1}, 0, 1e6), adjust: func(c *packetnet.Config) { c.CableDelay = 5 * us }},
		"out of order": {family: tcp, clos: tree(2, 4, 4), transfers: []transfer{{0, 4, 3e6, 0, 0}, {1, 5, 3e6, 0, 0}, {2, 6, 3e6, 0, 0}, {3, 7, 3e6, 0, 0}},
			adjust: func(c *packetnet.Config) { c.Routing = "spray" }},
	} {
		fluid, packets, worst := trial.run(t, "fluid"), trial.run(t, "packets"), 0.0
		for i, x := range trial.transfers {
			worst = max(worst, math.Abs(float64(fluid.finishes[i]-x.start)/float64(packets.finishes[i]-x.start)-1))
		}
		told := strings.Count(strings.Join(fluid.notes, "\n"), want)
		if found := strings.Count(strings.Join(fluid.machine.Findings(), "\n"), want); told != 1 || found != 1 || worst < 0.2 {
			t.Errorf("%q is in %d notes and %d findings, and a flow is off by %.0f%%: %q", want, told, found, 100*worst, fluid.notes)
		}
	}
}

// A program ends when its last message arrives, before that is acknowledged.
func TestAProgramHearsOfWhatWouldMoveItsEnd(t *testing.T) {
	victim := append(incast([]int{2, 3, 5}, 0, 2e6), transfer{from: 4, to: 1, size: 7e6})
	for want, trial := range map[string]trial{
		"fall out of step": {family: packetnet.RoCE, clos: tree(3, 4, 4), program: byChannels(incast([]int{1, 2, 9, 10}, 5, 31e3), 5),
			adjust: func(c *packetnet.Config) { c.Congestion = "none" }},
		"victims": {family: packetnet.InfiniBand, clos: tree(2, 4, 1), program: inRounds([][]transfer{victim})},
	} {
		fluid := trial.run(t, "fluid")
		if off := fluid.errorFrom(trial.run(t, "packets")); math.Abs(off) < 0.1 || !strings.Contains(strings.Join(fluid.notes, ""), want) {
			t.Errorf("it is off by %.0f%%, and %q is not in %q", 100*off, want, fluid.notes)
		}
	}
}

func TestSmallMessagesShareTCPsSegments(t *testing.T) {
	for size, count := range map[units.Size]int{6153: 7, 8: 5000, 700: 1000} {
		stream := trial{family: packetnet.TCP, clos: single(2), program: inRounds([][]transfer{slices.Repeat(incast([]int{1}, 0, size), count)})}
		if off := stream.run(t, "fluid").errorFrom(stream.run(t, "packets")); math.Abs(off) > 0.05 {
			t.Errorf("%d of %v: off by %.0f%%", count, size, 100*off)
		}
	}
}

func TestTheCostDoesNotGrowWithTheSize(t *testing.T) {
	for _, family := range []packetnet.Family{packetnet.InfiniBand, packetnet.RoCE, packetnet.TCP} {
		events := func(size units.Size) uint64 {
			return trial{family: family, clos: tree(2, 4, 2), transfers: incast([]int{1, 4, 5}, 0, size)}.run(t, "fluid").machine.World().Events()
		}
		if small, large := events(1e7), events(1e12); large > small+2 {
			t.Errorf("%s: %d events for 10 MB, and %d for 1 TB", family, small, large)
		}
	}
}

func TestChangesActOnAMessageUnderWay(t *testing.T) {
	lone := trial{family: packetnet.InfiniBand, clos: tree(2, 2, 2), transfers: incast([]int{0}, 3, 25e6)}
	lone.clos.Centres = 2
	usual := lone.run(t, "fluid").last
	for name, c := range map[string]struct {
		change func(m *packetnet.Machine, uplink packetnet.Link)
		stall  string
		later  units.Time
	}{
		"rate":  {func(_ *packetnet.Machine, l packetnet.Link) { _ = l.SetRate(l.Rate() / 2) }, "", 506 * us},
		"delay": {func(_ *packetnet.Machine, l packetnet.Link) { _ = l.SetDelay(50 * us) }, "", 50 * us},
		"noise": {func(_ *packetnet.Machine, l packetnet.Link) { l.SetNoise(1e-7) }, "", 30 * us},
		"cut":   {func(_ *packetnet.Machine, l packetnet.Link) { l.Fail() }, "is cut", 0},
		"storm": {func(_ *packetnet.Machine, l packetnet.Link) { _ = l.Storm(1) }, "gets no credits from centre", 0},
		"switch": {func(m *packetnet.Machine, l packetnet.Link) {
			_, far := l.Ends()
			switches := m.Wiring().Switches()
			switches[slices.IndexFunc(switches, func(s *switched.Switch) bool { return s.Name() == far.Device })].Fail()
		}, "has failed", 0},
	} {
		w := sim.New(1)
		defer w.Close()
		o := lone.build(w, "fluid")
		wiring := o.machine.Wiring()
		uplink := o.machine.Links()[wiring.Graph().LinkAt(must(topology.Trace(wiring.Router(), 0, 3, 0, wiring.Down))[1].From)]
		w.Main().Sleep(500 * us)
		c.change(o.machine, uplink.(packetnet.Link))
		_, err := w.Run()
		if c.stall != "" {
			if err == nil || !strings.Contains(err.Error(), "node1 to node4 cannot get through") || strings.Count(err.Error(), c.stall) != 2 {
				t.Errorf("%s: %v", name, err)
			}
			if uplink.Restore(); name == "switch" {
				must(0, wiring.Relabel(topology.Deterministic))
			}
			_, err = w.Run()
		}
		if err != nil || math.Abs(float64(o.last-usual-c.later)) > float64(3*us) {
			t.Errorf("%s: it ended %v later, want %v: %v", name, o.last-usual, c.later, err)
		}
	}
}

func TestEveryMessageArrivesInOrderWhateverTheFaults(t *testing.T) {
	for seed := range uint64(90) {
		r, w := rand.New(rand.NewPCG(seed, 19)), sim.New(seed)
		trial := randomTrial(seed, 1e6).vary(seed)
		trial.transfers = nil
		m := trial.build(w, "fluid").machine
		nodes, links, received := m.Nodes(), m.Links(), 0
		const count = 12
		for i, from := range nodes {
			to := nodes[(i+len(nodes)/2)%len(nodes)]
			from.Spawn(sim.Options{}, func(p *sim.Process) (err error) {
				for n := 0; n < count && err == nil; n++ {
					err = from.Send(p, to, fabric.ScriptPort, fabric.Message{Pad: units.Size(r.IntN(1 << r.IntN(19))), Value: n}, sim.Never)
					p.Sleep(units.Time(r.IntN(2)) * 5 * us)
				}
				return err
			})
			to.Spawn(sim.Options{}, func(p *sim.Process) error {
				for n := range count {
					if message, _, err := to.Recv(p, fabric.ScriptPort, sim.Never); err == nil && message.Value == n {
						received++
					}
				}
				return nil
			})
		}
		for range 30 {
			l, sw := links[r.IntN(len(links))].(packetnet.Link), m.Wiring().Switches()[r.IntN(len(m.Wiring().Switches()))]
			w.Main().Sleep(units.Time(r.IntN(3)) * us)
			[]func(){
				l.Fail, l.Restore, sw.Fail, sw.Restore, func() { l.SetNoise(math.Pow(10, -2-6*r.Float64())) }, func() { _ = l.Storm(r.IntN(2)) },
				func() { _ = l.SetRate(3e9) }, func() { _ = l.SetDelay(units.Time(r.IntN(2e6))) }, func() { _ = m.Wiring().Relabel(m.Wiring().Router().Routing()) },
			}[r.IntN(9)]()
		}
		for _, l := range links {
			l.Restore()
			l.SetNoise(0)
		}
		for _, sw := range m.Wiring().Switches() {
			sw.Restore()
		}
		err := m.Wiring().Relabel(m.Wiring().Router().Routing())
		w.Main().Sleep(units.Second)
		if c := m.Counters(); err != nil || received != count*len(nodes) || c.InFlight != 0 || c.Injected != c.Delivered+c.Dropped || c.Delivered != 2*int64(received) {
			t.Errorf("%s: %d of %d arrived, with %+v: %v", trial.name, received, count*len(nodes), c, err)
		}
		if l := m.Latency(); math.Abs((l.SourceQueue+l.Processor+l.Wire+l.Switching+l.Blocked+l.Receiver)/l.Total-1) > 1e-9 {
			t.Errorf("%s: the parts of the latency do not add up: %+v", trial.name, l)
		}
		w.Close()
	}
}

// The others' flows take the first's connection while it rests.
func TestAPairThatWasLongSilentGoesOnWhereItWas(t *testing.T) {
	second := func(others int) units.Time {
		w := sim.New(1)
		defer w.Close()
		nodes := trial{family: packetnet.TCP, clos: single(4), adjust: func(c *packetnet.Config) { c.Jitter = new(units.Time) }}.build(w, "fluid").machine.Nodes()
		exchange := func() units.Time {
			began := w.Now()
			must(0, nodes[0].Send(w.Main(), nodes[1], fabric.ScriptPort, fabric.Message{Pad: 1e6}, sim.Never))
			_, _, err := nodes[1].Recv(w.Main(), fabric.ScriptPort, sim.Never)
			return must(w.Now()-began, err)
		}
		first := exchange()
		var flows []fabric.Flow
		for i := range others {
			flows = append(flows, must(nodes[0].Machine.(*packetnet.Machine).NewFlow(nodes[2], nodes[3], units.Size(1+i), 0, sim.HandlerFunc(func() {}))))
			flows[i].Start()
			w.Main().Sleep(20 * us)
		}
		for i, flow := range flows {
			if got := flow.Progress().Delivered; got != units.Size(1+i) {
				t.Errorf("flow %d has delivered %v", i, got)
			}
		}
		return first - exchange()
	}
	if kept, given := second(1), second(100); kept != given || kept < 20*us {
		t.Errorf("an open window saves %v, and %v after a long rest", kept, given)
	}
}

func TestClassesShareByPriorityAndWeight(t *testing.T) {
	w := sim.New(1)
	defer w.Close()
	m := trial{family: packetnet.InfiniBand, clos: single(5), adjust: func(c *packetnet.Config) {
		c.Classes = []packetnet.Class{{Weight: 3}, {Weight: 1}, {Priority: 1}}
	}}.build(w, "fluid").machine
	var flows []fabric.Flow
	for i, class := range []int{0, 1, 1, 2} {
		flows = append(flows, must(m.NewFlow(m.Nodes()[i], m.Nodes()[4], []units.Size{1e12, 1e12, 1e12, 50e6}[i], class, sim.HandlerFunc(func() {}))))
		flows[i].Start()
	}
	w.Main().Sleep(10 * units.Millisecond)
	const all = 250e6 * 4096 / (4096 + 26)
	for i, want := range []float64{0.75 * (all - 50e6), 0.125 * (all - 50e6), 0.125 * (all - 50e6), 50e6} {
		if got := float64(flows[i].Progress().Delivered); math.Abs(got/want-1) > 1e-3 {
			t.Errorf("flow %d has delivered %g, want %g", i, got, want)
		}
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	for _, family := range []packetnet.Family{packetnet.InfiniBand, packetnet.TCP} {
		w := sim.New(1)
		defer w.Close()
		nodes := trial{family: family, clos: tree(2, 2, 1), adjust: func(c *packetnet.Config) { c.Window = 1e6 }}.build(w, "fluid").machine.Nodes()
		for i, node := range nodes {
			node.Spawn(sim.Options{}, func(p *sim.Process) (err error) {
				for err == nil && i > 0 {
					err = node.Send(p, nodes[0], fabric.ScriptPort, fabric.Message{Pad: units.Size(i * 1e5)}, sim.Never)
				}
				for err == nil {
					_, _, err = node.Recv(p, fabric.ScriptPort, sim.Never)
				}
				return err
			})
		}
		w.Main().Sleep(20 * units.Millisecond)
		if n := testing.AllocsPerRun(5, func() { w.Main().Sleep(2 * units.Millisecond) }); n > 0 {
			t.Errorf("%s: %v allocations for over 100 messages", family, n)
		}
	}
}

// It is on a three-level tree of 1,024 nodes, with messages of 0.5 to 2 MB.
func BenchmarkPermutation(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 20))
	w := sim.New(1)
	defer w.Close()
	m := trial{family: packetnet.InfiniBand, clos: topology.Clos{Nodes: 1024, PerSwitch: 8, Uplinks: 8, Ports: 16, Networks: 1}}.build(w, "fluid").machine
	for nodes := m.Nodes(); b.Loop(); w.Main().Sleep(10 * units.Millisecond) {
		for from, to := range r.Perm(len(nodes)) {
			if from != to {
				must(m.NewFlow(nodes[from], nodes[to], units.Size(5e5+r.IntN(15e5)), 0, sim.HandlerFunc(func() {}))).Start()
			}
		}
	}
}
