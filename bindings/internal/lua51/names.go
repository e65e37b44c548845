package lua51

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"

	"weft/bindings/internal/lua51/codegen"
)

// Declared is what some code makes of its names, wherever in it that happens.
type Declared struct {
	// Top has the locals outside any block or function, Locals has them all, and Globals has those that it assigns.
	Top, Locals, Globals []string
}

// Declarations reads code without running it. Code that is not valid declares nothing.
func (vm *VM) Declarations(source string) (d Declared) {
	fn, _, err := vm.compile(vm.L, source, "", codegen.Outside{})
	if err != nil {
		return d
	}
	for pending := []*lua.FunctionProto{fn.Proto}; len(pending) > 0; pending = pending[1:] {
		proto := pending[0]
		for _, local := range proto.DbgLocals {
			d.Locals = append(d.Locals, local.Name)
		}
		for _, word := range proto.Code {
			if codegen.Opcode(word) == lua.OP_SETGLOBAL {
				d.Globals = append(d.Globals, namesOf(proto)[codegen.Wide(word)])
			}
		}
		pending = append(pending, proto.FunctionPrototypes...)
	}
	d.Top = topLocals(source)
	return d
}

func topLocals(source string) (names []string) {
	chunk, _, _ := parseSource(source, "") // it is empty after an error
	for _, statement := range chunk {
		if local, ok := statement.(*ast.LocalAssignStmt); ok {
			names = append(names, local.Names...)
		}
	}
	return names
}

// Hiding is the scope without these variables of its calls, so that the names mean what they do at the top level.
func (s *Scope) Hiding(names []string) *Scope {
	if s == nil {
		return nil
	}
	return &Scope{calls: s.calls, redeclared: slices.Concat(s.redeclared, names)}
}

// Withhold makes it an error for fn to read some globals.
func (vm *VM) Withhold(fn *lua.LFunction, names []string) {
	globals, meta := fn.Env, vm.L.CreateTable(0, 1)
	meta.RawSetString("__index", vm.L.NewFunction(func(L *lua.LState) int {
		name := L.ToString(2)
		if slices.Contains(names, name) {
			vm.fail(L, "%s is not in scope", name)
		}
		L.Push(globals.RawGetString(name))
		return 1
	}))
	fn.Env = vm.L.CreateTable(0, 0)
	fn.Env.Metatable = meta
}
