package lua51

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
)

// hook is what debug.sethook gave to a coroutine, or to a fiber outside its coroutines.
type hook struct {
	fn                    *lua.LFunction
	calls, returns, lines bool
	every, left           int // instructions between counts, and until the next
}

// tracer follows one thread for a hook, or with none for its loans or a trap.
type tracer struct {
	*hook
	// previous holds, for each frame, one more than the place of its last instruction, or 0 if that is not known.
	previous []int
	// lifted says that trap must be put back, once the instruction that it stands in for has been fetched.
	lifted bool
	trap   uint32
}

func (h *hook) newTracer() *tracer {
	if h == nil {
		return nil
	}
	return &tracer{hook: h}
}

func (t *thread) hooked() bool { return t.tracer != nil && t.tracer.hook != nil }

// hookSlot is where the hook for t is kept.
func (t *thread) hookSlot() **hook {
	if co := t.enclosingCoroutine(); co != nil {
		return &co.coroutine.hook
	}
	return &t.fiber.hook
}

func (vm *VM) getHook(L *lua.LState) int {
	t, _ := vm.subject(L)
	h := *t.hookSlot()
	if h == nil {
		return push(L, lua.LNil, lua.LString(""), lua.LNumber(0))
	}
	var mask []byte
	for i, on := range [...]bool{h.calls, h.returns, h.lines} {
		if on {
			mask = append(mask, "crl"[i])
		}
	}
	return push(L, h.fn, lua.LString(mask), lua.LNumber(h.every))
}

func (vm *VM) setHook(L *lua.LState) int {
	t, other := vm.subject(L)
	slot, traced := t.hookSlot(), t.hooked()
	var h *hook
	if L.Get(1) != lua.LNil {
		mask, every := vm.checkString(L, 2), max(vm.optInt(L, 3, 0), 0)
		h = &hook{
			fn: vm.checkFunction(L, 1), every: every, left: every,
			calls: strings.Contains(mask, "c"), returns: strings.Contains(mask, "r"), lines: strings.Contains(mask, "l"),
		}
	}
	*slot = h
	for outer := t; outer != nil && outer.hookSlot() == slot; outer = outer.parent {
		outer.setTracer(h.newTracer())
	}
	if !other && !traced {
		t.announce("return") // of this very call
	}
	return 0
}

// announce calls the hook for a call or a return, if it wants that.
func (t *thread) announce(event string) {
	if r := t.tracer; t.hooked() && (event == "call" && r.calls || event != "call" && r.returns) {
		t.callHook(event, lua.LNil)
	}
}

// callHook runs the hook on a thread of its own, so that it cannot yield or disturb the registers.
func (t *thread) callHook(event string, line lua.LValue) {
	if !t.hooked() || t.fiber.inHook {
		return
	}
	t.fiber.inHook = true
	_, err := t.fiber.Call(t.tracer.fn, lua.LString(event), line)
	t.fiber.inHook, t.vm.current = false, t.fiber
	if err != nil {
		t.vm.Raise(t.L, err)
	}
}

// trace gives the events that come before an instruction.
func (t *thread) trace(f *frame) {
	if r := t.tracer; r.lifted { // its events came before the trap
		f.fn.Proto.Code[f.pc-1], r.lifted = r.trap, false
		return
	}
	if len(t.loans) > 0 {
		t.settleLoans(f)
	}
	if !t.hooked() {
		if len(t.loans) == 0 {
			t.tracer = nil
		}
		return
	}
	if t.fiber.inHook || t.vm.hidden[f.fn] {
		return
	}
	word := f.instruction()
	r, pc, op := t.tracer, f.pc-1, codegen.Opcode(word)
	r.previous = append(r.previous, make([]int, max(f.index+1-len(r.previous), 0))...)
	previous := r.previous[f.index] - 1
	entering := previous < 0 && pc == 0
	if entering {
		t.announce("call")
	} else if previous < 0 {
		previous = pc - 1
	}
	if r.left--; r.every > 0 && r.left <= 0 {
		r.left = r.every
		t.callHook("count", lua.LNil)
	}
	lines := f.fn.Proto.DbgSourcePositions
	// The jump that closes a loop has the line of the loop's head, which is about to be announced anyway.
	if closing := op == lua.OP_JMP && codegen.Distance(word) < 0; !closing || entering {
		if r.lines && (entering || pc <= previous || lines[pc] != lines[previous]) {
			t.callHook("line", lua.LNumber(lines[pc]))
		}
	}
	r.previous[f.index] = pc + 1
	switch op {
	case lua.OP_RETURN:
		r.previous[f.index] = 0
		t.announceReturn(f)
	case lua.OP_TAILCALL:
		if !t.callsGo(f, word) {
			r.previous[f.index] = 0
		}
		t.traceGoCall(f, word)
	case lua.OP_CALL, lua.OP_TFORLOOP:
		t.traceGoCall(f, word)
	}
}

func (t *thread) announceReturn(f *frame) {
	t.announce("return")
	for range f.tailCalls {
		t.announce("tail return")
	}
}

// traceGoCall makes the Go function that an instruction is about to call announce itself.
func (t *thread) traceGoCall(f *frame, word uint32) {
	fn, ok := t.registers.values[f.target(word)].(*lua.LFunction)
	if !ok || !fn.IsG || t.vm.hidden[fn] {
		return
	}
	t.registers.values[f.target(word)] = t.vm.L.NewFunction(func(L *lua.LState) int {
		innermost(L).fn, t.registers.values[f.target(word)] = fn, fn
		t.announce("call")
		count := fn.GFunction(L)
		t.announce("return")
		return count
	})
}
