package lua51

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// Error is a Lua error that nothing in the script caught.
type Error struct {
	Value   lua.LValue // what was raised
	Message string
	Origin
}

// Origin says where and how an error was raised.
type Origin struct {
	// Traceback is nil where it would not help.
	Traceback *Traceback
	// Unplaced says that the script raised text with no position, as error(text, 0) does.
	Unplaced bool
	// Refusal is the message without its position, if the error came from Refuse.
	Refusal string
	// fallen has the threads that the error has ended, innermost first.
	fallen []*thread
}

func (e *Error) Error() string { return e.Message }

// Exit is the error with which os.exit aborts a fiber.
type Exit struct{ Code int }

func (e *Exit) Error() string { return fmt.Sprintf("the script called os.exit(%d)", e.Code) }

// failure is an error on its way up the Go stack.
type failure struct {
	value  lua.LValue
	abort  error   // if set, no script may catch it
	thread *thread // where it was raised
	Origin         // a traceback here replaces that of the thread
}

// String is cheap because gopher-lua formats, and then drops, each panic that leaves a coroutine.
func (*failure) String() string { return "a Lua error outside any fiber" }

// Raise raises err as a Lua error that scripts can catch. An *Error keeps its value and origin;
// any other error becomes its text, with no position added. An error from Fiber.Call that came from
// an abort of the same fiber stays an abort.
func (vm *VM) Raise(L *lua.LState, err error) { vm.throw(L, vm.threadOf(L).failureOf(err, false)) }

// Refuse raises the reason why a Go function cannot do what it was asked, at the innermost Lua code.
func (vm *VM) Refuse(L *lua.LState, reason string) {
	vm.throw(L, &failure{value: lua.LString(vm.threadOf(L).position() + reason), Origin: Origin{Refusal: reason}})
}

// Abort unwinds the running fiber past every pcall, xpcall and coroutine, up to Fiber.Call.
func (vm *VM) Abort(L *lua.LState, err error) { vm.throw(L, vm.threadOf(L).failureOf(err, true)) }

// failureOf is what Raise or Abort throws. The thread may be nil.
func (t *thread) failureOf(err error, abort bool) *failure {
	if t != nil && t.fiber.aborted != nil && errors.Is(err, t.fiber.aborted) {
		return &failure{abort: err, Origin: Origin{fallen: t.fiber.fallen}} // it has passed through Go
	}
	if abort {
		return &failure{abort: err}
	}
	if e, ok := err.(*Error); ok && e.Value != nil { //nolint:errorlint // a wrapped error has more to say than its value
		return &failure{value: e.Value, Origin: e.Origin}
	}
	return &failure{value: lua.LString(err.Error())}
}

// A Translator says what error the value of a Go panic stands for, if any, and whether as for Abort or as for Raise.
// It is asked where the thread's errors are caught, so that no Go function needs a deferred call of its own.
type Translator func(cause any) (abort bool, err error)

// SetTranslator must come before any code runs.
func (vm *VM) SetTranslator(translate Translator) { vm.translate = translate }

func (vm *VM) throw(L *lua.LState, f *failure) {
	t := vm.threadOf(L)
	if t == nil {
		panic(f)
	}
	t.pending = f
	t.L.Error(lua.LNil, 0) // calls unwind
}

// fail raises a message with the position of the running Lua code, or of that which called the running Go function.
func (vm *VM) fail(L *lua.LState, format string, args ...any) {
	vm.throw(L, &failure{value: lua.LString(vm.threadOf(L).blame() + fmt.Sprintf(format, args...))})
}

// unwind is every thread's Panic hook. The error value is on top of the stack.
func unwind(L *lua.LState) {
	t := L.Context().(*thread)
	f := t.pending
	t.pending = nil
	if f == nil {
		f = &failure{value: L.Get(-1)}
		if message, ok := f.value.(lua.LString); ok {
			f.value = lua.LString(t.reword(string(message)))
		}
	}
	panic(f)
}

