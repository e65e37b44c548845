package api

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51"
	"weft/lib/option"
	"weft/machine/fabric"
)

// Pairs yields a table's entries in Lua's order, which unlike LTable.ForEach is the same in every run.
func Pairs(table *lua.LTable) iter.Seq2[lua.LValue, lua.LValue] {
	return func(yield func(key, value lua.LValue) bool) {
		for key, value := lua51.Next(table, lua.LNil); key != lua.LNil && yield(key, value); {
			key, value = lua51.Next(table, key)
		}
	}
}

// Decode reads value into what target points to, checking it as every argument is checked.
func (r *Runtime) Decode(value lua.LValue, target any) error { return r.decoder.Decode(value, target) }

// List returns the items of a table that has the keys 1 to n and no others.
func (r *Runtime) List(value lua.LValue) ([]lua.LValue, error) {
	length, err := r.decoder.Length(value)
	if err != nil {
		return nil, err
	}
	items := make([]lua.LValue, 0, length)
	for _, item := range Pairs(value.(*lua.LTable)) {
		items = append(items, item)
	}
	return items, nil
}

// luaValues is the option.Source of a runtime.
type luaValues struct{ *Runtime }

func (luaValues) IsTable(value any) bool {
	_, ok := value.(*lua.LTable)
	return ok
}

func (luaValues) Next(table, after any) (key, value any) {
	last := lua.LNil
	if after != nil {
		last = after.(lua.LValue)
	}
	if key, value := lua51.Next(table.(*lua.LTable), last); key != lua.LNil {
		return key, value
	}
	return nil, nil
}

func (s luaValues) Brief(value any) string { return s.Runtime.Brief(value.(lua.LValue)) }

func (s luaValues) Decode(given any, into reflect.Value) (bool, error) {
	r, value := s.Runtime, given.(lua.LValue)
	if into.Kind() == reflect.Pointer {
		return r.decodePointer(value, into)
	}
	switch target := into.Addr().Interface().(type) {
	case Decoder:
		return true, target.DecodeLua(r, value)
	case *lua.LValue:
		*target = value
		return true, nil
	case *fabric.Message:
		return true, r.decodeMessage(value, target)
	case *[]byte:
		text, ok := value.(lua.LString)
		if ok {
			*target = []byte(text)
		}
		return ok, nil
	}
	if into.Kind() == reflect.Interface {
		return true, r.decodeHandle(value, into)
	}
	return false, nil
}

// decodePointer goes by the type, since reflect is slow to take the address of a pointer.
func (r *Runtime) decodePointer(value lua.LValue, into reflect.Value) (known bool, err error) {
	switch t := into.Type(); {
	case t == reflect.TypeFor[*lua.LTable]():
		return true, assign(r, into.Addr().Interface().(**lua.LTable), value, "a table")
	case t == reflect.TypeFor[*lua.LFunction]():
		return true, assign(r, into.Addr().Interface().(**lua.LFunction), value, "a function")
	case t == reflect.TypeFor[*option.Table]():
		return true, r.decodeOptionTable(value, into.Addr().Interface().(**option.Table))
	case len(r.candidates(t)) > 0:
		return true, r.decodeHandle(value, into)
	}
	return false, nil
}

func assign[T lua.LValue](r *Runtime, target *T, value lua.LValue, want string) error {
	typed, ok := value.(T)
	if !ok {
		return r.Mismatch(want, value)
	}
	*target = typed
	return nil
}

func (r *Runtime) decodeHandle(value lua.LValue, into reflect.Value) error {
	handle, ok := value.(*lua.LUserData)
	if !ok || handle.Value == nil || !reflect.TypeOf(handle.Value).AssignableTo(into.Type()) {
		return r.Mismatch(withArticle(r.className(into.Type())), value)
	}
	if err := r.checkFresh(handle); err != nil {
		return err
	}
	into.Set(reflect.ValueOf(handle.Value))
	return nil
}

// isOptions reports whether a struct type is decoded field by field from a table.
func (r *Runtime) isOptions(t reflect.Type) bool {
	return t != reflect.TypeFor[fabric.Message]() && !reflect.PointerTo(t).Implements(reflect.TypeFor[Decoder]())
}

// className is what Lua calls values of a handle type.
func (r *Runtime) className(t reflect.Type) string {
	for _, class := range r.classes {
		if class.Type == t {
			return class.Name
		}
	}
	if classes := r.candidates(t); len(classes) > 0 {
		return classes[0].Name
	}
	return option.SnakeCase(t.Name())
}

// Mismatch is the error for a value of the wrong type. Want reads like "a function".
func (r *Runtime) Mismatch(want string, got lua.LValue) error {
	return fmt.Errorf("expected %s, got %s", want, r.Brief(got))
}

// Brief shows a value in an error message.
func (r *Runtime) Brief(value lua.LValue) string {
	switch value := value.(type) {
	case lua.LString:
		return option.Brief(string(value))
	case lua.LNumber:
		return lua51.FormatNumber(float64(value))
	case lua.LBool, *lua.LNilType:
		return value.String()
	case *lua.LUserData:
		if s := r.shapeOf(value.Value); s != nil {
			return withArticle(s.classNames[0])
		}
	}
	return withArticle(value.Type().String())
}

func withArticle(noun string) string {
	spelledOut := slices.Contains([]string{"fm", "mxn", "mcast", "rmap", "rti"}, strings.Split(noun, "_")[0])
	if spelledOut || strings.ContainsAny(noun[:1], "aeio") {
		return "an " + noun
	}
	return "a " + noun
}
