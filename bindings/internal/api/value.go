package api

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51"
)

// Value is any Lua value. A family holds it, compares it with ==, and looks into it only with this package.
// It is the interpreter's own interface, so that carrying one costs nothing.
type Value = lua.LValue

// Function is a Lua function, for Callback or Spawn.
type Function = lua.LFunction

// Nil is Lua's nil.
func Nil() Value { return lua.LNil }

// Number makes a Lua number.
func Number(x float64) Value { return lua.LNumber(x) }

// Number makes a Lua number, cheaply.
func (r *Runtime) Number(x float64) Value { return r.VM.Number(x) }

// String makes a Lua string.
func String(text string) Value { return lua.LString(text) }

// IsNil reports whether a value is Lua's nil, or an option that was not given.
func IsNil(value Value) bool { return value == nil || value == lua.LNil }

// IsTrue reports whether a value is neither nil nor false.
func IsTrue(value Value) bool { return lua.LVAsBool(value) }

// IsTable reports whether a value is a table.
func IsTable(value Value) bool {
	_, ok := value.(*lua.LTable)
	return ok
}

// AsNumber returns a value if it is a number. Like its siblings, it converts nothing.
func AsNumber(value Value) (float64, bool) {
	x, ok := value.(lua.LNumber)
	return float64(x), ok
}

// AsString returns a value if it is a string.
func AsString(value Value) (string, bool) {
	text, ok := value.(lua.LString)
	return string(text), ok
}

// AsBool returns a value if it is true or false.
func AsBool(value Value) (flag, ok bool) {
	b, ok := value.(lua.LBool)
	return bool(b), ok
}

// AsFunction returns a value if it is a function.
func AsFunction(value Value) (*Function, bool) {
	fn, ok := value.(*lua.LFunction)
	return fn, ok
}

// Held returns the Go value behind a handle, if it is a T. Unlike Arg and Decode, it accepts a stale handle.
func Held[T any](value Value) (held T, ok bool) {
	if handle, isHandle := value.(*lua.LUserData); isHandle {
		held, ok = handle.Value.(T)
	}
	return held, ok
}

// Plain is the Go form of a number, a string or a boolean.
func Plain(value Value) (any, bool) {
	switch value := value.(type) {
	case lua.LNumber:
		return float64(value), true
	case lua.LString:
		return string(value), true
	case lua.LBool:
		return bool(value), true
	}
	return nil, false
}

// Typed is a value as one would type it on the command line.
func Typed(value Value) string {
	if n, ok := value.(lua.LNumber); ok {
		if text := lua51.FormatNumber(float64(n)); readsBackAs(text, float64(n)) {
			return text
		}
		return fmt.Sprint(float64(n))
	}
	if IsNil(value) {
		return ""
	}
	return value.String()
}

func readsBackAs(text string, n float64) bool {
	back, ok := lua51.ParseNumber(text)
	return !ok || back == n
}

// TextOf is a string, or a number as Lua writes it, and "" for anything else.
func TextOf(value Value) string { return lua.LVAsString(value) }
