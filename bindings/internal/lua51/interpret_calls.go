package lua51

import lua "github.com/yuin/gopher-lua"

// The dispatch loop calls Go functions itself, in frames that are just like gopher-lua's.

// pushFrame takes the next frame of the segment that is in use.
func (t *thread) pushFrame() *frame {
	frames := &t.firstFrames
	if t.stack.current > 0 {
		frames = t.stack.segments[t.stack.current]
	}
	t.stack.used++
	return &frames[(t.stack.used-1)%lua.FramesPerSegment]
}

// begin makes f the frame of the Go function that an instruction of caller calls.
func (f *frame) begin(caller *frame, fn *lua.LFunction, a, wanted int) {
	f.index, f.pc, f.tailCalls, f.arguments = caller.index+1, 0, 0, 0
	f.base, f.locals, f.results, f.wanted = a, a+1, a, wanted
	f.fn, f.parent = fn, caller
}

// endCall pops that frame. What the function leaves in the registers stays until it is overwritten, or the next call cuts it.
func (t *thread) endCall(callee *frame) {
	t.stack.used--
	stateOf(&t.state).frame = callee.parent
}

// placeResults puts the results of a Go function in its place.
func (r *registers) placeResults(callee *frame, count int) {
	wanted := callee.wanted
	if wanted == lua.MultRet {
		wanted = count
	}
	values, to, from := r.values, callee.results, r.top-count
	for i := range wanted {
		result := lua.LNil
		if i < count {
			result = values[from+i]
		}
		values[to+i] = result
	}
	r.cut(to + wanted)
}

// Argument is L.Get for argument i, from 1, of the running Go function. It is small enough to be inlined.
func Argument(L *lua.LState, i int) lua.LValue {
	state := stateOf(L)
	if i += state.frame.locals; i <= state.registers.top {
		return state.registers.values[i-1]
	}
	return lua.LNil
}
