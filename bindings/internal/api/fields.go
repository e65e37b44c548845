package api

import (
	"reflect"
	"strings"
	"unicode"
)

// structField is a Go struct's field as Lua sees it. The tags are:
//
//	name      the Lua name, if not the field's own in snake_case; "-" hides the field
//	doc       one sentence for the reference
//	required  the option must be given
//	min, max  bounds, with a unit if need be; on a list they bound each item
//	enum      the allowed strings, joined by |
//	inf       math.huge is allowed, and for a time means units.Never
//	omit      a zero value is encoded as nil
//	type      the type to document, where the Go type does not tell
type structField struct {
	name  string
	index []int
	tag   reflect.StructTag
	typ   reflect.Type
}

// fieldsOf lists a struct's fields, with those of embedded structs in their place.
func fieldsOf(t reflect.Type) []structField {
	var fields []structField
	for _, f := range reflect.VisibleFields(t) {
		name := f.Tag.Get("name")
		if !f.IsExported() || name == "-" || f.Anonymous && f.Type.Kind() == reflect.Struct {
			continue
		}
		if name == "" {
			name = snakeCase(f.Name)
		}
		fields = append(fields, structField{name, f.Index, f.Tag, f.Type})
	}
	return fields
}

func (r *Runtime) fields(t reflect.Type) []structField {
	fields, ok := r.structs[t]
	if !ok {
		fields = fieldsOf(t)
		r.structs[t] = fields
	}
	return fields
}

func snakeCase(name string) string {
	var out strings.Builder
	letters := []rune(name)
	for i, r := range letters {
		startsWord := i > 0 && unicode.IsUpper(r) &&
			(!unicode.IsUpper(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1]))
		if startsWord {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

// OptionNames lists the Lua names of an options struct's fields.
func OptionNames[T any]() []string {
	var names []string
	for _, f := range fieldsOf(reflect.TypeFor[T]()) {
		names = append(names, f.name)
	}
	return names
}
