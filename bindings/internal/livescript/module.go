package livescript

import (
	"fmt"
	"reflect"
	"slices"

	"weft/bindings/internal/api"
	"weft/bindings/internal/machines"
	"weft/lib/option"
	"weft/machine/fabric"
	"weft/machine/sim"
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
				api.Getter("here", "node?", "In a live run, the node that this process is. It is nil in a simulation, and in a process that the machine leaves idle.",
					func(m fabric.Machine) any {
						if live, ok := m.(fabric.Live); ok {
							if j != nil && len(j.group) > 1 && !j.Alone() {
								j.written.start()
							}
							return live.Self()
						}
						return nil
					}),
				api.Fixed("own_nodes", "node[]", "The nodes that run this script: all of them, unless the job has other programs too.",
					func(m fabric.Machine) any {
						return slices.DeleteFunc(slices.Clone(m.Nodes()), func(n *fabric.Node) bool { return j != nil && !j.runs(n) })
					}),
			},
			Methods: []api.Func{{
				Name: "survive", Sig: "()",
				Doc: "In a live run, makes another process's death a crash of its node, which no longer ends this process. A simulation always goes on after a crash.",
				Call: func(c api.Call) int {
					if live, ok := api.Self[fabric.Machine](c).(fabric.Live); ok {
						live.Survive()
					}
					return 0
				},
			}},
		}, {
			Name: "node", Type: reflect.TypeFor[*fabric.Node](),
			Fields: []api.Field{api.Getter("vars", "table", "A table for what the node keeps from one spmd to the next. In a live run only its own processes can read it.",
				func(n *fabric.Node) any { return varsOf{n} })},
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

// varsOf encodes as a node's own table.
type varsOf struct{ node *fabric.Node }

type allVars map[*fabric.Node]api.Table

func (v varsOf) EncodeLua(r *api.Runtime) api.Value {
	if live := r.Host.Live; live != nil && (v.node.Remote || !live.Alone()) {
		where := v.node.Machine.World().Current().Where()
		panic(sim.Unwind{Err: fmt.Errorf("%s: in a live run only a process on %s can read its vars; return the values from spmd", where, v.node.Name)})
	}
	all := api.PerWorld[allVars](r.Host)
	if *all == nil {
		*all = allVars{}
	}
	if _, made := (*all)[v.node]; !made {
		(*all)[v.node] = r.NewTable()
	}
	return (*all)[v.node].Value()
}
