package repl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// answers types each entry, and checks that its answer has the text after it.
func (term *terminal) answers(entriesAndTexts ...string) {
	term.t.Helper()
	for i := 0; i < len(entriesAndTexts); i += 2 {
		if got := term.enter(entriesAndTexts[i]); !strings.Contains(got, entriesAndTexts[i+1]) {
			term.t.Fatalf("%s gave %q, without %q", entriesAndTexts[i], got, entriesAndTexts[i+1])
		}
	}
}

func (term *terminal) leaves(code int, texts ...string) {
	term.t.Helper()
	if term.press("\x04", texts...); term.exitCode() != code {
		term.t.Errorf("the exit code is %v, not %d", term.command.ProcessState, code)
	}
}

func TestCtrlCPausesAScriptOnATerminal(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{"a.lua": `local rounds, enough = 0, false
machine.direct {}:spmd(function(node)
  print("going")
  while not enough do
    node:compute(1 * us)
    rounds = rounds + 1
  end
end)
result { finished = true }
`})
	term := openTerminal(t, dir, "run", "a.lua", "-i")
	term.await("going")
	term.press("\x03", "interrupted", "sim.run() goes on", firstPrompt)
	term.answers("before = rounds return sim.run(1 * ms), rounds - before > 1990", "\"time\"\ttrue")
	term.press("print('on' .. 'ward') sim.run() print('not reached')\r", "onward")
	if term.press("\x03", "interrupted", firstPrompt); strings.Contains(term.skipped, "not reached") {
		t.Error("the entry went on after Ctrl-C")
	}
	term.answers("sim.breakpoint('a:6', 'node.id == 2') return sim.run()", "spmd2 on node2 is at a.lua:6")
	term.press("nod\t", "node")
	term.press(".id * 21\r", "42\r\n", firstPrompt)
	term.answers("enough = true sim.remove_breakpoint() sim.run()", "finished")
	term.leaves(0)
}

func TestABreakpointInABuiltInExperiment(t *testing.T) {
	t.Parallel()
	term := openTerminal(t, t.TempDir(), "run", "atlas/one-way", "size=64", "-b", "message if size == 64", "-b", "nowhere.lua:3")
	term.await("a message of 64 B from node1 has reached node2")
	term.await(firstPrompt)
	term.answers("sim.remove_breakpoint('message') sim.run()", "breakpoint 2 (nowhere.lua:3) is in a file that has not been loaded")
	term.leaves(0)
}

func TestThePromptOpensAtAFailedTest(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{"a_test.lua": `test("first", function()
  sim.breakpoint("a_test.lua:4")
  sim.spawn(function()
    sim.sleep(1 * us)
  end)
  expect.equal({ sim.run(), sim.run() }, { "stopped", "done" })
end)
local patience = 3
test("second", function()
  local box, sent = sim.chan("box"), 0
  sim.spawn(function()
    while sent < patience do
      sim.sleep(1 * us)
      sent = sent + 1
      box:send(sent)
    end
  end)
  for _ = 1, 4 do box:recv() end
end)
test("third", function() print("third ran") end)
`})
	term := openTerminal(t, dir, "test", "-i")
	term.await("FAIL a_test.lua:9: second")
	term.await(firstPrompt)
	term.answers(
		"sent, box, sim.now()", "3",
		"sim.rewind(1.5 * us)", "1.5 us",
		"sent", "1",
		"patience = 4 sim.run()", "third ran",
		`sim.save_script("mended.lua")`, "saved mended.lua",
	)
	term.leaves(1, "1 passed, 1 failed")
	if _, err := os.Stat(filepath.Join(dir, "mended.lua")); err != nil {
		t.Error(err)
	}
}

func TestThePromptOpensAtAFailedSchedule(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{"race.lua": `local first
for _, name in ipairs { "ann", "bob" } do
  sim.spawn(name, function()
    local me = name:upper()
    sim.sleep(1 * us)
    first = first or name
    sim.sleep(1 * us)
    assert(first == "ann", "the wrong one won")
  end)
end
sim.run()
`})
	term := openTerminal(t, dir, "explore", "race.lua", "-i")
	term.await("--schedule")
	term.await(firstPrompt)
	term.answers(
		"first, #me, sim.now()", "\"bob\"\t3\t2e-06",
		"sim.rewind(0.5 * us)", "500 ns",
		"first", "nil",
		"sim.run()", "the wrong one won",
	)
	term.leaves(1)
}

func TestLeavingAPausedScheduleIsNoMisfit(t *testing.T) {
	t.Parallel()
	out, code := shell(t, t.TempDir(), `token=$(weft explore bugs/philosophers | sed -n 's/.*--schedule //p')
weft run bugs/philosophers --schedule $token -b philosophers.lua:24 </dev/null`)
	if code != 0 || !strings.Contains(out, "main is at bugs/philosophers.lua:24") || strings.Contains(out, "fits") {
		t.Errorf("exit %d\n%s", code, out)
	}
}
