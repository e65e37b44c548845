package mpi

import (
	"cmp"
	"errors"
	"fmt"

	"weft/lib/mpi/internal/ops"
	"weft/lib/mpi/internal/player"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// WhatIf has the times of a trace on copies of its machine as the replay left it, each idle and with no faults. One that could not be found is nil.
type WhatIf struct {
	Unchanged       *units.Time `doc:"What the other two compare with. It is the replay's own time, unless other traffic, a fault, a change to the machine or an earlier random draw had a part in that."`
	HalfLatency     *units.Time `doc:"With half the latency."`
	DoubleBandwidth *units.Time `doc:"With twice the bandwidth."`
}

type whatIf struct {
	machine fabric.Machine
	options ReplayOptions
}

// answer plays the trace on each copy. Its error is an interrupt; for any other failure there is a note.
// The unchanged copy shows whether the copies lack something that the replay met.
func (q whatIf) answer(config player.Config, time units.Time) (*WhatIf, error) {
	answers := &WhatIf{}
	for _, c := range []struct {
		name               string
		latency, bandwidth float64
		answer             **units.Time
	}{
		{"unchanged", 1, 1, &answers.Unchanged}, {"half_latency", 0.5, 1, &answers.HalfLatency}, {"double_bandwidth", 1, 2, &answers.DoubleBandwidth},
	} {
		found, err := q.play(config, c.latency, c.bandwidth)
		collectAfter(config)
		if interrupt := q.machine.World().Interrupted(); interrupt != nil {
			return nil, interrupt
		} else if err != nil && answers.Unchanged == nil {
			q.options.note(fmt.Sprintf("what_if has no times: %v", err))
			break
		} else if err != nil {
			q.options.note(fmt.Sprintf("what_if has no %s: %v", c.name, err))
		} else {
			*c.answer = &found
		}
		if same := answers.Unchanged; same != nil && found > *same {
			q.options.note(fmt.Sprintf("%s takes longer than the unchanged machine, since messages then meet in another order; "+
				"a gain as small as that loss may be chance too", c.name))
		}
	}
	if same := answers.Unchanged; same != nil && *same != time && !q.machine.World().Exploring() {
		q.options.note(fmt.Sprintf("the trace took %v, but takes %v on a fresh copy of the machine as it now is, with no earlier or other traffic, "+
			"no faults and its own random draws; the times in what_if compare with that", time, *same))
	}
	return answers, nil
}

func (q whatIf) play(config player.Config, latency, bandwidth float64) (units.Time, error) {
	outer := q.machine.World()
	var seed uint64
	if outer.SeedUsed() { // asking for it would count as a use
		seed = outer.Seed()
	}
	w := sim.New(seed)
	defer w.Close()
	m, err := q.options.Scaled(q.machine, w, latency, bandwidth)
	if err != nil {
		return 0, err
	}
	nodes := make([]*fabric.Node, len(config.Nodes))
	for i, node := range config.Nodes {
		if node.ID > len(m.Nodes()) || m.Nodes()[node.ID-1].Name != node.Name {
			return 0, errors.New("the copy of the machine has other nodes")
		}
		nodes[i] = m.Nodes()[node.ID-1]
	}
	for i, node := range q.machine.Nodes()[:min(len(q.machine.Nodes()), len(m.Nodes()))] {
		m.Nodes()[i].CPU.Provide(node.CPU.Cores()) // placing the ranks may have raised them
	}
	config.Nodes, config.PathSteps, config.Notes = nodes, 0, &ops.Notes{}
	result := &player.Result{}
	w.Spawn(sim.Options{Name: "replay"}, func(p *sim.Process) error {
		if played, failure := player.Play(p, config); failure == nil {
			result = played
		} else {
			err = failure
			w.Stop()
		}
		return nil
	})
	_, stuck := w.RunUntil(units.Never, func() bool { return outer.Interrupted() != nil })
	return result.Time, cmp.Or(err, stuck)
}
