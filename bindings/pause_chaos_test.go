package bindings

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"weft/machine/sim"
)

const busyScript = `function round(node, m, channel)
  for i = 1, 6 do
    node:compute(3 * us)
    node:send(m.nodes[3 - node.id], blob(300 * i))
    local got = node:recv { timeout = 1 * ms }
    if node.id == 1 then channel:send("x", { timeout = 1 * ms }) else channel:recv { timeout = 1 * ms } end
  end
end
for _ = 1, 3 do
  sim.reset()
  m = require("machines")[WHICH][2]()
  channel = m:channel(m.nodes[1], m.nodes[2])
  m.nodes[1]:spawn(round, m.nodes[1], m, channel)
  m.nodes[1]:send(m.nodes[2], "first")
  sim.par(function() m.nodes[2]:spawn(round, m.nodes[2], m, channel):join() end)
  sim.run(2 * ms)
end`

// Whatever an entry does to a paused run, it is an ordinary script's doing: the models stay whole, and nothing hangs.
func TestMeddlingWithAPausedRun(t *testing.T) {
	list, err := os.ReadFile("../testdata/messaging/machines.lua")
	if err != nil {
		t.Fatal(err)
	}
	entries := []string{
		"sim.run()", "sim.run()", "sim.run()", "sim.run(7 * us)", "sim.step(3)", "sim.stopped().process:step()", "sim.stopped().process:kill()",
		"sim.sleep(2 * us)", "pick():compute(5 * us)", "pick():send(pick(), blob(5000), { timeout = 1 * ms })", "pick():recv { timeout = 20 * us }",
		"channel:recv { timeout = 5 * us }", "pick():spawn({ priority = 'high' }, function(n) n:compute(1 * us) end, pick())",
		"do local n = pick() n:stall() sim.after(4 * us, n.restore, n) end", "do local n = pick() n:crash() n:restore() end",
		"do local l = pick().links[1] l:fail() sim.after(9 * us, l.restore, l) end", "m:spmd(function(n) n:compute(1 * us) end)",
		"error('oops')", "round(m.nodes[1], m, channel)", "sim.process('main'):step()",
	}
	broken, rounds := regexp.MustCompile("internal error|in the past|cannot block|already running"), 1
	if os.Getenv("WEFT_LONG") != "" {
		rounds = 30
	}
	machines := strings.Count(string(list), "\n  { \"")
	atPauses := 0
	for seed := range rounds * machines {
		var notes strings.Builder
		files := afero.NewMemMapFs()
		if err := afero.WriteFile(files, "machines.lua", list, 0o666); err != nil {
			t.Fatal(err)
		}
		s := New(Config{
			FS: files, Stderr: &notes, Prompt: true, Limits: sim.Limits{MaxTime: 1e12},
			Breakpoints: []string{"busy:4", "busy:6 if i % 2 == 0", "busy:15", "drop", "fault", "message if size > 1000"},
		})
		script := strings.Replace(busyScript, "WHICH", fmt.Sprint(1+seed%machines), 1)
		if err := s.Run(Source{Name: "busy.lua", Text: script, Dir: "."}); !errors.Is(err, ErrPaused) {
			t.Fatalf("seed %d: %v", seed, err)
		}
		random, typed := rand.New(rand.NewPCG(uint64(seed), 0)), []string{"function pick() return m.nodes[math.random(2)] end"}
		for range 60 {
			typed = append(typed, entries[random.IntN(len(entries))])
		}
		typed = append(typed, "sim.remove_breakpoint() pcall(sim.run, 10 * ms)", "do local c = m:counters() return c.injected - c.delivered - c.dropped - c.in_flight end")
		var shown string
		for i, entry := range typed {
			if s.pauses.Paused() {
				atPauses++
			}
			if shown, err = s.Eval(entry); err != nil && broken.MatchString(err.Error()) {
				t.Fatalf("seed %d: %v, after\n%s", seed, err, strings.Join(typed[:i+1], "\n"))
			}
		}
		if err := errors.Join(err, s.Close()); err != nil || shown != "0" || len(s.world.Processes()) > 0 {
			t.Errorf("seed %d: %s packets are not accounted for, %v", seed, shown, err)
		}
	}
	if atPauses < 30*rounds*machines {
		t.Errorf("only %d entries came at a pause", atPauses)
	}
}
