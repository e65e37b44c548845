package repl

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"

	"weft/bindings"
)

const waiter = "sim.spawn('waiter', function() sim.chan('idle'):recv() end) sim.sleep(1)\n"

func TestALimitSaysWhereTheRunWas(t *testing.T) {
	const waits = `\n  waiter waits for a message on idle, since 0 s, at -e:1`
	for name, c := range map[string]struct{ flag, code, want string }{
		"a loop":                {"--timeout=0.5s", "while true do pcall(function() while true do end end) end", `--timeout 0.5s, at 1 s of simulated time\n  main is running at -e:2` + waits},
		"a loop in a process":   {"--timeout=0.5s", "sim.spawn('busy', function() while true do end end)\nsim.run()", `--timeout 0.5s, at 1 s .*\n  busy is running at -e:2\n  main waits for the end of the run, at -e:3` + waits},
		"a loop in a condition": {"--timeout=0.5s", "sim.run_until(function()\nwhile true do end end)", `--timeout 0.5s, at 1 s .*\n  main is running at -e:3` + waits},
		"a pattern":             {"--timeout=0.5s", `string.find(("a"):rep(200), ("a-"):rep(20) .. "b")`, `--timeout 0.5s, at 1 s .*\n  main is running at -e:2` + waits},
		"traffic":               {"--timeout=0.5s", "traffic.run { machine = machine.switch { nodes = 4 }, duration = 1e6 }", `--timeout 0.5s, at [\d.]+ s .*` + waits + `\n  main waits for the end of a traffic run`},
		"simulated time":        {"--max-time=2s", "while true do pcall(sim.sleep, 0.3) end", `2 s of simulated time` + waits + `\n  main waits .* at -e:2`},
		"doubling":              {"--max-memory=40MB", "local s = 'x' while true do pcall(function() s = s .. s end) end", `--max-memory 40MB, at 1 s .*\n  main is running at -e:2` + waits},
		"one large string":      {"--max-memory=40MB", "local s = ('x'):rep(5e8)", `--max-memory 40MB, at 1 s .*\n  main is running at -e:2` + waits},
		"small tables":          {"--max-memory=20MB", "local list while true do list = { list } end", `--max-memory 20MB, at 1 s .*\n  main is running at -e:2` + waits},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output, code := shell(t, ".", "weft run "+c.flag+" -e '"+strings.ReplaceAll(waiter+c.code, "'", `"`)+"'")
			if code != exitLimit || !regexp.MustCompile("^weft: limit reached: "+c.want).MatchString(output) {
				t.Errorf("exit %d\n%s", code, output)
			}
		})
	}
}

func TestGarbageDoesNotCountAsMemory(t *testing.T) {
	if output, code := shell(t, ".", `weft run --max-memory 40MB -e 'for _ = 1, 20 do local s = ("x"):rep(1e7) end'`); code != 0 {
		t.Errorf("exit %d\n%s", code, output)
	}
}

func TestCtrlCSaysWhereTheRunWas(t *testing.T) {
	command := exec.CommandContext(t.Context(), weftBinary(t), "run", "-e", waiter+"print() while true do end")
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		t.Fatal("cannot start weft", err)
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil || command.Process.Signal(os.Interrupt) != nil {
		t.Fatal("cannot interrupt weft", err)
	}
	_ = command.Wait() // the exit code is checked
	const want = "weft: interrupted, at 1 s of simulated time\n  main is running at -e:2\n  waiter waits"
	if code := command.ProcessState.ExitCode(); code != exitInterrupted || !strings.HasPrefix(stderr.String(), want) {
		t.Errorf("exit %d\n%s", code, &stderr)
	}
}

// openHook is a file system that calls a function before it opens a file.
type openHook struct {
	afero.Fs
	before func()
}

func (h openHook) Open(name string) (afero.File, error) {
	h.before()
	return h.Fs.Open(name)
}

