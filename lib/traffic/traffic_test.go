package traffic_test

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"weft/lib/traffic"
	"weft/machine/sim"
	"weft/machine/units"
	"weft/machine/wormhole"
)

const (
	us = units.Microsecond
	ms = units.Millisecond
)

// clos is a folded Clos in which every switch has width links down and width up.
type clos struct {
	net       *wormhole.Network
	terminals []*wormhole.Terminal
	links     int
}

func (c *clos) Network() *wormhole.Network { return c.net }
func (c *clos) Sources() int               { return len(c.terminals) }
func (c *clos) RawLinks(_, _ int) int      { return 1 }

func (c *clos) RawRoute(from, to, _ int, header []byte) (*wormhole.Terminal, []byte) {
	return c.terminals[from], wormhole.AppendLabel(header, to, 2)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (c *clos) join(a, b *wormhole.Port) {
	c.links++
	must(c.net.Connect(fmt.Sprint("link", c.links), a, b, wormhole.LinkConfig{Rate: 100 * units.MbitPerSecond}))
}

// grow builds a part whose levels have the given numbers of children, and returns its free ports and the way to label it.
func (c *clos) grow(children []int, top bool) (ports []*wormhole.Port, label func()) {
	if len(children) == 0 {
		c.terminals = append(c.terminals, must(c.net.AddTerminal(fmt.Sprint("node", len(c.terminals)+1), 0, 24)))
		return []*wormhole.Port{c.terminals[len(c.terminals)-1].Port()}, func() {}
	}
	width := children[0]
	var up []int
	for i := 0; i < width && !top; i++ {
		up = append(up, width+i)
	}
	table := []wormhole.Interval{{Limit: len(c.terminals), Ports: up}}
	var switches []*wormhole.Switch
	for child := range width {
		below, labelBelow := c.grow(children[1:], false)
		for i, port := range below {
			if child == 0 {
				config := wormhole.SwitchConfig{Buffer: 72, RoutingDelay: 750 * units.Nanosecond, HeaderBytes: 2}
				switches = append(switches, must(c.net.AddSwitch(fmt.Sprint("switch", c.links), 2*width, config)))
			}
			c.join(port, switches[i].Port(child))
		}
		labelBelow()
		table = append(table, wormhole.Interval{Limit: len(c.terminals), Ports: []int{child}})
	}
	for _, s := range switches {
		for _, port := range up {
			ports = append(ports, s.Port(port))
		}
	}
	return ports, func() {
		for _, s := range switches {
			must(0, s.SetTable(append(table, wormhole.Interval{Limit: 1 << 16, Ports: up})))
		}
	}
}

func newClos(children ...int) *clos {
	c := &clos{net: wormhole.New(sim.New(1))}
	_, label := c.grow(children, true)
	label()
	return c
}

func (c *clos) run(nodes traffic.Nodes, set func(*traffic.Options)) (traffic.Result, error) {
	options := traffic.Defaults()
	set(&options)
	return traffic.Run(c.net.World().Main(), c, options, nodes)
}

func near(t *testing.T, what string, got, want, relative float64) {
	t.Helper()
	if !(math.Abs(got-want) <= relative*want) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestOnePairIsAnMD1Queue(t *testing.T) {
	r := must(newClos(2).run(traffic.Nodes{}, func(o *traffic.Options) { o.Pattern, o.Load, o.Duration = "pairs", 0.6, 500*ms }))
	const service, transit = 3.44e-6, 3.44e-6 + 0.95e-6
	near(t, "transit", r.Transit.Max, transit, 1e-9)
	near(t, "queueing", r.Latency.Mean-r.Transit.Mean, service*0.6/(2*(1-0.6)), 0.03)
	near(t, "throughput", float64(r.Throughput), 0.6*32/service, 0.01)
	near(t, "offered", r.Offered, r.Delivered, 0.001)
	if r.Saturated {
		t.Error("a queue at 60% was called saturated")
	}
}

func TestTwoSourcesIntoOneOutput(t *testing.T) {
	for _, load := range []float64{0.1, 0.4, 0.55, 1, 20} {
		nodes := traffic.Nodes{Destinations: []int{2}}
		r := must(newClos(3).run(nodes, func(o *traffic.Options) { o.Load, o.Duration = load, 50*ms }))
		near(t, "offered", r.Offered, load, 0.05)
		near(t, "accepted", r.Accepted, min(load, 0.5), 0.05)
		if r.Saturated != (load > 0.5) || r.Saturated && r.Latency.Mean < 50*r.Transit.Mean || r.Delivered > 0.5 {
			t.Errorf("load %g: %+v", load, r)
		}
	}
}

func TestHeadOfLineLimit(t *testing.T) {
	r := must(newClos(32).run(traffic.Nodes{}, func(o *traffic.Options) { o.Packet, o.Load, o.Duration = 256, 1, 50*ms }))
	near(t, "accepted", r.Accepted, 0.575, 0.02)
}

func TestPatterns(t *testing.T) {
	permutation := must(newClos(16).run(traffic.Nodes{}, func(o *traffic.Options) { o.Pattern, o.Load, o.Warmup = "permutation", 2, 100*us }))
	near(t, "a full permutation, with its FCTs", permutation.Accepted, 344/(344+35*4/8.0), 0.002)

	// Each of 15 sources sends 1/2 + 1/30 of its packets to the hot node, which holds them all back.
	hot := must(newClos(16).run(traffic.Nodes{Sources: []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}}, func(o *traffic.Options) {
		o.Pattern, o.HotShare, o.Duration = "hotspot", 0.5, 20*ms
	}))
	near(t, "a hot spot", hot.Accepted, 1/8.0, 0.03)

	paced := must(newClos(2).run(traffic.Nodes{}, func(o *traffic.Options) { o.Pattern, o.Load, o.Dispatch = "pairs", 2, 1*us }))
	near(t, "a dispatch time", paced.Accepted, 3.44/4.44, 0.01)

	even := must(newClos(2).run(traffic.Nodes{}, func(o *traffic.Options) { o.Pattern, o.Load, o.Arrivals = "pairs", 0.9, "periodic" }))
	if even.Latency != even.Transit {
		t.Errorf("evenly spaced packets queued: %+v", even)
	}
}

func TestMistakes(t *testing.T) {
	for want, nodes := range map[string]traffic.Nodes{
		"node 9 cannot":             {Sources: []int{8}},
		"no destination but itself": {Sources: []int{1}, Destinations: []int{1, 1}},
		"at least one source":       {Sources: []int{}},
		"hot is for":                {Hot: []int{1}},
	} {
		if _, err := newClos(4).run(nodes, func(*traffic.Options) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOverloadCostsFewEventsAndNoMemory(t *testing.T) {
	c := newClos(4, 4)
	overload := func(o *traffic.Options) { o.Load, o.Duration = 3, 10*ms }
	must(c.run(traffic.Nodes{}, overload))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	events := c.net.World().Events()
	r := must(c.run(traffic.Nodes{}, overload))
	runtime.ReadMemStats(&after)
	if each := float64(after.Mallocs-before.Mallocs) / float64(r.Packets); each > 0.02 {
		t.Errorf("%g allocations a packet", each)
	}
	// A packet crosses 3.6 links on average, and ends with one event more.
	if each := float64(c.net.World().Events()-events) / float64(r.Packets); each > 2*3.6+1 {
		t.Errorf("%g events a packet", each)
	}
}

func BenchmarkClos(b *testing.B) {
	for _, size := range []struct {
		children []int
		packet   units.Size
	}{{[]int{16, 16}, 32}, {[]int{16, 16}, 4096}, {[]int{4, 16, 16, 16}, 32}} {
		b.Run(fmt.Sprintf("levels=%d,bytes=%d", len(size.children), size.packet), func(b *testing.B) {
			c := newClos(size.children...)
			duration := units.Time(size.packet+2) * 100 * units.Nanosecond * 500_000 / units.Time(c.Sources())
			var packets int64
			for b.Loop() {
				packets += must(c.run(traffic.Nodes{}, func(o *traffic.Options) { o.Packet, o.Duration = size.packet, duration })).Packets
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(packets)/b.Elapsed().Seconds(), "packets/s")
			b.ReportMetric(float64(c.net.World().Events())/float64(packets), "events/packet")
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "MB")
		})
	}
}
