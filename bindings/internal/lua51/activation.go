package lua51

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
)

// Activation is one call of a Lua function that has not returned. It is valid until its fiber goes on.
type Activation struct {
	frame  *frame
	thread *thread
}

// Calls lists the fiber's calls of Lua functions, innermost first, through protected calls and
// coroutines. If it is running nothing, they are those that its last error ended, if there was one.
func (f *Fiber) Calls() []Activation {
	if f.top == nil {
		return callsOn(f.fallen)
	}
	var threads []*thread
	for t := f.top; t != nil; t = t.parent {
		threads = append(threads, t)
	}
	return callsOn(threads)
}

// Made reports whether a call is one of the fiber's.
func (f *Fiber) Made(call Activation) bool { return call.thread.fiber == f }

// Calls lists the calls that the error ended, innermost first.
func (e *Error) Calls() []Activation { return callsOn(e.fallen) }

func callsOn(threads []*thread) (calls []Activation) {
	for _, t := range threads {
		for f := innermost(t.L); f != nil; f = f.parent {
			if !f.fn.IsG && !t.vm.hidden[f.fn] {
				calls = append(calls, Activation{f, t})
			}
		}
	}
	return calls
}

// Frame says which function was called, and the line that it has reached.
func (a Activation) Frame() Frame { return a.thread.vm.describe(a.frame) }

// Variable is a local or an upvalue of an Activation.
type Variable struct {
	Name string
	// An upvalue has its cell. A local has its call, its place among the thread's values, and its extent.
	cell     *lua.Upvalue
	call     Activation
	register int
	extent   *lua.DbgLocalInfo
}

// Variables lists what the call's present line can name: its locals in order of declaration, then its upvalues.
func (a Activation) Variables() []Variable {
	var variables []Variable
	for v := range a.locals {
		if !strings.HasPrefix(v.Name, "(") { // those are a loop's own
			variables = append(slices.DeleteFunc(variables, func(hidden Variable) bool { return hidden.Name == v.Name }), v)
		}
	}
	for i, name := range a.frame.fn.Proto.DbgUpvalues {
		if !slices.ContainsFunc(variables, func(local Variable) bool { return local.Name == name }) {
			variables = append(variables, Variable{Name: name, cell: a.frame.fn.Upvalues[i]})
		}
	}
	return variables
}

// variable finds one of Variables without listing them, as a breakpoint's condition does each time.
func (a Activation) variable(name string) (v Variable, found bool) {
	for local := range a.locals {
		if local.Name == name {
			v, found = local, true
		}
	}
	if i := slices.Index(a.frame.fn.Proto.DbgUpvalues, name); i >= 0 && !found {
		return Variable{Name: name, cell: a.frame.fn.Upvalues[i]}, true
	}
	return v, found
}

// locals yields the active locals, which fill the frame's lowest registers.
func (a Activation) locals(yield func(Variable) bool) {
	f, r := a.frame, &a.thread.registers
	register := f.locals
	for _, extent := range f.fn.Proto.DbgLocals {
		if !f.within(extent) {
			continue
		}
		// A local function is in scope one instruction before it has a value.
		unmade := f.pc-2 == extent.StartPc && codegen.Opcode(f.instruction()) == lua.OP_CLOSURE && f.target(f.instruction()) == register
		if unmade || register >= r.top || r.values[register] == nil || !yield(Variable{Name: extent.Name, call: a, register: register, extent: extent}) {
			return
		}
		register++
	}
}

// within reports whether the instruction that f is running lies in a local's scope.
func (f *frame) within(extent *lua.DbgLocalInfo) bool {
	pc := max(f.pc-1, 0)
	return extent.StartPc < pc && pc < extent.EndPc
}

// builtIn reports whether the function is from one of Config.Modules.
func (a Activation) builtIn() bool { return a.thread.vm.builtIn[a.frame.fn.Proto.SourceName] }

// usesGlobal reports whether a function's own code has a global of this name.
func usesGlobal(proto *lua.FunctionProto, name string) bool {
	i := slices.Index(namesOf(proto), name)
	return i >= 0 && slices.ContainsFunc(proto.Code, func(word uint32) bool {
		op := codegen.Opcode(word)
		return (op == lua.OP_GETGLOBAL || op == lua.OP_SETGLOBAL) && codegen.Wide(word) == i
	})
}

// Value is what the variable holds now.
func (v Variable) Value() lua.LValue {
	if v.cell != nil {
		return v.cell.Value()
	}
	return v.call.thread.registers.values[v.register]
}
