package api

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/machine/fabric"
	"weft/machine/units"
)

// Entry documents one option, or one field of a record.
type Entry struct {
	Name, Type, Default, Doc string
	Required                 bool
}

// Entries documents a Func's Options or Record. The fields of a nested struct have dotted names.
func (r *Runtime) Entries(record any) []Entry {
	if record == nil {
		return nil
	}
	return r.entries("", reflect.ValueOf(record))
}

func (r *Runtime) entries(prefix string, v reflect.Value) []Entry {
	var entries []Entry
	for _, f := range r.fields(v.Type()) {
		value := reflect.Indirect(v.FieldByIndex(f.index))
		entries = append(entries, Entry{
			Name: prefix + f.name, Type: r.luaType(f.typ, f.tag), Default: showDefault(value),
			Doc: f.tag.Get("doc"), Required: f.tag.Get("required") != "",
		})
		inner, step := f.typ, "."
		for (inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice) && len(r.candidates(inner)) == 0 {
			if inner.Kind() == reflect.Slice {
				step = "[]."
			}
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && r.isOptions(inner) && inner.PkgPath() != reflect.TypeFor[lua.LTable]().PkgPath() && strings.Count(prefix, ".") < 3 {
			if !value.IsValid() || value.Type() != inner {
				value = reflect.Zero(inner)
			}
			entries = append(entries, r.entries(prefix+f.name+step, value)...)
		}
	}
	return entries
}

func (r *Runtime) luaType(t reflect.Type, tag reflect.StructTag) string {
	switch {
	case tag.Get("type") != "":
		return tag.Get("type")
	case dimensionOf(t) != units.Plain:
		return string(dimensionOf(t))
	case len(r.candidates(t)) > 0:
		return r.className(t)
	case t == reflect.TypeFor[fabric.Message]():
		return "message"
	case t == reflect.TypeFor[*lua.LFunction]():
		return "function"
	case t.Kind() == reflect.String && tag.Get("enum") != "":
		return `"` + strings.ReplaceAll(tag.Get("enum"), "|", `"|"`) + `"`
	case t.Kind() == reflect.String:
		return "string"
	case t == reflect.TypeFor[[]byte]():
		return "string|integer[]"
	case reflect.Zero(t).CanInt(), reflect.Zero(t).CanUint():
		return "integer"
	}
	switch t.Kind() {
	case reflect.Bool:
		return "boolean"
	case reflect.Float32, reflect.Float64:
		return "number"
	case reflect.Pointer:
		return r.luaType(t.Elem(), tag)
	case reflect.Slice, reflect.Array:
		item := r.luaType(t.Elem(), tag)
		if strings.Contains(item, "|") {
			item = "(" + item + ")"
		}
		return item + "[]"
	case reflect.Map:
		return "table<" + r.luaType(t.Key(), "") + ", " + r.luaType(t.Elem(), tag) + ">"
	case reflect.Struct:
		return "table"
	default:
		return "any"
	}
}

func showDefault(v reflect.Value) string {
	switch {
	case !v.IsValid() || v.IsZero() || v.Kind() == reflect.Struct:
		return ""
	case v.Kind() == reflect.String:
		return strconv.Quote(v.String())
	case v.Kind() == reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = fmt.Sprint(v.Index(i).Interface())
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return fmt.Sprint(v.Interface())
}
