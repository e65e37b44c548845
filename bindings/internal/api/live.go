package api

import (
	"weft/machine/fabric"
	"weft/machine/sim"
)

// Live is what the runtime asks of a run between real processes, each of which runs the whole main script.
type Live interface {
	// Wrap returns what a function does in such a run. The name is as in "sim.run" or "node:send".
	Wrap(name string, call func(Call) int) func(Call) int
	// Alone reports whether the code that is running is a node's, which the other processes do not run.
	Alone() bool
	// Starting comes before the first Lua code of a process, and Entering before a callback.
	Starting(p *sim.Process)
	Entering()
	// As serves Call.As.
	As(c Call, node *fabric.Node, act func() int) int
	// Machines lists the current world's machines, which are the same in every process.
	Machines() []fabric.Machine
}

// As does the work of a call that acts for a node. When the main script makes such a call in a live run, only
// that node's process calls act, and all get its results, which must be plain, or its error.
func (c Call) As(node *fabric.Node, act func() int) int {
	if live := c.Host().Live; live != nil {
		return live.As(c, node, act)
	}
	return act()
}

func (r *Runtime) adapted(name string, f *Func) *Func {
	if r.Host.Live == nil {
		return f
	}
	live := *f
	live.Call = r.Host.Live.Wrap(name, f.Call)
	return &live
}
