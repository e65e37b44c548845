package repl

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/afero"
)

// contention has eight inputs want one output at the same instant. Its nodes come from a table keyed by name.
const contention = `
local builder, log = machine.builder(), {}
builder:switch("hub")
for name in pairs { sink = 1, ash = 1, elm = 1, fir = 1, oak = 1, yew = 1, box = 1, bay = 1, fig = 1 } do
  builder:link(builder:node(name), "hub")
end
local m = builder:build()
local sink = m:node("sink")
for _, node in ipairs(m.nodes) do
  node:spawn(function()
    if node ~= sink then
      for _ = 1, 3 do node:send(sink, blob(100)) end
      return
    end
    for _ = 1, 24 do
      local _, from = sink:recv()
      sink:compute(sim.random("work"):exp(1 * us))
      result { from = from.name, id = from.id, at_ps = sim.now_ps() }
    end
  end)
end
%s
print(sim.now_ps(), json.encode { m:counters(), m:usage(), m:latency() })
print(pcall(machine.switch, { nodez = 2, portz = 4 }))
`

func TestFreshProcessesGiveTheSameBytes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.lua"), fmt.Appendf(nil, contention, "sim.run()"), 0o666); err != nil {
		t.Fatal(err)
	}
	var first string
	for i := range 20 {
		output, code := shell(t, dir, fmt.Sprintf("GOMAXPROCS=%d weft run a.lua --explain --trace a.json && cat a.json", 1+7*(i%2)))
		if i == 0 {
			first = output
		}
		if code != 0 || output != first || !strings.Contains(output, `no option "nodez"`) || !strings.Contains(output, "traceEvents") {
			t.Fatalf("run %d: exit %d, the same as the first: %v\n%.2000s", i+1, code, output == first, output)
		}
	}
}

func TestSteppingPausingAndTracingChangeNothing(t *testing.T) {
	const inspect = "sim.processes() sim.channels() sim.links() m:explain() m:counters() m:usage()"
	run := func(driver string, flags ...string) string {
		stdout, stderr, code := weft(afero.NewMemMapFs(), append([]string{"run", "-e", fmt.Sprintf(contention, driver+" print(sim.events())")}, flags...)...)
		if code != 0 {
			t.Fatal(stderr)
		}
		return stdout
	}
	batch := run("sim.run()")
	for name, got := range map[string]string{
		"stepped": run("while sim.step() ~= 'done' do end"),
		"paused":  run("while sim.run(3.3 * us) ~= 'done' do " + inspect + " end"),
		"traced":  run("sim.run()", "--trace", "a.json"),
	} {
		if got != batch {
			t.Errorf("%s:\n%s\nin batch:\n%s", name, got, batch)
		}
	}
}
