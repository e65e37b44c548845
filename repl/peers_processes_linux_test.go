package repl

import "testing"

// benchmarkProcesses gives each side the same size. Each checks its own total, and fails if any work is missing.
func benchmarkProcesses(b *testing.B) {
	simPy, simGrid, systemC := findSimPy(b), compilePeer(b, "SimGrid", "simgrid/s4u.hpp"), compilePeer(b, "SystemC", "systemc")
	kernel := compileGo(b, workloadDir+"kernel")
	for _, w := range []struct {
		name, n string
		// How many times as fast as the peer weft is to be; 0 sets no target.
		luaOverSimPy, luaOverSystemC, goOverSystemC float64
	}{{"pingpong", "1000000", 5, 0, 0.67}, {"mm1", "200000", 7, 0, 0.67}, {"hold", "10000", 3.5, 1, 4}} {
		c := measure(b, script(b, w.name, "n="+w.n), kernel.with(w.name, w.n),
			simPy.with(w.name, w.n), simGrid.with(w.name, w.n), systemC.with(w.name, w.n))
		compare := func(target float64, language string, ours cost, peer string, theirs cost) {
			if target > 0 && theirs.cpu > 0 {
				atLeast(target, theirs.cpu/ours.cpu, "%s in %s, times as fast as %s (%.3f s, %.3f s)", w.name, language, peer, ours.cpu, theirs.cpu)
			}
		}
		compare(w.luaOverSimPy, "Lua", c[0], "SimPy", c[2])
		compare(1, "Lua", c[0], "SimGrid", c[3])
		compare(w.luaOverSystemC, "Lua", c[0], "SystemC", c[4])
		compare(w.goOverSystemC, "Go", c[1], "SystemC", c[4])
	}
}
