package lua51

import (
	"context"

	lua "github.com/yuin/gopher-lua"
)

// A Lua thread pays a byte in advance for each level of calls that it allows, so there are two sizes.
type stackKind int

const (
	smallStack stackKind = iota
	largeStack
	stackKinds
)

const (
	smallDepth  = 1016
	largeDepth  = 20000
	smallValues = 1 << 16 // on one thread's stack, which grows in quadratic time
	largeValues = 1 << 20
	maxNesting  = 200 // protected calls and coroutines inside each other
	maxFrames   = 2 * largeDepth
	maxIdle     = 1024
)

// Fiber is the Lua side of one simulated process. It may block inside any Go function.
type Fiber struct {
	vm      *VM
	kind    stackKind
	top     *thread   // the innermost running thread
	aborted error     // why it is unwinding
	fallen  []*thread // those that its error ended
	hook    *hook
	inHook  bool
}

// NewFiber returns a fiber that takes little memory and allows about 1,000 nested calls.
func (vm *VM) NewFiber() *Fiber { return &Fiber{vm: vm} }

// NewMainFiber returns a fiber for a script's main chunk, which allows 20,000 nested calls.
func (vm *VM) NewMainFiber() *Fiber { return &Fiber{vm: vm, kind: largeStack} }

// Call calls fn in protected mode. A Go function that runs on this fiber may call it again.
// The error is an *Error, or the very error given to Abort or Interrupt.
//
// A Go panic whose value is neither an error nor a string passes through, unless the Translator knows it.
func (f *Fiber) Call(fn lua.LValue, args ...lua.LValue) ([]lua.LValue, error) {
	t := f.prepare(fn, args)
	return f.finish(t, f.run(t, nil))
}

// prepare returns a thread that holds a call.
func (f *Fiber) prepare(fn lua.LValue, args []lua.LValue) *thread {
	if f.top == nil {
		f.aborted, f.fallen = nil, nil
		if f.kind == smallStack {
			f.hook = nil // it may have served another process
		}
	}
	t := f.vm.acquire(f.kind)
	t.L.Push(fn)
	for _, arg := range args {
		t.L.Push(arg)
	}
	return t
}

// finish gives the outcome of the call that t has run.
func (f *Fiber) finish(t *thread, failure *failure) ([]lua.LValue, error) {
	if failure != nil {
		err := f.vm.export(failure)
		if f.top == nil || failure.abort != nil {
			f.fallen = failure.fallen
		}
		return nil, err
	}
	var results []lua.LValue
	if n := t.L.GetTop(); n > 0 {
		results = make([]lua.LValue, n)
		for i := range results {
			results[i] = t.L.Get(i + 1)
		}
	}
	f.vm.release(t, f.kind)
	return results, nil
}

// run makes t the innermost thread and calls body, or else the function at the bottom of t's stack.
// A thread that fails keeps its stack, for tracebacks, and is never used again.
func (f *Fiber) run(t *thread, body func()) (failed *failure) {
	outer, previous := f.top, f.vm.current
	t.fiber, t.parent, t.nesting, t.frames = f, outer, 0, 0
	if outer != nil {
		t.nesting, t.frames = outer.nesting+1, outer.frames+depthOf(outer.L)
	}
	switch {
	case t.coroutine != nil:
	case outer == nil:
		t.tracer = f.hook.newTracer()
	case outer.tracer != nil:
		t.tracer = outer.tracer.newTracer()
	default:
		t.tracer = nil
	}
	f.top, f.vm.current = t, f
	defer func() {
		f.top, f.vm.current = outer, previous
		if cause := recover(); cause != nil {
			failed = t.recovered(cause)
		}
	}()
	switch {
	case t.tooDeep():
		return &failure{thread: t, value: lua.LString(t.position() + "stack overflow")}
	case body != nil:
		body()
	default:
		t.L.Call(t.L.GetTop()-1, lua.MultRet)
	}
	return nil
}

// thread is a Lua thread. Every protected call has its own, because gopher-lua cannot unwind
// part of one without parting closures from their variables, or leaving them on reused registers.
//
// It is also that Lua thread's context, which is how a Go function finds it, and holds all its
// parts in one block, since waking one of many processes costs mostly cache misses. What the
// dispatch loop reads comes first, in the block that the kernel fetches ahead.
type thread struct {
	state       lua.LState
	registers   registers
	stack       callStack
	vm          *VM
	coroutine   *coroutine
	tracer      *tracer // nil unless there is a hook
	fiber       *Fiber
	mayPark     bool
	parked      bool
	firstValues [20]lua.LValue
	firstFrames segment

	context.Context
	L        *lua.LState
	parent   *thread
	nesting  int
	frames   int      // on the threads outside this one
	handling bool     // it runs an error handler, which may go a little deeper than other code
	pending  *failure // what the error being raised stands for
	loans    []loan
}

