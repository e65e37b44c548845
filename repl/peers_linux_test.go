package repl

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// BenchmarkPeers prints each figure of docs/performance.md beside its target. Run it with -benchtime 1x.
func BenchmarkPeers(b *testing.B) {
	plain := useReleaseBuild(b)
	b.Run("profile", func(b *testing.B) { benchmarkProfile(b, plain) })
	b.Run("processes", benchmarkProcesses)
	b.Run("network", benchmarkNetwork)
	b.Run("roce", benchmarkRoCE)
	b.Run("roce-scale", benchmarkRoCEScale)
	b.Run("builder", benchmarkBuilder)
	b.Run("fluid", benchmarkFluid)
	b.Run("replay", benchmarkReplay)
	b.Run("live-steps", benchmarkLiveSteps)
	b.Run("live-mxn", benchmarkLiveMxN)
	b.Run("scale", benchmarkScale)
	b.Run("footprint", benchmarkFootprint)
	b.Run("growth", benchmarkGrowth)
	b.Run("watching", benchmarkWatching)
}

// bookSimClos is raw.lua's network: 256 nodes, one virtual channel, 35-flit packets, 43-flit buffers, load 0.3.
const bookSimClos = `topology = fattree; k = 16; n = 2; routing_function = nca;
num_vcs = 1; vc_buf_size = 43; packet_size = 35;
traffic = uniform; injection_rate_uses_flits = 1; injection_rate = 0.3;
sim_type = throughput; warmup_periods = 1; max_samples = 4; sample_period = 2500; latency_thres = -1.0;
`

func findBookSim(b *testing.B) job {
	program, err := exec.LookPath("booksim")
	if err != nil {
		return skipPeer("BookSim", "booksim is not on PATH")
	}
	return job{program, scratchFile(b, "clos.cfg", bookSimClos)}
}

func benchmarkNetwork(b *testing.B) {
	c := measure(b, script(b, "raw"), script(b, "raw", "packet=4096", "duration=5s"), script(b, "level2"), findBookSim(b))
	rate := func(c cost) float64 { return c.result(b) / c.cpu }
	raw, long, level2 := rate(c[0]), rate(c[1]), rate(c[2])
	if peer := c[3]; peer.cpu > 0 {
		packets := 256 * peer.number(b, `Time taken is (\d+) cycles`) * peer.number(b, `Accepted packet rate average = ([\d.]+)`)
		atLeast(300, raw/(packets/peer.cpu), "raw packets on 256 nodes, times BookSim's rate (%.0f/s, %.0f/s)", raw, packets/peer.cpu)
	}
	atLeast(0.5, long/raw, "4096-byte packets, times the rate of 32-byte ones (%.0f/s, %.0f/s)", long, raw)
	atMost(3, raw/level2, "level 2 on 512 T9000s, raw packets for a data packet and its acknowledge (%.0f/s)", level2)
}

func benchmarkScale(b *testing.B) {
	const large = "nodes=16384"
	c := measure(b, script(b, "raw"), script(b, "raw", "duration=0"), script(b, "raw", large, "duration=1ms"), script(b, "raw", large, "duration=0"))
	perHop := func(run, build cost, nodes string) float64 {
		return 1e9 * (run.cpu - build.cpu) / run.result(b) / script(b, "hops", nodes).run(b).result(b)
	}
	few, many := perHop(c[0], c[1], "nodes=256"), perHop(c[2], c[3], large)
	atMost(3, many/few, "a hop on 16,384 nodes, times its cost on 256 (%.0f ns, %.0f ns)", many, few)
	atMost(2, c[3].cpu, "seconds to build 16,384 nodes")
	atMost(500, c[3].memory/1e6, "MB to build 16,384 nodes")
}

func benchmarkFootprint(b *testing.B) {
	atMost(10, measure(b, script(b, "waiting", "n=100000"))[0].memory/100000/1e3, "KB resident for each of 100,000 waiting Lua processes")
	start := measureRounds(b, 21, job{weftBinary(b), "run", "-e", "result{answer = 1}"})[0]
	atMost(20, 1e3*start.cpu, "ms from start to the first result (%.1f ms by the clock)", 1e3*start.wall)
	for _, w := range [][3]string{{"pingpong", "n=2000000", "n=20000000"}, {"raw", "duration=20ms", "duration=200ms"}} {
		c := measure(b, script(b, w[0], w[1]), script(b, w[0], w[2]))
		atMost(11, c[1].cpu/c[0].cpu, "%s for ten times as long, times the CPU", w[0])
		atMost(1.05, c[1].memory/c[0].memory, "%s for ten times as long, times the memory (%.1f MB, %.1f MB)", w[0], c[1].memory/1e6, c[0].memory/1e6)
	}
}

func benchmarkGrowth(b *testing.B) {
	grow := func(what string, usual int, sized func(n int) job) {
		c := measure(b, sized(usual), sized(10*usual))
		atMost(12, c[1].cpu/c[0].cpu, "%s: %d, times the CPU of %d (%.2f s, %.2f s)", what, 10*usual, usual, c[1].cpu, c[0].cpu)
	}
	explore := func(runs, rounds int) job {
		return job{weftBinary(b), "explore", workloadDir + "ring.lua", fmt.Sprint("--runs=", runs), fmt.Sprint("rounds=", rounds)}
	}
	grow("explore, runs", 300, func(n int) job { return explore(n, 10) })
	grow("explore, length of a run", 300, func(n int) job { return explore(50, n) })
	grow("CSV reader, rows", 30000, func(n int) job {
		return script(b, "read", "file="+scratchFile(b, "rows.csv", "name,size,latency_us\n"+strings.Repeat("\"node, first\",4096,12.75\n", n)))
	})
	grow("table printer, rows", 5000, func(n int) job { return script(b, "rows", fmt.Sprint("n=", n), "--format", "table") })
}

func benchmarkWatching(b *testing.B) {
	level2 := script(b, "level2")
	c := measureRounds(b, 15, level2, level2.with("--explain"), weftWithoutWatcher(b).with(level2[1:]...))
	atMost(30, 100*(c[1].cpu/c[0].cpu-1), "per cent more CPU with --explain, on level 2")
	atMost(5, 100*(c[0].cpu/c[2].cpu-1), "per cent more CPU than a build that cannot watch, on level 2")
}

// weftWithoutWatcher builds weft with the world's watcher fixed at nil, so that the compiler drops every check for one.
func weftWithoutWatcher(b *testing.B) job {
	sources, _ := filepath.Glob("../machine/sim/*.go") // the pattern is well formed
	reads := regexp.MustCompile(`(return|:=) [\w.]+\.watcher\b`)
	checks := strings.NewReplacer("w.watcher != nil", "false", "w.watcher == nil", "true")
	var replaced []string
	for _, source := range sources {
		text, err := os.ReadFile(source)
		if err != nil {
			b.Fatal(err)
		}
		if blind := checks.Replace(reads.ReplaceAllString(string(text), "$1 probe.Watcher(nil)")); blind != string(text) {
			replaced = append(replaced, fmt.Sprintf("%q: %q", source, scratchFile(b, "blind.go", blind)))
		}
	}
	if replaced == nil {
		b.Fatal("found no use of the watcher to remove")
	}
	return compileGo(b, "-overlay", scratchFile(b, "overlay.json", `{"Replace": {`+strings.Join(replaced, ",")+"}}"), "..")
}
