package t9000_test

import (
	"cmp"
	"slices"
	"testing"

	"weft/machine/probe"
	"weft/machine/switched"
	"weft/machine/t9000"
	"weft/machine/topology"
	"weft/machine/units"
)

// The busiest part is the one that the thesis blames, and it is busy all the time.
func TestUsageShowsTheBottleneck(t *testing.T) {
	twoNodes := func(links int, params t9000.Params, size units.Size, bothWays bool) *switched.Machine {
		m := build(t, must(topology.Star(2, links)), params)
		if pour(m.Nodes()[0], m.Nodes()[1], size, 10*links, 1<<30); bothWays {
			pour(m.Nodes()[1], m.Nodes()[0], size, 10*links, 1<<30)
		}
		return m
	}
	pairs := build(t, must(topology.GPMIMD(6, 4, 2, 1)), t9000.Params{})
	for i := range 21 {
		pour(pairs.Nodes()[i], pairs.Nodes()[21+i], 1024, 5, 1<<30)
	}
	for _, c := range []struct {
		group   string
		machine *switched.Machine
	}{
		{"sending VCPs", twoNodes(1, t9000.Params{}, 1024, false)},
		{"VCP cores", twoNodes(4, t9000.Params{}, 1024, true)},
		{"memories", twoNodes(4, t9000.Params{Revision: "D02", Memory: "cached"}, 1024, false)},
		{"processors", twoNodes(4, t9000.Params{}, 4, false)},
		{"centre links", pairs},
	} {
		const duration = 2 * units.Millisecond
		must(c.machine.World().RunUntil(duration, nil))
		busiest := slices.MaxFunc(c.machine.Usage(), func(a, b probe.Usage) int { return cmp.Compare(a.Busy, b.Busy) })
		if busiest.Group != c.group || busiest.Busy < duration*95/100 || busiest.Busy > duration {
			t.Errorf("want one of the %s busy all of %v, got %+v", c.group, duration, busiest)
		}
	}
}

func TestOneWordsLatencyIsTheSumOfItsSteps(t *testing.T) {
	m := build(t, must(topology.Star(2, 1)), t9000.Params{})
	pour(m.Nodes()[0], m.Nodes()[1], 4, 1, 1)
	run(t, m)
	l := m.Latency()
	nanoseconds := func(seconds float64) int { return int(seconds*1e9 + 0.5) }
	got := [...]int{nanoseconds(l.Processor), nanoseconds(l.Wire), nanoseconds(l.Switching), nanoseconds(l.SourceQueue + l.Blocked + l.Receiver)}
	// The output, two passes of a VCP, the store and the wake; the header twice, the data and the end; one switch.
	if want := [...]int{930 + 2*1070 + 60 + 1900, 2*200 + 400 + 40, 750, 0}; got != want {
		t.Errorf("processor, wire, switching and waiting took %v ns, want %v", got, want)
	}
}
