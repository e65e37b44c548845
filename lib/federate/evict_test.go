package federate_test

import (
	"math/rand/v2"
	"testing"

	"weft/lib/federate"
	"weft/lib/internal/rig"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

func TestARegroupingWaitsForASurvivorsSlowEvent(t *testing.T) {
	m := rig.Cluster(t, 1, 3, 0)
	n, fn := m.Nodes(), federate.New(m)
	w := &wires{rand: rand.New(rand.NewPCG(1, 1)), delays: map[lane]units.Time{}, held: map[lane]*sim.FIFO[*fabric.Transfer]{}}
	w.delays[lane{n[1], n[2], fabric.FederatePort}] = 10 * units.Second
	var got []federate.Event
	err := rig.SPMD(m, func(p *sim.Process, node *fabric.Node) (err error) {
		f := rig.Must(fn.Join(p, node, federate.Options{Lookahead: 1, Subscribe: []string{node.Name}, Survive: true}, sim.Never))
		switch node {
		case n[1]:
			rig.Must(f.Send(p, n[2].Name, 9, fabric.Message{})) // it finds the topic while the lane is quick
			node.Transport = slowed{node.Transport, w}
			rig.Must(f.Send(p, n[2].Name, 1, fabric.Message{Data: "slow"}))
			n[0].Crash()
		case n[2]:
			_, got, err = f.Advance(p, federate.Request{Time: 5}, sim.Never)
		default:
			p.Sleep(units.Second)
		}
		rig.Must(0, err)
		return f.Resign(p)
	})
	if err != nil || len(got) != 1 || got[0].Data.Data != "slow" {
		t.Errorf("got %v, %v; want the slow event", got, err)
	}
}
