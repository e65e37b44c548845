package calibrate

import (
	"strings"
	"testing"

	"weft/machine/loggp"
	"weft/machine/units"
)

func TestTheLibraryAndTheRanksAreFoundInTheFiles(t *testing.T) {
	stream := straight(0.3e-6, 10e9)
	for _, library := range []string{"mpich", "openmpi"} {
		truth := loggp.Profile{Segments: []loggp.Segment{{Bandwidth: units.MBPerSecond}}}
		truth.Software.Library = library
		costs := usualCosts(truth)
		for i := range costs {
			costs[i] *= 1.5
		}
		run := collective{operation: "bcast", ranks: 4, nodes: 1, perNode: 4}
		bcast := Table{Kind: Collective, operation: "bcast"}
		for size := units.Size(1); size <= 1<<16; size *= 4 {
			time, _, _ := run.simulate(costs.on(truth), size)
			bcast.points = append(bcast.points, point{float64(size), time})
		}
		result := fitMachine(t, Options{}, measure(PingPong, 0, rendezvous), measure(Stream, 0, stream), withRanks(measure(Stream, 0, stream), 8), inside(bcast))
		if p := result.Profile; p.Software.Library != library || p.Cores != 4 || !p.MoreCores {
			t.Errorf("a broadcast of %s beside 4 pairs gives %q on %d cores: %q", library, p.Software.Library, p.Cores, result.Undetermined)
		}
		checkRows(t, result, "bcast", 0.1)
	}
}

func TestPairsThatSlowedEachOtherAreNoRepeat(t *testing.T) {
	one, four := measure(PingPong, 0, straight(1e-6, 20e9)), measure(PingPong, 0, straight(1e-6, 10e9))
	one.Format, one.caveat, four.Format, four.caveat = multiLatency, severalPairs, multiLatency, severalPairs
	near(t, "the bandwidth", float64(mustFit(t, four, one).Profile.Segments[0].Bandwidth), 20e9)
}

func TestABendThatStillCopiesIsNoHandshake(t *testing.T) {
	result := mustFit(t, measure(PingPong, 0, func(size float64) float64 {
		if size >= 1<<18 {
			return 9e-6 + size/24e9
		}
		return min(1e-6+size/2e9, 2.5e-6+size/6e9)
	}))
	if limit := result.Profile.Software.EagerLimit; limit != 1<<18-1 {
		t.Errorf("the eager limit is %v", limit)
	}
}

func TestALongPredictionIsAnnounced(t *testing.T) {
	for ranks, want := range map[int]string{64: "", 4096: "about 17 million"} {
		var got string
		c := calibration{Options: Options{Slow: func(warning string) { got = warning }}}
		c.collectives = []collective{{operation: "alltoall", ranks: ranks, points: []point{{8, 1}, {1024, 1}}}}
		if c.warnIfSlow(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%d ranks: %q", ranks, got)
		}
	}
}
