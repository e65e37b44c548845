package mpi_test

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/spf13/afero"

	"weft/lib/mpi"
	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/units"
)

const sharedTraces = "../../../shared/reference/traces/"

// logGOPSim has what LogGOPSim gave for the public samples, in nanoseconds.
type logGOPSim struct {
	Parameters map[string]map[string]int64
	Schedules  map[string]struct{ Finish map[string][]int64 }
}

func readLogGOPSim(t *testing.T) (expected logGOPSim) {
	data, err := os.ReadFile(sharedTraces + "goal/expected.json")
	if err != nil {
		t.Skip("the GOAL samples are kept outside the project, in ../shared")
	}
	if err := json.Unmarshal(data, &expected); err != nil {
		t.Fatal(err)
	}
	return expected
}

// finishes plays a sample with a rank on each node, and returns the nanosecond at which each ends.
func finishes(t *testing.T, name string, ranks int, segments []loggp.Segment, eagerLimit int64) (ends []int64) {
	t.Helper()
	w := sim.New(1)
	defer w.Close()
	m, err := loggp.New(w, loggp.Config{Nodes: ranks, Profile: loggp.Profile{Segments: segments, Cores: 2}})
	if err != nil {
		t.Fatal(err)
	}
	options := mpi.ReplayOptions{Options: mpi.Options{PerNode: 1, EagerLimit: new(units.Size(eagerLimit))}}
	run, err := mpi.Replay(m, afero.NewOsFs(), sharedTraces+"goal/"+name+".goal", options)
	if err != nil {
		t.Fatal(err)
	}
	for _, rank := range run.Ranks {
		if rank.Time%units.Nanosecond != 0 {
			t.Errorf("%s: a rank ends at %v, which is no whole number of nanoseconds", name, rank.Time)
		}
		ends = append(ends, int64(rank.Time/units.Nanosecond))
	}
	return ends
}

// With the same L, o, g and G, each rank differs from LogGOPSim's by just what these rules account for.
func TestGOALSamplesDifferFromLogGOPSimOnlyByTheirRules(t *testing.T) {
	expected := readLogGOPSim(t)
	p := expected.Parameters["default"]
	L, o, g, G := p["L"], p["o"], p["g"], p["G"]
	const (
		firstByte = "LogGOPSim's first byte is free, and weft's costs G"
		onTheWire = "LogGOPSim's receiver spends G a byte on its cpu; in weft the bytes take that time on the wire, whatever the cpu does"
		handshake = "above the eager limit weft has an offer and an answer first, and the send ends when the data is in; LogGOPSim's ends at the match"
		handedOn  = "weft's sender leaves a message with a busy interface and goes on; LogGOPSim's waits for it"
	)
	H := 2 * (o + L + o)
	interfaceBusy := g + 4095*G - o
	differences := map[string]struct {
		rules  []string
		byRank []int64
	}{
		"pingpong_eager":       {[]string{firstByte}, []int64{4 * G, 3 * G}},
		"quirk_zero_bytes":     {[]string{"LogGOPSim takes an empty message to have -1 bytes"}, []int64{0, G}},
		"dissemination":        {[]string{firstByte}, []int64{2 * G, G, 2 * G, 2 * G, 3 * G, G}},
		"late_recv_eager":      {[]string{onTheWire}, []int64{0, -1023 * G}},
		"wildcard":             {[]string{firstByte, onTheWire}, []int64{G, -7 * G, 2 * G, 2 * G}},
		"incast":               {[]string{firstByte, onTheWire}, []int64{7*G - 6*(o-g), 0, 0, 0, 0, 0, 0, 0}},
		"alltoall":             {[]string{firstByte, onTheWire, handedOn}, slices.Repeat([]int64{3*G - 2*(o+L+o-g)}, 4)},
		"bcast_binomial":       {[]string{firstByte, handedOn}, []int64{-2 * interfaceBusy, 3 * G, 2 * G, 3 * G, G - interfaceBusy, 3 * G, 2 * G, 3 * G}},
		"pingpong_rendezvous":  {[]string{firstByte, handshake}, []int64{4 * (H + G), 4*(H+G) + 99999*G}},
		"late_recv_rendezvous": {[]string{firstByte, handshake}, []int64{H + 100000*G, H + G}},
		"calc_requires":        {[]string{firstByte, handshake}, []int64{H + 100000*G, H + G}},
		"calc_irequires":       {[]string{firstByte, handshake}, []int64{H + 100000*G, H + G}},
		"threshold":            {[]string{firstByte, onTheWire, handshake}, []int64{0, -65534 * G, H + 65536*G, H + G}},
		"quirk_cross_cpu":      {[]string{"LogGOPSim does not wait for a calc on another cpu, though it is required"}, []int64{5000}},
		"cpus_nics": {[]string{firstByte, onTheWire, handedOn, "weft's machine has one interface, whatever nic says"},
			[]int64{30000 - (g + 9999*G + o), 10000*G + 2*G + 2*g - o}},
	}
	ns := units.Nanosecond
	segments := []loggp.Segment{{
		Latency: units.Time(L) * ns, SendOverhead: units.Time(o) * ns, RecvOverhead: units.Time(o) * ns, Gap: units.Time(g) * ns, Bandwidth: 1e9 / units.Rate(G),
	}}
	for name, schedule := range expected.Schedules {
		theirs, difference := schedule.Finish["default"], differences[name]
		got := finishes(t, name, len(theirs), segments, p["S"])
		for rank := range got {
			got[rank] -= theirs[rank]
		}
		if !slices.Equal(got, difference.byRank) {
			t.Errorf("%s: the ranks differ from LogGOPSim's by %v ns, but should by %v, since %q", name, got, difference.byRank, difference.rules)
		}
	}
}

