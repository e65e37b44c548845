package lua51

import (
	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
)

// Steps counts the points at which Lua code looks for an interrupt: jumps, calls, and the turns of long library functions.
// The count is the same in every run, so a second run can be interrupted exactly where the first was.
// A VM that counts notices an interrupt nowhere else.
type Steps struct {
	Count uint64
	// Ring is called when Count reaches Alarm. An error from it aborts the code as an interrupt does.
	Alarm uint64
	Ring  func() error
	// AbortedAt is the step at which an interrupt first ended Lua code, or 0.
	AbortedAt uint64
	// Outer counts for the session that this one runs inside, if that counts too.
	Outer *Steps

	suspended bool
}

// Uncounted calls fn, whose Lua code must leave no mark on the run.
func (vm *VM) Uncounted(fn func()) {
	steps := vm.config.Steps
	defer func(unasked int) { steps.suspended, vm.unasked = false, unasked }(vm.unasked)
	steps.suspended = true
	fn()
}

// pollAtStep leaves out the instructions that look for an interrupt only when a cache has missed.
func (t *thread) pollAtStep() {
	switch codegen.Opcode(innermost(&t.state).instruction()) {
	case lua.OP_JMP, lua.OP_FORLOOP, lua.OP_TFORLOOP, lua.OP_CALL, lua.OP_TAILCALL:
	default:
		if t.vm.config.Steps != nil {
			return
		}
	}
	t.vm.poll(t.L)
}

// poll aborts the running fiber if there is an interrupt. Long library calls use it too.
func (vm *VM) poll(L *lua.LState) {
	pending := vm.interrupt.Load()
	if pending == nil {
		return
	}
	err := *pending
	for s := vm.config.Steps; s != nil && !s.suspended; s = s.Outer {
		if s.Count++; s.Count == s.Alarm {
			if rung := s.Ring(); rung != nil {
				err = rung
			}
		}
	}
	if err == nil {
		return
	}
	for s := vm.config.Steps; s != nil && !s.suspended; s = s.Outer {
		if s.AbortedAt == 0 {
			s.AbortedAt = s.Count
		}
	}
	vm.Abort(L, vm.config.Locate(err))
}

// ClearInterrupt lets Lua code run again.
func (vm *VM) ClearInterrupt() {
	if vm.config.Steps == nil {
		vm.interrupt.Store(nil)
	} else {
		vm.interrupt.Store(new(error)) // so that the dispatch loop has only one thing to look at
	}
}
