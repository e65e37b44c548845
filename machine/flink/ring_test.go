package flink_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"weft/machine/fabric"
	"weft/machine/flink"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

const us = units.Microsecond

func build(t testing.TB, seed uint64, nodes int, change func(*flink.Params)) (*sim.World, *flink.Ring) {
	t.Helper()
	w, params := sim.New(seed), flink.Defaults()
	t.Cleanup(w.Close)
	if params.Nodes = nodes; change != nil {
		change(&params)
	}
	r, err := flink.New(w, params)
	if err != nil {
		t.Fatal(err)
	}
	return w, r
}

func card(r *flink.Ring, id int) *flink.Card { return r.Nodes()[id-1].Model.(*flink.Card) }

func write(p *sim.Process, c *flink.Card, to int, size units.Size) error {
	return c.Send(p, flink.Header{Type: flink.LWR, Destination: uint8(to)}, fabric.Message{Pad: size}, sim.Never)
}

func read(c *flink.Card, frames int) {
	c.Node().Spawn(sim.Options{}, func(p *sim.Process) (err error) {
		for i := 0; i < frames && err == nil; i++ {
			_, err = c.Recv(p, sim.Never)
		}
		return err
	})
}

func seeds() uint64 {
	if os.Getenv("WEFT_LONG") != "" {
		return 3000
	}
	return 60
}

func TestOnePacketTakesTheSumOfItsStages(t *testing.T) {
	for hops := 1; hops <= 5; hops++ {
		w, r := build(t, 1, 6, func(p *flink.Params) { p.Rate, p.DMARate = 50e6, 100e6 })
		_ = write(w.Main(), card(r, 1), 1+hops, 88)
		_, _ = card(r, 1+hops).Recv(w.Main(), sim.Never)
		if want := 2*(us+us) + 2*us + units.Time(hops)*300*units.Nanosecond; w.Now() != want {
			t.Errorf("%d hops took %v, want %v", hops, w.Now(), want)
		}
	}
}

func TestAStreamRunsAtItsSlowestStage(t *testing.T) {
	for _, c := range []struct{ rate, middle, want units.Rate }{{66e6, 66e6, 66e6}, {66e6, 10e6, 10e6}, {170e6, 170e6, 120e6}} {
		w, r := build(t, 1, 5, func(p *flink.Params) { p.Rate = c.rate })
		_ = r.Links()[1].SetRate(c.middle)
		read(card(r, 5), 20)
		for range 20 {
			_ = write(w.Main(), card(r, 1), 5, 60000)
		}
		if _, err := w.Run(); err != nil {
			t.Fatal(err)
		}
		if got := 20 * 60000 / w.Now().Seconds(); math.Abs(got/float64(c.want)-1) > 0.005 {
			t.Errorf("%+v: got %v", c, units.Rate(got))
		}
	}
}

// sendPastTheNeighbour has every node send one packet two hops, all at once.
func sendPastTheNeighbour(t *testing.T, size units.Size, change func(*flink.Params)) error {
	t.Helper()
	w, r := build(t, 1, 3, change)
	for id := 1; id <= 3; id++ {
		read(card(r, id), 1)
		r.Nodes()[id-1].Spawn(sim.Options{}, func(p *sim.Process) error { return write(p, card(r, id), (id+1)%3+1, size) })
	}
	w.Spawn(sim.Options{Daemon: true}, func(p *sim.Process) error {
		for w.Now() < units.Second {
			p.Sleep(100 * us)
		}
		return errors.New("the blocked ring went unnoticed while a timer ran")
	})
	_, err := w.Run()
	return err
}

func TestBlockingDependsOnTheFIFOs(t *testing.T) {
	if err := sendPastTheNeighbour(t, 1008, nil); err != nil {
		t.Errorf("packets that leave a word free in each FIFO: %v", err)
	}
	var deadlock *sim.Deadlock
	if err := sendPastTheNeighbour(t, 2048, nil); !errors.As(err, &deadlock) || strings.Count(err.Error(), "ring_fifo is full (1 KiB)") != 3 {
		t.Errorf("packets longer than the FIFOs: %v", err)
	}
	for _, cure := range []func(*flink.Params){func(p *flink.Params) { p.FIFO = 4096 }, func(p *flink.Params) { p.Token = true }} {
		if err := sendPastTheNeighbour(t, 2048, cure); err != nil {
			t.Error(err)
		}
	}
}

func TestZipperAlternatesOwnAndPassingPackets(t *testing.T) {
	w, r := build(t, 1, 3, nil)
	for id := 1; id <= 2; id++ {
		r.Nodes()[id-1].Spawn(sim.Options{}, func(p *sim.Process) error {
			for range 4 {
				_ = write(p, card(r, id), 3, 600)
			}
			return nil
		})
	}
	order := ""
	for range 8 {
		f, _ := card(r, 3).Recv(w.Main(), sim.Never)
		order += fmt.Sprint(f.Source)
	}
	if order != "21212121" {
		t.Errorf("packets came from %s", order)
	}
}

