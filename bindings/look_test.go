package bindings

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"weft/machine/sim"
)

func lookingSession(t *testing.T, config Config) *Session {
	t.Helper()
	config.FS, config.Seed = afero.NewCopyOnWriteFs(afero.NewReadOnlyFs(afero.NewOsFs()), afero.NewMemMapFs()), 1
	if config.Stdout == nil {
		config.Stdout = io.Discard
	}
	s := New(config)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func answer(t *testing.T, s *Session, entry string) string {
	t.Helper()
	shown, err := s.Eval(entry)
	if err != nil {
		t.Fatalf("%s: %v", entry, err)
	}
	return shown
}

func TestTheScriptsLocalsAreAtThePromptHoweverItEnded(t *testing.T) {
	const start = `local limit, seen = 1, {}
		sim.spawn({daemon = true}, function() while true do sim.sleep(10) seen[#seen + 1] = limit end end)
		`
	for name, ending := range map[string]string{
		"return": "return 1", "error": "error('x')", "exit": "os.exit(2)", "tail call": "return sim.run()",
		"deadlock":         "for _, p in ipairs(sim.processes()) do sim.process(p.name):kill() end sim.chan():recv()",
		"failed process":   "sim.spawn(error, 'x') sim.run()",
		"limit":            "sim.spawn('spinner', function() while limit == 1 do sim.sleep(0) end end) sim.run()",
		"interrupt":        "print() while true do end",
		"paused at a line": "sim.breakpoint('script.lua:4')\nlimit = limit + 0",
	} {
		t.Run(name, func(t *testing.T) {
			var s *Session
			s = lookingSession(t, Config{Prompt: true, Stderr: io.Discard, Limits: sim.Limits{EventsAtOneInstant: 1000}, Stdout: onWrite(func() { s.Interrupt(errors.New("stop")) })})
			err := s.Run(Source{Name: "script.lua", Text: start + ending})
			if ends := name == "return" || name == "tail call"; ends != (err == nil) {
				t.Fatalf("the script ended with %v", err)
			}
			s.ClearInterrupt()
			want := "{ 7 }"
			if name == "deadlock" {
				want = "{}"
			}
			answer(t, s, "limit = limit + 6")
			answer(t, s, "local wait = 15")
			answer(t, s, "sim.sleep(wait)")
			if got := answer(t, s, "seen"); got != want || answer(t, s, "limit, _G.limit") != "7\tnil" {
				t.Errorf("the process saw %s, want %s", got, want)
			}
			for line, want := range map[string]string{"x = lim": "limit", "wai": "wait"} {
				if names, _ := s.Complete(line); !slices.Equal(names, []string{want}) {
					t.Errorf("%q completes to %q", line, names)
				}
			}
		})
	}
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestTheMainScriptKeepsTheCallsInWhichItFailed(t *testing.T) {
	s := lookingSession(t, Config{})
	_ = s.Run(Source{Name: "script.lua", Text: "local function try(load)\nsim.chan():recv() end\nfor load = 3, 4 do try(load / 10) end"})
	_, _ = s.Eval("a typo()")
	_, _ = s.Eval("error('another')")
	if got := answer(t, s, `sim.process("main"):locals().load, sim.process("main"):eval("load", 2)`); got != "0.3\t3" {
		t.Errorf("got %q", got)
	}
}

func TestHandlesShowTheirState(t *testing.T) {
	s := lookingSession(t, Config{})
	err := s.Run(Source{Name: "s.lua", Text: `
		local m = machine.switch { nodes = 3, profile = "infiniband", link_rate = "8Gbit/s" }
		local a, b, c = unpack(m.nodes)
		local box, disk, fifo, line = sim.chan { name = "box", capacity = 2 }, sim.resource { name = "disk", capacity = 3 }, sim.buffer { capacity = 2 }, m:channel(a, b)
		a:spawn("one", function() a:send(b, "hi") a:send(b, blob(8, { event = 4 })) a:send(c, blob(MB)) end)
		b:spawn("two", function() b:send(c, blob(MB)) line:recv() end)
		sim.spawn("filler", function() disk:acquire(2) for i = 1, 3 do box:send { i } end end)
		sim.spawn("late", function() disk:acquire(2) end)
		fifo:put(2) fifo:put() sim.run(100 * us) a:stall()`})
	if err != nil {
		t.Fatal(err)
	}
	for entry, wanted := range map[string][]string{
		"m":                     {"machine: switch1\n  3 nodes, 1 switch, 3 links of 8Gbit/s\n  profile infiniband", " 0 dropped", "out of order: node1 is stalled", "0 pauses"},
		"b":                     {"two waits for a message on channel1", "2 B from node1", `: "hi"`, "{ event = 4 }"},
		"c.links[1]":            {"from node3: busy 0%", "from switch1: busy over 99%"},
		"m.switches[1]":         {"first:\n    port 2 to node3: busy over 99%"},
		"line":                  {"two on node2 waits"},
		"box":                   {"holds 2 of 2 values", "first:\n    { 1 }\n    { 2 }", "filler waits for room"},
		"disk":                  {"2 of 3 units in use; 67% on average", "held by:\n    filler: 2 units", "queue:\n    late: 2 units"},
		"fifo":                  {"holds 2 of 2", "refused 1 of 2 requests; full 100%"},
		"sim.process('filler')": {"1  s.lua:7 in function at line 7", "i = 3"},
		"stats.tally { 1, 3 }":  {"count = 2, mean = 2, min = 1, max = 3"},
		"tostring(m), { b }":    {"\"machine: switch1\"\t{ node: node2 }"},

		`mxn.layout { shape = { 2, 6 }, grid = { 1, 2 }, dist = { "none", "cyclic" } }`: {"rank 2 owns 6: [1..2] x [2, 4, 6]", "1 2 1 2 1 2\n    1 2 1 2 1 2"},
		`mxn.layout { shape = { 2 ^ 40 }, grid = { 2 }, dist = { "block" } }`:           {"rank 2 owns 549755813888: [549755813889..1099511627776]"},
		`mxn.layout { ids = { { 7, 8, 9, 3 }, {} } }`:                                   {"4 ids, 2 ranks", "[7..9, 3]", "rank 2 owns 0"},
	} {
		shown := answer(t, s, entry)
		for _, want := range wanted {
			if !strings.Contains(shown, want) {
				t.Errorf("%s shows\n%s\nwithout %q", entry, shown, want)
			}
		}
	}
	queued := answer(t, s, "c.links[1]:queue(m.switches[1])")
	if shown := answer(t, s, "c.links[1]"); !strings.Contains(shown, "bytes waiting: "+queued+"\n") {
		t.Errorf("the queue is %s, and the link shows\n%s", queued, shown)
	}
	if shown := answer(t, s, "sim.reset() return m"); !strings.Contains(shown, "stale") {
		t.Errorf("an old machine shows %q", shown)
	}
}

func TestLookingChangesNoResultOnAnyMachine(t *testing.T) {
	var out strings.Builder
	s := lookingSession(t, Config{Stdout: &out})
	err := s.Run(Source{Name: "s.lua", Dir: "../testdata/messaging", Text: `
		local function run(make, looking)
		  sim.reset()
		  local m, log = make(), {}
		  assert(#sim.machines() == 1 and sim.machines()[1] == m)
		  local sink, senders = m.nodes[1], math.min(#m.nodes - 1, 3)
		  local channel = m:channel(m.nodes[2], sink)
		  for i = 1, senders do
		    local node = m.nodes[#m.nodes + 1 - i]
		    node:spawn(function() for _, size in ipairs { 10, 3000, 70000 } do node:send(sink, blob(size, i)) end end)
		  end
		  m.nodes[2]:spawn(function() channel:send("last") end)
		  local reader = sink:spawn(function()
		    for _ = 1, 3 * senders do sim.sleep(40 * us) log[#log + 1] = sink:recv().value .. "@" .. sim.now_ps() end
		    channel:recv()
		  end)
		  for step = 1, 12 do
		    sim.run(step * step * 3 * us)
		    for _, handle in ipairs(looking and { m, sink, channel, reader, sink.links[1], m.links[#m.links] } or {}) do show(handle) end
		    if looking and pcall(function() return m.switches[1].name end) then show(m.switches[1]) end
		    if looking and step == 6 then show(m:draw()) m:draw("picture.svg") end
		  end
		  sim.run()
		  return { log, sim.now_ps(), sim.events(), m:counters(), m:explain() }
		end
		for _, kind in ipairs(require "machines") do
		  local ok, failure = pcall(function() expect.equal(run(kind[2], true), run(kind[2], false)) end)
		  assert(ok, kind[1] .. ": " .. tostring(failure))
		end`})
	if err != nil || !strings.Contains(out.String(), "messages that wait to be received") {
		t.Error(err)
	}
}
