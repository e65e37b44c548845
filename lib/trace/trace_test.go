package trace

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"weft/machine/probe"
	"weft/machine/units"
)

const us = units.Microsecond

func record(t *testing.T, path string, options Options) string {
	t.Helper()
	fsys := afero.NewMemMapFs()
	trace, err := Create(fsys, path, options)
	if err != nil {
		t.Fatal(err)
	}
	wire, inbox := probe.Track{Owner: "a", Name: `a:0 $end "b"`}, probe.Track{Owner: "b", Name: "inbox"}
	trace.Level(inbox, 4*us, 2)
	trace.Span(wire, "packet 2", 2*us, 5*us)
	trace.Span(wire, "packet 1", 1*us, 3*us)
	trace.Message(probe.Track{Owner: "a", Name: "messages"}, probe.Track{Owner: "b", Name: "messages"}, 1*us, 4*us, 32)
	trace.EndWorld()
	trace.Span(wire, "packet 3", 1*us, 2*us)
	if err := trace.Close(); err != nil {
		t.Fatal(err)
	}
	text, _ := afero.ReadFile(fsys, path)
	return string(text)
}

type event struct {
	Ph, Name string
	Tid      int
	Ts, Dur  float64
}

func events(t *testing.T, options Options, phases string) []event {
	t.Helper()
	var file struct{ TraceEvents []event }
	if err := json.Unmarshal([]byte(record(t, "t.json", options)), &file); err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(file.TraceEvents, func(e event) bool { return !strings.Contains(phases, e.Ph) })
}

func TestOverlappingSpansGetRowsOfTheirOwn(t *testing.T) {
	spans := events(t, Options{}, "X")
	if first, second, later := spans[0], spans[1], spans[4]; first.Tid == second.Tid || later.Tid != first.Tid || later.Ts != 6 || later.Dur != 1 {
		t.Errorf("got %+v", spans)
	}
	if arrow := events(t, Options{}, "sf"); len(arrow) != 2 || arrow[0].Ts != 1 || arrow[1].Ts != 4 {
		t.Errorf("got %+v", arrow)
	}
}

func TestATraceCanBeCut(t *testing.T) {
	got := events(t, Options{From: 3 * us, To: 4 * us, Nodes: []string{"a"}}, "XCsf")
	if len(got) != 1 || got[0].Name != "packet 2" || got[0].Ts != 3 || got[0].Dur != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestWaveformsAreInOrderOfTime(t *testing.T) {
	head, body, _ := strings.Cut(record(t, "t.VCD", Options{}), "$dumpvars")
	_, body, _ = strings.Cut(body, "$end")
	want := "#1000000 1s1 b1 s2 #4000000 b10 s0 b1 s3 #5000000 0s1 #6000000 1s1 #7000000 0s1"
	if got := strings.Join(strings.Fields(body), " "); got != want || !strings.Contains(head, "$var wire 1 s1 a_0_end_b_packet $end") {
		t.Errorf("got %s%s\nwant %s", head, got, want)
	}
}

func TestTheSpoolSortsMoreThanItHolds(t *testing.T) {
	s, random := &spool{fsys: afero.NewMemMapFs(), runLength: 64}, rand.New(rand.NewPCG(1, 1))
	var want, got []change
	for i := range 1000 {
		want = append(want, change{units.Time(random.IntN(50)), uint32(i), int64(-i)})
		s.add(want[i])
	}
	slices.SortStableFunc(want, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	if err := s.drain(func(c change) { got = append(got, c) }); err != nil || !slices.Equal(got, want) || cap(s.held) > 128 {
		t.Errorf("got %d changes, holding up to %d: %v", len(got), cap(s.held), err)
	}
}
