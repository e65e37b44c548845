package mpi_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"weft/lib/factory"
	"weft/lib/mpi"
	"weft/lib/option"
	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// randomSchedule has many ties, wildcards and handshakes, and may deadlock. Its last rank has one dependency and nothing to do.
func randomSchedule(random *rand.Rand, ranks int) string {
	operations := make([][]string, ranks)
	for range 1 + random.IntN(60) {
		from, to, tag := random.IntN(ranks), random.IntN(ranks), random.IntN(3)
		size := [...]int{0, 8, 8, 2000, 70000}[random.IntN(5)]
		operations[from] = append(operations[from], fmt.Sprintf("send %db to %d tag %d", size, to, tag))
		if random.IntN(40) == 0 {
			from, tag = -1, -1
		}
		operations[to] = append(operations[to], fmt.Sprintf("recv 70000b from %d tag %d", from, tag))
		if rank := random.IntN(2 * ranks); rank < ranks {
			operations[rank] = append(operations[rank], fmt.Sprintf("calc %d", 500*random.IntN(4)))
		}
	}
	text := fmt.Sprintf("num_ranks %d\n", ranks+1)
	for rank, own := range operations {
		text += fmt.Sprintf("rank %d {\n", rank)
		for i, operation := range own {
			if text += fmt.Sprintf("l%d: %s\n", i+1, operation); i > 0 && random.IntN(3) == 0 {
				text += fmt.Sprintf("l%d requires l%d\n", i+1, 1+random.IntN(i))
			}
		}
		text += "}\n"
	}
	return text + fmt.Sprintf("rank %d {\na: calc 0\nb: calc 0\nb requires a\n}\n", ranks)
}

// An outcome is all that a replay leaves to be seen.
type outcome struct {
	run      *mpi.Replayed
	err      string
	counters fabric.Counters
	latency  probe.Latency
	usage    []probe.Usage
}

// A rig is a LogGP machine whose costs follow from a seed, and may be zero.
type rig struct {
	factory.Factory
	machine fabric.Machine
}

func newRig(t *testing.T, seed uint64, nodes int, more ...any) *rig {
	random := rand.New(rand.NewPCG(seed, 2))
	cost := func() string { return fmt.Sprint(500*random.IntN(3), "ns") }
	r := &rig{Factory: factory.Factory{World: sim.New(1), FS: afero.NewMemMapFs()}}
	t.Cleanup(r.World.Close)
	options := append([]any{"nodes", nodes, "latency", cost(), "overhead", cost(), "gap", cost(), "bandwidth", "1GB/s", "stream_bandwidth", "4GB/s"}, more...)
	var err error
	if r.machine, err = r.Build("loggp", option.New(options...)); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) play(t *testing.T, text string) (o outcome) {
	run, err := mpi.Replay(r.machine, traceFiles{"t": text}.fs(t), "t", mpi.ReplayOptions{Scaled: r.Scaled})
	o = outcome{run, fmt.Sprint(err), r.machine.Counters(), r.machine.Latency(), r.machine.Usage()}
	for i := range o.usage {
		o.usage[i].Tap = nil
	}
	return o
}

// takeTheLongWay changes no time, but has messages look at their links, list their ends and form no convoys.
func (r *rig) takeTheLongWay() {
	for _, link := range r.machine.Links() {
		link.Restore()
		for end := range 2 {
			link.(interface{ Tap(end int) *probe.Tap }).Tap(end)
		}
	}
}

func TestShortCutsChangeNothing(t *testing.T) {
	var quickEvents, plainEvents uint64
	finished := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		ranks := 2 + random.IntN(5)
		text, more := randomSchedule(random, ranks), []any{"jitter", fmt.Sprint(seed%3/2, "us")}
		nodes := ranks + 1 - int(seed%2)*ranks/2
		quick, plain := newRig(t, seed, nodes, more...), newRig(t, seed, nodes, more...)
		plain.takeTheLongWay()
		// An indented line goes to the full parser, and with an irequires anywhere, no operation is deferred.
		got, want := quick.play(t, text), plain.play(t, strings.NewReplacer("\n", "\n ", "b requires", "b irequires").Replace(text))
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d:\n got %+v\nwant %+v", seed, got, want)
		}
		quickEvents, plainEvents = quickEvents+quick.World.Events(), plainEvents+plain.World.Events()
		if got.run == nil {
			continue
		}
		if finished++; *got.run.WhatIf.Unchanged != got.run.Time {
			t.Fatalf("seed %d: the replay took %v, and its unchanged copy %v", seed, got.run.Time, *got.run.WhatIf.Unchanged)
		}
	}
	if finished < 150 || finished == 300 || quickEvents >= plainEvents {
		t.Errorf("%d schedules of 300 ran to their end, with %d events in place of %d", finished, quickEvents, plainEvents)
	}
}

