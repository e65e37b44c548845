package repl

import (
	"fmt"
	"os"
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
