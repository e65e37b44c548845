package livescript

import (
	"errors"
	"slices"

	"weft/bindings/internal/api"
	"weft/machine/fabric"
	"weft/machine/sim"
)

// ErrCounted ends a Rehearsal that has come to a machine.
var ErrCounted = errors.New("the nodes were counted")

// Rehearsal is an api.Live that simulates a script as far as its first machine, to learn how many processes it needs.
type Rehearsal struct {
	Nodes        int
	constructors []string
}

// Wrap ends the script after a constructor.
func (r *Rehearsal) Wrap(name string, call func(api.Call) int) func(api.Call) int {
	if r.constructors == nil {
		r.constructors = constructors()
	}
	if !slices.Contains(r.constructors, name) {
		return call
	}
	return func(c api.Call) int {
		m, _ := api.Held[fabric.Machine](c.Results(call(c))[0])
		r.Nodes = len(m.Nodes())
		c.Unwind(api.Fatal{Err: ErrCounted})
		return 0
	}
}

// The rest of api.Live has nothing to do before there is a machine.

func (*Rehearsal) Alone() bool                                       { return false }
func (*Rehearsal) Starting(*sim.Process) bool                        { return true }
func (*Rehearsal) Entering()                                         {}
func (*Rehearsal) As(_ api.Call, _ *fabric.Node, act func() int) int { return act() }
func (*Rehearsal) Machines() []fabric.Machine                        { return nil }
