package lua51

import (
	"iter"
	"sort"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/codegen"
)

// Where returns "file:line" of the fiber's innermost Lua code, or "" if there is none.
func (f *Fiber) Where() string { return f.top.where() }

// Traceback lists the fiber's active calls, innermost first.
func (f *Fiber) Traceback() *Traceback { return f.top.traceback(0) }

// calls walks the visible frames of t and of the threads outside it. t may be nil.
func (t *thread) calls() iter.Seq2[*frame, *thread] {
	return func(yield func(*frame, *thread) bool) {
		if f := t.pausedIn(); f != nil && !yield(f, t) {
			return
		}
		for owner := t; owner != nil; owner = owner.parent {
			for f := innermost(owner.L); f != nil; f = f.parent {
				if !owner.vm.hidden[f.fn] && !yield(f, owner) {
					return
				}
			}
		}
	}
}

// pausedIn stands for the call of yield in a suspended coroutine, which scripts take for a library function's.
func (t *thread) pausedIn() *frame {
	if t == nil || t.coroutine == nil || t.coroutine.status != "suspended" || innermost(t.L) == nil {
		return nil
	}
	f := *innermost(t.L)
	f.fn = &lua.LFunction{IsG: true, Env: t.vm.L.G.Global, GFunction: t.vm.suspend}
	return &f
}

// level finds a frame by Lua's numbering: 0 is the running function, and each call that a tail call
// replaced counts as a level with no frame. The thread is nil past the end of the stack, or of the coroutine.
func (t *thread) level(n int) (*frame, *thread) {
	co := t.enclosingCoroutine()
	for f, owner := range t.calls() {
		if co != nil && owner.nesting < co.nesting {
			break
		}
		if n == 0 {
			return f, owner
		}
		if n -= 1 + f.tailCalls; n < 0 {
			return nil, owner
		}
	}
	return nil, nil
}

func (t *thread) where() string {
	for f := range t.calls() {
		if !f.fn.IsG {
			return f.where()
		}
	}
	return ""
}

// position is the prefix of an error message.
func (t *thread) position() string {
	if where := t.where(); where != "" {
		return where + ": "
	}
	return ""
}

// blame is position for a library function. As in Lua, it is empty if pcall or another such function made the call.
func (t *thread) blame() string {
	inGo := 0
	for f := range t.calls() {
		if !f.fn.IsG {
			return f.where() + ": "
		}
		if inGo++; inGo == 2 {
			break
		}
	}
	return ""
}

// levelPosition is the prefix that blames one level of the stack, if that is Lua code.
func (t *thread) levelPosition(n int) string {
	if f, _ := t.level(n); f != nil && !f.fn.IsG {
		return f.where() + ": "
	}
	return ""
}

// callName says how the caller named a frame's function, as in "method", "send".
func (vm *VM) callName(f *frame) (kind, name string) {
	if f == nil || f.tailCalls > 0 || f.parent == nil || !f.parent.calling() || vm.hidden[f.parent.fn] {
		return "", ""
	}
	kind, name, _ = strings.Cut(f.parent.operand(0), " ")
	return kind, strings.Trim(name, "'")
}

func (f *frame) nearestLua() *frame {
	for f != nil && f.fn.IsG {
		f = f.parent
	}
	return f
}

func (f *frame) line() int { return f.fn.Proto.DbgSourcePositions[max(f.pc-1, 0)] }

func (f *frame) where() string { return f.fn.Proto.SourceName + ":" + strconv.Itoa(f.line()) }

func (f *frame) instruction() uint32 { return instructionAt(f.fn.Proto, max(f.pc-1, 0)) }

// calling reports whether f is Lua code in an ordinary call, as opposed to a metamethod or an iterator.
func (f *frame) calling() bool {
	if f.fn.IsG {
		return false
	}
	op := codegen.Opcode(f.instruction())
	return op == lua.OP_CALL || op == lua.OP_TAILCALL
}

// operand describes an operand of the instruction that f is running, as in "local 'x'".
func (f *frame) operand(n int) string {
	if f == nil || f.fn.IsG {
		return ""
	}
	names, pc := f.fn.Proto.DbgCalls, f.pc-1
	i := n + sort.Search(len(names), func(i int) bool { return names[i].Pc >= pc })
	if i < len(names) && names[i].Pc == pc {
		return names[i].Name
	}
	return ""
}

// callee and negated read the operand of the innermost frame's instruction.
func (f *frame) callee(L *lua.LState) lua.LValue { return L.Get(codegen.Target(f.instruction()) + 1) }

func (f *frame) negated(L *lua.LState) lua.LValue { return L.Get(int(f.instruction()&0xff) + 1) }

func depthOf(L *lua.LState) int {
	if f := innermost(L); f != nil {
		return f.index + 1
	}
	return 0
}
