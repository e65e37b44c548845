package bindings

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"

	"weft/machine/sim"
)

const counterScript = `local util = require "util"
local total, box = 0, sim.chan("box")
worker = sim.spawn("worker", function()
  for i = 1, 3 do
    sim.sleep(10 * us)
    total = total + util.double(i)
  end

  return total
end)
local last = worker:join()
print("total", total, last)
`

// converse runs a script and types the lines of a transcript that begin with "> ". It returns the true transcript.
func converse(t *testing.T, config Config, script, transcript string) string {
	t.Helper()
	var out strings.Builder
	config.FS, config.Modules, config.Stdout, config.Stderr, config.Prompt = afero.NewMemMapFs(), os.DirFS("../scripts"), &out, &out, true
	if err := afero.WriteFile(config.FS, "lib/util.lua", []byte("return { double = function(x)\n  return 2 * x\nend }\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	s := New(config)
	answer := func(shown string, err error) {
		if shown != "" {
			out.WriteString(shown + "\n")
		}
		if err != nil && !errors.Is(err, ErrPaused) {
			out.WriteString("error: " + err.Error() + "\n")
		}
	}
	answer("", s.Run(Source{Name: "lib/c.lua", Text: script, Dir: "lib"}))
	for line := range strings.Lines(transcript) {
		if entry, typed := strings.CutPrefix(line, "> "); typed {
			out.WriteString(line)
			answer(s.Eval(strings.TrimSpace(entry)))
		}
	}
	if err := s.Close(); err != nil {
		t.Error(err)
	}
	return out.String()
}

const atLine6 = "weft: stopped at 20 us by breakpoint 1: worker is at lib/c.lua:6\n    6  total = total + util.double(i)\n"

func TestEntriesAtAPause(t *testing.T) {
	goroutines := runtime.NumGoroutine()
	for name, transcript := range map[string]string{
		"leaving": "",
		"an entry sees and sets the frame's variables": `
> i, total, worker.state
2	2	"running"
> i, total = 10, 100
> sim.run()
total	126	126
weft: the paused run has ended, at 30 us
"done"
> i, total, sim.stopped()
nil	126	nil`,
		"an error loses nothing": `
> error("oops")
error: prompt:1: oops
> sim.run_until(function() if sim.now() > 25 * us then error("asked") end end)
error: prompt:1: asked
> sim.run_until(function() sim.sleep(1) end)
error: a callback or a condition cannot block; do this in a process
> sim.run()
total	12	12
weft: the paused run has ended, at 30 us
"done"`,
		"a blocking call lets the run go on until it returns": `
> sim.sleep(5 * us) return sim.now(), total
2.5e-05	6
> sim.run()
total	12	12
weft: the paused run has ended, at 30 us
"done"`,
		"a wait outlives the script": `
> sim.sleep(1 * ms) return sim.now()
total	12	12
weft: the paused run has ended, at 30 us
0.00102
> sim.sleep(1 * ms) return sim.now()
0.00202`,
		"a wait that cannot end": `
> box:recv()
total	12	12
weft: the paused run has ended, at 30 us
error: deadlock at 30 us
  prompt waits for a message on box, since 20 us, at prompt:1
> sim.run()
"done"`,
		"a breakpoint ends a wait": `
> sim.breakpoint("util:2", "x == 3")
2
> sim.sleep(1 * ms) print("not reached")
weft: stopped at 30 us by breakpoint 2: worker is at lib/util.lua:2
    2  return 2 * x
> x, i
3	3
> sim.run()
total	12	12
weft: the paused run has ended, at 30 us
"done"`,
		"a breakpoint ends a wait that has outlived the script": `
> sim.breakpoint("util:2", "x == 7") sim.after(1 * ms, util.double, 7)
> sim.sleep(1) print("not reached")
total	12	12
weft: stopped at 1.02 ms by breakpoint 2: process2 is at lib/util.lua:2
    2  return 2 * x
> x, sim.run()
7	"done"`,
		"killing the paused process": `
> worker:kill()
> i, total
nil	2
> sim.run()
total	2	nil
weft: the paused run has ended, at 20 us
"done"`,
		"a new process runs after the paused one's turn": `
> do sim.spawn(function() print("new", total) end) end
> sim.run(1 * us), sim.now()
new	6
"time"	2.1e-05`,
		"a duration carries on after the script": `
> do sim.spawn(function() while true do sim.sleep(1 * us) end end) end
> sim.run(80 * us), sim.now()
total	12	12
weft: the paused run has ended, at 30 us
"time"	0.0001`,
		"sim.run ends with the script": `
> do sim.spawn(function() while true do sim.sleep(1 * us) end end) end
> sim.run(), sim.now()
total	12	12
weft: the paused run has ended, at 30 us
"time"	3e-05`,
		"sim.reset drops the run": `
> sim.reset() sim.sleep(1 * us) return sim.now(), sim.stopped()
weft: the paused run was dropped
1e-06	nil
> i, total, sim.run()
nil	2	"done"`,
		"an entry that has dropped the run can be paused itself": `
> sim.reset() sim.breakpoint("util:2") return util.double(21)
weft: stopped at 0 s by breakpoint 2: main is at lib/util.lua:2
    2  return 2 * x
> x = 50
> sim.run()
weft: the paused run has ended, at 0 s
100
"done"`,
		"an entry passes a second breakpoint": `
> sim.breakpoint("util.lua:2") return util.double(4)
weft: note: breakpoint 2 (util.lua:2) was passed, because an entry reached it while a run was paused
8
> while sim.run() == "stopped" do print(sim.stopped().where, total) end
lib/util.lua:2	2
lib/util.lua:2	6
total	12	12
weft: the paused run has ended, at 30 us`,
		"a line of the main script": `
> sim.breakpoint("c:12") return sim.run()
weft: stopped at 30 us by breakpoint 2: main is at lib/c.lua:12
   12  print("total", total, last)
"stopped"
> last = "changed"
> sim.step()
total	12	changed
weft: the paused run has ended, at 30 us
"done"`,
		"stepping": `
> worker:step()
weft: stopped at 20 us: worker waits for the time 30 us, at lib/c.lua:5
    5  sim.sleep(10 * us)
"stopped"
> i, total
3	6
> worker:step()
weft: stopped at 30 us: worker has ended
"done"
> worker:step()
error: prompt:1: process:step: worker has ended`,
		"the script's error is raised in the entry": `
> util.double = nil
> sim.run()
error: process worker failed at 20 us: lib/c.lua:6: attempt to call field 'double' (a nil value)
> sim.run()
"done"`,
		"a condition that fails stops the run": `
> sim.breakpoint("c:5", "sim.sleep(1)") return sim.run()
weft: stopped at 20 us by breakpoint 2: worker is at lib/c.lua:5
    5  sim.sleep(10 * us)
  its condition failed: a callback or a condition cannot block; do this in a process
"stopped"`,
		"stats.run_until goes on, and is not told of a breakpoint": `
> sim.breakpoint("c:9") stats.run_until(stats.series()) print("not reached")
weft: stopped at 30 us by breakpoint 2: worker is at lib/c.lua:9
    9  return total
> stats.run_until(stats.series())
total	12	12
weft: the paused run has ended, at 30 us
nil	"too_short"`,
		"mistakes": `
> sim.breakpoint("c.lua:8")
error: prompt:1: sim.breakpoint: line 8 of lib/c.lua has no code; the next that has is 9
> sim.breakpoint("util.lua:4")
error: prompt:1: sim.breakpoint: line 4 of lib/util.lua has no code; the last that has is 3
> sim.breakpoint("utl.lua:2")
weft: note: breakpoint 2 (utl.lua:2) is in a file that has not been loaded; did you mean "util.lua"?
2
> sim.breakpoint("c:9", "totl == 12")
3
> sim.run()
weft: note: the condition of breakpoint 3 (c:9) names totl, which is no variable there, and so nil; did you mean "total"?
total	12	12
weft: the paused run has ended, at 30 us
"done"`,
	} {
		t.Run(name, func(t *testing.T) {
			want := strings.TrimSpace(atLine6 + strings.TrimPrefix(transcript, "\n"))
			if got := converse(t, Config{Breakpoints: []string{"c.lua:6 if i == 2"}}, counterScript, want+"\n"); strings.TrimSpace(got) != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
	for patience := time.Now().Add(time.Minute); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
		if time.Now().After(patience) {
			t.Fatalf("%d goroutines are left, from %d", runtime.NumGoroutine(), goroutines)
		}
	}
}

func TestGoingOnThroughSeveralWorlds(t *testing.T) {
	const script = "for row = 1, 3 do\n  sim.reset()\n  sim.sleep(10 * us)\n  print('row', row)\nend\nsim.sleep(1)"
	const want = `weft: stopped at 0 s by breakpoint 1: main is at lib/c.lua:3
    3  sim.sleep(10 * us)
> sim.run(14 * us), sim.now()
row	1
"time"	4e-06
> row
2
> sim.sleep(1 * ms)
row	2
error: the paused script started a new world while this entry was waiting
> row, sim.now()
3	0
> sim.step(), sim.now()
row	3
"stopped"	1e-05
`
	if got := converse(t, Config{Breakpoints: []string{"c:3 if row == 1"}}, script, want); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAnEntrysOwnRunReturnsStopped(t *testing.T) {
	const script = "function count()\n  for i = 1, 2 do\n    sim.sleep(1 * us)\n  end\nend\nfunction wait(p)\n  return sim.run(), 'whole'\nend"
	const stop = "weft: stopped at %s by breakpoint 1: p is at lib/c.lua:3\n    3  sim.sleep(1 * us)\n"
	want := "> sim.breakpoint('c:3') sim.spawn('p', count) print(sim.run())\nstopped\n" + fmt.Sprintf(stop, "0 s") +
		"> i\n1\n> wait()\n" + fmt.Sprintf(stop, "1 us") + "> i\n2\n> sim.run()\nweft: the paused run has ended, at 2 us\n\"done\"\t\"whole\"\n\"done\"\n" +
		"> sim.spawn(count) repeat until sim.run() == 'done'\n> sim.spawn(count) sim.run() sim.reset()\n" // a stop that is over gets no notice
	if got := converse(t, Config{}, script, want); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestPauseFromAnotherGoroutine(t *testing.T) {
	const script = "n = 0\nsim.spawn(function() while n >= 0 do sim.sleep(1 * us) n = n + 1 if n == 5 then print() end end end)\nsim.run()\nended = true"
	pressed := errors.New("pressed")
	var s *Session
	var notes strings.Builder
	s = New(Config{Prompt: true, Stderr: &notes, Stdout: writerFunc(func([]byte) {
		asked := make(chan struct{})
		go func() { s.Pause(pressed); close(asked) }()
		<-asked
	})})
	defer func() { _ = s.Close() }()
	if err := s.Run(Source{Name: "a.lua", Text: script}); !errors.Is(err, ErrPaused) || !strings.Contains(notes.String(), "pressed, at 5 us") {
		t.Fatalf("%v, after %q", err, notes.String())
	}
	for _, c := range []struct {
		entry, want string
		err         error
	}{
		{"n, ended, sim.stopped().reason", "5\tnil\t\"interrupt\"", nil},
		{"print() while true do end", "", pressed},
		{"n = 0 while true do pcall(sim.step) end", "", ErrPaused},
		{"n, sim.now()", "5\t1e-05", nil},
		{"n = -5 return sim.run(), ended", "\"done\"\ttrue", nil},
	} {
		s.ClearInterrupt()
		if got, err := s.Eval(c.entry); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s gave %q and %v", c.entry, got, err)
		}
	}
}

func TestALimitEndsARunThatHasGoneOn(t *testing.T) {
	got := converse(t, Config{Breakpoints: []string{"c.lua:6 if i == 2"}, Limits: sim.Limits{MaxTime: 25e6}}, counterScript, "> pcall(sim.run, 1)\n> sim.now()\n")
	if !strings.Contains(got, "error: limit reached: 25 us") || !strings.HasSuffix(got, "2.5e-05\n") {
		t.Error(got)
	}
}
