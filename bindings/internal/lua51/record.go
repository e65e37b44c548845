package lua51

import (
	"maps"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// A Layout makes tables that have the same names in the same order. Copying their order is several times as quick as building it.
type Layout struct {
	keys      []lua.LValue
	positions map[lua.LValue]int // it is shorter than keys if a name is repeated
}

// NewLayout takes the names in order.
func NewLayout(names []string) *Layout {
	l := &Layout{positions: make(map[lua.LValue]int, len(names))}
	for i, name := range names {
		l.keys = append(l.keys, lua.LString(name))
		l.positions[l.keys[i]] = i
	}
	return l
}

// Record makes an ordinary table, with a value for each name. One that is nil is left out.
func (vm *VM) Record(l *Layout, values []lua.LValue) *lua.LTable {
	t := vm.L.CreateTable(0, len(values))
	if len(values) == 0 || len(l.positions) < len(l.keys) || slices.ContainsFunc(values, isNil) {
		for i, value := range values {
			t.RawSetH(l.keys[i], value)
		}
		return t
	}
	p := partsOf(t)
	p.keys, p.positions = slices.Clone(l.keys), maps.Clone(l.positions)
	for i, value := range values {
		p.byString[string(l.keys[i].(lua.LString))] = value
	}
	return t
}