func TestDamagedLinesAreReadAsByTheFullParser(t *testing.T) {
	const damage = "00159-lb :/*\tx."
	const actions = "0 compute 1500\n0 irecv 1 5 100 0\n0 isend 1 7 20 1\n0 wait 1 0 5\n0 wait 0 1 7\n0 finalize\n" +
		"1 isend 0 5 100 0\n1 compute 0\n1 irecv 0 7 900 5\n1 waitall 2\n1 finalize\n"
	for seed := range uint64(1500) {
		random, text := rand.New(rand.NewPCG(seed, 3)), actions
		if seed%3 == 0 {
			text = randomSchedule(random, 2)
		}
		at := random.IntN(len(text) - 1)
		text = text[:at] + strings.Repeat(string(damage[random.IntN(len(damage))]), [...]int{0, 1, 1, 9, 20}[random.IntN(5)]) + text[at+random.IntN(2):]
		got, gotErr := traceFiles{"t": text}.play(t, 3)
		want, wantErr := traceFiles{"t": " " + strings.ReplaceAll(text[:len(text)-1], "\n", "\n ") + "\n"}.play(t, 3)
		if !reflect.DeepEqual(got, want) || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
			t.Fatalf("seed %d: got %v, want %v, from\n%s", seed, gotErr, wantErr, text)
		}
	}
}

type action func()

func (a action) Fire() { a() }

// Cutting a link and mending it sends the message on it again, so that the next would be the first to arrive.
func TestAFaultInMidFlightLetsNoMessageOvertake(t *testing.T) {
	text := "num_ranks 2\nrank 0 {\n" + strings.Repeat("send 2000b to 1\n", 6) + "}\nrank 1 {\n" + strings.Repeat("recv 2000b from 0\n", 6) + "}\n"
	for seed := range uint64(60) {
		quick, plain := newRig(t, seed, 2), newRig(t, seed, 2)
		plain.takeTheLongWay()
		for _, r := range []*rig{quick, plain} {
			link, at := r.machine.Links()[seed%2], units.Time(seed)*100*units.Nanosecond
			r.World.After(at, action(func() { link.Fail() }))
			r.World.After(at+300*units.Nanosecond, action(func() { link.Restore() }))
		}
		if got, want := quick.play(t, text), plain.play(t, text); got.run == nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d:\n got %+v\nwant %+v", seed, got, want)
		}
	}
}

func TestCopiesHaveTheCoresThatTheRanksWereGiven(t *testing.T) {
	r := &rig{Factory: factory.Factory{World: sim.New(1), FS: traceFiles{"p.json": `{"format": "weft-loggp-profile", "version": 2, "cores": 2,
		"more_cores": true, "segments": [{"from_bytes": 0, "latency_us": 1, "bandwidth_mb_per_s": 1000}]}`}.fs(t)}}
	defer r.World.Close()
	var err error
	if r.machine, err = r.Build("loggp", option.New("nodes", 1, "profile", "p.json")); err != nil {
		t.Fatal(err)
	}
	o := r.play(t, "num_ranks 3\nrank 0 {\ncalc 5000\n}\nrank 1 {\ncalc 5000\n}\nrank 2 {\ncalc 5000\n}")
	if o.run == nil || *o.run.WhatIf.Unchanged != 5*units.Microsecond || *o.run.WhatIf.HalfLatency != 5*units.Microsecond {
		t.Errorf("got %+v", o)
	}
}

func TestEventsGrowOnlyWithTheMessages(t *testing.T) {
	for _, rounds := range []int{7, 11} {
		ranks := 1 << rounds
		m := cluster(t, ranks)
		run, err := mpi.Replay(m, dissemination(ranks, 1).fs(t), "t", mpi.ReplayOptions{})
		if want := units.Time(rounds) * 1308 * units.Nanosecond; err != nil || run.Time != want {
			t.Fatalf("got %+v and %v, want o + L + 8G + o for each round, %v", run, err, want)
		}
		// Two overheads, two interfaces, and the posting of a receive, which may rouse its rank.
		if each := float64(m.World().Events()) / float64(run.Messages); each > 6.1 {
			t.Errorf("on %d ranks a message takes %.2f events", ranks, each)
		}
	}
}

func TestALargeSendMayEndWhileItsRanksFirstOperationsStillWait(t *testing.T) {
	run, err := traceFiles{"t": "num_ranks 2\nrank 1 {\nsend 70000b to 0\n" + strings.Repeat("calc 40000\n", 5) + "}\nrank 0 {\nrecv 70000b from 1\n}"}.play(t, 2)
	if err != nil || run.Ranks[1].Computing != 200*units.Microsecond {
		t.Errorf("got %+v, %v", run, err)
	}
}
