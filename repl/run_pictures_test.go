package repl

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/afero"
)

const pictured = `-- Sends a message.
local p = params { note = "x", stuck = false }
plot.lines { x = "bytes", y = "time_us" }
plot.lines { x = "bytes", y = "absent" }
plot.histogram { x = "time_us" }
local m = machine.switch { nodes = 3 }
m.nodes[1]:send(m.nodes[2], blob(100))
m.nodes[2]:recv()
result { bytes = 100, time_us = sim.now() / us + math.random(), note = p.note }
if p.stuck then m.nodes[3]:recv() end
`

func picturedFS(t *testing.T) afero.Fs {
	t.Helper()
	fsys := afero.NewMemMapFs()
	if err := afero.WriteFile(fsys, "my run.lua", []byte(pictured), 0o666); err != nil {
		t.Fatal(err)
	}
	return fsys
}

func TestAReportOfAFailedRunHasACommandThatReproducesIt(t *testing.T) {
	fsys := picturedFS(t)
	rows, _, code := weft(fsys, "run", "my run.lua", "note=it's <b>$HOME", "stuck=true", "--seed", "7", "--report", "r.html")
	page, err := afero.ReadFile(fsys, "r.html")
	if err != nil || code != exitDeadlock {
		t.Fatal(err, code)
	}
	for _, want := range []string{"The run failed", "my run.lua:10", "Sends a message.", `id="seed">7<`, release, `class="topology"`, "node1", "time (µs) against bytes", "&lt;b&gt;$HOME"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the report lacks %q", want)
		}
	}
	words, err := shellquote.Split(html.UnescapeString(regexp.MustCompile(`id="command">(.*)</pre>`).FindStringSubmatch(string(page))[1]))
	if again, _, code := weft(fsys, words[1:]...); err != nil || again != rows || code != exitDeadlock {
		t.Errorf("%q gives %d and\n%s", words, code, again)
	}
}

func TestAReportDrawsAMachineThatWasNeverUsed(t *testing.T) {
	fsys := afero.NewMemMapFs()
	_, _, code := weft(fsys, "run", "-e", "machine.flink{nodes=3} error('early')", "--report", "r.html")
	if page, _ := afero.ReadFile(fsys, "r.html"); code != exitFailure || strings.Count(string(page), "<rect") != 3 {
		t.Errorf("exit %d and\n%s", code, page)
	}
}

func TestPlotsAreSavedUnderTheirNumbers(t *testing.T) {
	fsys := picturedFS(t)
	_, warnings, code := weft(fsys, "run", "my run.lua", "--plot", "p.svg")
	saved, _ := afero.Glob(fsys, "p*.svg")
	if code != 0 || strings.Join(saved, " ") != "p-3.svg p.svg" || !strings.Contains(warnings, `my run.lua:4: the plot cannot be drawn: no column "absent"`) {
		t.Error(code, saved, warnings)
	}
	if _, warnings, _ := weft(fsys, "run", "my run.lua"); warnings != "" {
		t.Errorf("a plot that nobody asked for was drawn: %s", warnings)
	}
}

func TestAWrongPictureNameIsRefusedBeforeTheRun(t *testing.T) {
	for _, flag := range []string{"--plot=p.gif", "--plot=none/p.svg", "--report=none/r.html", "--report=./my run.lua"} {
		if rows, _, code := weft(picturedFS(t), "run", "my run.lua", flag); code != exitUsage || rows != "" {
			t.Errorf("%s gives %d and\n%s", flag, code, rows)
		}
	}
}

