package calibrate

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weft/machine/units"
)

// measure makes a table at the powers of two, with the given relative noise.
func measure(kind Kind, noise float64, time func(size float64) float64) Table {
	t, random := Table{Kind: kind}, rand.New(rand.NewPCG(1, uint64(kind)))
	for size := 1.0; size <= 4<<20; size *= 2 {
		t.points = append(t.points, point{size, time(size) * (1 + noise*random.NormFloat64())})
	}
	return t
}

// rendezvous is a network that changes protocol at 16 KiB.
func rendezvous(size float64) float64 {
	if size < 16384 {
		return 2e-6 + size/1e9
	}
	return 30e-6 + size/5e9
}

func mustFit(t *testing.T, tables ...Table) Result {
	t.Helper()
	result, err := Fit(tables, DefaultSegments)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got/want-1) < 0.03) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestFitRecoversAKnownMachine(t *testing.T) {
	result := mustFit(t, measure(PingPong, 0.005, rendezvous), measure(Stream, 0.005, func(size float64) float64 { return 0.3e-6 + size/6e9 }))
	s := result.Profile.Segments
	if len(s) != 2 || s[1].From != 16384 {
		t.Fatalf("segments: %+v", s)
	}
	near(t, "the eager latency", s[0].Latency.Seconds(), 2e-6)
	near(t, "the eager bandwidth", float64(s[0].Bandwidth), 1e9)
	near(t, "the gap", s[0].Gap.Seconds(), 0.3e-6)
	near(t, "the rendezvous latency", s[1].Latency.Seconds(), 30e-6)
	near(t, "the rendezvous bandwidth", float64(s[1].Bandwidth), 5e9)
	near(t, "the stream bandwidth", float64(s[1].StreamBandwidth), 6e9)
	for kind := range kinds {
		if fitted, _, _ := result.Errors(kind); fitted.Median > 0.01 || fitted.Worst > 0.07 {
			t.Errorf("%v: %+v", kind, fitted)
		}
	}
}

func TestHeldOutErrorDoesNotSeeItsOwnPoint(t *testing.T) {
	result := mustFit(t, measure(PingPong, 0, rendezvous))
	for _, row := range result.Rows {
		near(t, "the fit at "+row.Size.String(), row.Simulated, row.Measured)
		if row.Size == 16384 { // without it, nothing says that the protocol has changed yet
			near(t, "the held-out time", row.HeldOut, 2e-6+16384/1e9)
		}
	}
}

func TestWhatTheDataLeaveOpenIsSaid(t *testing.T) {
	flat := func(float64) float64 { return 5e-6 }
	for _, c := range []struct {
		tables       []Table
		says, spares string
	}{
		{[]Table{measure(PingPong, 0, rendezvous)}, "gap and stream_bandwidth", "latency:"},
		{[]Table{measure(Stream, 0, rendezvous)}, "latency:", "gap and"},
		{[]Table{measure(PingPong, 0, flat)}, "bandwidth of segment 1", "from:"},
		{[]Table{measure(PingPong, 0, rendezvous), measure(Stream, 0, rendezvous)}, "send_overhead", "gap"},
	} {
		if notes := strings.Join(mustFit(t, c.tables...).Undetermined, "\n"); !strings.Contains(notes, c.says) || strings.Contains(notes, c.spares) {
			t.Errorf("want %q and not %q in:\n%s", c.says, c.spares, notes)
		}
	}
}

func TestRepeatsCountAsTheirMedian(t *testing.T) {
	disturbed := measure(PingPong, 0, func(size float64) float64 { return 3 * rendezvous(size) })
	result := mustFit(t, measure(PingPong, 0, rendezvous), disturbed, measure(PingPong, 0, rendezvous))
	if got := result.Profile.Segments[0].Latency; got != 2*units.Microsecond || len(result.Warnings) != 1 {
		t.Errorf("latency %v, warnings %q", got, result.Warnings)
	}
}

func TestPublicBenchmarks(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/reference/benchmarks/*.out")
	if len(files) == 0 {
		t.Skip("the public benchmark outputs are not here")
	}
	for _, file := range files {
		data, _ := os.ReadFile(file)
		tables, err := Read(file, data)
		if err != nil {
			t.Fatal(err)
		}
		result := mustFit(t, tables...)
		for kind := range kinds {
			fitted, heldOut, count := result.Errors(kind)
			if count > 0 {
				t.Logf("%s, %d tables, %v: %d sizes, %d segments, fitted %.3f, held out %.3f", filepath.Base(file), len(tables), kind, count, len(result.Profile.Segments), fitted, heldOut)
			}
			if rdma := strings.HasSuffix(file, "-ib.out") || strings.HasSuffix(file, "-roce.out"); rdma && (fitted.Median > 0.05 || fitted.Worst > 0.15) {
				t.Errorf("%s: %+v", file, fitted)
			}
		}
	}
}
