package repl

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
)

// benchmarkFluid also checks the fluid engine, since SimGrid has a solver and routes of its own.
func benchmarkFluid(b *testing.B) {
	simGrid := compilePeerFrom(b, "SimGrid", "simgrid/s4u.hpp", "peer_simgrid_flows.cpp")
	for _, w := range []struct {
		what         string
		together     bool
		rounds, runs int
		tolerance    float64
	}{
		{"each after the last", true, 100, 5, 1e-6},
		// SimGrid takes seconds for each of these rounds. And it lets a pair's messages overlap, which weft sends in turn.
		{"with no wait between them", false, 10, 1, 5e-3},
	} {
		ours := script(b, "permutations", fmt.Sprint("rounds=", w.rounds), fmt.Sprint("together=", w.together))
		c := measureRounds(b, w.runs, ours, simGrid.with("1024", fmt.Sprint(w.rounds), fmt.Sprint(w.together)))
		if simGrid == nil {
			fmt.Printf("%d permutations on 1,024 nodes, %s: %.2f s\n", w.rounds, w.what, c[0].cpu)
			continue
		}
		off := func(cell string) float64 { return math.Abs(c[0].number(b, cell)/c[1].number(b, cell) - 1) }
		timesOff := max(off(`\n\d+,([\d.]+)`), off(`\n\d+,[\d.]+,([\d.]+)`))
		if c[0].result(b) != c[1].result(b) || timesOff > w.tolerance {
			b.Fatalf("weft and SimGrid disagree:\n%s%s", c[0].output, c[1].output)
		}
		atLeast(3, c[1].cpu/c[0].cpu, "%d permutations on 1,024 nodes, %s, times as fast as SimGrid's flows (%.2f s, %.2f s; the simulated times differ by %.1g)",
			w.rounds, w.what, c[0].cpu, c[1].cpu, timesOff)
	}
}

// benchmarkBuilder times a round of the library, with its barriers, and the same fragments sent by a script with none.
func benchmarkBuilder(b *testing.B) {
	const nodes, packetsOfAFragment = 160, 245
	matrix := filepath.Join(b.TempDir(), "flows.cm")
	theirPackets := script(b, "roce", "nodes=128", "save="+matrix).run(b).result(b)
	htsim := findHtsim(b).with("-nodes", "128", "-end", "800", "-tm", matrix)
	c := measureRounds(b, 3, htsim, script(b, "builder"), script(b, "builder", "detail=fluid"),
		script(b, "exchange", "detail=packets"), script(b, "exchange", "detail=fluid"))
	if finished := strings.Count(c[0].output, "finished at"); htsim != nil && finished != 128 {
		b.Fatalf("htsim finished %d flows of 128", finished)
	}
	for i, w := range []struct {
		how    string
		target float64
	}{{"with packets", 4}, {"as a fluid", 120}, {"written by hand, with packets", 4}, {"written by hand, as a fluid", 120}} {
		ours := c[1+i]
		if ours.result(b) != nodes*(nodes-1)*packetsOfAFragment {
			b.Fatalf("the builder, %s, did not move one round:\n%s", w.how, ours.output)
		}
		rate, theirs := ours.result(b)/ours.cpu, theirPackets/c[0].cpu
		if htsim == nil {
			fmt.Printf("a round of the event builder, %s: %.0f packets/s\n", w.how, rate)
			continue
		}
		atLeast(w.target, rate/theirs, "a round of the event builder, %s, times htsim's rate on 128 nodes (%.0f/s, %.0f/s; %.2f s, %.0f MB)",
			w.how, rate, theirs, ours.cpu, ours.memory/1e6)
	}
}