func TestAScriptsSectionsStandRoundItsResults(t *testing.T) {
	fsys := afero.NewMemMapFs()
	if err := afero.WriteFile(fsys, "in.txt", []byte("abc"), 0o666); err != nil {
		t.Fatal(err)
	}
	_, diagnostics, code := weft(fsys, "run", "--report", "r.html", "-e", `
		report_section("Aim", { text = "a < b", items = { "one" } })
		result { x = #csv.decode("a,b\n1,2", { columns = { a = "number" }, note_unused = true }) }
		report_section("Parts", { rows = { { part = "bolt" } } })
		report_section("Input", { file = "in.txt" })
		report_section("Lost", { file = "absent.txt" })`)
	page, _ := afero.ReadFile(fsys, "r.html")
	// The digest is FIPS 180's first example.
	inOrder := regexp.MustCompile(`(?s)is not used.*>Aim<.*<p>a &lt; b<.*<li>one<.*>Results<.*>Parts<.*<td>bolt<.*3 bytes, SHA-256 ba7816bf8f01.*\nabc</pre>.*cannot read absent.txt`)
	if code != 0 || !inOrder.Match(page) {
		t.Errorf("exit %d, %s\n%s", code, diagnostics, page)
	}
}

const incast = `
local p = params { options = "{}", size = "500KB" }
local m = machine.switch(loadstring("return " .. p.options)())
for id = 2, #m.nodes do m.nodes[id]:spawn(function() m.nodes[id]:send(m.nodes[1], blob(p.size)) end) end
for _ = 2, #m.nodes do m.nodes[1]:recv() end
result { ps = sim.now_ps(), events = sim.events(), drops = m:counters().dropped, pauses = m:counters().pauses or 0 }
`

func TestAReportPlotsQueuesPausesAndDropsAndChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ options, size, queue string }{
		"pauses":     {`profile="roce",shared_buffer="2MB"`, "500KB", "The bottleneck: switch1:0 -> node1:0"},
		"drops":      {`profile="tcp",port_buffer="60KB"`, "500KB", "The bottleneck: switch1:0 -> node1:0"},
		"InfiniBand": {`profile="infiniband",switch_buffer="32KiB"`, "100KB", "The bottleneck: switch1:0 -> node1:0"},
		"fluid":      {`profile="infiniband",detail="fluid"`, "100KB", "The bottleneck: switch1:0 -> node1:0"},
		"LogGP":      {`profile="myrinet"`, "20KB", "The bottleneck: node1:0--switch1:0 to node1"},
		"T9000":      {``, "1KB", "The longest queue: switch1:0 -> node1:0"},
	} {
		t.Run(name, func(t *testing.T) {
			fsys, words := afero.NewMemMapFs(), []string{"run", "-e", incast, "options={nodes=6," + c.options + "}", "size=" + c.size, "--format", "csv"}
			plain, _, _ := weft(fsys, words...)
			rows, stderr, code := weft(fsys, append(words, "--report", "r.html")...)
			if code != 0 || rows != plain {
				t.Fatalf("exit %d, %s\n%s\nwith no report:\n%s", code, stderr, rows, plain)
			}
			page, _ := afero.ReadFile(fsys, "r.html")
			text, counts := html.UnescapeString(string(page)), strings.Split(strings.Fields(rows)[1], ",")
			if !strings.Contains(text, `aria-label="`+c.queue+`"`) {
				t.Errorf("there is no plot %q", c.queue)
			}
			if plotted := strings.Contains(text, `aria-label="Links waiting for credit`); plotted != (name == "InfiniBand") {
				t.Errorf("waits for credit are plotted: %v", plotted)
			}
			for kind, count := range map[string]string{"drops": counts[2], "pauses": counts[3]} {
				plotted := regexp.MustCompile(`(?i)aria-label="` + kind + `: ` + count + `\b`).MatchString(text)
				if plotted != (kind == name) || plotted != (count != "0") {
					t.Errorf("there were %s %s; plotted: %v", count, kind, plotted)
				}
			}
		})
	}
}

func TestAWorldOfSeveralMachinesTellsOfTheScriptsLossOnce(t *testing.T) {
	const script = `sim.buffer { name = "fifo", capacity = 1 }:put(2)
		for _ = 1, 2 do
			local m = machine.direct {}
			m.nodes[1]:send(m.nodes[2], "a")
			m.nodes[2]:recv()
		end`
	text, stderr, _ := weft(afero.NewMemMapFs(), "run", "-e", script, "--explain")
	if text += stderr; strings.Count(text, "the buffer fifo") != 1 || strings.Count(text, "Nothing is saturated") != 1 {
		t.Errorf("got\n%s", text)
	}
}