func TestALimitEndsALongCallIntoGo(t *testing.T) {
	t.Parallel()
	var stderr bytes.Buffer
	exits, ended := make(chan int, 10), make(chan struct{})
	env := Env{
		FS: openHook{afero.NewMemMapFs(), func() { <-ended }}, Stdout: io.Discard, Stderr: &stderr,
		Exit: func(code int) {
			if exits <- code; len(exits) == 1 {
				close(ended)
			}
		},
	}
	Main(env, []string{"run", "--timeout", "0.5s", "-e", "sim.sleep(1)\ncsv.read('slow.csv')"})
	const want = "weft: limit reached: --timeout 0.5s, at 1 s of simulated time\n  main is in csv.read at -e:2\n"
	if code := <-exits; code != exitLimit || !strings.HasPrefix(stderr.String(), want) {
		t.Errorf("exit %d\n%s", code, &stderr)
	}
}

func TestAWorldThatSpinsNamesItsProcesses(t *testing.T) {
	for name, body := range map[string]string{
		"ping-pong":      "sim.spawn('pong', function() while true do c:recv() end end) while true do c:send(1) end",
		"zero sleeps":    "while true do sim.sleep(0) end",
		"zero timeouts":  "while true do c:recv { timeout = 0 } end",
		"polling alt":    "while true do sim.alt { c, timeout = 0 } end",
		"polling a node": "local node = machine.loggp { nodes = 2, profile = 'sgi' }.nodes[1] while true do node:recv { timeout = 0 } end",
	} {
		config := bindings.Config{}
		config.Limits.EventsAtOneInstant = 1000
		session := bindings.New(config)
		stop := time.AfterFunc(time.Minute, func() { session.Interrupt(errInterrupted) })
		err := session.Run(bindings.Source{Name: "spin", Text: "local c = sim.chan() sim.spawn('ping', function() " + body + " end) sim.run()"})
		if stop.Stop(); exitCode(err) != exitLimit || !strings.Contains(err.Error(), " spins at spin:1") || session.Close() != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAPanicIsOneLine(t *testing.T) {
	fsys := openHook{afero.NewMemMapFs(), func() { panic([]string{"broken\ndisk"}) }}
	if err := afero.WriteFile(fsys.Fs, "a.lua", nil, 0o666); err != nil {
		t.Fatal(err)
	}
	_, inGroup := new(sessionGroup).run(bindings.Config{FS: fsys}, bindings.Source{Text: "csv.read('a.lua')"})
	if inGroup == nil || inGroup.Error() != "internal error: [broken" {
		t.Errorf("a session in a group gives %v", inGroup)
	}
	for _, args := range [][]string{{"run", "a.lua"}, {"run", "-e", "csv.read('a.lua')"}} {
		if _, stderr, code := weft(fsys, args...); code != exitFailure || stderr != "weft: internal error: [broken\n" {
			t.Errorf("%v: exit %d\n%s", args, code, stderr)
		}
	}
}

func TestASweepMarksThePointPastSaturation(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const script = `local run = traffic.run { machine = machine.switch { nodes = 4 }, load = params { load = 0.1 }.load, duration = 5 * ms }
		result { saturated = run.saturated, mb_per_s = run.throughput / MB }`
	if err := os.WriteFile(dir+"/load.lua", []byte(script), 0o666); err != nil {
		t.Fatal(err)
	}
	const sweep = "weft sweep load.lua load=0.1,0.3,0.95 --out out 2>/dev/null"
	output, code := shell(t, dir, sweep)
	if code != 0 || !regexp.MustCompile(`0.1 .* false .*\n.*0.3 .* false .*\n.*0.95 .* true `).MatchString(output) {
		t.Errorf("exit %d\n%s", code, output)
	}
	// For programs, a boolean is the share of runs in which it was true.
	output, code = shell(t, dir, sweep+" --format csv")
	if code != 0 || !regexp.MustCompile(`^load,runs,failed,saturated,.*\n0.1,1,0,0,\d.*\n0.3,1,0,0,\d.*\n0.95,1,0,1,\d.*\n$`).MatchString(output) {
		t.Errorf("exit %d\n%s", code, output)
	}
}
