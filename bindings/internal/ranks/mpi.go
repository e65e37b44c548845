// Package ranks declares the mpi module.
package ranks

import (
	"errors"
	"slices"

	"weft/bindings/internal/api"
	"weft/lib/mpi"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// Module declares mpi.
func Module() api.Module {
	return api.Module{
		Name: "mpi", YieldsToFile: true,
		Doc: "Programs of ranks that exchange tagged messages, as MPI's do, on any machine. Ranks count from 1.",
		Funcs: slices.Concat(
			[]api.Func{{
				Name: "run", Sig: "(options: table, fn: fun(comm: mpi_comm, ...: any): any, ...: any): any[]", Options: jobOptions{}, Call: run,
				Doc: "Runs fn(comm, ...) on every rank, waits for all, and returns the list of their first results.",
			}},
			waitFuncs(),
			[]api.Func{algorithmsFunc()},
			replayFuncs(),
		),
		Classes: []api.Class{commClass(), requestClass()},
	}
}

// jobOptions are what a program and a replay have in common.
type jobOptions struct {
	Machine    fabric.Machine `required:"true" doc:"Any machine."`
	Ranks      int            `min:"1" doc:"How many ranks there are. By default, per_node on every node."`
	PerNode    int            `min:"1" doc:"The most ranks on one node. By default, its cores."`
	Placement  placement      `type:"string|node[]" doc:"\"block\", the default, fills one node before the next, and \"cyclic\" deals ranks to the nodes in turn. A list gives each rank's node, or that node's id."`
	EagerLimit *units.Size    `min:"0" doc:"The largest message that is sent without waiting for its receive. By default, that of the machine's profile, or else 64 KiB."`
	Library    string         `enum:"mpich|openmpi|cray" doc:"The library whose choice of algorithms the collectives follow; by default that of the machine's profile, or else mpich."`
}

type placement struct {
	cyclic bool
	listed []api.Value
}

func (p *placement) DecodeLua(r *api.Runtime, value api.Value) (err error) {
	if api.IsTable(value) {
		p.listed, err = r.List(value)
		return err
	}
	word, _ := api.AsString(value)
	if p.cyclic = word == "cyclic"; !p.cyclic && word != "block" {
		return r.Mismatch(`"block", "cyclic" or a list of nodes`, value)
	}
	return nil
}

func (o jobOptions) decoded(c api.Call) mpi.Options {
	options := mpi.Options{
		Ranks: o.Ranks, PerNode: o.PerNode, Cyclic: o.Placement.cyclic, EagerLimit: o.EagerLimit, Library: o.Library,
		Note: func(note string) { c.Note("%s", note) },
	}
	if o.Placement.listed != nil {
		options.Nodes = make([]*fabric.Node, len(o.Placement.listed))
	}
	nodes := o.Machine.Nodes()
	for i, entry := range o.Placement.listed {
		options.Nodes[i], _ = api.Held[*fabric.Node](entry) // the library names an entry that is no node
		if id, ok := api.AsNumber(entry); ok && id >= 1 && id <= float64(len(nodes)) && id == float64(int(id)) {
			options.Nodes[i] = nodes[int(id)-1]
		}
	}
	return options
}

func run(c api.Call) int {
	options, fn, rest := api.Options[jobOptions](c, 1), api.Arg[*api.Function](c, 2), c.Rest(3)
	r, w := c.Runtime(), c.World()
	var results []api.Value
	events := w.Events()
	err := mpi.Run(options.Machine, options.decoded(c), func(comm *mpi.Comm) error {
		if results == nil {
			results = make([]api.Value, comm.Size())
		}
		script, p := r.NewScript(fn, append([]api.Value{r.Encode(comm)}, rest...)...), w.Current()
		script.Unread = comm.Unreceived
		p.SetScript(script)
		err := script.Run(p)
		if len(script.Results) > 0 {
			results[comm.Rank()-1] = script.Results[0]
		}
		return err
	})
	// What goes wrong once the world runs is no mistake in this call, and keeps its exit code.
	if _, stuck := errors.AsType[*sim.Deadlock](err); stuck || api.Uncatchable(err) || w.Events() > events {
		c.Unwind(err)
	}
	c.Check(err)
	return c.Return(results)
}
