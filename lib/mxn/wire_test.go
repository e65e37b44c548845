package mxn

import (
	"testing"

	"weft/machine/loggp"
	"weft/machine/sim"
)

func TestAMessageLooksOnlyAtReceiversThatMayHaveEnded(t *testing.T) {
	const cores = 50
	w := sim.New(1)
	defer w.Close()
	profile := loggp.Profile{Segments: []loggp.Segment{{Latency: us, Bandwidth: 1e9}}, Cores: cores}
	r := must(NewPort(must(loggp.New(w, loggp.Config{Nodes: 1, Profile: profile})), 0))
	must(r.Register(DataSpec{Name: "any", Layout: row(t, 1, 1), Nodes: r.machine.Nodes()}))
	v := r.serversOf(1)
	doubtful := func() int {
		v.listen(r.lanes.data)
		r.world.Main().Sleep(us)
		v.listen(r.lanes.data)
		return len(v.data.receivers) - v.data.running
	}
	for range cores {
		v.listen(r.lanes.data)
	}
	v.data.receivers[3].process.Kill() // before it has started
	if n := doubtful(); n != 0 || len(v.data.receivers) != cores {
		t.Fatalf("%d of %d receivers are looked at", n, len(v.data.receivers))
	}
	v.data.receivers[7].process.Kill()
	if n := doubtful(); n != 0 {
		t.Errorf("%d receivers are looked at after a kill", n)
	}
	for i, receiver := range v.data.receivers {
		if receiver.process.State() == sim.Killed {
			t.Errorf("receiver %d was not replaced", i)
		}
	}
}
