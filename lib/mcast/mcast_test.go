package mcast_test

import (
	"fmt"
	"testing"

	"weft/lib/fm"
	"weft/lib/internal/rig"
	"weft/lib/mcast"
	"weft/machine/fabric"
	"weft/machine/loggp"
	"weft/machine/sim"
)

func Example() {
	w := sim.New(1)
	defer w.Close()
	m, _ := loggp.New(w, loggp.Config{Nodes: 2, Profile: loggp.BuiltIn()[0]})
	a, b := fm.Open(m.Nodes()[0], fm.Options{}), fm.Open(m.Nodes()[1], fm.Options{})
	speaker, _ := mcast.New(a, mcast.Options{})
	listener, _ := mcast.New(b, mcast.Options{})

	p := w.Main() // its blocking calls run the world
	out, _ := speaker.Create(p, "news", mcast.GroupOptions{}, sim.Never)
	in, _ := listener.Find(p, "news", false, sim.Never)
	heard := ""
	_, _ = in.Subscribe(p, func(d *mcast.Delivery) error { heard = d.Message.Data; return nil }, sim.Never)
	copies, _ := out.Send(p, fabric.Message{Data: "hello"}, 0)
	_ = b.ExtractUntil(p, sim.Because("news"), sim.Never, func() bool { return heard != "" })
	fmt.Println(copies, heard)
	// Output: 1 hello
}

func TestJoiningTogetherCostsMessagesInProportion(t *testing.T) {
	perNode := func(nodes int) float64 {
		m := rig.Cluster(t, 1, nodes, 0)
		err := rig.SPMD(m, func(p *sim.Process, node *fabric.Node) error {
			kit := rig.Must(mcast.New(fm.Open(node, fm.Options{}), mcast.Options{}))
			if node.ID == 1 {
				rig.Must(kit.Create(p, "all", mcast.GroupOptions{}, sim.Never))
			}
			rig.Must(0, kit.Barrier(p, sim.Never))
			rig.Must(rig.Must(kit.Find(p, "all", true, sim.Never)).Subscribe(p, nil, sim.Never))
			return kit.Barrier(p, sim.Never)
		})
		if err != nil {
			t.Fatal(err)
		}
		return float64(m.Counters().Injected) / float64(nodes)
	}
	if small, large := perNode(64), perNode(640); large > 1.2*small {
		t.Errorf("%.1f messages a node on 64 nodes, but %.1f on 640", small, large)
	}
}
