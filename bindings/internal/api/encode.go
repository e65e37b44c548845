package api

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// Encoder is a type that makes its own Lua value.
type Encoder interface{ EncodeLua(r *Runtime) lua.LValue }

// Encode makes the Lua form of a Go value: seconds for a time, a string for bytes, a list for a
// slice, a record with snake_case keys for a struct, and a handle for a value that has a Class.
func (r *Runtime) Encode(value any) lua.LValue {
	switch value := value.(type) {
	case nil:
		return lua.LNil
	case lua.LValue:
		if v := reflect.ValueOf(value); v.Kind() == reflect.Pointer && v.IsNil() {
			return lua.LNil
		}
		return value
	case int:
		return lua.LNumber(value)
	case float64:
		return lua.LNumber(value)
	case units.Time:
		return r.encodeTime(value)
	case []byte:
		return lua.LString(value)
	case fabric.Message:
		return r.EncodeMessage(value)
	case *sim.Process:
		if value != nil {
			return r.processHandle(value)
		}
	case *fabric.Node:
		if handle := r.unique[value]; handle != nil {
			return handle
		}
	}
	return r.encodeReflected(reflect.ValueOf(value))
}

func (r *Runtime) encodeReflected(v reflect.Value) lua.LValue {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return lua.LNil
	}
	if encoder, ok := v.Interface().(Encoder); ok {
		return encoder.EncodeLua(r)
	}
	switch v.Kind() {
	case reflect.Bool:
		return lua.LBool(v.Bool())
	case reflect.String:
		return lua.LString(v.String())
	case reflect.Pointer:
		if r.shapeOf(v.Interface()) != nil {
			return r.Handle(v.Interface())
		}
		return r.Encode(v.Elem().Interface())
	case reflect.Slice, reflect.Array:
		list, encode := r.VM.L.CreateTable(v.Len(), 0), r.encodingOf(v.Type().Elem())
		for i := range v.Len() {
			list.RawSetInt(i+1, encode(v.Index(i)))
		}
		return list
	case reflect.Map:
		return r.encodeMap(v)
	case reflect.Struct:
		return r.encodeStruct(v)
	default:
		return lua.LNumber(v.Convert(reflect.TypeFor[float64]()).Float())
	}
}

func (r *Runtime) encodeTime(t units.Time) lua.LValue {
	if t == units.Never {
		return lua.LNumber(math.Inf(1))
	}
	return r.VM.Number(t.Seconds())
}

// encodeMap sorts the keys, since Lua's tables keep the order of insertion.
func (r *Runtime) encodeMap(v reflect.Value) lua.LValue {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int {
		switch {
		case a.CanInt():
			return cmp.Compare(a.Int(), b.Int())
		case a.CanUint():
			return cmp.Compare(a.Uint(), b.Uint())
		}
		return cmp.Compare(a.String(), b.String())
	})
	table := r.VM.L.CreateTable(0, len(keys))
	for _, key := range keys {
		lua51.Set(table, r.Encode(key.Interface()), r.Encode(v.MapIndex(key).Interface()))
	}
	return table
}