// A machine whose receivers pay for the bytes has LogGOPSim's costs. Where no handshake or busy interface
// holds a rank up, the two then have the same rules, and agree to the nanosecond.
func TestGOALSamplesAgreeWithLogGOPSimOnAMachineWithItsCosts(t *testing.T) {
	expected := readLogGOPSim(t)
	for name, settings := range map[string][]string{
		"pingpong_eager": {"default"}, "late_recv_eager": {"default"}, "incast": {"default"},
		"wildcard": {"default", "gap_bound", "cpu_bound"}, "dissemination": {"default", "cpu_bound"},
	} {
		text, err := os.ReadFile(sharedTraces + "goal/" + name + ".goal")
		if err != nil {
			t.Fatal(err)
		}
		sizes := map[int64]bool{}
		for _, match := range regexp.MustCompile(`send (\d+)b`).FindAllSubmatch(text, -1) {
			size, _ := strconv.ParseInt(string(match[1]), 10, 64)
			sizes[size] = true
		}
		for _, setting := range settings {
			p := expected.Parameters[setting]
			var segments []loggp.Segment
			for _, size := range slices.Sorted(maps.Keys(sizes)) {
				b, wire := size-1, units.Time(size) // at the highest rate, of a byte in each picosecond
				ns := func(n int64) units.Time { return units.Time(n) * units.Nanosecond }
				segments = append(segments, loggp.Segment{
					From: units.Size(size), Bandwidth: 1e12, Latency: ns(p["L"]-b*p["O"]) - wire, Gap: ns(p["g"]+b*p["G"]) - wire,
					SendOverhead: ns(p["o"] + b*p["O"]), RecvOverhead: ns(p["o"] + b*max(p["O"], p["G"])),
				})
			}
			segments[0].From = 0
			want := expected.Schedules[name].Finish[setting]
			if got := finishes(t, name, len(want), segments, p["S"]); !slices.Equal(got, want) {
				t.Errorf("%s with the %s parameters: the ranks end at %v ns, and LogGOPSim's at %v", name, setting, got, want)
			}
		}
	}
}

func TestSimGridsOwnTracesPlay(t *testing.T) {
	readLogGOPSim(t)
	m := cluster(t, 4)
	// Three steps of 16 messages with 1,000 doubles and a recursive doubling of one, a broadcast of an int, and a barrier.
	run, err := mpi.Replay(m, afero.NewOsFs(), sharedTraces+"simgrid/halo4.ti", mpi.ReplayOptions{})
	if err != nil || run.Messages != 3*(16+8)+3+8 || run.Bytes != 3*(16*8000+8*8)+3*4 {
		t.Errorf("halo4 gave %+v, %v", run, err)
	}
	if _, err := mpi.Replay(m, afero.NewOsFs(), sharedTraces+"simgrid/calls4.ti_files", mpi.ReplayOptions{}); err != nil {
		t.Error(err)
	}
}
