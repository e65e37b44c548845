package mxn

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/units"
)

const us = units.Microsecond

// A rig is a port on a LogGP machine.
type rig struct {
	*Port
	random *rand.Rand
}

func newRig(t testing.TB, seed, nodes int, jitter units.Time) rig {
	w := sim.New(uint64(seed))
	t.Cleanup(w.Close)
	profile := loggp.Profile{Segments: []loggp.Segment{{Latency: 5 * us, SendOverhead: us, RecvOverhead: us, Bandwidth: 100 * units.MBPerSecond}}}
	m := must(loggp.New(w, loggp.Config{Nodes: nodes, Profile: profile, Jitter: jitter, Window: 512}))
	return rig{must(NewPort(m, 0)), rand.New(rand.NewPCG(uint64(seed), 4))}
}

// scatter registers an object with its ranks on random nodes.
func (r rig) scatter(name string, l *Layout) *Data {
	spec := DataSpec{Name: name, Layout: l}
	for range l.Ranks() {
		spec.Nodes = append(spec.Nodes, r.machine.Nodes()[r.random.IntN(len(r.machine.Nodes()))])
	}
	return must(r.Register(spec))
}

func (r rig) spmd(d *Data, body func(p *sim.Process, part *Part, cells []float64) error) {
	for _, part := range d.ranks().parts {
		part.node.Spawn(sim.Options{}, func(p *sim.Process) error { return body(p, part, part.Storage().([]float64)) })
	}
}

func (r rig) dawdle(p *sim.Process) { p.Sleep(units.Time(r.random.IntN(3)*r.random.IntN(60)) * us) }

func (r rig) synchrony() Synchrony { return []Synchrony{Synch, NoSynch}[r.random.IntN(2)] }

func (r rig) run(t *testing.T, seed int) {
	t.Helper()
	if _, err := r.world.Run(); err != nil {
		t.Fatalf("seed %d: %v", seed, err)
	}
}

func TestRandomLayoutsCrossTheWire(t *testing.T) {
	for seed := range cases(300) {
		r := newRig(t, seed, 6, 20*us)
		shape := randomShape(r.random)
		fromSpec, toSpec := randomSpec(r.random, shape, false), randomSpec(r.random, shape, false)
		from, to := r.scatter("from", must(NewLayout(fromSpec))), r.scatter("to", must(NewLayout(toSpec)))
		sent := naiveValues(naiveStorage(fromSpec, len(from.spec.Nodes)), -1)
		want := naiveValues(naiveStorage(toSpec, len(to.spec.Nodes)), -2)
		terms := Terms{From: Pace{Synch: r.synchrony()}, To: Pace{Synch: r.synchrony()}, Order: []SendOrder{Naive, Staggered}[seed%2]}
		c := must(r.Connect(r.world.Main(), nil, ConnectionSpec{From: from, To: to, Terms: terms}, sim.Never))
		transfer := must(c.Request(r.world.Main(), nil))
		r.spmd(from, func(p *sim.Process, part *Part, cells []float64) error {
			r.dawdle(p)
			copy(cells, sent[part.Rank()])
			_, err := part.Ready(p, 0, sim.Never)
			clear(cells)
			return err
		})
		r.spmd(to, func(p *sim.Process, part *Part, cells []float64) error {
			r.dawdle(p)
			copy(cells, slices.Repeat([]float64{-2}, len(cells)))
			if _, err := part.Ready(p, 0, sim.Never); err != nil || !slices.Equal(cells, want[part.Rank()]) {
				return fmt.Errorf("%v has %v, want %v (%w)", part, cells, want[part.Rank()], err)
			}
			return nil
		})
		r.run(t, seed)
		count := c.Counters()
		if done, _ := transfer.Test(); !done || int(count.Bytes+count.LocalBytes) != 8*from.spec.Layout.Size() {
			t.Fatalf("seed %d: done is %v, with %+v", seed, done, count)
		}
		r.world.Close()
	}
}

func (r rig) randomPair() (from, to *Data) {
	shape := []int{1 + r.random.IntN(12)}
	layout := func() *Layout {
		return must(NewLayout(LayoutSpec{Shape: shape, Axes: []Axis{randomAxis(r.random, shape[0], 7, false)}}))
	}
	return r.scatter("from", layout()), r.scatter("to", layout())
}

func stamp(cells []float64, value int) {
	for i := range cells {
		cells[i] = float64(value)
	}
}

