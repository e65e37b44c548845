package lua51

import (
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// This file is the only one that reaches into gopher-lua's private structures.
// TestLayouts fails if a new version changes them.

// frame has the layout of a call frame, which is only ever read. The public API hides the program
// counter, without which an error cannot name a variable, and misnumbers levels after a tail call.
type frame struct {
	index     int
	fn        *lua.LFunction
	parent    *frame
	pc        int // of the next instruction
	_         [5]int
	tailCalls int
}

// innermost returns the frame that L is running, or nil.
func innermost(L *lua.LState) *frame {
	debug, _ := L.GetStack(0)
	return *(**frame)(unsafe.Pointer(debug))
}

// tableParts has the layout of a table. The public API never gives back the room of deleted entries.
type tableParts struct {
	_         lua.LValue
	array     []lua.LValue
	byValue   map[lua.LValue]lua.LValue
	byString  map[string]lua.LValue
	keys      []lua.LValue       // every key that was ever in the two maps, in order
	positions map[lua.LValue]int // in keys
}

func partsOf(t *lua.LTable) *tableParts { return (*tableParts)(unsafe.Pointer(t)) }

// debug wraps f for the functions of the public API.
func (f *frame) debug() *lua.Debug {
	debug := &lua.Debug{}
	*(**frame)(unsafe.Pointer(debug)) = f
	return debug
}
