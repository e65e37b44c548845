package api

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51"
	"weft/machine/fabric"
	"weft/machine/sim"
)

// Activation is a call of a Lua function that has not returned, or that an error ended.
type Activation = lua51.Activation

// Variable is a local or an upvalue of an Activation.
type Variable = lua51.Variable

// World is the current world.
func (r *Runtime) World() *sim.World { return r.world }

// MainProcess is the main script's, also for an entry that runs while that is paused.
func (r *Runtime) MainProcess() *sim.Process { return r.mainProcess }

// Calls lists a process's Lua calls, innermost first. For one that has failed, they are those at its error.
func (r *Runtime) Calls(p *sim.Process) []Activation {
	s, ok := p.Options().Script.(*Script)
	switch {
	case !ok || s.fiber == nil || p.State() == sim.Killed:
		return nil
	case s == r.main && r.scriptEnded && p == r.world.Current(): // its fiber now runs the entry that asks
		return r.lastCalls
	}
	return s.fiber.Calls()
}

// ScriptEnded keeps the calls in which the main script failed, if it did.
func (r *Runtime) ScriptEnded(err error) {
	r.scriptEnded, r.lastCalls = true, nil
	seen := map[Activation]bool{}
	for _, call := range r.callsEndedBy(err) {
		if r.main.fiber.Made(call) && !seen[call] {
			r.lastCalls, seen[call] = append(r.lastCalls, call), true
		}
	}
}

// mostFailures bounds what a script holds on to if it catches one failure after another.
const mostFailures = 100

// Failures lists the last failures of the world's processes, oldest first.
func (r *Runtime) Failures() []*sim.ProcessError { return r.failures }

func (r *Runtime) noteFailure(failure *sim.ProcessError) {
	if !slices.ContainsFunc(r.failures, func(known *sim.ProcessError) bool { return known.Process == failure.Process }) {
		r.failures = append(r.failures[max(len(r.failures)-mostFailures+1, 0):], failure)
	}
}

// Evaluate runs an expression or statements among the variables of some calls. An error unwinds as Callback's does.
func (r *Runtime) Evaluate(code string, calls []Activation) []Value {
	const chunkName = "eval"
	scope := lua51.NewScope(calls)
	chunk, err := r.VM.LoadAmong("return "+code, chunkName, scope)
	if err != nil {
		chunk, err = r.VM.LoadAmong(code, chunkName, scope)
	}
	var results []Value
	if err == nil {
		results, err = r.Try(chunk, scope.Varargs()...)
	}
	if err != nil {
		panic(sim.Unwind{Err: err})
	}
	return results
}

// Shows declares Class.Show.
func Shows[T any](show func(r *Runtime, self T) []string) func(*Runtime, any) []string {
	return func(r *Runtime, self any) []string { return show(r, self.(T)) }
}

// Detail is a field of a handle with its Go value.
type Detail struct {
	Name  string
	Value any
}

// Details is what the prompt shows under a handle's Label: the lines of its classes that have a Show,
// and the short fields of the others. It returns nothing for any other value.
func (r *Runtime) Details(value Value) (lines []string, fields []Detail) {
	handle, ok := value.(*lua.LUserData)
	if !ok || r.shapeOf(handle.Value) == nil {
		return nil, nil
	}
	if err := r.checkFresh(handle); err != nil {
		return []string{err.Error()}, nil
	}
	s := r.shapeOf(handle.Value)
	if r.Host.Live != nil {
		if _, machine := handle.Value.(fabric.Machine); machine { // its fields would tell the processes apart
			return s.classes[0].Show(r, handle.Value), nil
		} else if !s.timeless && !r.Host.Live.Alone() {
			return []string{"each process of a live run has its own state of this; show it from a node"}, nil
		}
	}
	err := sim.Catch(func() {
		for _, class := range s.classes {
			if class.Show != nil {
				lines = append(lines, class.Show(r, handle.Value)...)
				continue
			}
			for i, field := range class.Fields {
				long := strings.HasSuffix(field.Type, "[]") || field.Type == "table"
				if field.Name != "name" && !long && s.fields[field.Name] == &class.Fields[i] {
					fields = append(fields, Detail{field.Name, field.Get(handle.Value)})
				}
			}
		}
	})
	if err != nil { // as for what lies in another process of a live run
		lines = append(lines, err.Error())
	}
	return lines, fields
}
