package lua51

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

// debugger is a VM in which stop(entry, ...) runs entries in the scope of its caller, on a fiber of their own.
type debugger struct {
	*VM
	t    *testing.T
	main *Fiber
	out  strings.Builder
}

func newDebugger(t *testing.T) *debugger {
	d := &debugger{t: t}
	d.VM = New(Config{Stdout: &d.out})
	d.main = d.NewMainFiber()
	d.define("stop", func(L *lua.LState) int {
		scope := NewScope(d.main.Calls())
		for i := 1; i <= L.GetTop(); i++ {
			d.enter(scope, L.ToString(i))
		}
		return 0
	})
	d.define("abort", func(L *lua.LState) int {
		d.Abort(L, errors.New("interrupted"))
		return 0
	})
	d.define("callback", func(L *lua.LState) int {
		if _, err := d.main.Call(L.Get(1)); err != nil {
			d.Raise(L, err)
		}
		return 0
	})
	return d
}

func (d *debugger) define(name string, fn lua.LGFunction) { d.L.SetGlobal(name, d.L.NewFunction(fn)) }

func (d *debugger) run(script string) error {
	d.t.Helper()
	chunk, err := d.LoadScript(script, "script")
	if err != nil {
		d.t.Fatal(err)
	}
	_, err = d.main.Call(chunk)
	return err
}

func (d *debugger) enter(scope *Scope, code string) {
	chunk, err := d.LoadEntry(code, "prompt", scope)
	if err == nil {
		_, err = d.NewMainFiber().Call(chunk)
	}
	if err != nil {
		fmt.Fprintln(&d.out, err)
	}
}

func (d *debugger) printed() string { return strings.Join(strings.Fields(d.out.String()), " ") }

func TestTopLevelLocalsOutliveTheScriptHoweverItEnds(t *testing.T) {
	for _, ending := range []string{
		"", "return 1, 2", "error('x')", "local t t.x = 1", "abort()", "os.exit(3)", "return peek()", "return tostring(1)",
		"for i = 1, 3 do local inner = i if i == 2 then return end end", "pcall(abort)", "coroutine.wrap(abort)()",
		"local function f() return 1 + f() end f()",
	} {
		d := newDebugger(t)
		_ = d.run("do local gone = 1 end local n, plain = 1, 'a' local n = n + 1\n" +
			"local function peek() return n end function bump() n = n + 1 end\n" + ending)
		d.enter(nil, "print(n, plain, gone, inner) n = 10")
		d.enter(nil, "bump() print(peek(), n, _G.n)")
		if got, want := d.printed(), "2 a nil nil 11 11 nil"; got != want {
			t.Errorf("after %q: got %q, want %q", ending, got, want)
		}
	}
}

func TestEntriesMeanWhatOneChunkWould(t *testing.T) {
	entries := []string{
		"x = 'global' local function early() return x end", "local x = 1", "local function get() return x end", "x = x + 1",
		"local x, y = x * 10", "print(early(), get(), x, y)", "do local x = 5 end y = function() x = x + 1 end y() print(x)",
		"local function fact(n) return n < 2 and 1 or n * fact(n - 1) end", "x, y = fact(4), x print(x, y)",
	}
	d := newDebugger(t)
	for _, entry := range entries {
		d.enter(nil, entry)
	}
	if got, want := d.out.String(), output(Config{}, strings.Join(entries, "\n")); got != want || d.printed() != "global 2 20 nil 21 24 21" {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEntriesAmongTheVariablesOfACall(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"locals, upvalues and outer calls", `
			local up = 1
			local function inner(a) local b = up stop("print(a, b, up, far) a, up, far = 7, 8, 9") print(a) end
			local function outer() local far, a = 3, "hidden" inner(2) print(far, a) end
			outer() print(up)`, "2 1 1 3 7 9 hidden 8"},
		{"through pcall and a coroutine", `
			local function f() local a = 1
			  pcall(function() local b = 2 coroutine.wrap(function() local c = 3 stop("a = a + b + c") end)() end)
			  print(a) end f()`, "6"},
		{"a local that is not declared yet", `later = "global" stop("print(later)") local later = 1 stop("print(later)")`, "global 1"},
		{"a global of the line beats a caller's local", `
			size = 1 local function f() stop("print(size)") return size end
			local function g() local size = 2 f() end g()`, "1"},
		{"a tail call into Go", `
			local bump local function f() local n = 1 bump = function() n = n + 1 end return stop("bump() print(n)") end f()`, "2"},
		{"a local of the prompt hides the call's", `
			local function f() local n = 1 stop("local n = n + 4", "print(n)") print(n) stop("print(n)") end f()`, "5 1 1"},
		{"a closure keeps each turn's variable", `
			got = {} for i = 1, 3 do local twice = 2 * i stop("got[i] = function() twice = twice + 1 return twice end") got[i]() print(twice) end
			local a, b, c, d, e = "a", "b", "c", "d", "e"
			print(got[1](), got[2](), got[3](), e)`, "3 5 7 4 6 8 e"},
		{"after break, and with a hook taken off", `
			while true do local x = 1 stop("set = function(v) x = v return x end") debug.sethook() break end
			local y = 2 print(set(5), y)`, "5 2"},
		{"repeat", `
			got = {} repeat local n = #got + 1 stop("got[n] = function() return n end") until n == 2 print(got[1](), got[2]())`, "1 2"},
	} {
		d := newDebugger(t)
		if err := d.run(c.script); err != nil || d.printed() != c.want {
			t.Errorf("%s: got %q (%v), want %q", c.name, d.printed(), err, c.want)
		}
	}
}

func TestAFailedFiberKeepsItsCalls(t *testing.T) {
	for _, failure := range []string{"error('x')", "abort()", "local _ = deep + nil"} {
		for _, way := range []string{"callback(f)", "coroutine.wrap(f)()", "f()"} {
			d := newDebugger(t)
			_ = d.run(fmt.Sprintf("local function f() local deep = 1 function peek() return deep end\n%s end\n"+
				"local function g() local outer = 2\n%s end\ng()", failure, way))
			var lines []int
			for _, call := range d.main.Calls() {
				lines = append(lines, call.Frame().Line)
			}
			d.enter(NewScope(d.main.Calls()), "deep = deep + outer print(peek())")
			if got, want := fmt.Sprint(lines, d.printed()), "[2 4 5]3"; got != want {
				t.Errorf("%s in %s: got %q, want %q", failure, way, got, want)
			}
		}
	}
}

func TestAnExpressionFollowsTheScope(t *testing.T) {
	d := newDebugger(t)
	e, err := d.LoadExpression("tostring(held)", "when")
	if err != nil {
		t.Fatal(err)
	}
	d.define("ask", func(*lua.LState) int {
		values, err := d.NewFiber().Call(e.In(NewScope(d.main.Calls())))
		fmt.Fprintln(&d.out, values, err)
		return 0
	})
	if err := d.run("ask() held = 1 ask() local held = 2 ask() for held = 3, 4 do ask() end ask()"); err != nil {
		t.Fatal(err)
	}
	if got, want := strings.ReplaceAll(d.printed(), " <nil>", ""), "[nil] [1] [2] [3] [4] [2]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, text := range []string{"", "held >", "held = 1"} {
		if _, err := d.LoadExpression(text, "when"); err == nil {
			t.Errorf("%q is taken for an expression", text)
		}
	}
}
