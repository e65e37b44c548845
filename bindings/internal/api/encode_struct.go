package api

import (
	"reflect"

	lua "github.com/yuin/gopher-lua"

	"weft/machine/fabric"
	"weft/machine/units"
)

// A call may return thousands of records, so what depends only on their type is worked out once.

// An encoding is Encode for the values of one type.
type encoding func(v reflect.Value) lua.LValue

// A fieldPlan says how to encode one field of a type of struct.
type fieldPlan struct {
	key      lua.LValue
	index    []int
	omitZero bool
	encode   encoding
}

// encodingOf spares numbers and plain structs the copy that an interface would take.
func (r *Runtime) encodingOf(t reflect.Type) encoding {
	switch zero := reflect.Zero(t); {
	case t.Implements(reflect.TypeFor[Encoder]()) || t.Implements(reflect.TypeFor[lua.LValue]()) || t == reflect.TypeFor[fabric.Message]():
	case t == reflect.TypeFor[units.Time]():
		return func(v reflect.Value) lua.LValue { return r.encodeTime(units.Time(v.Int())) }
	case t == reflect.TypeFor[*units.Time]():
		return func(v reflect.Value) lua.LValue {
			if v.IsNil() {
				return lua.LNil
			}
			return r.encodeTime(units.Time(v.Elem().Int()))
		}
	case zero.CanInt():
		return func(v reflect.Value) lua.LValue { return r.VM.Number(float64(v.Int())) }
	case zero.CanFloat():
		return func(v reflect.Value) lua.LValue { return r.VM.Number(v.Float()) }
	case t.Kind() == reflect.Struct:
		return r.encodeStruct
	}
	return func(v reflect.Value) lua.LValue { return r.Encode(v.Interface()) }
}

func (r *Runtime) planOf(t reflect.Type) []fieldPlan {
	plan, known := r.records[t]
	if !known {
		for _, f := range r.decoder.Fields(t) {
			plan = append(plan, fieldPlan{lua.LString(f.Name), f.Index, f.Tag.Get("omit") != "", r.encodingOf(f.Type)})
		}
		r.records[t] = plan
	}
	return plan
}

func (r *Runtime) encodeStruct(v reflect.Value) lua.LValue {
	plan := r.planOf(v.Type())
	record := r.VM.L.CreateTable(0, len(plan))
	for _, f := range plan {
		if field := v.FieldByIndex(f.index); !f.omitZero || !field.IsZero() {
			record.RawSetH(f.key, f.encode(field))
		}
	}
	return record
}