func TestBackPressureIsChargedToItsCause(t *testing.T) {
	for _, c := range []struct {
		dma   units.Rate
		pause units.Time
		want  string
	}{{120e6, 2000 * us, "node3.receive_fifo"}, {40e6, 0, "node3.dma"}} {
		w, r := build(t, 1, 3, func(p *flink.Params) { p.DMARate = c.dma })
		for id := 1; id <= 2; id++ {
			r.Nodes()[id-1].Spawn(sim.Options{Daemon: true}, func(p *sim.Process) error {
				for write(p, card(r, id), 3, 4000) == nil {
				}
				return nil
			})
		}
		for range 40 {
			w.Main().Sleep(c.pause)
			_, _ = card(r, 3).Recv(w.Main(), sim.Never)
		}
		worst := map[string]string{}
		for _, u := range r.Usage() {
			if len(u.StalledBy) > 0 {
				worst[u.Name] = slices.MaxFunc(u.StalledBy, func(a, b probe.Stall) int { return cmp.Compare(a.Time, b.Time) }).Name
			}
		}
		if worst["node1-node2"] != "node2-node3" || worst["node2-node3"] != c.want {
			t.Errorf("got %v, want a chain that ends in %s", worst, c.want)
		}
	}
}

// keepRules has a bare card send random packets, one unanswered at a time to each other card, and answer those that come.
func keepRules(r *flink.Ring, id, packets int, longest units.Size, received *int) {
	c, random, nodes := card(r, id), r.World().Random("traffic"), len(r.Nodes())
	unanswered := map[uint8]bool{}
	var answers sim.Waiters
	await := func(p *sim.Process, to uint8) {
		for unanswered[to] {
			answers.Wait(p, sim.Because("a TOK"), sim.Never)
		}
	}
	c.Node().Spawn(sim.Options{Daemon: true}, func(p *sim.Process) error {
		for {
			if f, _ := c.Recv(p, sim.Never); f.Type == flink.TOK {
				unanswered[f.Source] = false
				answers.WakeAll()
			} else {
				*received++
				_ = c.Send(p, flink.Header{Type: flink.TOK, Destination: f.Source}, fabric.Message{}, sim.Never)
			}
		}
	})
	c.Node().Spawn(sim.Options{}, func(p *sim.Process) error {
		for range packets {
			to := (id+random.IntN(nodes-1))%nodes + 1
			await(p, uint8(to))
			unanswered[uint8(to)] = true
			_ = write(p, c, to, max(4, longest-units.Size(4*random.IntN(8))))
		}
		for to := range nodes {
			await(p, uint8(to+1))
		}
		return nil
	})
}

func TestRandomTrafficBlocksOnlyWhenItBreaksTheLengthRule(t *testing.T) {
	blocked := 0
	for seed := range seeds() {
		for _, factor := range []units.Size{1, 6} {
			nodes, received := 3+int(seed%10), 0
			w, r := build(t, seed, nodes, nil)
			for id := 1; id <= nodes; id++ {
				keepRules(r, id, 20, factor*card(r, id).MaxPacket(), &received)
			}
			if _, err := w.Run(); err != nil && factor > 1 && strings.Contains(err.Error(), "ring is blocked") {
				blocked++
			} else if err != nil || received != 20*nodes {
				t.Fatalf("seed %d: %d packets of %d; %v", seed, received, 20*nodes, err)
			}
			w.Close()
		}
	}
	if blocked == 0 {
		t.Error("long packets never blocked the ring")
	}
}

// randomChooser stands for a schedule search.
type randomChooser struct{ *sim.Stream }

func (c randomChooser) Choose(choice sim.Choice) int { return c.IntN(choice.Options) }

// exchange has every node send random messages to random nodes, and checks each against what was sent.
func exchange(r *flink.Ring, each, longest int) {
	nodes, random := r.Nodes(), r.World().Random("traffic")
	expected := map[[2]int][]string{}
	counts := make([]int, len(nodes))
	for _, from := range nodes {
		var targets []*fabric.Node
		var texts []string
		for range each {
			to, text := nodes[random.IntN(len(nodes))], make([]byte, random.IntN(1+longest>>random.IntN(8)))
			for i := range text {
				text[i] = byte(random.Uint32())
			}
			pair := [2]int{from.ID, to.ID}
			targets, texts, expected[pair] = append(targets, to), append(texts, string(text)), append(expected[pair], string(text))
			counts[to.ID-1]++
		}
		from.Spawn(sim.Options{}, func(p *sim.Process) error {
			for i, to := range targets {
				_ = from.Send(p, to, fabric.ScriptPort, fabric.Message{Data: texts[i]}, sim.Never)
			}
			return nil
		})
	}
	for _, node := range nodes {
		node.Spawn(sim.Options{}, func(p *sim.Process) error {
			for range counts[node.ID-1] {
				message, from, _ := node.Recv(p, fabric.ScriptPort, sim.Never)
				pair := [2]int{from.ID, node.ID}
				if len(expected[pair]) == 0 || message.Data != expected[pair][0] {
					return fmt.Errorf("a wrong message from %s", from.Name)
				}
				expected[pair] = expected[pair][1:]
			}
			return nil
		})
	}
}

