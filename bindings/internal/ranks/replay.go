package ranks

import (
	"cmp"
	"errors"

	"github.com/spf13/afero"

	"weft/bindings/internal/api"
	"weft/bindings/internal/machines"
	"weft/lib/mpi"
	"weft/machine/sim"
)

type replayOptions struct {
	jobOptions
	Ranks        int      `unlisted:"true" min:"1"` // the trace says
	Library      string   `enum:"mpich|openmpi|cray" doc:"The library whose choice of algorithms the collectives follow; by default the one that was recorded, or else the profile's, or mpich."`
	Trace        string   `doc:"A folder from weft record, a GOAL schedule, or a SimGrid trace's index. The content tells which."`
	Text         *string  `doc:"A GOAL schedule or SimGrid's actions, in place of a file. Messages then call it by the name in trace."`
	Flops        float64  `min:"1" doc:"The operations that a core does in a second, for a SimGrid trace; by default 1e9."`
	ComputeScale *float64 `min:"0" doc:"Multiplies the time of every computation: 0.5 stands for cores that are twice as fast."`
	WhatIf       bool     `doc:"Whether to play the trace three more times, on copies of the machine: unchanged, with half the latency, and with twice the bandwidth."`
}

func replayFuncs() []api.Func {
	return []api.Func{{
		Name: "replay", Sig: "(options: table): table", Options: replayOptions{}, Record: mpi.Replayed{}, Call: replay,
		Doc: "Plays a trace of an MPI program by its dependencies, and says where the time went and, if asked, what a better network would buy.",
	}, {
		Name: "ranks_in", Sig: "(trace: string): integer",
		Doc: "Counts the ranks of a trace, so that a machine can be built for it.",
		Call: func(c api.Call) int {
			ranks, err := mpi.RanksIn(c.Host().FS, c.String(1))
			c.Check(err)
			return c.Return(ranks)
		},
	}}
}

func replay(c api.Call) int {
	given, fsys := api.Options[replayOptions](c, 1), c.Host().FS
	if given.Text != nil {
		fsys, given.Trace = afero.NewMemMapFs(), cmp.Or(given.Trace, "text")
		c.Check(afero.WriteFile(fsys, given.Trace, []byte(*given.Text), 0o600))
	} else if given.Trace == "" {
		c.Raise("give a trace, or its text")
	}
	options := mpi.ReplayOptions{Options: given.decoded(c), Flops: given.Flops, ComputeScale: given.ComputeScale}
	if options.Ranks, options.Library = given.Ranks, given.Library; given.WhatIf {
		options.Scaled = machines.FactoryOf(c).Scaled
	}
	c.Process()
	replayed, err := mpi.Replay(given.Machine, fsys, given.Trace, options)
	_, stuck := errors.AsType[*sim.Deadlock](err)
	_, limited := errors.AsType[*sim.LimitError](err)
	if _, failed := errors.AsType[*sim.ProcessError](err); stuck || limited || failed {
		c.Unwind(err)
	}
	c.Check(err)
	const bytesForEachRank = 1024
	c.Reserve(len(replayed.Ranks) * bytesForEachRank)
	return c.Return(replayed)
}
