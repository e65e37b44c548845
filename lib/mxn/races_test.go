package mxn

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// A laggingCourier holds up the control messages for one node, so that news from a third overtakes them.
type laggingCourier struct {
	courier
	world *sim.World
	to    int
}

func (c laggingCourier) post(to int, e envelope) {
	if to != c.to {
		c.courier.post(to, e)
		return
	}
	c.world.Spawn(sim.Options{}, func(p *sim.Process) error {
		p.Sleep(units.Millisecond)
		c.courier.post(to, e)
		return nil
	})
}

// race runs two ranks of "pair" and one of "single", each on its own node, with one way to the last node slow.
func race(t *testing.T, slowFrom int, inPair func(p *sim.Process, part *Part, single *Data) error, alone func(p *sim.Process, part *Part) error) {
	r := newRig(t, 1, 3, 0)
	ports, nodes := apartPorts(r.machine), r.machine.Nodes()
	slow := ports[slowFrom-1].self
	slow.courier = laggingCourier{slow.courier, r.world, 3}
	enter := func(port *Port, name string, on []*fabric.Node, rank int) *Part {
		part := must(must(port.Register(DataSpec{Name: name, Layout: row(t, 2, len(on)), Nodes: on, Collective: true})).Part(rank))
		stamp(part.Storage().([]float64), len(on))
		return part
	}
	for rank, port := range ports[:2] {
		nodes[rank].Spawn(sim.Options{}, func(p *sim.Process) error {
			return inPair(p, enter(port, "pair", nodes[:2], rank), must(port.Await(p, "single", sim.Never)))
		})
	}
	nodes[2].Spawn(sim.Options{}, func(p *sim.Process) error { return alone(p, enter(ports[2], "single", nodes[2:], 0)) })
	r.run(t, 1)
}

func wantTransfers(p *sim.Process, part *Part, transfers int, value float64) error {
	n, err := part.Ready(p, transfers, sim.Never)
	if cells := part.Storage().([]float64); n != transfers || err != nil || slices.Min(cells) != value || slices.Max(cells) != value {
		return fmt.Errorf("%v has %v after %d transfers (%w)", part, cells, n, err)
	}
	return nil
}

func TestElementsDoNotOvertakeTheRequestThatSendsTheOldOnesBack(t *testing.T) {
	race(t, 1, func(p *sim.Process, part *Part, single *Data) error {
		there := must(part.data.port.Connect(p, part, ConnectionSpec{From: part.data, To: single}, sim.Never))
		back := must(part.data.port.Connect(p, part, ConnectionSpec{From: single, To: part.data}, sim.Never))
		must(there.Request(p, part))
		p.Sleep(10 * units.Millisecond)
		must(back.Request(p, part))
		return wantTransfers(p, part, 2, 1)
	}, func(p *sim.Process, part *Part) error { return wantTransfers(p, part, 2, 2) })
}

func TestAReleaseThatOvertakesAnAcknowledgementCutsNothingShort(t *testing.T) {
	for _, unregister := range []bool{false, true} {
		race(t, 2, func(p *sim.Process, part *Part, single *Data) error {
			c := must(part.data.port.Connect(p, part, ConnectionSpec{From: single, To: part.data}, sim.Never))
			must(c.Request(p, part))
			if err := wantTransfers(p, part, 1, 1); err != nil {
				return err
			} else if unregister {
				return part.data.Unregister(part)
			}
			return c.Release(p, part)
		}, func(p *sim.Process, part *Part) error { return wantTransfers(p, part, 1, 1) })
	}
}

func TestACallThatSetUpOvertakesCountsOnce(t *testing.T) {
	r := newRig(t, 1, 2, 0)
	nodes, main := r.machine.Nodes(), r.world.Main()
	d := must(r.Register(DataSpec{Name: "a", Layout: row(t, 1, 1), Nodes: nodes[:1]}))
	c := must(r.Connect(main, nil, ConnectionSpec{From: d, To: d}, sim.Never))
	nodes[1].Spawn(sim.Options{}, func(p *sim.Process) error {
		_, err := c.Request(p, nil)
		return err
	})
	r.run(t, 1)
	second := must(c.Request(main, nil))
	main.Sleep(units.Millisecond)
	if n, err := must(d.Part(0)).Ready(main, 0, sim.Never); n != 2 || second.number != 2 || err != nil {
		t.Errorf("%d transfers, of which the main script's was number %d (%v)", n, second.number, err)
	}
}

func TestRewindingPutsBackWhatWasPacked(t *testing.T) {
	for seed := range cases(100) {
		r := rand.New(rand.NewPCG(uint64(seed), 7))
		shape := randomShape(r)
		from := randomSpec(r, shape, false)
		p := must(NewSchedule(must(NewLayout(from)), must(NewLayout(randomSpec(r, shape, false))))).plan
		routes := newRouting(p, Staggered).routes[source]
		for rank, held := range naiveValues(naiveStorage(from, len(routes)), 0) {
			var payloads []payload
			for turn := range routes[rank].legs {
				payloads = append(payloads, payload{text: cells[float64](held).pack(p, routes[rank].inTurn(turn))})
			}
			if got := make(cells[float64], len(held)).rewound(p, &routes[rank], payloads).slice().([]float64); !slices.Equal(got, held) {
				t.Fatalf("seed %d: rank %d has %v, want %v", seed, rank, got, held)
			}
		}
	}
}