// A cohort that pushes or pulls once a step must pair step n with step n, whatever the timing.
func TestCollectiveRequestsPairTheSteps(t *testing.T) {
	const steps = 6
	for seed := range cases(300) {
		r := newRig(t, seed, 5, 30*us)
		from, to := r.randomPair()
		spec := ConnectionSpec{From: from, To: to, Terms: Terms{From: Pace{Synch: r.synchrony()}, To: Pace{Synch: r.synchrony()}}}
		active := []*Data{from, to}[seed%2]
		code := func(p *sim.Process, part *Part, cells []float64) error {
			var c *Connection
			if part.data == active {
				c = must(r.Connect(p, part, spec, sim.Never))
			}
			for step := 1; step <= steps; step++ {
				r.dawdle(p)
				if part.data == from {
					stamp(cells, step)
				}
				if c != nil {
					must(c.Request(p, part))
				}
				if _, err := part.Ready(p, 1, sim.Never); err != nil || slices.ContainsFunc(cells, func(v float64) bool { return v != float64(step) }) {
					return fmt.Errorf("%v has %v at step %d (%w)", part, cells, step, err)
				}
			}
			return nil
		}
		r.spmd(from, code)
		r.spmd(to, code)
		r.run(t, seed)
		r.world.Close()
	}
}

// Under Synch, whatever a third party does and whenever, every transfer holds one iteration of the source.
func TestSynchSurvivesRandomControlCalls(t *testing.T) {
	for seed := range cases(200) {
		r := newRig(t, seed, 5, 30*us)
		from, to := r.randomPair()
		randomTerms := func() Terms {
			periodic := float64(min(1, r.random.IntN(4)))
			return Terms{
				From: Pace{Every: periodic * float64(1+r.random.IntN(4)), Synch: Synch},
				To:   Pace{Every: periodic * float64(1+r.random.IntN(4)), Synch: r.synchrony()},
			}
		}
		c := must(r.Connect(r.world.Main(), nil, ConnectionSpec{From: from, To: to, Terms: randomTerms()}, sim.Never))
		stamps := map[int]float64{}
		code := func(p *sim.Process, part *Part, cells []float64) error {
			for m := part.members[0]; !m.site.released; {
				p.Sleep(us)
				r.dawdle(p)
				if part.data == from {
					stamp(cells, part.Iteration()+1)
				}
				n, err := part.Ready(p, 0, sim.Never)
				if n == 0 || errors.Is(err, ErrReleased) || part.data == from {
					continue
				}
				if stamps[m.Last.Number] == 0 {
					stamps[m.Last.Number] = cells[0]
				}
				if slices.ContainsFunc(cells, func(v float64) bool { return v != stamps[m.Last.Number] }) {
					return fmt.Errorf("transfer %d gave %v %v, and another rank %v", m.Last.Number, part, cells, stamps[m.Last.Number])
				}
			}
			return nil
		}
		r.spmd(from, code)
		r.spmd(to, code)
		r.machine.Nodes()[0].Spawn(sim.Options{}, func(p *sim.Process) error {
			for range 12 {
				r.dawdle(p)
				if r.random.IntN(2) == 0 {
					must(c.Request(p, nil))
				} else if err := c.Modify(p, nil, randomTerms()); err != nil {
					return err
				}
			}
			if err := must(c.Request(p, nil)).Wait(p, r.world.In(units.Second/10)); err != nil {
				return fmt.Errorf("%w%s", err, r.world.Status())
			}
			return c.Release(p, nil)
		})
		r.run(t, seed)
		r.world.Close()
	}
}

// haloEvents runs ten halo exchanges in step on a ring of ranks.
func haloEvents(t *testing.T, ranks int) uint64 {
	r := newRig(t, 1, ranks, 0)
	l := must(NewLayout(LayoutSpec{Shape: []int{4 * ranks}, Axes: []Axis{{Dist: Block, Ranks: ranks}}, Ghost: []int{1}}))
	d := must(r.Register(DataSpec{Name: "ring", Layout: l, Nodes: r.machine.Nodes(), Synch: true}))
	terms := Terms{Schedule: must(NewHalo(l, Halo{Periodic: []bool{true}})), From: Pace{Every: 1}, To: Pace{Every: 1}}
	c := must(r.Connect(r.world.Main(), nil, ConnectionSpec{From: d, To: d, Terms: terms}, sim.Never))
	must(c.Request(r.world.Main(), nil))
	r.spmd(d, func(p *sim.Process, part *Part, _ []float64) error {
		for range 10 {
			if n, err := part.Ready(p, 0, sim.Never); n != 1 || err != nil {
				return fmt.Errorf("%d transfers (%w)", n, err)
			}
		}
		return nil
	})
	r.run(t, ranks)
	if ended := c.Counters().Transfers; ended != 10 {
		t.Errorf("%d transfers have ended", ended)
	}
	return r.world.Events()
}

func TestEventsGrowWithTheRanks(t *testing.T) {
	if small, large := haloEvents(t, 40), haloEvents(t, 400); large > 11*small {
		t.Errorf("ten times the ranks took %d events against %d", large, small)
	}
}
