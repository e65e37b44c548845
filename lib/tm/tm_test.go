package tm_test

import (
	"fmt"
	"testing"

	"weft/lib/fm"
	"weft/lib/internal/rig"
	"weft/lib/tm"
	"weft/machine/fabric"
	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/units"
)

func Example() {
	w := sim.New(1)
	defer w.Close()
	m, _ := loggp.New(w, loggp.Config{Nodes: 4, Profile: loggp.BuiltIn()[0]})
	for _, node := range m.Nodes() {
		node.Spawn(sim.Options{}, func(p *sim.Process) error {
			endpoint := fm.Open(node, fm.Options{})
			kit, _ := tm.New(endpoint, tm.Float64(), tm.Options{})
			finished := false
			_, _ = kit.Start(float64(10-node.ID), func(lbts tm.Bound[float64], _ int) {
				if finished = true; node.ID == 1 {
					fmt.Println("LBTS", lbts.Time, "held by node", lbts.Holder)
				}
			})
			return endpoint.ExtractUntil(p, sim.Because("the LBTS"), sim.Never, func() bool { return finished })
		})
	}
	_, _ = w.Run()
	// Output: LBTS 6 held by node 4
}

// round builds a machine and runs one round that its last node starts.
func round(t testing.TB, nodes int) (messages int64, took units.Time) {
	m := rig.Cluster(t, 1, nodes, 0)
	defer m.World().Close()
	err := rig.SPMD(m, func(p *sim.Process, node *fabric.Node) error {
		endpoint := fm.Open(node, fm.Options{})
		kit, lbts := rig.Must(tm.New(endpoint, tm.Float64(), tm.Options{})), 0.0
		done := func(b tm.Bound[float64], _ int) { lbts = b.Time }
		kit.OnStart(func(int) (float64, tm.Done[float64], bool) { return float64(node.ID), done, true })
		if node.ID == nodes {
			rig.Must(kit.Start(float64(node.ID), done))
		}
		return endpoint.ExtractUntil(p, sim.Because("the LBTS"), sim.Never, func() bool { return lbts == 1 })
	})
	if err != nil {
		t.Fatal(err)
	}
	return m.Counters().Injected, m.World().Now()
}

func TestMessagesGrowAsNAndTimeAsLogN(t *testing.T) {
	var times []units.Time
	for _, nodes := range []int{15, 127, 1023} {
		messages, took := round(t, nodes)
		if want := int64(3*(nodes-1) - 1); messages != want {
			t.Errorf("%d nodes: %d messages, want %d", nodes, messages, want)
		}
		times = append(times, took)
	}
	if ratio := float64(times[2]-times[1]) / float64(times[1]-times[0]); ratio < 0.95 || ratio > 1.05 {
		t.Errorf("each eightfold step should add the same time, got %v", times)
	}
}

// BenchmarkRound includes building the machine and its processes.
func BenchmarkRound(b *testing.B) {
	for _, nodes := range []int{64, 512, 4096, 40960} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			var messages int64
			var took units.Time
			for b.Loop() {
				messages, took = round(b, nodes)
			}
			b.ReportMetric(float64(messages)/float64(nodes), "messages/node")
			b.ReportMetric(took.Seconds()*1e6, "simulated-us")
		})
	}
}