func (t *thread) tooDeep() bool {
	if t.handling {
		return t.nesting > maxNesting+10
	}
	return t.nesting > maxNesting || t.frames > maxFrames
}

// threadOf returns the thread that L belongs to, or for the root state the running one, if any.
func (vm *VM) threadOf(L *lua.LState) *thread {
	if t, ok := L.Context().(*thread); ok {
		return t
	}
	if vm.current != nil {
		return vm.current.top
	}
	return nil
}

func (vm *VM) acquire(kind stackKind) *thread {
	if idle := vm.idle[kind]; len(idle) > 0 {
		t := idle[len(idle)-1]
		idle[len(idle)-1], vm.idle[kind] = nil, idle[:len(idle)-1]
		return t
	}
	return vm.newThread(kind)
}

// newThread starts from a copy of the template, because NewThread allocates 8 KB that it throws away.
func (vm *VM) newThread(kind stackKind) *thread {
	depth, step, limit := smallDepth, 32, smallValues
	if kind == largeStack {
		depth, step, limit = largeDepth, 4096, largeValues
	}
	t := &thread{Context: context.Background(), vm: vm, state: *vm.template, registers: *stateOf(vm.template).registers}
	t.L, t.state.Panic = &t.state, unwind
	t.registers.values, t.registers.step, t.registers.limit, t.registers.owner.value = t.firstValues[:], step, limit, t.L
	t.stack.segments = make([]*segment, depth/lua.FramesPerSegment)
	t.stack.segments[0] = &t.firstFrames
	state := stateOf(t.L)
	state.registers, state.calls.value, state.loop, state.context = &t.registers, &t.stack, interpret, t
	state.keepsOpen = true
	return t
}

func (vm *VM) release(t *thread, kind stackKind) {
	if len(vm.idle[kind]) < maxIdle {
		t.L.SetTop(0)
		t.fiber, t.parent, t.handling, t.mayPark, t.loans = nil, nil, false, false, nil
		vm.idle[kind] = append(vm.idle[kind], t)
	}
}

// pcall and xpcall move the call to a thread of its own.
func (vm *VM) pcall(L *lua.LState) int {
	vm.checkAny(L, 1)
	return vm.protect(L, nil)
}

func (vm *VM) xpcall(L *lua.LState) int {
	handler := vm.checkAny(L, 2)
	L.SetTop(1)
	return vm.protect(L, handler)
}

func (vm *VM) protect(L *lua.LState, handler lua.LValue) int {
	fiber := vm.threadOf(L).fiber
	t := vm.acquire(fiber.kind)
	move(L, t.L, L.GetTop())
	failed := fiber.run(t, nil)
	vm.current = fiber
	if failed == nil {
		L.Push(lua.LTrue)
		move(t.L, L, t.L.GetTop())
		vm.release(t, fiber.kind)
		return L.GetTop()
	}
	if failed.abort == nil && handler != nil {
		failed = fiber.handle(failed, handler)
	}
	if failed.abort != nil {
		vm.throw(L, failed)
	}
	t.execute(lua.OP_CLOSE, 0) // nobody can look at it now, so closures need not hold it
	return push(L, lua.LFalse, failed.value)
}

// handle runs an xpcall handler on top of the stack that failed.
func (f *Fiber) handle(failed *failure, handler lua.LValue) *failure {
	outer := f.top
	defer func() { f.top = outer }()
	f.top = failed.thread
	t := f.vm.acquire(f.kind)
	t.handling = true
	push(t.L, handler, failed.value)
	if again := f.run(t, nil); again != nil {
		again.value = lua.LString("error in error handling")
		return again
	}
	defer f.vm.release(t, f.kind)
	return &failure{value: t.L.Get(1)}
}

// move passes the top n values from one thread to another.
func move(from, to *lua.LState, n int) {
	makeRoom(to, n)
	from.XMoveTo(to, n)
}

// makeRoom grows a stack in one step; many pushes would grow it in quadratic time.
func makeRoom(L *lua.LState, n int) {
	if n > 32 {
		top := L.GetTop()
		L.SetTop(top + n)
		L.SetTop(top)
	}
}
