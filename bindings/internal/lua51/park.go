package lua51

import lua "github.com/yuin/gopher-lua"

// A fiber that has only Lua calls under a Go function keeps nothing on the Go stack, so it can let go
// of its goroutine while it waits. The function's frame stays, so tracebacks are those of a blocked fiber.

// Parked is what a Go function returns, in place of a count of results, to park its fiber.
const Parked = -1

// fromOutermost marks the frame of a Go function that the thread's outermost dispatch loop has called itself.
// It takes the place of the count of arguments, which nothing reads once such a function has begun.
const fromOutermost = -1

// Start is Call for the outermost call of a fiber, which may park and then has no outcome yet.
func (f *Fiber) Start(fn lua.LValue, args ...lua.LValue) (results []lua.LValue, parked bool, err error) {
	t := f.prepare(fn, args)
	t.mayPark = true
	failed := f.run(t, nil)
	f.top = t
	return t.outcome(failed)
}

// CanPark reports whether the Go function that is running on L may return Parked.
func CanPark(L *lua.LState) bool {
	t, ok := L.Context().(*thread)
	return ok && t.mayPark && t.tracer == nil && innermost(L).arguments == fromOutermost
}

// Continue goes on as if the function that parked on L had aborted with an error, or else had returned: nothing,
// or what rest gives. Until the call ends it reads only the thread, since each other object would be a cache miss.
func Continue(L *lua.LState, abort error, rest func() int) (results []lua.LValue, parked bool, err error) {
	t := L.Context().(*thread)
	return t.outcome(t.unpark(abort, rest))
}

func (t *thread) unpark(abort error, rest func() int) (failed *failure) {
	defer func() {
		if cause := recover(); cause != nil {
			failed = t.recovered(cause)
		}
	}()
	if t.parked, t.vm.current = false, t.fiber; abort != nil {
		return t.recovered(t.failureOf(abort, true)) // there is no Go frame to unwind
	}
	callee, count := innermost(&t.state), 0
	if rest != nil {
		count = rest()
		t.vm.current = t.fiber // other processes may have run meanwhile
	}
	if t.endCall(callee); callee.wanted != 0 {
		t.registers.placeResults(callee, count)
	}
	t.dispatch(callee.parent, &t.firstFrames[0])
	return nil
}

func (t *thread) outcome(failed *failure) (results []lua.LValue, parked bool, err error) {
	if t.parked {
		return nil, true, nil
	}
	t.fiber.top = nil
	results, err = t.fiber.finish(t, failed)
	return results, false, err
}
