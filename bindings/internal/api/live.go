package api

import (
	"errors"
	"reflect"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51"
	"weft/machine/fabric"
	"weft/machine/sim"
)

// Live is what the runtime asks of a run between real processes, each of which runs the whole main script.
type Live interface {
	// Wrap returns what a function does in such a run. The name is as in "sim.run" or "node:send".
	Wrap(name string, call func(Call) int) func(Call) int
	// Alone reports whether the code that is running is a node's, which the other processes do not run.
	Alone() bool
	// Starting comes before the first Lua code of a process, and says whether that runs here.
	Starting(p *sim.Process) bool
	// Entering comes before a callback.
	Entering()
	// As serves Call.As.
	As(c Call, node *fabric.Node, act func() int) int
	// Machines lists the current world's machines, which are the same in every process.
	Machines() []fabric.Machine
}

// As does the work of a call that acts for a node. When the main script makes such a call in a live run, only
// that node's process calls act, and all get its results, which must be plain, or its error. That process
// makes the whole call a second time to get there, so nothing before As may have an effect.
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

// Root is a value that a process was given.
type Root = lua51.Root

// Variables is a copy of the variables that a script's processes share.
type Variables = lua51.Snapshot

// Variables copies what the globals, the main script, the loaded modules and the roots can reach.
// The main script must be in a call, and the copy is valid until that returns.
func (r *Runtime) Variables(roots []Root) *Variables {
	if loaded, ok := r.Peek(r.Peek(r.VM.L.G.Global, String("package")), String("loaded")).(*lua.LTable); ok {
		for name, module := range Pairs(loaded) {
			roots = append(roots, Root{Name: name.String(), Value: module})
		}
	}
	return r.VM.Snapshot(r.main.fiber, roots, r.libraries)
}

// builtInTables finds the libraries, before any script has run.
func (r *Runtime) builtInTables() map[*lua.LTable]bool {
	tables := map[*lua.LTable]bool{}
	for _, value := range Pairs(r.VM.L.G.Global) {
		if table, ok := value.(*lua.LTable); ok {
			tables[table] = true
		}
	}
	return tables
}

// Block calls wait, which may block the current process, from Go code that is not a Func. It returns the failure of a run.
func (r *Runtime) Block(wait func()) error {
	defer r.VM.Restore(r.VM.Save())
	return sim.Catch(wait)
}

// Name is the function's, as in "node:send".
func (c Call) Name() string { return c.f.fullName }

// Again makes the same call in protected mode, and returns its results or its error.
func (c Call) Again() ([]Value, error) {
	r := c.f.runtime
	return r.ScriptOf(r.world.Current()).fiber.Call(r.VM.L.NewFunction(c.f.entry()), c.Rest(1)...)
}

// RaiseAgain raises the message of an error that was caught, which has its place already. It does not return.
func (c Call) RaiseAgain(message string) { c.f.runtime.VM.Raise(c.L, errors.New(message)) }

// Results returns the values that a function has pushed, given their count.
func (c Call) Results(count int) []Value { return c.Rest(c.Count() - count + 1) }

// Replace puts another value in place of argument i.
func (c Call) Replace(i int, value any) { c.L.Replace(i, c.Runtime().Encode(value)) }

// onlySimulated reports whether a machine or a node of a live run lacks a member that some simulated one has.
func (r *Runtime) onlySimulated(s *shape, member string) bool {
	has := func(class *Class) bool {
		return (class.Type.AssignableTo(reflect.TypeFor[fabric.Machine]()) || class.Type == reflect.TypeFor[*fabric.Node]()) &&
			(slices.ContainsFunc(class.Fields, func(f Field) bool { return f.Name == member }) ||
				slices.ContainsFunc(class.Methods, func(f Func) bool { return f.Name == member }))
	}
	return r.Host.Live != nil && (s.classNames[0] == "machine" || s.classNames[0] == "node") && slices.ContainsFunc(r.classes, has)
}
