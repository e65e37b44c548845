package lua51

import (
	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
)

// interpret is every thread's dispatch loop. It watches for interrupts, and takes short cuts through
// the instructions that a process spends its time in, where their operands are the usual ones.
// Every other instruction, and every case that has a metamethod or an error, goes to gopher-lua.
func interpret(L *lua.LState, base *frame) {
	t, state := L.Context().(*thread), stateOf(L)
	vm, r, mayYield := t.vm, &t.registers, t.coroutine != nil
	if state.frame = t.stack.last(); state.frame == nil || state.frame.fn.IsG {
		stateOf(vm.template).loop(L, base)
		return
	}
	f, proto := state.frame, state.frame.fn.Proto
	for {
		word := proto.Code[f.pc]
		f.pc++
		if vm.interrupt.Load() != nil {
			vm.poll(L)
		}
		op, a := codegen.Opcode(word), f.locals+codegen.Target(word)
		var result lua.LValue
		switch op {
		case lua.OP_MOVE:
			result = r.values[f.locals+codegen.First(word)]
		case lua.OP_LOADK:
			result = proto.Constants[codegen.Wide(word)]
		case lua.OP_GETUPVAL:
			result = f.fn.Upvalues[codegen.First(word)].Value()
		case lua.OP_SETUPVAL:
			f.fn.Upvalues[codegen.First(word)].SetValue(r.values[a])
			continue
		case lua.OP_GETGLOBAL:
			result = partsOf(f.fn.Env).byString[namesOf(proto)[codegen.Wide(word)]]
		case lua.OP_GETTABLEKS, lua.OP_SELF:
			owner := r.values[f.locals+codegen.First(word)]
			if i, constant := codegen.Constant(codegen.Second(word)); constant {
				result = plainField(owner, namesOf(proto)[i])
			}
			if result != nil && op == lua.OP_SELF {
				r.set(a+1, owner)
			}
		case lua.OP_ADD, lua.OP_SUB, lua.OP_MUL, lua.OP_DIV:
			x, first := r.operand(f, codegen.First(word)).(lua.LNumber)
			y, second := r.operand(f, codegen.Second(word)).(lua.LNumber)
			if first && second {
				result = vm.computed(codegen.Arithmetic("+-*/"[op-lua.OP_ADD], float64(x), float64(y)))
			}
		case lua.OP_JMP:
			f.pc += codegen.Distance(word)
			continue
		case lua.OP_FORLOOP:
			if next, more := r.countUp(a); more {
				result = vm.computed(next)
				r.set(a+3, result)
				f.pc += codegen.Distance(word)
			}
		case lua.OP_CALL:
			// A frame at the end of a segment may leave the next one in use.
			if fn, ok := r.values[a].(*lua.LFunction); ok && fn.IsG && !mayYield && t.stack.used < lua.FramesPerSegment-1 {
				callee := t.beginCall(fn, a, word)
				t.endCall(callee, fn.GFunction(L))
				continue
			}
		}
		if result != nil {
			r.set(a, result)
			continue
		}
		if instructions[op](L, word, base) == 1 {
			return
		}
		f, proto = state.frame, state.frame.fn.Proto
	}
}

// computed makes a value of an instruction's result. As in gopher-lua, small whole numbers are shared, and -0 becomes 0.
func (vm *VM) computed(x float64) lua.LValue {
	if small := uint8(int(x)); float64(small) == x {
		return vm.smallNumbers[small]
	}
	return vm.Number(x)
}

// plainField finds a field of a table, or a method of a handle. It returns Go's nil if that takes more.
func plainField(owner lua.LValue, name string) lua.LValue {
	if handle, ok := owner.(*lua.LUserData); ok {
		if meta, ok := handle.Metatable.(*lua.LTable); ok {
			owner = partsOf(meta).byString["__index"]
		}
	}
	if table, ok := owner.(*lua.LTable); ok {
		return partsOf(table).byString[name]
	}
	return nil
}

func (r *registers) set(i int, value lua.LValue) { r.values[i], r.top = value, max(r.top, i+1) }

// cut drops the values from top on, so that they can be collected.
func (r *registers) cut(top int) {
	for i := top; i < r.top; i++ {
		r.values[i] = nil
	}
	r.top = top
}

func (r *registers) operand(f *frame, operand int) lua.LValue {
	if i, constant := codegen.Constant(operand); constant {
		return f.fn.Proto.Constants[i]
	}
	return r.values[f.locals+operand]
}

// countUp returns the next value of the rising loop whose index is in register a, if it has one.
func (r *registers) countUp(a int) (next float64, more bool) {
	index, first := r.values[a].(lua.LNumber)
	limit, second := r.values[a+1].(lua.LNumber)
	step, _ := r.values[a+2].(lua.LNumber)
	return float64(index + step), first && second && step > 0 && index+step <= limit
}

func (s *callStack) last() *frame {
	depth := int(s.current)*lua.FramesPerSegment + int(s.used) - 1
	if depth < 0 {
		return nil
	}
	return &s.segments[depth/lua.FramesPerSegment][depth%lua.FramesPerSegment]
}

// beginCall pushes a frame for the Go function in register a.
func (t *thread) beginCall(fn *lua.LFunction, a int, word uint32) *frame {
	state := stateOf(&t.state)
	if count := codegen.First(word); count > 0 { // otherwise the arguments run up to the top
		t.registers.cut(a + count)
	}
	frames := &t.firstFrames
	if t.stack.current > 0 {
		frames = t.stack.segments[t.stack.current]
	}
	callee := &frames[t.stack.used]
	callee.index, callee.fn, callee.parent, callee.pc, callee.tailCalls = state.frame.index+1, fn, state.frame, 0, 0
	callee.base, callee.locals, callee.results = a, a+1, a
	callee.arguments, callee.wanted = t.registers.top-a-1, codegen.Second(word)-1
	t.stack.used++
	state.frame = callee
	return callee
}

// endCall pops that frame, and puts the function's results in its place.
func (t *thread) endCall(callee *frame, count int) {
	r, wanted := &t.registers, callee.wanted
	if wanted == lua.MultRet {
		wanted = count
	}
	for i := range wanted {
		result := lua.LNil
		if i < count {
			result = r.values[r.top-count+i]
		}
		r.values[callee.results+i] = result
	}
	r.cut(callee.results + wanted)
	t.stack.used--
	stateOf(&t.state).frame = callee.parent
}
