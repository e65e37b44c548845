package livescript

import (
	"reflect"
	"slices"

	"weft/bindings/internal/api"
	"weft/bindings/internal/machines"
	"weft/lib/option"
	"weft/machine/fabric"
	"weft/machine/units"
)

type jobOptions struct {
	Nodes  int        `min:"1" max:"65536" doc:"The number of nodes in a simulation, and of the processes that --live starts unless told otherwise."`
	Window units.Size `min:"16" doc:"The bytes that one sender may have on their way to, or waiting at, one port of a node."`
}

// Modules declares what a script can ask about its job. In a simulation j is nil.
func Modules(j *Job) []api.Module {
	machine := api.Module{
		Name: "machine",
		Funcs: []api.Func{{
			Name: "job", Sig: "(options?: table): machine", Options: jobOptions{Nodes: 2, Window: fabric.DefaultWindow},
			Doc: "In a live run, the machine of all the job's processes, however many there are. " +
				"In a simulation, a LogGP machine with a latency of 10 us and a bandwidth of 1 GB/s.",
			Call: func(c api.Call) int {
				o := api.Options[jobOptions](c, 1)
				if j != nil {
					o.Nodes = j.peers.Size()
				}
				m, err := machines.FactoryOf(c).Build("loggp", option.New("nodes", o.Nodes, "window", float64(o.Window), "latency", "10us", "bandwidth", "1GB/s"))
				c.Check(err)
				return c.Return(m)
			},
		}},
		Classes: []api.Class{{
			Name: "machine", Type: reflect.TypeFor[fabric.Machine](),
			Fields: []api.Field{
				api.Fixed("here", "node?", "In a live run, the node that this process is. It is nil in a simulation, and in a process that the machine leaves idle.",
					func(m fabric.Machine) any {
						if live, ok := m.(fabric.Live); ok {
							return live.Self()
						}
						return nil
					}),
				api.Fixed("own_nodes", "node[]", "The nodes that run this script: all of them, unless the job has other programs too.",
					func(m fabric.Machine) any {
						return slices.DeleteFunc(slices.Clone(m.Nodes()), func(n *fabric.Node) bool { return j != nil && !j.runs(n) })
					}),
			},
		}},
	}
	if j != nil {
		machine.Classes = append(machine.Classes, j.classes()...)
	}
	return []api.Module{machine, {Name: "sim", Funcs: []api.Func{{
		Name: "live", Sig: "(): boolean", Doc: "Whether the script runs between real processes, as under weft run --live.",
		Call: func(c api.Call) int { return c.PushBool(c.Host().Live != nil) },
	}}}}
}
