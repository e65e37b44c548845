package lua51

import (
	"fmt"
	"maps"
	"weak"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/number"
)

// ToString converts a value as tostring does. A __tostring metamethod runs on L, unprotected.
func (vm *VM) ToString(L *lua.LState, v lua.LValue) string {
	text, ok := asString(vm.toValue(L, v))
	if !ok {
		vm.fail(L, "'__tostring' must return a string")
	}
	return text
}

func (vm *VM) toValue(L *lua.LState, v lua.LValue) lua.LValue {
	if method := vm.metamethod(v, "__tostring"); method != lua.LNil {
		if L == vm.L {
			return vm.convertAside(method, v)
		}
		return call(L, method, v)
	}
	switch x := v.(type) {
	case lua.LString:
		return v
	case lua.LNumber:
		return lua.LString(number.Format(float64(x)))
	case lua.LBool, *lua.LNilType:
		return lua.LString(v.String())
	}
	return lua.LString(fmt.Sprintf("%s: 0x%08x", v.Type(), vm.serials.of(v)))
}

// convertAside serves callers that hold only the root state, and so cannot catch an error.
func (vm *VM) convertAside(method, v lua.LValue) lua.LValue {
	results, err := vm.NewFiber().Call(method, v)
	if err != nil || len(results) == 0 || !lua.LVCanConvToString(results[0]) {
		return lua.LString(v.Type().String() + " (its __tostring failed)")
	}
	return results[0]
}

// serials numbers objects in order of first printing, without keeping them alive.
type serials struct {
	numbers       map[any]serial
	last, sweepAt int
}

type serial struct {
	number int
	alive  func() bool
}

func (s *serials) of(v lua.LValue) int {
	switch v := v.(type) {
	case *lua.LTable:
		return serialOf(s, v)
	case *lua.LFunction:
		return serialOf(s, v)
	case *lua.LUserData:
		return serialOf(s, v)
	case *lua.LState:
		return serialOf(s, v)
	}
	return 0
}

func serialOf[T any](s *serials, object *T) int {
	key := weak.Make(object)
	if known, ok := s.numbers[key]; ok {
		return known.number
	}
	if s.numbers == nil {
		s.numbers = map[any]serial{}
	}
	if len(s.numbers) >= s.sweepAt {
		maps.DeleteFunc(s.numbers, func(_ any, known serial) bool { return !known.alive() })
		s.sweepAt = 2*len(s.numbers) + 1024
	}
	s.last++
	s.numbers[key] = serial{s.last, func() bool { return key.Value() != nil }}
	return s.last
}
