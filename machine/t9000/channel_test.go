package t9000_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/switched"
	"weft/machine/t9000"
	"weft/machine/topology"
	"weft/machine/units"
)

// line is T9000s cabled in a row, with no switch.
func line(nodes int) *topology.Graph {
	g := new(topology.Graph)
	for i := range nodes {
		must(g.AddNode(fmt.Sprint("node", i+1)))
		if i > 0 {
			must(0, g.Connect(topology.Link{Ends: [2]topology.End{{Device: i - 1, Port: topology.AnyPort}, {Device: i, Port: topology.AnyPort}}}))
		}
	}
	return g
}

func seeds() uint64 {
	if os.Getenv("WEFT_LONG") != "" {
		return 3000
	}
	return 60
}

func randomText(random *rand.Rand, longest int) string {
	text := make([]byte, random.IntN(longest))
	for i := range text {
		text[i] = byte(random.Uint32())
	}
	return string(text)
}

func randomMachine(t *testing.T, random *rand.Rand) *switched.Machine {
	graphs := []*topology.Graph{must(topology.Star(4, 2)), must(topology.GPMIMD(2, 2, 2, 1)), line(4)}
	params := []t9000.Params{{}, {Clock: 200 * units.MHz}, {Memory: "uncached", Revision: "D02"}, {PacketSize: 7}}
	return build(t, graphs[random.IntN(len(graphs))], params[random.IntN(len(params))])
}

func checkAccounts(t *testing.T, m *switched.Machine) {
	t.Helper()
	if c := m.Counters(); c.Injected != c.Delivered+c.Dropped+c.InFlight {
		t.Fatalf("packets are unaccounted for: %+v", c)
	}
	l := m.Latency()
	parts := []float64{l.SourceQueue, l.Processor, l.Wire, l.Switching, l.Blocked, l.Receiver}
	sum := 0.0
	for _, part := range parts {
		sum += part
	}
	if slices.Min(parts) < 0 || math.Abs(sum-l.Total) > 1e-9*l.Total {
		t.Fatalf("the parts of the latency sum to %g: %+v", sum, l)
	}
}

// Whatever times out and whatever noise destroys, the messages received are exactly those whose Send succeeded.
func TestTimeoutsNeitherLoseNorDouble(t *testing.T) {
	succeeded, timedOut := 0, 0
	for seed := range seeds() {
		random := rand.New(rand.NewPCG(seed, 1))
		m := randomMachine(t, random)
		w, nodes := m.World(), m.Nodes()
		for _, link := range m.Links() {
			link.SetNoise(float64(seed%2) * 3e-5)
		}
		patience := func() units.Time { return w.In(units.Time(random.IntN(120_000)) * units.Nanosecond) }
		var sent, received [5][]string
		for i := range sent {
			from, to := nodes[random.IntN(len(nodes))], nodes[random.IntN(len(nodes))]
			ch := must(m.Channel(from, to))
			sender := spawn(from, func(p *sim.Process) {
				for range 20 {
					text := randomText(random, 150)
					if err := ch.Send(p, fabric.Message{Data: text}, patience()); err == nil {
						sent[i] = append(sent[i], text)
						succeeded++
					} else {
						timedOut++
					}
				}
			})
			spawn(to, func(p *sim.Process) {
				for !sender.Ended() {
					if message, err := ch.Recv(p, patience()); err == nil {
						received[i] = append(received[i], message.Data)
					}
					p.Sleep(units.Time(random.IntN(20)) * us)
				}
			})
		}
		run(t, m)
		for i := range sent {
			if !slices.Equal(sent[i], received[i]) {
				t.Fatalf("seed %d: %d messages were sent, and %d others received", seed, len(sent[i]), len(received[i]))
			}
		}
		checkAccounts(t, m)
	}
	if succeeded < 1000 || timedOut < 1000 {
		t.Errorf("%d sends succeeded and %d timed out; the test needs plenty of both", succeeded, timedOut)
	}
}

