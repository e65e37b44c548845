package lua51

import (
	"context"
	"unsafe"

	lua "github.com/yuin/gopher-lua"
)

// This file is all the unsafe code in bindings. "The unsafe layer" in docs/architecture.md gives
// what the uses for speed gain.
//
// The mirrors of gopher-lua's private structures are needed for correctness: its public API offers
// no way to replace the dispatch loop, which hooks, interrupts and sparse tables depend on. They
// assume the layout and meaning that the fields have in one version. startup.go refuses any other,
// and TestLayouts fails if a field moves. The short cuts of interpret*.go, lookup.go and park.go
// use the same mirrors for speed. TestCases and the self-test in startup.go guard them.

// frame has the layout of a call frame. The public API hides the program counter, without which an
// error cannot name a variable, and misnumbers levels after a tail call.
type frame struct {
	index  int
	fn     *lua.LFunction
	parent *frame
	pc     int // of the next instruction
	// The registers of the function itself, its first local and its first result.
	base, locals, results int
	arguments, wanted     int
	tailCalls             int
}

// callStack has the layout of a call stack that grows by segments.
type callStack struct {
	segments []*segment
	current  uint16
	used     uint8 // frames of the current segment
}

type segment [lua.FramesPerSegment]frame

// registers has the layout of a thread's stack of values.
type registers struct {
	values      []lua.LValue
	top         int
	step, limit int
	_           unsafe.Pointer
	owner       boxed[lua.LState]
}

// boxed has the layout of an interface that holds a *T, or a T that is no pointer.
type boxed[T any] struct {
	methods unsafe.Pointer
	value   *T
}

// stateParts has the layout of a thread.
type stateParts struct {
	_         [unsafe.Offsetof(lua.LState{}.Options)]byte
	_         lua.Options
	_         int32
	registers *registers
	calls     boxed[callStack]
	_         unsafe.Pointer
	frame     *frame
	_         [2]uintptr
	keepsOpen bool // an error does not part closures from the thread's variables
	loop      func(*lua.LState, *frame)
	context   context.Context
	_         func()
}

func stateOf(L *lua.LState) *stateParts { return (*stateParts)(unsafe.Pointer(L)) }

// Footprint gives the addresses of what the caller of a Go function reads on its return: its
// thread, its closure and its list of upvalues. They are for speed, as hints to prefetch, and
// assume that nothing is read through them. TestFootprintIsWhatTheCallerReads guards their choice.
func Footprint(L *lua.LState) (thread, closure, upvalues uintptr) {
	if f := innermost(L); f != nil && f.parent != nil {
		closure, upvalues = uintptr(unsafe.Pointer(f.parent.fn)), uintptr(unsafe.Pointer(unsafe.SliceData(f.parent.fn.Upvalues)))
	}
	return uintptr(unsafe.Pointer(L)), closure, upvalues
}

// innermost returns the frame that L is running, or nil.
func innermost(L *lua.LState) *frame { return stateOf(L).frame }

// instructions holds gopher-lua's function for each opcode. One returns 1 when the frame base has returned.
//
// It is needed for correctness, as the rest of our dispatch loop. The linker checks neither its type
// nor that it exists, so it assumes both; TestTheSelfTestRunsEveryBorrowedInstruction guards that.
//
//go:linkname instructions github.com/yuin/gopher-lua.jumpTable
var instructions [lua.OP_NOP + 1]func(L *lua.LState, instruction uint32, base *frame) int //nolint:gochecknoglobals // it is only read

// protoParts has the layout of a function's prototype.
type protoParts struct {
	_     [unsafe.Offsetof(lua.FunctionProto{}.DbgUpvalues)]byte
	_     []string
	names []string // of globals and fields
}

func namesOf(p *lua.FunctionProto) []string { return (*protoParts)(unsafe.Pointer(p)).names }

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

// Number makes a Lua value of x at a fraction of the cost of converting it, by allocating for many at once.
// It is for speed, and assumes that an interface holds a float64 by a pointer, which may point into
// an array. TestNumbersFromBlocksAreOrdinaryValues guards that.
func (vm *VM) Number(x float64) lua.LValue {
	if vm.numbersLeft == 0 {
		vm.numbers, vm.numbersLeft = new([numberBlock]float64), numberBlock
	}
	vm.numbersLeft--
	home := &vm.numbers[vm.numbersLeft%numberBlock]
	*home = x
	var value lua.LValue = lua.LNumber(0)
	(*boxed[float64])(unsafe.Pointer(&value)).value = home
	return value
}

// numberBlock is small because one number that stays alive keeps its whole block.
const numberBlock = 32
