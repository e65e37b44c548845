package api

import (
	"maps"
	"reflect"
	"weak"

	lua "github.com/yuin/gopher-lua"
)

// fleetingHandles has the one handle of each value of a Fleeting class, and keeps neither alive.
// It goes by address, which cannot pass to another value while the handle holds this one.
type fleetingHandles struct {
	byAddress map[uintptr]weak.Pointer[lua.LUserData]
	sweepAt   int
}

func (f *fleetingHandles) find(value any) *lua.LUserData {
	return f.byAddress[reflect.ValueOf(value).Pointer()].Value()
}

func (f *fleetingHandles) add(handle *lua.LUserData) {
	if f.byAddress == nil {
		f.byAddress = map[uintptr]weak.Pointer[lua.LUserData]{}
	} else if len(f.byAddress) > f.sweepAt {
		maps.DeleteFunc(f.byAddress, func(_ uintptr, old weak.Pointer[lua.LUserData]) bool { return old.Value() == nil })
		f.sweepAt = 2 * len(f.byAddress)
	}
	f.byAddress[reflect.ValueOf(handle.Value).Pointer()] = weak.Make(handle)
}
