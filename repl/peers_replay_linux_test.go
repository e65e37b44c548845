package repl

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func benchmarkReplay(b *testing.B) {
	b.Run("goal", benchmarkGOAL)
	b.Run("simgrid", benchmarkSimGridTrace)
	b.Run("million", benchmarkMillionRanks)
}

// writeTrace returns a folder with one of the traces of traces.lua.
func writeTrace(b *testing.B, kind string, ranks int) (folder string) {
	folder = b.TempDir()
	script(b, "traces", "kind="+kind, fmt.Sprint("ranks=", ranks), "folder="+folder).run(b)
	return folder
}

// replayOn plays a trace from text to result: once, as the peers do, or with whatIf four times.
func replayOn(b *testing.B, folder, profile string, whatIf bool) job {
	return job{weftBinary(b), "run", "--format", "csv", "mpi/replay", "trace=" + filepath.Join(folder, "trace"), "profile=" + profile, "what_if=" + fmt.Sprint(whatIf)}
}

func profileOf(b *testing.B, segments string) string {
	return scratchFile(b, "profile.json", `{"format": "weft-loggp-profile", "version": 1, "segments": [`+segments+"]}")
}

func (c cost) replayedMessages(b *testing.B) float64     { return c.number(b, `\n\d+,(\d+),`) }
func (c cost) replayedMicroseconds(b *testing.B) float64 { return c.number(b, `\n\d+,\d+,([\d.]+),`) }

func compareReplays(target float64, what, peer string, ours, theirs cost) {
	if theirs.cpu == 0 {
		fmt.Printf("%s: %.3f s\n", what, ours.cpu)
		return
	}
	atLeast(target, theirs.cpu/ours.cpu, "%s, times as fast as %s (%.3f s and %.0f MB, %.3f s)", what, peer, ours.cpu, ours.memory/1e6, theirs.cpu)
}

func findLogGOPSim() job {
	for _, program := range []string{"txt2bin", "LogGOPSim"} {
		if _, err := exec.LookPath(program); err != nil {
			return skipPeer("LogGOPSim", program+" is not on PATH")
		}
	}
	return job{"sh", "-c", `cd "$0" && txt2bin -i trace -o binary && LogGOPSim -L 2500 -o 1500 -g 1000 -G 6 -f binary && rm binary`}
}

func benchmarkGOAL(b *testing.B) {
	logGOPSim := findLogGOPSim()
	profile := profileOf(b, `{"from_bytes": 0, "latency_us": 2.5, "send_overhead_us": 1.5, "recv_overhead_us": 1.5, "gap_us": 1, "bandwidth_mb_per_s": 166.666667}`)
	for _, w := range []struct {
		kind             string
		ranks            int
		messages, target float64
	}{{"dissemination", 32768, 32768 * 15, 2}, {"alltoall", 256, 256 * 255, 20}} {
		folder := writeTrace(b, w.kind, w.ranks)
		c := measure(b, replayOn(b, folder, profile, false), logGOPSim.with(folder))
		if got := c[0].replayedMessages(b); got != w.messages {
			b.Fatalf("weft played %.0f messages of %.0f", got, w.messages)
		}
		// LogGOPSim has an event for each send, each arrival and each receive.
		if logGOPSim != nil && c[1].number(b, `Events: (\d+)`) != 3*w.messages {
			b.Fatalf("LogGOPSim did not play %.0f messages:\n%s", w.messages, c[1].output)
		}
		compareReplays(w.target, fmt.Sprintf("GOAL %s of %d ranks", w.kind, w.ranks), "txt2bin and LogGOPSim", c[0], c[1])
	}
}

// Each host of this cluster has a link of its own in each direction, so as on a LogGP machine, messages meet only at their ends.
const smpiPlatform = `<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="cluster" prefix="node" suffix="" radical="1-64" speed="1Gf" bw="10GBps" lat="0.5us" sharing_policy="SPLITDUPLEX"/>
</platform>
`

// findSMPI gives it the costs by size of benchmarkSimGridTrace's profile, and the allreduce that weft's default library has.
func findSMPI(b *testing.B, folder string, ranks int) job {
	if _, err := exec.LookPath("smpirun"); err != nil {
		return skipPeer("SMPI", "smpirun is not on PATH")
	}
	var hosts strings.Builder
	for i := range ranks {
		fmt.Fprintln(&hosts, fmt.Sprint("node", i+1))
	}
	return job{"sh", "-c", `cd "$0" && smpirun "$@" 2>&1`, folder, "-np", fmt.Sprint(ranks),
		"-platform", scratchFile(b, "cluster.xml", smpiPlatform), "-hostfile", scratchFile(b, "hosts", hosts.String()), "-replay", "trace",
		"--cfg=smpi/lat-factor:0:1;4096:2", "--cfg=smpi/bw-factor:0:0.5;4096:1", "--cfg=network/crosstraffic:0", "--cfg=smpi/allreduce:rdb"}
}

func benchmarkSimGridTrace(b *testing.B) {
	const ranks = 64
	folder := writeTrace(b, "halo", ranks)
	smpi := findSMPI(b, folder, ranks)
	profile := profileOf(b,
		`{"from_bytes": 0, "latency_us": 1, "bandwidth_mb_per_s": 5000}, {"from_bytes": 4096, "latency_us": 2, "bandwidth_mb_per_s": 10000}`)
	c := measure(b, replayOn(b, folder, profile, false), replayOn(b, folder, profile, true), smpi)
	if smpi != nil {
		if got, theirs := c[0].replayedMicroseconds(b), 1e6*c[2].number(b, `Simulation time ([\d.]+)`); math.Abs(got/theirs-1) > 0.05 {
			b.Fatalf("the trace took %.0f us in weft and %.0f us in SMPI", got, theirs)
		}
	}
	compareReplays(10, "SimGrid trace of a halo exchange", "SMPI", c[0], c[2])
	fmt.Printf("With what_if, that trace takes %.1f times as long (%.3f s)\n", c[1].cpu/c[0].cpu, c[1].cpu)
}

func benchmarkMillionRanks(b *testing.B) {
	const ranks = 1 << 20
	c := measureRounds(b, 1, replayOn(b, writeTrace(b, "allreduce", ranks), "archer2", false).with("per_node=16"))[0]
	// Each rank but a node's leader sends and receives one message, and the 65,536 leaders have 16 rounds.
	if got, want := c.replayedMessages(b), float64(2*ranks*15/16+ranks); got != want {
		b.Fatalf("weft played %.0f messages of %.0f", got, want)
	}
	atMost(4, c.memory/1e9, "GB for an allreduce of 1,048,576 ranks, 16 a node (%.1f s)", c.cpu)
}