func TestEagerMessagesKeepTheirBytesAndOrder(t *testing.T) {
	for seed := range seeds() / 3 {
		random := rand.New(rand.NewPCG(seed, 2))
		m := randomMachine(t, random)
		nodes := m.Nodes()[:4]
		const each = 6
		var pending [4][4][]fabric.Message
		for i, node := range nodes {
			spawn(node, func(p *sim.Process) {
				for k := range each * len(nodes) {
					j := k % len(nodes)
					message := fabric.Message{Data: randomText(random, 100), Pad: units.Size(random.IntN(2) * 50), Value: k}
					pending[i][j] = append(pending[i][j], message)
					must(0, node.Send(p, nodes[j], fabric.ScriptPort, message, sim.Never))
				}
			})
			spawn(node, func(p *sim.Process) {
				for range each * len(nodes) {
					message, from, _ := node.Recv(p, fabric.ScriptPort, sim.Never)
					queue := &pending[from.ID-1][i]
					if message != (*queue)[0] {
						t.Errorf("seed %d: %s got %v from %s, not %v", seed, node.Name, message, from.Name, (*queue)[0])
					}
					*queue = (*queue)[1:]
				}
			})
		}
		run(t, m)
		checkAccounts(t, m)
	}
}

func TestSendWaitsForTheReceiver(t *testing.T) {
	m := build(t, must(topology.Direct(1)), t9000.Params{})
	a, b := m.Nodes()[0], m.Nodes()[1]
	ch := must(m.Channel(a, b))
	var sentAt units.Time
	spawn(a, func(p *sim.Process) {
		must(0, ch.Send(p, fabric.Message{}, sim.Never))
		sentAt = p.World().Now()
	})
	spawn(b, func(p *sim.Process) {
		p.Sleep(100 * us)
		must(ch.Recv(p, sim.Never))
	})
	if run(t, m); sentAt < 100*us || m.Latency().Receiver < 90e-6 {
		t.Errorf("the send returned at %v, with latency %+v", sentAt, m.Latency())
	}
}

func TestAStallNamesTheLostPacket(t *testing.T) {
	m := build(t, must(topology.Star(2, 1)), t9000.Params{})
	a, b := m.Nodes()[0], m.Nodes()[1]
	pour(a, b, 100_000, 1, 1)
	spawn(a, func(p *sim.Process) { must(0, a.Send(p, b, fabric.ScriptPort, fabric.Message{Pad: 10_000}, sim.Never)) })
	must(m.World().RunUntil(200*us, nil))
	b.Links[0].Fail()
	_, err := m.World().Run()
	stall, ok := errors.AsType[*sim.Deadlock](err)
	cause := "(link_failed at " + b.Links[0].Name() + ")"
	if !ok || strings.Count(stall.Report, cause) != 3 {
		t.Errorf("the sender, the receiver and the eager message should each name %s:\n%v", cause, err)
	}
}

func TestPacketsAllocateNothingAndFewEvents(t *testing.T) {
	m := build(t, must(topology.Star(2, 1)), t9000.Params{})
	w := m.World()
	pour(m.Nodes()[0], m.Nodes()[1], 1024, 5, 1<<30)
	advance := func() { must(w.RunUntil(w.In(units.Millisecond), nil)) }
	advance()
	if allocations := testing.AllocsPerRun(5, advance); allocations > 0 {
		t.Errorf("%v allocations for each millisecond", allocations)
	}
	counters := m.Counters()
	if events := float64(w.Events()) / float64(counters.Injected-counters.Control); events > 11 {
		t.Errorf("%.1f events for each data packet and its acknowledge", events)
	}
}

func TestTenTimesTheNodesCostNoMoreForEachPacket(t *testing.T) {
	for _, nodes := range []int{32, 320} {
		m := build(t, must(topology.Clos{Nodes: nodes, Ports: 32, PerSwitch: 16, Uplinks: 16, Networks: 1}.Build()), t9000.Params{})
		w := m.World()
		for i := range nodes / 2 {
			pour(m.Nodes()[i], m.Nodes()[nodes/2+i], 1200, 1, 1<<30)
		}
		advance := func() { must(w.RunUntil(w.In(500*us), nil)) }
		advance()
		allocations, counters := testing.AllocsPerRun(2, advance), m.Counters()
		packets := float64(counters.Injected - counters.Control)
		// It and its acknowledge each leave a VCP, pass three switches, reach a VCP and end.
		if events := float64(w.Events()) / packets; events > 12.5 || allocations > 0.02*packets/4 {
			t.Errorf("%d nodes: %.2f events for each data packet, and %v allocations for %v of them", nodes, events, allocations, packets/4)
		}
	}
}
