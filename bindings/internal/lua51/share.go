package lua51

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// share returns the very cell that closures have for the variable, or would have.
// Unless the caller drops it before the variable's function goes on, it must say that it lasts.
func (v Variable) share(lasts bool) *lua.Upvalue {
	if v.cell != nil {
		return v.cell
	}
	t, f := v.call.thread, v.call.frame
	value := t.registers.values[v.register]
	t.execute(lua.OP_CLOSURE, v.register)
	cell := t.registers.values[v.register].(*lua.LFunction).Upvalues[0]
	t.registers.values[v.register] = value
	inBlock := v.extent.EndPc < len(f.fn.Proto.DbgSourcePositions)
	if lasts && inBlock && !slices.ContainsFunc(t.loans, func(l loan) bool { return l.cell == cell }) {
		t.loans = append(t.loans, loan{cell, f, v.register, v.extent})
		t.setTracer(t.tracer)
	}
	return cell
}

// execute runs CLOSURE or CLOSE on one of t's registers, since gopher-lua offers no other way to its cells.
// The closure has one upvalue, which is that register.
func (t *thread) execute(op, register int) {
	state := stateOf(t.L)
	running := state.frame
	t.vm.borrowed.pc, t.vm.borrowed.locals = 0, register
	state.frame = &t.vm.borrowed
	instructions[op](t.L, uint32(op<<26), nil)
	state.frame = running
}

func borrowedFrame() frame {
	proto := &lua.FunctionProto{Code: []uint32{uint32(lua.OP_MOVE << 26)}, FunctionPrototypes: []*lua.FunctionProto{{NumUpvalues: 1}}}
	return frame{fn: &lua.LFunction{Proto: proto}}
}

// A loan is a block's local that was shared with code which the compiler never saw. The block may have
// no instruction to part the cell from the register, which other variables will use, so the thread is
// traced until the block ends.
type loan struct {
	cell     *lua.Upvalue
	frame    *frame
	register int
	extent   *lua.DbgLocalInfo
}

// setTracer keeps a thread traced while it has loans.
func (t *thread) setTracer(r *tracer) {
	if t.tracer = r; r == nil && len(t.loans) > 0 {
		t.tracer = &tracer{}
	}
}

// settleLoans is called before each instruction of a thread that has any.
func (t *thread) settleLoans(f *frame) {
	t.loans = slices.DeleteFunc(t.loans, func(l loan) bool {
		if !l.cell.IsClosed() && l.frame == f && !f.within(l.extent) {
			t.execute(lua.OP_CLOSE, l.register)
		}
		return l.cell.IsClosed()
	})
}
