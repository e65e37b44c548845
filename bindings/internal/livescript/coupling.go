package livescript

import (
	"slices"

	"weft/bindings/internal/api"
	"weft/lib/mxn"
	"weft/machine/sim"
)

// addCouplingRules has the main script see of MxN what it would in a simulation, and the same in every process.
func (j *Job) addCouplingRules(add func(rule, ...string)) {
	add(j.atOnce(j.asPart), "mxn_part")
	add(j.asPart, "mxn_part:ready", "mxn_part:ready_end")
	add(j.atOnce(j.asFirst), "mxn.status", "mxn_connection:counters", "mxn_transfer:test")
	add(j.atOnce(nil), "mxn_port:register", "mxn_port:list", "mxn_data:rebalance")
	add(j.awaitTransfer, "mxn_transfer:wait")
}

// atOnce is for a call that takes no time in a simulation, so that it must not start the script's processes here.
func (j *Job) atOnce(r rule) rule {
	return func(c api.Call, simulated func(api.Call) int) int {
		if j.world != nil && j.inMain() {
			defer j.world.hold()()
		}
		if r == nil {
			return simulated(c)
		}
		return r(c, simulated)
	}
}

// asPart leaves a node's own code to the port, whose error names the part.
func (j *Job) asPart(c api.Call, simulated func(api.Call) int) int {
	part, held := api.Held[*mxn.Part](c.Value(1))
	if !held || j.Alone() || c.Name() == "mxn_part" && !touches(c) {
		return simulated(c)
	}
	return j.As(c, part.Node(), func() int { return simulated(c) })
}

// touches reports whether indexing a part reaches its state, as opposed to a method or its size.
func touches(c api.Call) bool {
	if _, element := api.AsNumber(c.Value(2)); element {
		return true
	}
	field, _ := api.AsString(c.Value(2))
	return slices.Contains([]string{"iteration", "time"}, field)
}

// asFirst gives every main script the answer that the first gets.
func (j *Job) asFirst(c api.Call, simulated func(api.Call) int) int {
	if j.world != nil && j.inMain() {
		for _, m := range j.world.machines {
			if first := j.group[0]; first <= len(m.Nodes()) {
				return j.As(c, m.Nodes()[first-1], func() int { return simulated(c) })
			}
		}
	}
	return simulated(c)
}

// awaitTransfer then lets each node hear of the end for itself, so that a release which follows cuts nothing short.
func (j *Job) awaitTransfer(c api.Call, simulated func(api.Call) int) int {
	transfer, shared := api.Self[*mxn.Transfer](c), j.inMain()
	count := j.asFirst(c, simulated)
	if shared && count == 1 {
		_ = transfer.Wait(c.Process(), sim.Never) // it has ended; a process that the machine leaves out has nothing to hear
	}
	return count
}
