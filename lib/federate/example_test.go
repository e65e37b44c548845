package federate_test

import (
	"fmt"
	"math"

	"weft/lib/federate"
	"weft/machine/fabric"
	"weft/machine/loggp"
	"weft/machine/sim"
)

func Example() {
	w := sim.New(1)
	defer w.Close()
	m, _ := loggp.New(w, loggp.Config{Nodes: 2, Profile: loggp.BuiltIn()[0]})
	federation := federate.New(m)
	m.Nodes()[0].Spawn(sim.Options{}, func(p *sim.Process) error {
		f, _ := federation.Join(p, m.Nodes()[0], federate.Options{Lookahead: 1}, sim.Never)
		_, _ = f.Send(p, "news", 8, fabric.Message{Data: "late"})
		_, _ = f.Send(p, "news", 5, fabric.Message{Data: "early"})
		return f.Resign(p)
	})
	m.Nodes()[1].Spawn(sim.Options{}, func(p *sim.Process) error {
		f, _ := federation.Join(p, m.Nodes()[1], federate.Options{Subscribe: []string{"news"}}, sim.Never)
		_, events, err := f.Advance(p, federate.Request{Time: math.Inf(1)}, sim.Never)
		for _, e := range events {
			fmt.Println(e.Time, e.Data.Data)
		}
		return err
	})
	_, _ = w.Run()
	// Output:
	// 5 early
	// 8 late
}
