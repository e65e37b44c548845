package loggp_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"weft/machine/fabric"
	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/units"
)

const us = units.Microsecond

// simple makes a byte cost 10 ns.
func simple() loggp.Profile {
	return loggp.Profile{Segments: []loggp.Segment{{Latency: 10 * us, SendOverhead: us, RecvOverhead: 2 * us, Gap: 4 * us, Bandwidth: 100e6}}}
}

func build(t *testing.T, config loggp.Config) (*sim.World, *loggp.Machine, []*fabric.Node) {
	t.Helper()
	w := sim.New(1)
	t.Cleanup(w.Close)
	m, err := loggp.New(w, config)
	if err != nil {
		t.Fatal(err)
	}
	return w, m, m.Nodes()
}

func repeat(node *fabric.Node, times int, step func(p *sim.Process) error) {
	node.Spawn(sim.Options{}, func(p *sim.Process) error {
		for range times {
			if err := step(p); err != nil {
				return err
			}
		}
		return nil
	})
}

func stream(from, to *fabric.Node, count int, size units.Size) {
	repeat(from, count, func(p *sim.Process) error {
		return from.Send(p, to, fabric.ScriptPort, fabric.Message{Pad: size}, sim.Never)
	})
	repeat(to, count, func(p *sim.Process) error {
		_, _, err := to.Recv(p, fabric.ScriptPort, sim.Never)
		return err
	})
}

func finish(t *testing.T, w *sim.World) units.Time {
	t.Helper()
	if _, err := w.Run(); err != nil {
		t.Fatal(err)
	}
	return w.Now()
}

func channelPingPong(t *testing.T, profile loggp.Profile, size units.Size) units.Time {
	t.Helper()
	w, m, nodes := build(t, loggp.Config{Nodes: 2, Profile: profile})
	there, _ := m.Channel(nodes[0], nodes[1])
	back, _ := m.Channel(nodes[1], nodes[0])
	const rounds = 5
	var end units.Time
	repeat(nodes[0], rounds, func(p *sim.Process) error {
		_ = there.Send(p, fabric.Message{Pad: size}, sim.Never)
		_, err := back.Recv(p, sim.Never)
		end = w.Now()
		return err
	})
	repeat(nodes[1], rounds, func(p *sim.Process) error {
		message, _ := there.Recv(p, sim.Never)
		return back.Send(p, message, sim.Never)
	})
	finish(t, w)
	return end / (2 * rounds)
}

func TestTimesFollowTheFormulas(t *testing.T) {
	w, _, nodes := build(t, loggp.Config{Nodes: 2, Profile: simple()})
	stream(nodes[0], nodes[1], 20, 100)
	if got, want := finish(t, w), us+19*5*us+10*us+us+2*us; got != want {
		t.Errorf("20 messages took %v, want o + 19(g + kG) + L + kG + o = %v", got, want)
	}
	if got, want := channelPingPong(t, simple(), 1000), 23*us; got != want {
		t.Errorf("a ping-pong over channels took %v each way, want %v", got, want)
	}
}

func TestSendersShareTheReceiversInterface(t *testing.T) {
	w, _, nodes := build(t, loggp.Config{Nodes: 4, Profile: simple()})
	for _, sender := range nodes[1:] {
		stream(sender, nodes[0], 1, 10000)
	}
	if got, want := finish(t, w), 11*us+2*104*us+102*us; got != want {
		t.Errorf("took %v, want %v", got, want)
	}
}

func TestFlowsShareACableOfTheNetwork(t *testing.T) {
	end := func(name string) fabric.End { return fabric.End{Device: name} }
	network := &loggp.Network{
		Names: []string{"a", "b", "c", "d"},
		Cables: []loggp.Cable{
			{Name: "a", A: end("a"), B: end("left")}, {Name: "b", A: end("b"), B: end("left")},
			{Name: "c", A: end("c"), B: end("right")}, {Name: "d", A: end("d"), B: end("right")},
			{Name: "trunk", A: end("left"), B: end("right"), Rate: 50e6},
		},
		Route: func(from, to int, path []int) []int { return append(path, 2*from, 8, 2*to+1) },
	}
	w, _, nodes := build(t, loggp.Config{Profile: simple(), Network: network})
	stream(nodes[0], nodes[2], 1, 10000)
	stream(nodes[1], nodes[3], 1, 10000)
	if got, want := finish(t, w), 13*us+2*200*us; got != want {
		t.Errorf("took %v, want %v", got, want)
	}
}

