package lua51

import (
	"maps"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
)

// Scope is the variables that code from outside a script can name: those of some calls, innermost first,
// then the top-level locals of the script and of the prompt. A nil *Scope has only the latter.
type Scope struct {
	calls []Activation
	// redeclared has the names that an entry has made locals of its own, which hide those of the calls.
	redeclared []string
}

// A keptLocal is a top-level local of the script, or one that was typed at the prompt.
type keptLocal struct {
	cell  *lua.Upvalue
	typed bool
}

// NewScope is valid as long as the calls are. Unless the first is in a built-in module, it is Own.
func NewScope(calls []Activation) *Scope {
	scope := &Scope{calls: calls}
	if len(calls) > 0 && calls[0].builtIn() {
		return scope
	}
	return scope.Own()
}

// Own leaves out the calls in built-in modules, whose variables would hide the user's.
func (s *Scope) Own() *Scope {
	if s == nil || !slices.ContainsFunc(s.calls, Activation.builtIn) {
		return s
	}
	return &Scope{calls: slices.DeleteFunc(slices.Clone(s.calls), Activation.builtIn)}
}

// Varargs is what "..." holds in the innermost call, and so the arguments for code that runs in the scope.
func (s *Scope) Varargs() []lua.LValue {
	if s == nil || len(s.calls) == 0 {
		return nil
	}
	f, values := s.calls[0].frame, s.calls[0].thread.registers.values
	if first := f.base + 1 + int(f.fn.Proto.NumParameters); f.fn.Proto.IsVarArg != 0 && first < f.locals {
		return slices.Clone(values[first:f.locals])
	}
	return nil
}

func (vm *VM) find(scope *Scope, name string) (Variable, bool) {
	if scope != nil && !slices.Contains(scope.redeclared, name) {
		for i, call := range scope.calls {
			if v, found := call.variable(name); found {
				return v, true
			}
			if i == 0 && usesGlobal(call.frame.fn.Proto, name) { // the name must mean what it does on that line
				return Variable{}, false
			}
		}
	}
	cell := vm.kept[name].cell
	return Variable{Name: name, cell: cell}, cell != nil
}

// Knows reports whether a name is a variable of the scope, and so no global.
func (vm *VM) Knows(scope *Scope, name string) bool {
	_, found := vm.find(scope, name)
	return found
}

// Lookup reads a variable of the scope, or else a global. It runs no Lua code.
func (vm *VM) Lookup(scope *Scope, name string) lua.LValue {
	if v, found := vm.find(scope, name); found {
		return v.Value()
	}
	return vm.L.G.Global.RawGetString(name)
}

// Names lists the variables of the scope in alphabetical order.
func (vm *VM) Names(scope *Scope) []string {
	names := slices.Collect(maps.Keys(vm.kept))
	if scope != nil {
		for _, call := range scope.calls {
			for _, v := range call.Variables() {
				names = append(names, v.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// LoadScript is Load for the main script. Each of its top-level locals joins every Scope when its declaration has run.
func (vm *VM) LoadScript(source, chunkName string) (*lua.LFunction, error) {
	return vm.loadProgram(vm.L, source, "@"+chunkName, codegen.Outside{Keep: vm.keeper(nil, false)})
}

// LoadEntry is LoadScript for code that can also name the variables of a scope. They are shared, and not
// copied: the entry and its closures assign to the very variables that the script has.
func (vm *VM) LoadEntry(source, chunkName string, scope *Scope) (*lua.LFunction, error) {
	return vm.loadAmong(source, chunkName, scope, vm.keeper(scope, true))
}

// LoadAmong is LoadEntry for code whose own locals end with it.
func (vm *VM) LoadAmong(source, chunkName string, scope *Scope) (*lua.LFunction, error) {
	return vm.loadAmong(source, chunkName, scope, nil)
}

func (vm *VM) loadAmong(source, chunkName string, scope *Scope, keep *lua.LFunction) (*lua.LFunction, error) {
	known := func(name string) bool { return vm.Knows(scope, name) }
	fn, err := vm.loadProgram(vm.L, source, "@"+chunkName, codegen.Outside{Declares: known, Keep: keep})
	if err != nil {
		return nil, err
	}
	return vm.bind(fn.Proto, scope, true), nil
}

// bind makes a function of a chunk whose upvalues are all in the scope.
func (vm *VM) bind(chunk *lua.FunctionProto, scope *Scope, lasts bool) *lua.LFunction {
	fn := vm.L.NewFunctionFromProto(chunk)
	for i, name := range chunk.DbgUpvalues {
		v, _ := vm.find(scope, name)
		fn.Upvalues[i] = v.share(lasts)
	}
	return fn
}

// keeper makes the function that a chunk calls after it has declared top-level locals, with their number.
func (vm *VM) keeper(scope *Scope, typed bool) *lua.LFunction {
	return vm.hide(func(L *lua.LState) int {
		locals := slices.Collect(Activation{innermost(L).parent, vm.threadOf(L)}.locals)
		for _, v := range locals[max(len(locals)-L.ToInt(1), 0):] {
			if vm.kept[v.Name] = (keptLocal{v.share(true), typed}); scope != nil {
				scope.redeclared = append(scope.redeclared, v.Name)
			}
		}
		return 0
	})
}

// Expression is a Lua expression that can be evaluated many times, in any scopes.
type Expression struct {
	vm             *VM
	source, origin string
	names          []string
	// chunks has the code for each choice of which names are variables, a byte for each.
	chunks map[string]*lua.FunctionProto
}

// LoadExpression checks an expression. The error is a *SyntaxError.
func (vm *VM) LoadExpression(text, chunkName string) (*Expression, error) {
	if strings.TrimSpace(text) == "" {
		return nil, &SyntaxError{Chunk: chunkName, Line: 1, Message: "an expression is needed"}
	}
	e := &Expression{vm: vm, source: "return " + text, origin: "@" + chunkName, chunks: map[string]*lua.FunctionProto{}}
	// With every name a variable, the upvalues are the names, and any other choice needs fewer.
	fn, err := vm.loadProgram(vm.L, e.source, e.origin, codegen.Outside{Declares: func(string) bool { return true }})
	if err != nil {
		return nil, err
	}
	e.names = fn.Proto.DbgUpvalues
	return e, nil
}

// Names lists the variables and globals that the expression names.
func (e *Expression) Names() []string { return e.names }

// In returns a function that evaluates the expression in a scope. Call it before the scope's fiber goes on.
func (e *Expression) In(scope *Scope) *lua.LFunction {
	vm := e.vm
	choice := make([]byte, 0, 16)
	for _, name := range e.names {
		if choice = append(choice, 'g'); vm.Knows(scope, name) {
			choice[len(choice)-1] = 'v'
		}
	}
	chunk := e.chunks[string(choice)]
	if chunk == nil {
		fn, _, _ := vm.compile(vm.L, e.source, e.origin, codegen.Outside{Declares: func(name string) bool { return vm.Knows(scope, name) }})
		chunk = fn.Proto
		e.chunks[string(choice)] = chunk
	}
	return vm.bind(chunk, scope, len(chunk.FunctionPrototypes) > 0)
}
