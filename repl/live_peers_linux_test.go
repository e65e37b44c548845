package repl

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// fastest runs the jobs in turn, five times over, and returns the best rate that each printed, or 0 for a nil job.
// They are several processes each, so they may use every core, and they time themselves by the clock.
func fastest(b *testing.B, jobs ...job) []float64 {
	rates := make([]float64, len(jobs))
	for range 5 {
		for i, j := range jobs {
			if j != nil {
				rates[i] = max(rates[i], j.run(b).result(b))
			}
		}
	}
	return rates
}

// beside gives the verdict on two rates, or weft's alone if the peer is absent.
func beside(target float64, what string, ours float64, peer string, theirs float64, unit string) {
	switch {
	case ours == 0:
	case theirs == 0:
		fmt.Printf("%s: %.0f%s, with no %s to compare\n", what, ours, unit, peer)
	default:
		atLeast(target, ours/theirs, "%s, times %s's rate (%.0f%s, %.0f%[4]s)", what, peer, ours, unit, theirs)
	}
}

func benchmarkLiveSteps(b *testing.B) {
	const steps = "10000"
	tcp, openRTI, python := compileBareTCP(b), startOpenRTI(b), buildForPython(b)
	for _, federates := range []string{"2", "4"} {
		for _, events := range []string{"0", "1"} {
			var launched job
			if python != nil {
				launched = job{weftBinary(b), "launch", "-n", federates}.with(python...).with(workloadDir+"steps.py", steps, events)
			}
			var swaps job
			if events != "0" {
				swaps = tcp.with("swaps", federates, steps)
			}
			rates := fastest(b, script(b, "steps", "--live", "federates="+federates, "steps="+steps, "events="+events), launched,
				openRTI.with(federates, steps, events), tcp.with("steps", federates, steps), swaps)
			what := fmt.Sprintf("live steps of %s federates with %s events each", federates, events)
			beside(1.5, what, rates[0], "OpenRTI", rates[2], "/s")
			beside(0.5, what, rates[0], "bare TCP", rates[3], "/s")
			if rates[4] > 0 {
				fmt.Printf("%s: bare TCP that sends from each to each does %.0f/s, %.2f of that rate\n", what, rates[4], rates[4]/rates[3])
			}
			beside(1, what+", from Python", rates[1], "OpenRTI", rates[2], "/s")
		}
	}
}

func benchmarkLiveMxN(b *testing.B) {
	const bytes, transfers = "64000000", "40"
	rates := fastest(b, script(b, "couple", "--live", "bytes="+bytes, "transfers="+transfers), compileBareTCP(b).with("couple", bytes, transfers))
	beside(0.6, "live MxN of 64 MB from 2 ranks to 3", rates[0]/1e6, "bare TCP", rates[1]/1e6, " MB/s")
}

func compileBareTCP(b *testing.B) job {
	if _, err := exec.LookPath("cc"); err != nil {
		return skipPeer("bare TCP", "cc is not on PATH")
	}
	program := filepath.Join(b.TempDir(), "tcp")
	job{"cc", "-O2", "-o", program, workloadDir + "peer_tcp.c"}.run(b)
	return job{program}
}

// startOpenRTI builds the workload against the installation that rtinode is in, and runs that server on loopback until b ends.
func startOpenRTI(b *testing.B) job {
	server, err := exec.LookPath("rtinode")
	if err == nil {
		server, err = filepath.EvalSymlinks(server)
	}
	if _, missing := exec.LookPath("g++"); err != nil || missing != nil {
		return skipPeer("OpenRTI", "needs rtinode and g++ on PATH")
	}
	prefix, program := filepath.Dir(filepath.Dir(server)), filepath.Join(b.TempDir(), "openrti")
	libraries, _ := filepath.Glob(prefix + "/lib*/librti1516e.so") // at worst there are none
	if libraries == nil {
		return skipPeer("OpenRTI", "it has no librti1516e.so under "+prefix)
	}
	lib := filepath.Dir(libraries[0])
	job{"g++", "-O2", "-std=c++14", "-w", "-I", prefix + "/include/rti1516e", "-o", program, workloadDir + "peer_openrti.cpp",
		"-L", lib, "-Wl,-rpath," + lib, "-lrti1516e", "-lfedtime1516e"}.run(b)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	address := free.Addr().String()
	_ = free.Close() // it was only to find a port
	node := exec.CommandContext(b.Context(), "env", "LD_LIBRARY_PATH="+lib, server, "-i", address)
	if err := node.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = node.Wait() }) // the end of the context has killed it
	for range 1000 {
		if probe, err := net.Dial("tcp", address); err == nil {
			_ = probe.Close()
			return job{"env", "LD_LIBRARY_PATH=" + lib, program, "rti://" + address, workloadDir + "peer_openrti.xml"}
		}
		time.Sleep(10 * time.Millisecond)
	}
	b.Fatalf("rtinode does not listen on %s", address)
	return nil
}

// buildForPython builds the C library, and returns a Python that imports the checkout's package over it.
func buildForPython(b *testing.B) job {
	python, _ := findPython(b, "import numpy")
	if _, err := exec.LookPath("cc"); err != nil || python == "" {
		return skipPeer("weft from Python", "needs cc, and NumPy in WEFT_PYTHON or a Python on PATH")
	}
	prefix := b.TempDir()
	job{"../bindings/c/build", prefix, "-pgo=off"}.run(b) // as releases build it
	return job{"env", "WEFT_LIBRARY=" + prefix + "/lib/libweft.so.1", "PYTHONPATH=../bindings/python/src", python, "-B"}
}
