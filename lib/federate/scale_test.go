package federate_test

import (
	"fmt"
	"testing"

	"weft/lib/federate"
	"weft/lib/internal/rig"
	"weft/lib/tm"
	"weft/machine/fabric"
	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/units"
)

// step is the time of a step in which every federate sends an event, nearly all of which are transient.
func step(t *testing.T, nodes int, algorithm string) units.Time {
	const warm, steps = 3, 6
	w := sim.New(1)
	defer w.Close()
	segment := loggp.Segment{Latency: 1500 * units.Nanosecond, Gap: 250 * units.Nanosecond, Bandwidth: 2000 * units.MBPerSecond}
	m, err := loggp.New(w, loggp.Config{Nodes: nodes, Profile: loggp.Profile{Segments: []loggp.Segment{segment}}})
	if err != nil {
		t.Fatal(err)
	}
	fn, at := federate.New(m), [steps + 1]units.Time{}
	err = rig.SPMD(m, func(p *sim.Process, node *fabric.Node) error {
		o := federate.Options{Lookahead: 1, Subscribe: []string{fmt.Sprint(node.ID)}, TM: tm.Options{Algorithm: algorithm}}
		f := rig.Must(fn.Join(p, node, o, sim.Never))
		for time := 1; time <= steps; time++ {
			rig.Must(f.Send(p, fmt.Sprint(node.ID%nodes+1), float64(time), fabric.Message{}))
			if _, _, err := f.Advance(p, federate.Request{Time: float64(time)}, sim.Never); err != nil {
				return err
			}
			at[time] = w.Now()
		}
		return f.Resign(p)
	})
	if err != nil {
		t.Fatal(err)
	}
	return (at[steps] - at[warm]) / (steps - warm)
}

func TestAStepsTimeGrowsAsLogN(t *testing.T) {
	for _, algorithm := range []string{tm.Tree, tm.Butterfly} {
		var times []units.Time
		for _, nodes := range []int{8, 64, 512} {
			times = append(times, step(t, nodes, algorithm))
		}
		ratio := float64(times[2]-times[1]) / float64(times[1]-times[0])
		if t.Log(algorithm, times, ratio); ratio > 1.06 {
			t.Errorf("%s: each eightfold step should add the same time, got %v", algorithm, times)
		}
	}
}
