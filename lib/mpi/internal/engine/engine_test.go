package engine

import (
	"testing"

	"weft/machine/fabric"
	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/units"
)

// player plays ping-pong by callbacks alone.
type player struct {
	Request
	envelope Envelope
	size     units.Size
}

func (p *player) Done(*Request) {
	if p.Kind() == Send {
		p.Recv(p.envelope)
	} else {
		p.Send(p.envelope, fabric.Message{Pad: p.size}, Standard)
	}
}

// pingPong starts an endless one, and returns a function that runs it for about so many messages.
func pingPong(tb testing.TB, size units.Size) (*Job, func(messages int64)) {
	tb.Helper()
	w := sim.New(1)
	tb.Cleanup(w.Close)
	segment := loggp.Segment{Latency: 5 * units.Microsecond, SendOverhead: units.Microsecond, RecvOverhead: units.Microsecond, Bandwidth: 1000 * units.MBPerSecond}
	m, err := loggp.New(w, loggp.Config{Nodes: 2, Profile: loggp.Profile{Segments: []loggp.Segment{segment}}})
	if err != nil {
		tb.Fatal(err)
	}
	j := New(Config{Nodes: m.Nodes()})
	for i := range 2 {
		p := &player{envelope: Envelope{Comm: j.World(), Self: i, Peer: 1 - i}, size: size}
		if p.Listener = p; i == 0 {
			p.Send(p.envelope, fabric.Message{Pad: size}, Standard)
		} else {
			p.Recv(p.envelope)
		}
	}
	var never sim.Waiters
	w.Spawn(sim.Options{}, func(p *sim.Process) error {
		never.Wait(p, sim.Because("the end"), sim.Never)
		return nil
	})
	var goal int64
	reached := func() bool { return j.messages >= goal }
	return j, func(messages int64) {
		goal += messages
		if _, err := w.RunUntil(sim.Never, reached); err != nil {
			tb.Fatal(err)
		}
	}
}

func TestSteadyTrafficAllocatesNothingAndTakesFewEvents(t *testing.T) {
	for size, events := range map[units.Size]uint64{8: 4, 1 << 20: 12} {
		j, run := pingPong(t, size)
		run(10_000)
		before := j.world.Events()
		if run(1000); j.world.Events()-before > 1000*events {
			t.Errorf("1,000 messages of %v took %d events, want %d each at most", size, j.world.Events()-before, events)
		}
		if allocations := testing.AllocsPerRun(5, func() { run(1000) }); allocations > 5 {
			t.Errorf("1,000 messages of %v made %v allocations", size, allocations)
		}
	}
}

func BenchmarkMessage(b *testing.B) {
	_, run := pingPong(b, 8)
	b.ResetTimer()
	run(int64(b.N))
}