func TestBuiltInProfilesGiveThePublishedPingPong(t *testing.T) {
	published := map[string]map[units.Size]float64{
		"myrinet": {0: 14.4}, "sgi": {1: 132.2, 256: 150.4}, "sp2": {64: 168.8, 1024: 326.2}, "meiko": {1: 257, 1024: 392},
	}
	for _, profile := range loggp.BuiltIn() {
		for size, want := range published[profile.Name] {
			if got := channelPingPong(t, profile, size).Seconds() * 1e6; math.Abs(got-want) > 0.001 {
				t.Errorf("%s, %v: %v us, want %v", profile.Name, size, got, want)
			}
		}
	}
}

func TestFaultsDelayMessagesAndLoseNone(t *testing.T) {
	w, m, nodes := build(t, loggp.Config{Nodes: 2, Profile: simple(), Jitter: 50 * us})
	cable := nodes[1].Links[0]
	cable.SetNoise(1e-5)
	stream(nodes[0], nodes[1], 100, 5000)
	w.Main().Sleep(500 * us)
	cable.Fail()
	if _, err := w.Run(); err == nil || !strings.Contains(err.Error(), cable.Name()+" is cut") {
		t.Fatalf("the report does not name the cable: %v", err)
	}
	cable.Restore()
	finish(t, w)
	c, l := m.Counters(), m.Latency()
	if c.Delivered != 100 || c.Drops["link_failed"] == 0 || c.Drops["bit_error"] == 0 || c.Injected != c.Delivered+c.Dropped || c.InFlight != 0 {
		t.Errorf("counters: %+v", c)
	}
	if parts := l.SourceQueue + l.Processor + l.Wire + l.Blocked + l.Receiver; math.Abs(parts/l.Total-1) > 1e-9 {
		t.Errorf("the parts of the latency sum to %v, not %v", parts, l.Total)
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	for _, network := range []*loggp.Network{nil, {
		Names:  []string{"a", "b"},
		Cables: []loggp.Cable{{Name: "cable", A: fabric.End{Device: "a"}, B: fabric.End{Device: "b"}}},
		Route:  func(from, _ int, path []int) []int { return append(path, from) },
	}} {
		w, m, nodes := build(t, loggp.Config{Nodes: 2, Profile: simple(), Jitter: us, Network: network})
		ch, _ := m.Channel(nodes[1], nodes[0])
		stream(nodes[0], nodes[1], math.MaxInt, 1000)
		repeat(nodes[1], math.MaxInt, func(p *sim.Process) error { return ch.Send(p, fabric.Message{}, sim.Never) })
		repeat(nodes[0], math.MaxInt, func(p *sim.Process) error { _, err := ch.Recv(p, sim.Never); return err })
		w.Main().Sleep(10 * units.Millisecond)
		if n := testing.AllocsPerRun(5, func() { w.Main().Sleep(units.Millisecond) }); n > 0 {
			t.Errorf("%v allocations for about 100 messages", n)
		}
	}
}

func Example() {
	w := sim.New(1)
	defer w.Close()
	profile := loggp.Profile{Segments: []loggp.Segment{{Latency: 10 * units.Microsecond, Bandwidth: 100 * units.MBPerSecond}}}
	m, _ := loggp.New(w, loggp.Config{Nodes: 2, Profile: profile})
	a, b := m.Nodes()[0], m.Nodes()[1]
	_ = a.Send(w.Main(), b, fabric.ScriptPort, fabric.Message{Pad: 1000}, sim.Never)
	message, from, _ := b.Recv(w.Main(), fabric.ScriptPort, sim.Never)
	fmt.Println(message.Size(), "from", from.Name, "at", w.Now())
	// Output: 1000 B from node1 at 20 us
}

func TestANodesLinkThatIsTooFastGetsOneNote(t *testing.T) {
	a, b := fabric.End{Device: "a"}, fabric.End{Device: "b"}
	for rate, want := range map[units.Rate]int{50e6: 0, 102e6: 0, 400e6: 1} {
		var notes []string
		cables := []loggp.Cable{{Name: "one", A: a, B: b, Rate: rate}, {Name: "two", A: a, B: b, Rate: rate}}
		build(t, loggp.Config{
			Profile: simple(), Network: &loggp.Network{Names: []string{"a", "b"}, Cables: cables},
			Note: func(note string) { notes = append(notes, note) },
		})
		if len(notes) != want || want > 0 && !strings.Contains(notes[0], "the hosts are the limit: one") {
			t.Errorf("at %v: %q", rate, notes)
		}
	}
}
