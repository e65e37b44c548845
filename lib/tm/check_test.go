package tm

import (
	"strings"
	"testing"

	"weft/machine/fabric"
)

// midway returns node 1 of 7, whose parent is 0 and children are 3 and 4, once it has answered transaction 0.
func midway(o Options) *protocol[float64] {
	p := newNetwork(7, Float64(), o).nodes[1]
	p.OnStart(func(int) (float64, Done[float64], bool) { return 1, nil, true })
	_, _ = p.start(1, nil)
	return p
}

func TestWhatNoNodeCouldHaveSentIsRefused(t *testing.T) {
	type m = message[float64]
	heldBy := func(holder int) Bound[float64] { return Bound[float64]{Holder: holder} }
	topology, butterfly := Options{Topology: true}, Options{Algorithm: Butterfly}
	for i, c := range []struct {
		options Options
		from    int
		m       m
		want    string
	}{
		{Options{}, 0, m{transaction: -1}, "no transaction"},
		{Options{}, 0, m{transaction: 1 + maxPending}, "no transaction"},
		{Options{}, 5, m{kind: kindStart}, "out of turn"},
		{Options{}, 0, m{kind: kindReport}, "out of turn"},
		{Options{}, 3, m{kind: kindUpdate}, "out of turn"},
		{Options{}, 0, m{kind: kindMore}, "out of turn"},
		{Options{}, 0, m{kind: kindResult}, "out of turn"},
		{Options{}, 0, m{kind: kindExchange}, "out of turn"},
		{Options{}, 3, m{kind: kindReport, sum: tally[float64]{bound: heldBy(8)}}, "malformed"},
		{topology, 3, m{kind: kindReport}, "malformed"},
		{topology, 3, m{kind: kindReport, sum: tally[float64]{entries: []entry[float64]{{bound: heldBy(0)}}}}, "malformed"},
		{butterfly, 0, m{kind: kindExchange, step: 64}, "out of turn"},
		{butterfly, 0, m{kind: kindExchange, trial: 2}, "out of turn"},
	} {
		if err := midway(c.options).check(c.from, &c.m); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("case %d: got %v, want an error with %q", i, err, c.want)
		}
	}
}

func FuzzDeliver(f *testing.F) {
	times, options := Float64(), []Options{{}, {Topology: true}, {Algorithm: Butterfly}}
	bytes := func(m message[float64]) string {
		value, _ := encode(&times, &m)
		return string(value.(fabric.Encoded))
	}
	report := func(child int) string {
		entries := []entry[float64]{{Bound[float64]{2, child + 1, false}, []link[float64]{{subscribes: true, asOf: optional[float64]{1, true}}}}}
		return bytes(message[float64]{kind: kindReport, sum: tally[float64]{entries: entries}})
	}
	exchange := func(step int) string { return bytes(message[float64]{kind: kindExchange, step: step}) }
	f.Add(uint8(1), uint8(3), report(3), uint8(4), report(4), uint8(0), bytes(message[float64]{kind: kindResult, results: []result[float64]{{node: 3}}}))
	f.Add(uint8(2), uint8(5), exchange(stepIn), uint8(0), exchange(0), uint8(3), exchange(1))
	f.Fuzz(func(_ *testing.T, variant, a uint8, first string, b uint8, second string, c uint8, third string) {
		p := midway(options[int(variant)%len(options)])
		for i, encoded := range []string{first, second, third} {
			from := int([]uint8{a, b, c}[i]) % p.nodes
			if m, err := decode(&times, fabric.Encoded(encoded)); err == nil && p.check(from, m) == nil {
				_ = p.deliver(from, m)
			}
		}
	})
}
