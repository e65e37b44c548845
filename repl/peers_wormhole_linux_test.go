package repl

import (
	"fmt"
	"math"
	"os/exec"
	"testing"
)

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
	// Both sides offer this many packets in a flit's or a token's time, which is 100 ns. Weft's end token is 0.4 of one.
	const ours, theirs = 256 * 0.3 / 34.4, 256 * 0.3 / 35
	c := measure(b, script(b, "raw", "duration=100ms"), script(b, "raw", "packet=4096", "duration=5s"), script(b, "level2", "events=2000"), findBookSim(b))
	carriedAll(b, "raw.lua", c[0].result(b), ours*1e6)
	carriedAll(b, "level2.lua", c[2].result(b), 2000*3*38) // features of 38 packets; the last few are cut off
	rate := func(c cost) float64 { return c.result(b) / c.cpu }
	raw, long, level2 := rate(c[0]), rate(c[1]), rate(c[2])
	if peer := c[3]; peer.cpu > 0 {
		eachCycle := 256 * peer.number(b, `Accepted packet rate average = ([\d.]+)`)
		carriedAll(b, "BookSim, in each cycle,", eachCycle, theirs)
		bookSim := eachCycle * peer.number(b, `Time taken is (\d+) cycles`) / peer.cpu
		atLeast(200, raw/bookSim, "raw packets on 256 nodes, times BookSim's rate (%.0f/s, %.0f/s)", raw, bookSim)
		atLeast(65, level2/bookSim, "level 2's data packets on 512 T9000s, times BookSim's rate (%.0f/s)", level2)
	} else {
		fmt.Printf("raw packets on 256 nodes: %.0f/s; level 2's data packets: %.0f/s\n", raw, level2)
	}
	atLeast(0.5, long/raw, "4096-byte packets, times the rate of 32-byte ones (%.0f/s, %.0f/s)", long, raw)
}

func carriedAll(b *testing.B, who string, carried, offered float64) {
	if math.Abs(carried/offered-1) > 0.04 {
		b.Fatalf("%s carried %g packets of %g", who, carried, offered)
	}
}

func benchmarkScale(b *testing.B) {
	const large = "nodes=16384"
	c := measureRounds(b, 3, script(b, "raw"), script(b, "raw", "duration=0"), script(b, "raw", large, "duration=1ms"), script(b, "raw", large, "duration=0"))
	perHop := func(run, build cost, nodes string) float64 {
		return 1e9 * (run.cpu - build.cpu) / run.result(b) / script(b, "hops", nodes).run(b).result(b)
	}
	few, many := perHop(c[0], c[1], "nodes=256"), perHop(c[2], c[3], large)
	atMost(3, many/few, "a hop on 16,384 nodes, times its cost on 256 (%.0f ns, %.0f ns)", many, few)
	atMost(2, c[3].cpu, "seconds to build 16,384 nodes")
	atMost(500, c[3].memory/1e6, "MB to build 16,384 nodes")
}
