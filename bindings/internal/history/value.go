package history

import (
	"math"
	"slices"
	"strings"

	"weft/bindings/internal/api"
	"weft/bindings/internal/inspect"
	"weft/lib/table"
)

const (
	// maxCopied bounds what is kept of an entry's values: a unit for each value, and for each 16 bytes of text.
	maxCopied = 20_000
	maxDepth  = 40
	lineWidth = 100
)

// Value is a copy of a Lua value that belongs to no session: nil, a bool, a float64, a string or a list of Fields.
// Whatever cannot be compared is a string that names it.
type Value struct{ plain any }

// Field is one entry of a table.
type Field struct{ Key, Value Value }

// Copy takes values out of their session, without running any Lua code. It reports false if they are too large.
func Copy(r *api.Runtime, values []api.Value) ([]Value, bool) {
	c, copies := copier{runtime: r}, make([]Value, len(values))
	for i, value := range values {
		copies[i] = c.copy(value)
	}
	if c.size > maxCopied {
		return nil, false
	}
	return copies, true
}

type copier struct {
	runtime *api.Runtime
	open    []api.Table
	size    int
}

func (c *copier) copy(value api.Value) Value {
	c.size += 1 + len(api.TextOf(value))/16
	plain, isPlain := api.Plain(value)
	t, isTable := api.AsTable(value)
	switch x, _ := plain.(float64); {
	case math.IsNaN(x):
		return Value{"nan"}
	case isPlain || api.IsNil(value):
		return Value{plain}
	case !isTable:
		return Value{c.runtime.Label(value)}
	case slices.Contains(c.open, t):
		return Value{"<cycle>"}
	case len(c.open) == maxDepth:
		return Value{"{...}"}
	}
	c.open = append(c.open, t)
	fields := []Field{}
	for key, item := range t.All() {
		if c.size > maxCopied {
			break
		}
		field := Field{c.copy(key), c.copy(item)}
		if api.IsTable(key) { // no other table could equal it
			field.Key = Value{field.Key.literal("")}
		}
		fields = append(fields, field)
	}
	c.open = c.open[:len(c.open)-1]
	return Value{fields}
}

// rowsValue is a list of records.
func rowsValue(rows *table.Table) Value {
	list := []Field{}
	for i, row := range rows.Rows {
		record := []Field{}
		for column, cell := range row {
			if x, _ := cell.(float64); math.IsNaN(x) {
				cell = "nan"
			}
			if cell != nil {
				record = append(record, Field{Value{rows.Columns[column]}, Value{cell}})
			}
		}
		list = append(list, Field{Value{float64(i + 1)}, Value{record}})
	}
	return Value{list}
}

// EncodeLua puts the value into a session.
func (v Value) EncodeLua(r *api.Runtime) api.Value {
	fields, isTable := v.plain.([]Field)
	if !isTable {
		return r.Encode(v.plain)
	}
	t := r.NewTable()
	for _, field := range fields {
		t.Set(field.Key.EncodeLua(r), field.Value.EncodeLua(r))
	}
	return t.Value()
}

// literal is Lua source for exactly this value.
func (v Value) literal(indent string) string {
	switch plain := v.plain.(type) {
	case string:
		return inspect.Quote(plain)
	case float64:
		if math.IsInf(plain, 0) {
			return strings.Replace(api.Typed(api.Number(math.Copysign(1, plain))), "1", "math.huge", 1)
		}
		return api.Typed(api.Number(plain))
	case bool:
		if plain {
			return "true"
		}
		return "false"
	case []Field:
		return tableLiteral(plain, indent)
	}
	return "nil"
}

func tableLiteral(fields []Field, indent string) string {
	parts, inner, listed := make([]string, len(fields)), indent+"  ", 0
	for i, field := range fields {
		parts[i] = field.Value.literal(inner)
		switch name, _ := field.Key.plain.(string); {
		case i == listed && field.Key.plain == float64(i+1):
			listed++
		case inspect.IsName(name) && !isKeyword(name):
			parts[i] = name + " = " + parts[i]
		default:
			parts[i] = "[" + field.Key.literal(inner) + "] = " + parts[i]
		}
	}
	return braces(parts, indent)
}

func braces(parts []string, indent string) string {
	if len(parts) == 0 {
		return "{}"
	}
	if line := "{ " + strings.Join(parts, ", ") + " }"; len(indent)+len(line) <= lineWidth && !strings.Contains(line, "\n") {
		return line
	}
	inner := indent + "  "
	return "{\n" + inner + strings.Join(parts, ",\n"+inner) + ",\n" + indent + "}"
}

func isKeyword(name string) bool {
	return strings.Contains(" and break do else elseif end false for function goto if in local nil not or repeat return then true until while ", " "+name+" ")
}
