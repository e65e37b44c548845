package repl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/afero"
)

func TestPastedTabsStayTabs(t *testing.T) {
	t.Parallel()
	term := openTerminal(t, t.TempDir())
	term.await(askForMarks)
	term.await(firstPrompt)
	term.enter("x\t= 4")
	term.press(pasteStart + "function f()\r\n\treturn x\t*\t")
	term.press("10, [[a\tb\r\nc]]\r\nend\r\n"+pasteEnd, "end", "\n", firstPrompt)
	if got := term.enter("f()"); got != "40\ta\tb\nc" {
		t.Errorf("the pasted function returns %q", got)
	}
	term.press(pasteStart + strings.Repeat("x\t= x + 1 -- "+strings.Repeat("-", 60)+"\r", 100) + "print('x is ' .. x)\r" + pasteEnd)
	term.await("x is 104")
}

func TestExperimentsRunAndCompleteAtThePrompt(t *testing.T) {
	t.Parallel()
	term := openTerminal(t, t.TempDir())
	term.await(firstPrompt)
	term.press("rows = experiment.run('atlas/one-\t", "one-way")
	term.enter("')")
	for entry, want := range map[string]string{
		"rows": "time_us", "plot.show()": "┤", "plot.lines { x = 'bytes', y = 'time_us' }": "┤", "experiment.list()": "trigger/level2",
	} {
		if got := term.enter(entry); !strings.Contains(got, want) {
			t.Errorf("%s gave no %q:\n%s", entry, want, got)
		}
	}
}

func TestAnExperimentIsWatchedAndLimitedLikeItsCaller(t *testing.T) {
	fsys := afero.NewMemMapFs()
	for name, text := range map[string]string{
		"stuck.lua": "sim.chan():recv()", "spin.lua": "while true do end", "draw.lua": "result { x = math.random() }",
		"outer.lua": "result(experiment.run('draw.lua')[1])",
	} {
		if err := afero.WriteFile(fsys, name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"-e", "experiment.run('stuck.lua')"}, exitDeadlock, "stuck.lua:1"},
		{[]string{"-e", "pcall(experiment.run, 'spin.lua')", "--timeout", "50ms"}, exitLimit, "spin.lua:1"},
		{[]string{"-e", "experiment.run('draw.lua', { no = 1 })"}, exitFailure, `no parameter "no"`},
		{[]string{"-e", "experiment.run('atlas/one-way', { size = 64 })", "--explain"}, 0, "node1"},
	} {
		if stdout, stderr, code := weft(fsys, append([]string{"run"}, c.args...)...); code != c.code || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("%q gave %d, want %d and %q:\n%s%s", c.args, code, c.code, c.want, stdout, stderr)
		}
	}
	inner, _, _ := weft(fsys, "run", "draw.lua", "--seed", "5")
	if outer, _, _ := weft(fsys, "run", "outer.lua", "--seed", "5"); outer != inner || inner == "" {
		t.Errorf("with the caller's seed it gave\n%swant\n%s", outer, inner)
	}
}

func TestALongRunShowsItsTimeAndSpeed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	term := openTerminal(t, dir, "run", "-e", `repeat for _ = 1, 1000 do sim.sleep(1 * us) end until io.open("enough") print("over")`)
	term.press("", " of simulated time; ", " events a second")
	if err := os.WriteFile(filepath.Join(dir, "enough"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	term.await(eraseLine + "over\r\n")
	if code := term.exitCode(); code != 0 {
		t.Errorf("the run ended with %d", code)
	}
}