// harass pulls cables, adds noise and closes cards for a while.
func harass(r *flink.Ring) {
	w := r.World()
	random := w.Random("faults")
	w.Spawn(sim.Options{}, func(p *sim.Process) error {
		for range 10 {
			link := r.Links()[random.IntN(len(r.Links()))]
			p.Sleep(units.Time(random.IntN(100)) * us)
			link.SetNoise(1e-4)
			p.Sleep(units.Time(random.IntN(100)) * us)
			link.Fail()
			p.Sleep(units.Time(random.IntN(20)) * us)
			link.SetNoise(0)
			link.Restore()
		}
		return nil
	})
	for _, node := range r.Nodes() {
		node.Spawn(sim.Options{}, func(p *sim.Process) error {
			for i := range 6 {
				p.Sleep(units.Time(random.IntN(300)) * us)
				_ = card(r, node.ID).Announce(p, i%2 == 1, sim.Never)
			}
			return nil
		})
	}
}

func TestTheDriverNeverBlocksAndLosesNothing(t *testing.T) {
	var cleared int64
	for seed := range seeds() {
		w, r := build(t, seed, 2+int(seed%7), func(p *flink.Params) {
			p.Token, p.FIFO = seed%5 == 1, []units.Size{64, 1024, 1024, 128 << 10}[seed%4]
			if seed%5 == 2 {
				p.Mode = flink.MasterSlave
			}
		})
		exchange(r, 12, 6000)
		if seed%3 > 0 {
			harass(r)
		}
		if seed%2 == 1 {
			w.SetChooser(randomChooser{w.Random("schedule")})
		}
		if _, err := w.Run(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		w.Main().Sleep(units.Millisecond)
		c, l := r.Counters(), r.Latency()
		if c.Injected != c.Delivered+c.Dropped || c.InFlight != 0 || seed%3 == 0 && c.Dropped != 0 {
			t.Fatalf("seed %d: %+v", seed, c)
		}
		if parts := l.SourceQueue + l.Processor + l.Wire + l.Switching + l.Blocked + l.Receiver; math.Abs(parts/l.Total-1) > 1e-9 {
			t.Fatalf("seed %d: the parts of the latency sum to %v, not %v", seed, parts, l.Total)
		}
		cleared += c.Drops["ring_clear"]
		w.Close()
	}
	if cleared == 0 {
		t.Error("no fault ever met a packet")
	}
}

func TestTheLargestRingCarriesMessages(t *testing.T) {
	w, r := build(t, 1, 256, nil)
	exchange(r, 1, 40)
	if _, err := w.Run(); err != nil {
		t.Fatal(err)
	}
}

func TestHopelessNoiseEndsTheRunAndIsNamed(t *testing.T) {
	w, r := build(t, 1, 3, nil)
	r.Links()[1].SetNoise(0.5)
	exchange(r, 5, 100)
	if _, err := w.Run(); err == nil || !strings.Contains(err.Error(), "node2-node3 lets nothing through") {
		t.Fatalf("got %v", err)
	}
	r.Links()[1].SetNoise(0)
	if _, err := w.Run(); err != nil {
		t.Fatal(err)
	}
}

func TestTheDriverDoesNotAllocateForEachPacket(t *testing.T) {
	w, r := build(t, 1, 4, nil)
	_ = r.Nodes()[0].Send(w.Main(), r.Nodes()[2], fabric.ScriptPort, fabric.Message{Pad: 60000}, sim.Never)
	w.Main().Sleep(200 * us)
	if n := testing.AllocsPerRun(5, func() { w.Main().Sleep(200 * us) }); n > 0 || r.Counters().Delivered < 100 {
		t.Errorf("%v allocations, %+v", n, r.Counters())
	}
}

func Example() {
	w := sim.New(1)
	defer w.Close()
	params := flink.Defaults()
	params.Nodes = 4
	ring, _ := flink.New(w, params)
	first, third := ring.Nodes()[0].Model.(*flink.Card), ring.Nodes()[2].Model.(*flink.Card)
	_ = first.Send(w.Main(), flink.Header{Type: flink.LWR, Destination: third.Address()}, fabric.Message{Data: "ping"}, sim.Never)
	frame, _ := third.Recv(w.Main(), sim.Never)
	fmt.Println(frame.Type, frame.Source, frame.Message.Data)
	// Output: LWR 1 ping
}
