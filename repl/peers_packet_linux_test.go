package repl

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func findHtsim(b *testing.B) job {
	program, err := exec.LookPath("htsim_roce")
	if err != nil {
		return skipPeer("htsim", "htsim_roce is not on PATH")
	}
	// It writes its logs where it runs.
	return job{"env", "-C", b.TempDir(), program}.with(strings.Fields(`-strat ecmp_host -paths 1 -queue_type lossless_input
		-pfc_thresholds 12 15 -q 1000 -linkspeed 100000 -mtu 4096 -hop_latency 1 -switch_latency 0 -seed 1`)...)
}

func benchmarkRoCE(b *testing.B) {
	const packetsEach = 489 // of 2 MB
	htsim := findHtsim(b)
	for _, w := range []struct {
		// htsim's senders go on ticking when they have finished, so its run ends soon after its last flow.
		nodes, endMicroseconds, rounds int
		target                         float64
		compareMemory                  bool
	}{{128, 800, 5, 5, false}, {1024, 1250, 2, 15, true}} {
		matrix, ours := filepath.Join(b.TempDir(), "flows.cm"), script(b, "roce", fmt.Sprint("nodes=", w.nodes))
		packets := ours.with("save=" + matrix).run(b).result(b)
		if packets != float64(w.nodes*packetsEach) {
			b.Fatalf("weft delivered %.0f packets on %d nodes", packets, w.nodes)
		}
		c := measureRounds(b, w.rounds, ours, htsim.with("-nodes", fmt.Sprint(w.nodes), "-end", fmt.Sprint(w.endMicroseconds), "-tm", matrix))
		if htsim == nil {
			fmt.Printf("RoCE data packets on %d nodes: %.0f/s, in %.0f MB\n", w.nodes, packets/c[0].cpu, c[0].memory/1e6)
			continue
		}
		if finished := strings.Count(c[1].output, "finished at"); finished != w.nodes {
			b.Fatalf("htsim finished %d flows of %d", finished, w.nodes)
		}
		atLeast(w.target, c[1].cpu/c[0].cpu, "RoCE data packets on %d nodes, times htsim's rate (%.0f/s, %.0f/s)", w.nodes, packets/c[0].cpu, packets/c[1].cpu)
		if w.compareMemory {
			atMost(1, c[0].memory/c[1].memory, "RoCE on %d nodes, times htsim's memory (%.0f MB, %.0f MB)", w.nodes, c[0].memory/1e6, c[1].memory/1e6)
		}
	}
}

// benchmarkRoCEScale gives both machines flows of one size. The small one runs many permutations, to last long enough.
func benchmarkRoCEScale(b *testing.B) {
	const size, packetsEach, few, many, repeats = "bytes=128KiB", 32, 128, 65536, 64
	permute := func(nodes, rounds int) job {
		return script(b, "roce", size, fmt.Sprint("nodes=", nodes), fmt.Sprint("rounds=", rounds))
	}
	c := measureRounds(b, 2, permute(few, repeats), permute(few, 0), permute(many, 1), permute(many, 0))
	perHop := func(run, build cost, flows float64) float64 {
		if packets := run.result(b); packets != flows*packetsEach {
			b.Fatalf("%.0f flows delivered %.0f packets", flows, packets)
		}
		return 1e9 * (run.cpu - build.cpu) / run.number(b, `,([\d.e+]+)\n`)
	}
	small, large := perHop(c[0], c[1], few*repeats), perHop(c[2], c[3], many)
	atMost(4, large/small, "a hop of RoCE on 65,536 nodes, times its cost on 128, with flows of 128 KiB (%.0f ns, %.0f ns)", large, small)
	atMost(4, c[2].memory/1e9, "GB for that permutation, which takes %.1f s; building takes %.1f s and %.0f MB", c[2].cpu, c[3].cpu, c[3].memory/1e6)
}
