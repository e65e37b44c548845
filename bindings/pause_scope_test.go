package bindings

import (
	"path/filepath"
	"strings"
	"testing"
)

// withoutNotices keeps the entries, their answers and the notes of a transcript.
func withoutNotices(transcript string) string {
	var kept []string
	for line := range strings.Lines(transcript) {
		if !strings.HasPrefix(line, "weft: stopped") && !strings.HasPrefix(line, "weft: the paused") && !strings.HasPrefix(line, "   ") {
			kept = append(kept, line)
		}
	}
	return strings.TrimSpace(strings.Join(kept, ""))
}

func TestWhatNamesMeanAtAStop(t *testing.T) {
	const varargs = `local function f(first, ...)
  return first
end
sim.spawn(function() f(1) f(2, "a", nil) f(3, "b") end)
sim.run()`
	const builder = `local plan, m = "mine", machine.loggp { nodes = 2, latency = us, bandwidth = GB }
sim.after(20 * us, function() m.links[1]:fail() end)
event_builder.run { machine = m, schedule = "shift", rate = "1MHz", fragment = function()
  return 100
end }`
	for name, c := range map[string]struct{ script, breakpoint, want string }{
		"a loop reads each stop's variables": {counterScript, "c.lua:6", `
> repeat print(i, total) until sim.run() ~= "stopped" print(i, last)
1	0
2	2
3	6
total	12	12
nil	12`},
		"also those that were not there when it was typed, and sets them": {counterScript, "c.lua:11", `
> sim.breakpoint("util:2") stops = 0
> while sim.run() == "stopped" do stops = stops + 1; x = x * 10; (function() print(x) end)() end
10
20
30
total	120	120
> stops, x
3	nil`},
		"but keeps its own": {counterScript, "c.lua:11", `
> sim.breakpoint("util:2") local i = "local" x = "global"
> while sim.run() == "stopped" do io.write(i, " ", x, ";") end
local global;local global;local global;total	12	12`},
		"a wait leaves the block": {counterScript, "c.lua:6 if i == 1", `
> sim.sleep(15 * us) return i, total
nil	6`},
		"varargs": {varargs, "c.lua:2 if select('#', ...) == 2", `
> first, ...
2	"a"	nil
> sim.stopped().process:eval("(...)")
"a"`},
		"a built-in module hides nothing at a fault": {builder, "fault", `
> plan
"mine"`},
		"or as a caller": {builder, "c.lua:4 if plan == 'mine'", `
> plan
"mine"`},
	} {
		got := withoutNotices(converse(t, Config{Breakpoints: []string{c.breakpoint}}, c.script, c.want+"\n"))
		if got != strings.TrimSpace(c.want) {
			t.Errorf("%s: got\n%s\nwant%s", name, got, c.want)
		}
	}
}

func TestWhichFilesABreakpointNames(t *testing.T) {
	whole, err := filepath.Abs("lib/c.lua")
	if err != nil {
		t.Fatal(err)
	}
	const script = `local path = "other/lib/c.lua"
for _ = 1, 2 do local f = io.open(path, "w") f:write("\n\nlocal there = 1") f:close() dofile(path) end
local here = 1`
	for file, want := range map[string]string{
		"c": "3", "c.lua": "3", "other/lib/c": "2", "lib/c.lua": "1", "./lib/c.lua": "1", "../bindings/lib/c.lua": "1", whole: "1", "/elsewhere/lib/c.lua": "0", "ib/c.lua": "0",
	} {
		got := converse(t, Config{Breakpoints: []string{file + ":3"}}, script, "> while sim.stopped() do sim.run() end\n> sim.breakpoints()[1].hits\n")
		if !strings.HasSuffix(got, "hits\n"+want+"\n") {
			t.Errorf("%s should have %s hits:\n%s", file, want, got)
		}
	}
}

func TestWhileTrueIsNoPlaceForABreakpoint(t *testing.T) {
	const script = "local n = 0\nwhile true do\n  n = n + 1\n  if n == 3 then break end\nend"
	if got := converse(t, Config{Breakpoints: []string{"c:2"}}, script, ""); !strings.Contains(got, "line 2 of lib/c.lua has no code; the next that has is 3") {
		t.Errorf("it would miss the first turn: %s", got)
	}
	if got := converse(t, Config{Breakpoints: []string{"c:1"}}, "-- nothing", ""); !strings.Contains(got, "lib/c.lua has no code") {
		t.Error(got)
	}
}

func TestTheMainScriptKeepsTheCallsOfAFailedTest(t *testing.T) {
	const script = `test("t", function()
  local outer = 5
  sim.spawn(function() local inner = 7 error("bad") end)
  sim.run()
end)`
	const entry = `> sim.process("main"):locals(), #sim.process("main"):stack()` + "\n"
	if got := converse(t, Config{PostMortem: true}, script, entry); !strings.HasSuffix(got, entry+"{ outer = 5 }\t2\n") {
		t.Error(got)
	}
}

func TestMPIsMessagesAtAStopAndInTheirNode(t *testing.T) {
	for _, machine := range []string{"machine.loggp { nodes = 2, latency = us, bandwidth = GB }", "machine.switch { nodes = 2 }"} {
		script := "local m = " + machine + `
mpi.run({ machine = m }, function(comm)
  if comm.rank == 1 then comm:send(2, "no") comm:send(2, "hi", { tag = 3 }) else comm:recv { tag = 4 } end
end)`
		got := converse(t, Config{Breakpoints: []string{"message if message == 'hi'"}}, script, "> sim.stopped().message\n> sim.run()\n> m.nodes[2]\n")
		for _, want := range []string{"message\n\"hi\"\n", "  messages that rank 2 has not received:\n    a message of 2 B from rank 1 with tag 0"} {
			if !strings.Contains(got, want) || strings.Contains(got, "no messages") {
				t.Errorf("no %q in\n%s", want, got)
			}
		}
	}
}
