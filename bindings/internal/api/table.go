package api

import (
	"iter"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51"
)

// Table is a Lua table, read and written with no metamethods. Two are == if they are the same table.
type Table struct{ table *lua.LTable }

// NewTable makes an empty table.
func (r *Runtime) NewTable() Table { return Table{r.VM.L.CreateTable(0, 0)} }

// NewList makes an empty table with room for n items, to be set in order.
func (r *Runtime) NewList(n int) Table { return Table{r.VM.L.CreateTable(n, 0)} }

// ReserveItems is Reserve for a list of so many numbers.
func (c Call) ReserveItems(n int) { c.Reserve(n * lua51.ValueBytes) }

// AsTable returns a value if it is a table.
func AsTable(value Value) (Table, bool) {
	table, ok := value.(*lua.LTable)
	return Table{table}, ok
}

// DecodeLua makes a Table usable as an argument or an option.
func (t *Table) DecodeLua(r *Runtime, value Value) error {
	return assign(r, &t.table, value, "a table")
}

// EncodeLua makes a Table usable as a result.
func (t Table) EncodeLua(*Runtime) Value { return t.table }

// Value is the table as a value.
func (t Table) Value() Value { return t.table }

// Len is Lua's # operator.
func (t Table) Len() int { return lua51.Len(t.table) }

// Get is t[key].
func (t Table) Get(key Value) Value { return lua51.Get(t.table, key) }

// At is t[i].
func (t Table) At(i int) Value { return lua51.At(t.table, i) }

// Field is t.name.
func (t Table) Field(name string) Value { return t.table.RawGetString(name) }

// Set is t[key] = value, for a key that is neither nil nor NaN.
func (t Table) Set(key, value Value) { lua51.Set(t.table, key, value) }

// SetAt is t[i] = value.
func (t Table) SetAt(i int, value Value) { lua51.SetAt(t.table, i, value) }

// All yields the entries in Lua's order.
func (t Table) All() iter.Seq2[Value, Value] { return Pairs(t.table) }

// Copy makes a table with the same entries and the same metatable.
func (r *Runtime) Copy(t Table) Table {
	duplicate := r.NewTable()
	for key, value := range t.All() {
		duplicate.Set(key, value)
	}
	duplicate.table.Metatable = t.table.Metatable
	return duplicate
}

// OnMissing makes f answer for the keys that a table lacks. Its arguments are the table and the key.
func (r *Runtime) OnMissing(t Table, f Func) {
	meta := r.NewTable()
	meta.Set(String("__index"), r.Function(f))
	t.table.Metatable = meta.table
}

// SetField is t.name = value.
func (t Table) SetField(name string, value Value) { t.table.RawSetString(name, value) }
