package lua51

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
)

func (vm *VM) openOperators() {
	vm.operators = codegen.Operators{
		Concat:    vm.hide(vm.concat),
		Mod:       vm.arithmeticOperator('%', "__mod"),
		Pow:       vm.arithmeticOperator('^', "__pow"),
		Len:       vm.hide(vm.length),
		ForBounds: vm.hide(vm.forBounds),
	}
}

// hide makes a function that stands for an instruction, and so is no level of the stack.
func (vm *VM) hide(fn lua.LGFunction) *lua.LFunction {
	f := vm.L.NewFunction(fn)
	vm.hidden[f] = true
	return f
}

// stringMetatable also takes over arithmetic on strings, which the interpreter would read with Go's syntax.
func (vm *VM) stringMetatable(library *lua.LTable) *lua.LTable {
	meta := vm.L.CreateTable(0, 6)
	meta.RawSetString("__index", library)
	for i, event := range []string{"__add", "__sub", "__mul", "__div"} {
		meta.RawSetString(event, vm.arithmeticOperator("+-*/"[i], event))
	}
	meta.RawSetString("__unm", vm.hide(func(L *lua.LState) int {
		x, ok := asNumber(L.Get(1))
		if !ok {
			vm.badOperand(L, arithmetic, 1)
		}
		return push(L, lua.LNumber(-x))
	}))
	return meta
}

// badOperand blames an operator function's nth argument.
func (vm *VM) badOperand(L *lua.LState, action string, n int) {
	vm.fail(L, "%s", attempt(action, innermost(L).parent.operand(n-1), L.Get(n).Type().String()))
}

// binaryMetamethod finds the handler for a pair of operands, passing over this package's own.
func (vm *VM) binaryMetamethod(a, b lua.LValue, event string) lua.LValue {
	for _, v := range [...]lua.LValue{a, b} {
		method := vm.metamethod(v, event)
		if fn, _ := method.(*lua.LFunction); method != lua.LNil && !vm.hidden[fn] {
			return method
		}
	}
	return nil
}

func (vm *VM) arithmeticOperator(symbol byte, event string) *lua.LFunction {
	return vm.hide(func(L *lua.LState) int {
		a, b := L.Get(1), L.Get(2)
		x, firstOK := asNumber(a)
		y, secondOK := asNumber(b)
		if firstOK && secondOK {
			L.Push(vm.Number(codegen.Arithmetic(symbol, x, y)))
			return 1
		}
		method := vm.binaryMetamethod(a, b, event)
		if method == nil && firstOK {
			vm.badOperand(L, arithmetic, 2)
		} else if method == nil {
			vm.badOperand(L, arithmetic, 1)
		}
		return push(L, call(L, method, a, b))
	})
}

// concat works from the right, joining each run of strings and numbers in one step.
func (vm *VM) concat(L *lua.LState) int {
	var room [8]string
	for top := L.GetTop(); top > 1; top = L.GetTop() {
		parts, size := room[:0], 0
		for i := top; i > 0; i-- {
			text, ok := asString(L.Get(i))
			if !ok {
				break
			}
			parts, size = append(parts, text), size+len(text)
		}
		if len(parts) < 2 {
			vm.concatObjects(L, top)
			continue
		}
		vm.reserveString(L, size)
		slices.Reverse(parts)
		L.SetTop(top - len(parts))
		L.Push(lua.LString(strings.Join(parts, "")))
	}
	return 1
}

func (vm *VM) concatObjects(L *lua.LState, top int) {
	a, b := L.Get(top-1), L.Get(top)
	method := vm.binaryMetamethod(a, b, "__concat")
	if method == nil && lua.LVCanConvToString(a) {
		vm.badOperand(L, "concatenate", top)
	} else if method == nil {
		vm.badOperand(L, "concatenate", top-1)
	}
	L.Replace(top-1, call(L, method, a, b))
	L.Pop(1)
}

func (vm *VM) length(L *lua.LState) int {
	switch v := L.Get(1).(type) {
	case lua.LString:
		L.Push(vm.computed(float64(len(v))))
	case *lua.LTable:
		L.Push(vm.computed(float64(Len(v))))
	default:
		method := vm.metamethod(v, "__len")
		if method == lua.LNil {
			vm.badOperand(L, "get length of", 1)
		}
		L.Push(call(L, method, v, lua.LNil))
	}
	return 1
}

func (vm *VM) forBounds(L *lua.LState) int {
	for i, role := range [...]string{"initial value", "limit", "step"} {
		v := L.Get(i + 1)
		if _, ok := v.(lua.LNumber); ok {
			continue
		}
		x, ok := asNumber(v)
		if !ok {
			vm.fail(L, "'for' %s must be a number", role)
		}
		L.Replace(i+1, lua.LNumber(x))
	}
	return 3
}
