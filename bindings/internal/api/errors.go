package api

import (
	"errors"
	"fmt"
	"strings"

	"weft/bindings/internal/lua51"
	"weft/machine/sim"
)

// Fatal is an error that pcall cannot catch: an interrupt, or a limit on the whole run.
type Fatal struct{ Err error }

func (f Fatal) Error() string { return f.Err.Error() }
func (f Fatal) Unwrap() error { return f.Err }

// Exit is the error of a script that called os.exit.
type Exit = lua51.Exit

// translate turns the kernel's unwinding into Lua's.
func (r *Runtime) translate(cause any) (abort bool, err error) {
	unwind, ok := cause.(sim.Unwind)
	if !ok {
		return false, nil
	}
	if failure, ok := errors.AsType[*sim.ProcessError](unwind.Err); ok && failure.Process.World() == r.world {
		r.noteFailure(failure)
	}
	if Uncatchable(unwind.Err) {
		return true, unwind.Err
	}
	if scriptError, ok := unwind.Err.(*lua51.Error); ok { //nolint:errorlint // a wrapped one has more to say
		return false, scriptError
	}
	r.raised = unwind.Err
	return false, errors.New(Describe(unwind.Err))
}

// Caught returns the message of an error that pcall would catch.
func Caught(err error) (message string, ok bool) {
	scriptError, ok := errors.AsType[*lua51.Error](err)
	if !ok || Uncatchable(err) {
		return "", false
	}
	return scriptError.Message, true
}

// Uncatchable reports whether pcall must let the error pass.
func Uncatchable(err error) bool {
	if limit, ok := errors.AsType[*sim.LimitError](err); ok && limit.Final {
		return true
	}
	_, fatal := errors.AsType[Fatal](err)
	_, exit := errors.AsType[*lua51.Exit](err)
	return fatal || exit || errors.Is(err, sim.ErrKilled)
}

// Describe is an error's text, with the Lua traceback if it has one. A script that raises text with
// no position is refusing its input, and gets none.
func Describe(err error) string {
	if scriptError, ok := errors.AsType[*lua51.Error](err); ok && scriptError.Traceback != nil && !scriptError.Unplaced {
		return err.Error() + "\n" + scriptError.Traceback.String()
	}
	return err.Error()
}

// Cause gives back the Go error, such as a deadlock, that an uncaught Lua error began as.
// It goes by the text, which is all that a script holds when it catches an error and raises it again.
func (r *Runtime) Cause(err error) error {
	scriptError, ok := errors.AsType[*lua51.Error](err)
	if !ok || r.raised == nil {
		return err
	}
	before, rethrown := strings.CutSuffix(scriptError.Message, Describe(r.raised))
	if !rethrown {
		return err
	}
	return caused{fmt.Errorf("%s%w", before, r.raised), scriptError}
}

// caused is a Go error with the Lua error that it became.
type caused struct {
	error
	became *lua51.Error
}

func (c caused) Unwrap() error { return c.error }

// FailureScope has the variables of the calls that the main script's error ended: first those of the process or the test in which it began.
func (r *Runtime) FailureScope(err error) *lua51.Scope {
	return lua51.NewScope(r.callsEndedBy(err)).Own()
}

// callsEndedBy may list a call twice.
func (r *Runtime) callsEndedBy(err error) []Activation {
	calls := r.main.fiber.Calls()
	for ; err != nil; err = errors.Unwrap(err) {
		switch err := err.(type) { //nolint:errorlint // it is the walk down the chain
		case caused:
			calls = append(err.became.Calls(), calls...)
		case *lua51.Error:
			calls = append(err.Calls(), calls...)
		}
	}
	return calls
}
