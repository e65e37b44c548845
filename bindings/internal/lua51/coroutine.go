package lua51

import lua "github.com/yuin/gopher-lua"

// coroutine is the state of a script's own coroutine.
//
// While one runs, its LState.Parent is nil, so gopher-lua lets errors pass up to Fiber.run with the
// stack intact. Values move between the threads here, because gopher-lua does not adjust their number.
type coroutine struct {
	body    *lua.LFunction
	status  string
	resumer *lua.LState
	hook    *hook
	globals *lua.LTable
	// resumes lets a Snapshot see that it has run.
	resumes int
}

// coroutineSource holds the two functions that must be Lua code for the interpreter to resume them.
const coroutineSource = `
local suspend, resumed, finish = ...
return function(...) return resumed(suspend(...)) end,
	function(body, ...) finish(body(resumed(...))) end`

func (vm *VM) coroutineLibrary() *lua.LTable {
	chunk, err := vm.Load(coroutineSource, "coroutine")
	if err != nil {
		panic(err)
	}
	made, err := vm.NewFiber().Call(chunk, vm.hide(vm.suspend), vm.hide(resumed), vm.hide(vm.finish))
	if err != nil {
		panic(err)
	}
	yield, start := made[0].(*lua.LFunction), made[1].(*lua.LFunction)
	vm.hidden[yield], vm.hidden[start] = true, true
	library := vm.library([]entry{
		{"create", func(L *lua.LState) int { return push(L, vm.newCoroutine(L).L) }},
		{"resume", func(L *lua.LState) int { return vm.protectedResume(L, start) }},
		{"running", vm.running},
		{"status", func(L *lua.LState) int { return push(L, lua.LString(vm.checkCoroutine(L).coroutine.status)) }},
		{"wrap", func(L *lua.LState) int { return vm.wrap(L, start) }},
	})
	library.RawSetString("yield", yield)
	return library
}

func (vm *VM) newCoroutine(L *lua.LState) *thread {
	body, ok := L.Get(1).(*lua.LFunction)
	if !ok {
		vm.badArgument(L, 1, "Lua function expected")
	}
	t := vm.newThread(smallStack)
	t.coroutine = &coroutine{body: body, status: "suspended", globals: *vm.globalsSlot(L)}
	return t
}

func (vm *VM) checkCoroutine(L *lua.LState) *thread {
	if state, ok := L.Get(1).(*lua.LState); ok {
		if t := vm.threadOf(state); t.coroutine != nil {
			return t
		}
	}
	vm.badArgument(L, 1, "coroutine expected")
	return nil
}

// enclosingCoroutine returns the coroutine that t runs in, looking out through protected calls.
func (t *thread) enclosingCoroutine() *thread {
	for t != nil && t.coroutine == nil {
		t = t.parent
	}
	return t
}

// globalsSlot is where the environment of the running thread is kept, which new chunks get.
func (vm *VM) globalsSlot(L *lua.LState) **lua.LTable {
	if t := vm.threadOf(L).enclosingCoroutine(); t != nil {
		return &t.coroutine.globals
	}
	return &vm.L.Env
}

func (vm *VM) running(L *lua.LState) int {
	if t := vm.threadOf(L).enclosingCoroutine(); t != nil {
		return push(L, t.L)
	}
	return push(L, lua.LNil)
}

// resume passes L's values from position first to t, and leaves in their place what t yields or returns.
func (vm *VM) resume(L *lua.LState, t *thread, start *lua.LFunction, first int) *failure {
	co, caller := t.coroutine, vm.threadOf(L)
	if co.status != "suspended" {
		return &failure{value: lua.LString("cannot resume " + co.status + " coroutine")}
	}
	args := make([]lua.LValue, 0, L.GetTop()-first+2)
	if co.body != nil {
		args, co.body = append(args, co.body), nil
	}
	for i := first; i <= L.GetTop(); i++ {
		args = append(args, L.Get(i))
	}
	L.SetTop(first - 1)
	if outer := caller.enclosingCoroutine(); outer != nil {
		outer.coroutine.status = "normal"
		defer func() { outer.coroutine.status = "running" }()
	}
	co.status, co.resumer = "running", L
	co.resumes++
	defer func() {
		if co.status == "running" {
			co.status = "dead"
		}
		t.parent, co.resumer = nil, nil
	}()
	failed := caller.fiber.run(t, func() {
		makeRoom(t.L, len(args))
		vm.L.G.CurrentThread = nil
		_, _, _ = vm.L.Resume(t.L, start, args...) // it reports nothing: errors pass through it
	})
	vm.current = caller.fiber
	if failed != nil && failed.abort != nil {
		vm.throw(L, failed)
	}
	if failed != nil && failed.Traceback == nil && failed.thread != nil {
		failed.Traceback = failed.thread.traceback(0) // while it is still joined to its caller
	}
	return failed
}

func (vm *VM) protectedResume(L *lua.LState, start *lua.LFunction) int {
	if failed := vm.resume(L, vm.checkCoroutine(L), start, 2); failed != nil {
		return push(L, lua.LFalse, failed.value)
	}
	L.Replace(1, lua.LTrue)
	return L.GetTop()
}

func (vm *VM) wrap(L *lua.LState, start *lua.LFunction) int {
	t := vm.newCoroutine(L)
	return push(L, vm.L.NewClosure(func(L *lua.LState) int {
		if failed := vm.resume(L, t, start, 1); failed != nil {
			if text, ok := asString(failed.value); ok {
				position := vm.threadOf(L).levelPosition(1)
				failed.value, failed.Unplaced = lua.LString(position+text), failed.Unplaced && position == ""
			}
			failed.thread = nil
			vm.throw(L, failed)
		}
		return L.GetTop()
	}, t.L)) // the upvalue is for a Snapshot
}

// resumed is the first thing that a coroutine runs each time. It returns its arguments.
func resumed(L *lua.LState) int {
	L.Parent, L.Panic = nil, unwind
	return L.GetTop()
}

func (vm *VM) suspend(L *lua.LState) int {
	t := vm.threadOf(L)
	if t.enclosingCoroutine() == nil {
		vm.fail(L, "attempt to yield from outside a coroutine")
	}
	blocked := t.coroutine == nil
	for f := innermost(L).parent; f != nil && !blocked; f = f.parent {
		blocked = !f.calling()
	}
	if blocked {
		vm.throw(L, &failure{value: lua.LString("attempt to yield across metamethod/C-call boundary")})
	}
	return vm.leaveCoroutine(t, "suspended")
}

func (vm *VM) finish(L *lua.LState) int { return vm.leaveCoroutine(vm.threadOf(L), "dead") }

func (vm *VM) leaveCoroutine(t *thread, status string) int {
	move(t.L, t.coroutine.resumer, t.L.GetTop())
	t.coroutine.status, t.L.Parent = status, vm.L
	return t.L.Yield()
}