// recovered turns the value of a Go panic into a failure.
func (t *thread) recovered(cause any) *failure {
	var f *failure
	switch cause := cause.(type) {
	case *failure:
		f = cause
	case *lua.ApiError: // raised on the root state
		f = &failure{value: cause.Object}
	case error, string:
		message := fmt.Sprint("internal error: ", cause)
		if cause == "lua callstack overflow" {
			message = "stack overflow"
		}
		f = &failure{value: lua.LString(t.position() + message)}
	default:
		abort, err := t.vm.translate(cause)
		if err == nil {
			panic(cause)
		}
		f = t.failureOf(err, abort)
	}
	if f.thread == nil {
		f.thread = t
	}
	if f.fallen = append(slices.Clip(f.fallen), t); f.abort != nil {
		t.fiber.aborted = f.abort
	}
	return f
}

func (vm *VM) export(f *failure) error {
	if f.abort != nil {
		return f.abort
	}
	if f.Traceback == nil {
		f.Traceback = f.thread.traceback(0)
	}
	return &Error{Value: f.value, Message: vm.errorMessage(f.thread.fiber, f.value), Origin: f.Origin}
}

func (vm *VM) errorMessage(fiber *Fiber, value lua.LValue) string {
	if text, ok := asString(value); ok {
		return text
	}
	if method := vm.metamethod(value, "__tostring"); method != lua.LNil {
		t := vm.newThread(smallStack)
		push(t.L, method, value)
		if fiber.run(t, nil) == nil {
			if text, ok := asString(t.L.Get(1)); ok {
				return text
			}
		}
	}
	return fmt.Sprintf("(error object is a %s value)", value.Type())
}

// raiseValue is Lua's error function.
func (vm *VM) raiseValue(L *lua.LState) int {
	value, level := L.Get(1), vm.optInt(L, 2, 1)
	position := ""
	if text, ok := asString(value); ok && level > 0 {
		position = vm.threadOf(L).levelPosition(level)
		value = lua.LString(position + text)
	}
	text, _ := value.(lua.LString)
	vm.throw(L, &failure{value: value, Origin: Origin{Unplaced: text != "" && position == ""}})
	return 0
}

// reword gives the interpreter's own messages the wording of PUC Lua, which names the variable at fault.
func (t *thread) reword(message string) string {
	frame := innermost(t.L)
	if frame == nil {
		if strings.HasSuffix(message, "non-function object") {
			return "attempt to call a " + t.L.Get(1).Type().String() + " value"
		}
		return message
	}
	// The interpreter looks for a line on this thread alone.
	stockPosition := " "
	if f := frame.nearestLua(); f != nil {
		stockPosition = f.where() + ": "
	}
	if text, positioned := strings.CutPrefix(message, stockPosition); positioned {
		return t.position() + rewordText(t.L, frame, text)
	}
	return message
}

func rewordText(L *lua.LState, frame *frame, message string) string {
	words := strings.Fields(message)
	switch {
	case strings.HasPrefix(message, "attempt to compare ") && len(words) == 6 && words[3] == words[5]:
		return "attempt to compare two " + words[3] + " values"
	case message == "registry overflow":
		return "stack overflow"
	case frame.fn.IsG: // the rest come from instructions
	case strings.HasPrefix(message, "attempt to index a non-table object("):
		kind, _, _ := strings.Cut(strings.TrimPrefix(words[5], "object("), ")")
		return attempt("index", frame.operand(0), kind)
	case message == "attempt to call a non-function object":
		return attempt("call", frame.operand(0), frame.callee(L).Type().String())
	case strings.HasPrefix(message, "cannot perform "): // add operation between nil and number
		if words[5] != "number" {
			return attempt(arithmetic, frame.operand(0), words[5])
		}
		return attempt(arithmetic, frame.operand(1), words[7])
	case message == "__unm undefined":
		return attempt(arithmetic, frame.operand(0), frame.negated(L).Type().String())
	case strings.HasPrefix(message, "too many recursions in "):
		return "loop in " + words[4]
	}
	return message
}

const arithmetic = "perform arithmetic on"

func attempt(action, variable, kind string) string {
	if variable == "" {
		return fmt.Sprintf("attempt to %s a %s value", action, kind)
	}
	return fmt.Sprintf("attempt to %s %s (a %s value)", action, variable, kind)
}
