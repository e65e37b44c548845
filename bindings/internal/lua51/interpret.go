package lua51

import (
	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
)

// interpret runs a thread until the frame base has returned. It is what gopher-lua calls.
func interpret(L *lua.LState, base *frame) {
	t := L.Context().(*thread)
	f := t.stack.last()
	if stateOf(L).frame = f; f == nil || f.fn.IsG {
		stateOf(t.vm.template).loop(L, base)
		return
	}
	t.dispatch(f, base)
}

// dispatch is every thread's loop. It takes short cuts through the instructions that a
// process spends its time in, where their operands are the usual ones. It also indexes tables, which may be
// sparse. Every other instruction, and every case that has a metamethod or an error, goes to gopher-lua.
//
// It looks for an interrupt at each jump and call, and keeps few variables, since Go reloads them all after a call.
func (t *thread) dispatch(f, base *frame) {
enter:
	proto := f.fn.Proto
	sites := sitesOf(proto)
	for {
		r := &t.registers
		word := proto.Code[f.pc]
		if f.pc++; t.tracer != nil {
			t.trace(f)
		}
		switch codegen.Opcode(word) {
		case lua.OP_NOP:
			t.spring(f)
			continue
		case lua.OP_MOVE:
			r.set(f.target(word), r.values[f.locals+codegen.First(word)])
			continue
		case lua.OP_LOADK:
			r.set(f.target(word), proto.Constants[codegen.Wide(word)])
			continue
		case lua.OP_GETUPVAL:
			value := f.fn.Upvalues[codegen.First(word)].Value()
			if s := sites.paired[f.pc]; s != nil && t.tracer == nil && s.knowsMethod(value) {
				f.pc++
				r.setMethod(f.target(word), s.slot.value, value)
				continue
			}
			r.set(f.target(word), value)
			continue
		case lua.OP_SETUPVAL:
			f.fn.Upvalues[codegen.First(word)].SetValue(r.values[f.target(word)])
			continue
		case lua.OP_GETGLOBAL:
			s := &sites.list[codegen.Wide(word)]
			if !s.knows(f.fn.Env) {
				if !s.learnGlobal(f.fn.Env) {
					break
				}
			} else if field := sites.paired[f.pc]; field != nil && t.tracer == nil && field.knowsField(s.slot.value) {
				f.pc++
				s = field
			}
			r.set(f.target(word), s.slot.value)
			continue
		case lua.OP_GETTABLEKS:
			owner, s := r.values[f.locals+codegen.First(word)], sites.named(codegen.Second(word))
			if s.knowsField(owner) {
				r.set(f.target(word), s.slot.value)
				continue
			}
			if value := t.vm.lookups.field(owner, s); value != nil {
				r.set(f.target(word), value)
				continue
			}
		case lua.OP_SELF:
			if _, constant := codegen.Constant(codegen.Second(word)); !constant {
				break
			}
			owner, s := r.values[f.locals+codegen.First(word)], sites.named(codegen.Second(word))
			if s.knowsMethod(owner) {
				r.setMethod(f.target(word), s.slot.value, owner)
				continue
			}
			if value := t.vm.lookups.field(owner, s); value != nil {
				r.setMethod(f.target(word), value, owner)
				continue
			}
		case lua.OP_SETGLOBAL:
			if t.vm.lookups.replace(f.fn.Env, &sites.list[codegen.Wide(word)], r.values[f.target(word)]) {
				continue
			}
		case lua.OP_SETTABLEKS:
			if t.vm.lookups.replace(r.values[f.target(word)], sites.named(codegen.First(word)), r.operand(f, codegen.Second(word))) {
				continue
			}
		case lua.OP_SETTABLE:
			t.vm.assign(&t.state, r.values[f.target(word)], r.operand(f, codegen.First(word)), r.operand(f, codegen.Second(word)))
			continue
		case lua.OP_GETTABLE:
			value := t.vm.index(&t.state, r.values[f.locals+codegen.First(word)], r.operand(f, codegen.Second(word)))
			r.set(f.target(word), value)
			continue
		case lua.OP_SETLIST:
			if t.setSparseList(f, word) {
				continue
			}
		case lua.OP_ADD, lua.OP_SUB, lua.OP_MUL, lua.OP_DIV:
			if t.calculate(f, word) {
				continue
			}
		case lua.OP_EQ, lua.OP_LT, lua.OP_LE:
			if r.compare(f, word) {
				continue
			}
		case lua.OP_TEST:
			if isFalse(r.values[f.target(word)]) == (codegen.Second(word) != 0) {
				f.pc++
			}
			continue
		case lua.OP_JMP:
			t.poll()
			f.pc += codegen.Distance(word)
			continue
		case lua.OP_FORLOOP:
			if t.poll(); t.countUp(f, word) {
				continue
			}
		case lua.OP_TAILCALL:
			if !t.callsGo(f, word) {
				break
			}
			word = codegen.AsCall(word) // as in PUC Lua, so that the caller keeps its variables while it is blocked
			fallthrough
		case lua.OP_CALL:
			// A frame at the end of a segment may leave the next one in use.
			if fn, ok := r.values[f.target(word)].(*lua.LFunction); ok && fn.IsG && t.coroutine == nil && t.stack.used < lua.FramesPerSegment-1 {
				t.poll()
				a := f.target(word)
				if count := codegen.First(word); count > 0 { // otherwise the arguments run up to the top
					r.cut(a + count)
				}
				callee := t.pushFrame()
				callee.begin(f, fn, a, codegen.Second(word)-1)
				if stateOf(&t.state).frame = callee; base == &t.firstFrames[0] {
					callee.arguments = fromOutermost
				}
				count := fn.GFunction(&t.state)
				if count == Parked {
					t.parked = true
					return
				}
				if t.endCall(callee); callee.wanted == 1 && count > 0 {
					r.values[callee.results] = r.values[r.top-count]
				} else if callee.wanted != 0 {
					r.placeResults(callee, count)
				}
				continue
			}
		}
		if t.poll(); instructions[codegen.Opcode(word)](&t.state, word, base) == 1 {
			return
		}
		f = innermost(&t.state)
		goto enter
	}
}

