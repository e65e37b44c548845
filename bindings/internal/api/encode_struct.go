package api

import (
	"reflect"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51"
	"weft/machine/fabric"
	"weft/machine/units"
)

// A call may return thousands of records, so what depends only on their type is worked out once.

// An encoding is Encode for the values of one type.
type encoding func(v reflect.Value) lua.LValue

// A recordPlan says how to encode a type of struct.
type recordPlan struct {
	layout *lua51.Layout
	fields []fieldPlan
}

type fieldPlan struct {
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

func (r *Runtime) planOf(t reflect.Type) *recordPlan {
	plan := r.records[t]
	if plan == nil {
		plan = new(recordPlan)
		var names []string
		for _, f := range r.decoder.Fields(t) {
			names, plan.fields = append(names, f.Name), append(plan.fields, fieldPlan{f.Index, f.Tag.Get("omit") != "", r.encodingOf(f.Type)})
		}
		plan.layout, r.records[t] = lua51.NewLayout(names), plan
	}
	return plan
}

func (r *Runtime) encodeStruct(v reflect.Value) lua.LValue {
	plan, values := r.planOf(v.Type()), make([]lua.LValue, 0, 16)
	for i := range plan.fields {
		f := &plan.fields[i]
		if field := v.FieldByIndex(f.index); f.omitZero && field.IsZero() {
			values = append(values, lua.LNil)
		} else {
			values = append(values, f.encode(field))
		}
	}
	return r.VM.Record(plan.layout, values)
}
