package bindings

import (
	"runtime"
	"testing"
)

// busyWorlds ends each world with processes blocked inside every library.
const busyWorlds = `
local builders = {
  function() return machine.switch { nodes = 2, ports = 4 } end,
  function() return machine.flink { nodes = 2 } end,
  function() return machine.loggp { nodes = 2, profile = "myrinet" } end,
}
function worlds(count)
  for i = 1, count do
    local m, link = builders[i % 3 + 1](), pif.new { buffer = 1 * KiB }
    local port, layout = mxn.new(m), mxn.layout { shape = { 4 }, grid = { 1 } }
    local from = port:register { name = "a", layout = layout, nodes = { m.nodes[1] } }
    local to = port:register { name = "b", layout = layout, nodes = { m.nodes[2] } }
    port:connect { from = from, to = to }:request()
    m.nodes[2]:spawn(function() to:part(1):ready() end)
    m.nodes[1]:spawn(function() rti.federate(m.nodes[1]) end)
    sim.spawn(function() link.cm:grab(0) end)
    sim.spawn(coroutine.wrap(function() pcall(sim.sleep, 1) end))
    coroutine.wrap(function() coroutine.yield(tostring(m)) end)()
    sim.run(50 * us)
    sim.reset()
  end
end
`

func TestAThousandResetsLeakNothing(t *testing.T) {
	s := New(Config{})
	defer func() { _ = s.Close() }() // it has no files
	after := func(code string) (goroutines int, bytes int64) {
		if err := s.Run(Source{Name: "resets", Text: code}); err != nil {
			t.Fatal(Describe(err))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools keep their contents through one
		runtime.ReadMemStats(&stats)
		return runtime.NumGoroutine(), int64(stats.HeapAlloc)
	}
	goroutines, bytes := after(busyWorlds + "worlds(30)")
	goroutinesLater, bytesLater := after("worlds(1000)")
	if goroutinesLater > goroutines || bytesLater-bytes > 64<<10 {
		t.Errorf("goroutines went from %d to %d, and the heap grew by %d bytes", goroutines, goroutinesLater, bytesLater-bytes)
	}
}