func (t *thread) callsGo(f *frame, word uint32) bool {
	fn, ok := t.registers.values[f.target(word)].(*lua.LFunction)
	return ok && fn.IsG
}

func (t *thread) poll() {
	if t.vm.interrupt.Load() != nil {
		t.pollAtStep()
	}
}

// target is the register that an instruction calls or writes.
func (f *frame) target(word uint32) int { return f.locals + codegen.Target(word) }

func (t *thread) calculate(f *frame, word uint32) (done bool) {
	r := &t.registers
	x, first := r.operand(f, codegen.First(word)).(lua.LNumber)
	y, second := r.operand(f, codegen.Second(word)).(lua.LNumber)
	if !first || !second {
		return false
	}
	switch codegen.Opcode(word) {
	case lua.OP_ADD:
		x += y
	case lua.OP_SUB:
		x -= y
	case lua.OP_MUL:
		x *= y
	default:
		x /= y
	}
	r.set(f.target(word), t.vm.computed(float64(x)))
	return true
}

// compare skips the jump after a comparison of two numbers, unless its outcome is the one that the instruction names.
func (r *registers) compare(f *frame, word uint32) (done bool) {
	x, first := r.operand(f, codegen.First(word)).(lua.LNumber)
	y, second := r.operand(f, codegen.Second(word)).(lua.LNumber)
	if !first || !second {
		return false
	}
	op := codegen.Opcode(word)
	if holds := x == y && op != lua.OP_LT || x < y && op != lua.OP_EQ; holds != (codegen.Target(word) != 0) {
		f.pc++
	}
	return true
}

// isFalse is quicker than comparing interfaces.
func isFalse(v lua.LValue) bool {
	flag, isBool := v.(lua.LBool)
	return isBool && !bool(flag) || isNil(v)
}

// countUp starts the next turn of a rising loop, if it has one.
func (t *thread) countUp(f *frame, word uint32) (more bool) {
	r, a := &t.registers, f.target(word)
	loop := r.values[a : a+4]
	index, first := loop[0].(lua.LNumber)
	limit, second := loop[1].(lua.LNumber)
	step, _ := loop[2].(lua.LNumber)
	if index += step; first && second && step > 0 && index <= limit {
		f.pc += codegen.Distance(word)
		next := t.vm.computed(float64(index))
		loop[0], loop[3], r.top = next, next, max(r.top, a+4)
		return true
	}
	return false
}

// computed makes a value of an instruction's result. As in gopher-lua, small whole numbers are shared, and -0 becomes 0.
func (vm *VM) computed(x float64) lua.LValue {
	if small := uint8(int(x)); float64(small) == x {
		return vm.smallNumbers[small]
	}
	return vm.Number(x)
}

func (r *registers) set(i int, value lua.LValue) { r.values[i], r.top = value, max(r.top, i+1) }

// setMethod readies a call of a method.
func (r *registers) setMethod(i int, method, owner lua.LValue) {
	r.values[i+1], r.values[i], r.top = owner, method, max(r.top, i+2)
}

// cut drops the values from top on, so that they can be collected.
func (r *registers) cut(top int) {
	for i, values := top, r.values[:r.top]; uint(i) < uint(len(values)); i++ {
		values[i] = nil
	}
	r.top = top
}

func (r *registers) operand(f *frame, operand int) lua.LValue {
	if i, constant := codegen.Constant(operand); constant {
		return f.fn.Proto.Constants[i]
	}
	return r.values[f.locals+operand]
}

func (s *callStack) last() *frame {
	depth := int(s.current)*lua.FramesPerSegment + int(s.used) - 1
	if depth < 0 {
		return nil
	}
	return &s.segments[depth/lua.FramesPerSegment][depth%lua.FramesPerSegment]
}
