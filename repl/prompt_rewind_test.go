package repl

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/afero"
)

const counting = `local p = params { step = 1 }
local m, total = machine.direct {}, 0
m.nodes[1]:spawn(function() for i = 1, 6 do m.nodes[1]:send(m.nodes[2], blob(100, i)) sim.sleep(100 * us) end end)
for i = 1, 6 do
  total = total + p.step * m.nodes[2]:recv().value + math.random(0, 1) / 3
  result { i = i, total = total }
end
plot.lines { x = "i", y = "total" }
print("total", total)
`

// typed runs a command with entries on its standard input.
func typed(t *testing.T, fsys afero.Fs, entries string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, diagnostics bytes.Buffer
	if code := Main(Env{FS: fsys, Stdin: strings.NewReader(entries), Stdout: &out, Stderr: &diagnostics}, args); code != 0 {
		t.Fatalf("weft %v: exit %d\n%s%s", args, code, &out, &diagnostics)
	}
	return out.String(), diagnostics.String()
}

func withScript(t *testing.T, text string) afero.Fs {
	fsys := afero.NewMemMapFs()
	if err := afero.WriteFile(fsys, "count.lua", []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return fsys
}

func contentOf(t *testing.T, fsys afero.Fs, name string) string {
	t.Helper()
	data, err := afero.ReadFile(fsys, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestWatchersSeeOnlyTheRunThatStands(t *testing.T) {
	for _, trace := range []string{"t.json", "t.vcd"} {
		outputs := func(entries string) (all []string) {
			fsys := withScript(t, counting)
			out, _ := typed(t, fsys, entries, "run", "count.lua", "-i", "--explain", "--trace", trace, "--report", "r.html", "--plot", "p.txt")
			if left, _ := afero.ReadDir(fsys, "."); len(left) != 4 {
				t.Errorf("%d files are left", len(left))
			}
			_, explanation, _ := strings.Cut(out, "the end\n")
			return []string{explanation, contentOf(t, fsys, trace), contentOf(t, fsys, "r.html"), contentOf(t, fsys, "p.txt")}
		}
		want := outputs("print 'the end'\n")
		got := outputs("sim.rewind '250us'\ntotal = 1000\nsim.run()\nsim.rewind { when = 'total > 2' }\nsim.rewind '1s'\nsim.run()\nprint 'the end'\n")
		for i := range want {
			if got[i] != want[i] || want[i] == "" {
				t.Errorf("output %d is\n%.2000s\nwant\n%.2000s", i, got[i], want[i])
			}
		}
	}
}

func TestARewindFollowsTheSchedule(t *testing.T) {
	fsys := afero.NewMemMapFs()
	found, _, _ := weft(fsys, "explore", "bugs/lost-wakeup")
	token := regexp.MustCompile(`--schedule (\S+)`).FindStringSubmatch(found)[1]
	_, said := typed(t, fsys, "sim.rewind(0)\nsim.run()\nsim.save_test 'a_test.lua'\nsim.rewind(0)\n", "run", "bugs/lost-wakeup", "--schedule", token, "-i")
	if strings.Count(said, "deadlock at") != 2 || !strings.Contains(said, "which passes") || !strings.Contains(contentOf(t, fsys, "a_test.lua"), token) {
		t.Error(said)
	}
}

func TestPipedEntriesShareTheirInputWithTheScript(t *testing.T) {
	out, _ := typed(t, afero.NewMemMapFs(), "for the script\nsim.rewind(0) print(line, sim.now())\n", "run", "-e", "line = io.read() sim.sleep(us)", "-i")
	if out != "for the script\t0\n" {
		t.Errorf("printed %q", out)
	}
}

func TestRewindingNeedsAPrompt(t *testing.T) {
	if _, said, code := weft(afero.NewMemMapFs(), "run", "-e", "sim.rewind(0)"); code != exitFailure || !strings.Contains(said, "only at the prompt") {
		t.Errorf("exit %d: %s", code, said)
	}
}

func TestWhatIsSavedRunsPassesAndCanFail(t *testing.T) {
	for name, entries := range map[string]string{
		"nothing typed": "",
		"looking":       "total\nprint(total, 1 / 3)\n{ total, { ['end'] = -1 / 0, [m] = 0 / 0, f = print }, 'a\\0\"]]\\n' }\nnil, 'x'\nm\ntotl.x\nerror 'a (b) 100%'\nhelp(sim.run)\n",
		"several lines": "local function f(x) -- doubles\n  return 2 * x .. [[\n]]\nend\nlocal y = f(total) return y\nprint(y, y)\n",
		"by time":       "sim.rewind '250us'\ntotal\ntotal = total * 2\nsim.run()\ntotal\n",
		"by events":     "sim.rewind { events = 3 }\nsim.step()\ntotal\n",
		"by condition":  "sim.rewind { when = 'total > 5' }\ntotal\nsim.run '100us'\nx = 1\nsim.undo()\ntotal, x\n",
		"a breakpoint":  "sim.breakpoint('count.lua:6', 'i == 4')\nsim.rewind(0)\nsim.run()\ni, total\n",
		"input":         "total + io.read()\n12\n",
	} {
		t.Run(name, func(t *testing.T) {
			fsys := withScript(t, counting)
			if err := fsys.Mkdir("tests", 0o777); err != nil {
				t.Fatal(err)
			}
			_, said := typed(t, fsys, entries+"sim.save_script 'again.lua'\nsim.save_test('tests/count_test.lua', 'it counts')\n", "run", "count.lua", "step=2", "--seed", "7", "-i")
			if !strings.Contains(said, "which runs") || !strings.Contains(said, "which passes") {
				t.Fatal(said)
			}
			if out, _ := typed(t, fsys, "", "run", "again.lua", "--format", "csv"); !strings.HasPrefix(out, "i,total\n1,2") {
				t.Errorf("the script gave\n%s", out)
			}
			typed(t, fsys, "", "test")
			if out, _ := typed(t, fsys, "", "run", "again.lua", "--explain"); !strings.Contains(out, "node1") {
				t.Errorf("nothing is explained in\n%s", out)
			}
			typed(t, fsys, "", "run", "tests/count_test.lua")
			if err := afero.WriteFile(fsys, "count.lua", []byte(strings.Replace(counting, "/ 3", "/ 3 + 1e-9", 1)), 0o666); err != nil {
				t.Fatal(err)
			}
			if out, _, code := weft(fsys, "test"); code != exitFailure || !strings.Contains(out, "the values differ") {
				t.Errorf("exit %d for a changed script:\n%s", code, out)
			}
		})
	}
}

func TestEntriesAloneAreSavedAsPlainLua(t *testing.T) {
	const entries = "local a, b = 1, {}\na;\n(print)('called')\nb.x = a -- a comment\nb -- another\nnil, 2\nsim.sleep(-1) -- fails\n" +
		"b.y = 2 error 'half done'\nhled.x\nfunction f()\n  return b.y\nend\nf()\nlocal a = a + 1\nprint(a)\n"
	fsys := afero.NewMemMapFs()
	want, _ := typed(t, fsys, entries+"sim.save_script 'a.lua'\n", "run", "-e", "", "-i")
	got, _ := typed(t, fsys, "", "run", "a.lua")
	if saved := contentOf(t, fsys, "a.lua"); got != want || strings.Contains(saved, "session") || strings.Contains(saved, "hled") {
		t.Errorf("%s\nprinted\n%s\nwant\n%s", saved, got, want)
	}
}

func TestASavedScriptKeepsItsPlots(t *testing.T) {
	fsys := withScript(t, counting)
	want, _ := typed(t, fsys, "sim.save_script 'again.lua'\n", "run", "count.lua", "-i", "--plot", "-")
	if got, _ := typed(t, fsys, "", "run", "again.lua", "--plot", "-"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestSavingReplacesOnlyWhatItMade(t *testing.T) {
	fsys := withScript(t, counting)
	_, said := typed(t, fsys, "sim.save_script 'count.lua'\nsim.save_script 'a.lua'\nsim.save_script 'a.lua'\n", "run", "count.lua", "-i")
	if contentOf(t, fsys, "count.lua") != counting || !strings.Contains(said, "choose another name") || strings.Count(said, "which runs") != 2 {
		t.Error(said)
	}
	saved := contentOf(t, fsys, "a.lua")
	for entries, refused := range map[string]bool{
		"sim.save_script 'a.lua'\n":                                           false, // it would not change
		"x = 1\nsim.save_script 'a.lua'\n":                                    true,
		"sim.save_script 'b.lua'\nsim.rewind(0)\nsim.save_script './b.lua'\n": false,
		"sim.save_script 'c.lua'\nf = io.open('c.lua', 'a') f:write '-- mine' f:close()\nsim.save_script 'c.lua'\n": true,
	} {
		if _, said := typed(t, fsys, entries, "run", "count.lua", "-i"); strings.Contains(said, "choose another name") != refused || contentOf(t, fsys, "a.lua") != saved {
			t.Errorf("%s%s", entries, said)
		}
	}
}

func TestSavingSaysWhenTheFileFails(t *testing.T) {
	_, said := typed(t, withScript(t, counting), "io.open('count.lua', 'w'):close()\nsim.save_test 'a_test.lua'\n", "run", "count.lua", "-i")
	if !strings.Contains(said, "saved a_test.lua, but it fails") {
		t.Error(said)
	}
}

func TestGoingBackOnATerminal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	term := openTerminal(t, dir)
	term.await(firstPrompt)
	expect := func(entry, want string) {
		t.Helper()
		if got := term.enter(entry); !strings.Contains(got, want) {
			t.Fatalf("%s gave %q, want %q", entry, got, want)
		}
	}
	expect("local n = 0", "")
	expect("clock = sim.spawn(function() while true do sim.sleep(us) n = n + 1 end end)", "")
	expect("sim.run '10us' -- a while", "time")
	expect("sim.sleep(-1)", "negative")
	expect("withdrawn = 1", "")
	expect("sim.undo()", "undid `withdrawn = 1`")
	expect("n", "10")
	expect("sim.save_script 'plain.lua'", "which runs")
	if text, _ := os.ReadFile(filepath.Join(dir, "plain.lua")); !strings.Contains(string(text), "\nlocal n = 0\n") {
		t.Errorf("saved\n%s", text)
	}
	if out, code := shell(t, dir, "weft run plain.lua"); code != 0 || out != "\"time\"\n10\n" {
		t.Errorf("exit %d: %s", code, out)
	}

	// Ctrl-C lands in the same place again, in a run and in a loop.
	term.press("print('run' .. 'ning') sim.run()\r", "running")
	term.press("\x03", "interrupted", firstPrompt)
	term.press("print('spin' .. 'ning') while true do n = n + 1 end\r", "spinning")
	term.press("\x03", "interrupted", firstPrompt)
	seen := term.enter("n, sim.now_ps()")
	expect("sim.undo()", "undid")
	expect("n, sim.now_ps()", seen)
	expect("sim.save_test 'clock_test.lua'", "which passes")

	// A long search shows how far it has got, and can be given up.
	term.press("sim.rewind { when = '(function() for i = 1, 1e7 do end end)()' }\r", "seeking:")
	term.press("\x03", "interrupted; nothing has gone back", firstPrompt)
	expect("n, sim.now_ps()", seen)

	// Completion follows the new session.
	expect("sim.rewind '3us' after_the_rewind = n", "back at 3 us")
	term.press("after_the\t", "rewind")
	term.press("\r", "3\r\n", firstPrompt)
	if term.press("\x04"); term.exitCode() != 0 {
		t.Error("the prompt failed")
	}
}
