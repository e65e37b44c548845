package wormhole

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// star is one switch. Node i is on port i and link i.
func star(nodes int) *design { return clos(1, 1, nodes, 0) }

func direct(headerBytes int) *design {
	d := newDesign(1)
	d.config.HeaderBytes = headerBytes
	d.join(d.addNode(), d.addNode())
	return d
}

func near(t *testing.T, what string, got, want, relative float64) {
	t.Helper()
	if !(math.Abs(got-want) <= relative*want) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

// streamer keeps a wire full of the T9000's packets, and acknowledges those that it gets.
type streamer struct {
	*Terminal
	header      []byte
	sending     bool
	acks, bytes int
	ackedLast   bool
	waiting     bool
}

func (s *streamer) Header(p *Packet) units.Time {
	if p.Size > 0 {
		s.acks++
		s.wake()
	}
	return 0
}

func (s *streamer) Tail(p *Packet) { s.bytes += p.Size }

func (s *streamer) wake() {
	if !s.waiting && (s.sending || s.acks > 0) {
		s.waiting = true
		s.WhenFree(s)
	}
}

func (s *streamer) WireFree() {
	p := s.net.NewPacket()
	p.Header = append(p.Header, s.header...)
	if s.ackedLast = s.acks > 0 && (!s.ackedLast || !s.sending); s.ackedLast {
		s.acks--
	} else {
		p.Size = 32
	}
	s.Send(p)
	s.waiting = false
	s.wake()
}

// The ceilings are those of Heeley's thesis, 3.1, worked out here from the tokens.
func TestLinkCeilings(t *testing.T) {
	for _, c := range []struct {
		design   *design
		bothWays bool
		want     float64
	}{
		{direct(1), false, 3200 / (334 + 2*0.5)},        // 9.55 MB/s
		{star(2), false, 3200 / (344 + 3*0.5)},          // 9.26
		{star(2), true, 2 * 3200 / (344 + 24 + 38*0.5)}, // 16.54
	} {
		r := c.design.build(t)
		var ends [2]streamer
		for i := range ends {
			ends[i] = streamer{Terminal: r.hosts[i].Terminal, header: AppendLabel(nil, 1-i, c.design.config.HeaderBytes), sending: i == 0 || c.bothWays}
			ends[i].SetReceiver(&ends[i])
			ends[i].wake()
		}
		r.run(20 * ms)
		if got := float64(ends[0].bytes+ends[1].bytes) / 0.02 / 1e6; got > c.want || got < 0.999*c.want {
			t.Errorf("%.4f MB/s, want just under %.4f", got, c.want)
		}
	}
}

func TestTwoLongPacketsPayForEachOthersFCTs(t *testing.T) {
	d := star(2)
	d.send(0, 0, 1, 1_000_000)
	d.send(0, 1, 0, 1_000_000)
	r := d.build(t)
	for _, o := range r.run(never) {
		near(t, "the time for a megabyte each way", o.at.Seconds(), 0.105, 0.001)
	}
	if events := r.world.Events(); events > 20 {
		t.Errorf("%d events", events)
	}
}

func TestRateCarriesItsRemainder(t *testing.T) {
	d := direct(1)
	d.cables[0].Rate = 800_000 * mbit // 12.5 ps a token
	for range 1000 {
		d.send(0, 0, 1, 999)
	}
	near(t, "the time", float64(d.build(t).run(never)[999].at), 1000*10004*1.25, 1e-4)
}

func TestLongCablesAgreeWithTheReference(t *testing.T) {
	for _, size := range []int{32, 1000} {
		d := star(2)
		d.cables[0].Delay, d.cables[1].Delay, d.cables[0].MaxCredit = 10*us, 2*us, 56
		for range 10_000 / size {
			d.send(0, 0, 1, size)
		}
		compare(t, fmt.Sprint("latency, size ", size), meanLatency(d, d.build(t).run(never)), meanLatency(d, d.runReference(true)))
	}
}

func TestOutputsServeWaitingInputsInTurn(t *testing.T) {
	d := star(5)
	for _, from := range []int{3, 3, 3, 1, 1, 1, 2, 2, 2, 0, 0, 0} {
		d.send(units.Time(len(d.packets))*ns, from, 4, 32)
	}
	if got := d.order(d.build(t).run(never)); got != "301230123012" {
		t.Errorf("served %s", got)
	}
}

// order lists the sources in order of their packets' arrival.
func (d *design) order(outcomes []outcome) (sources string) {
	ids := make([]int, len(outcomes))
	for i := range ids {
		ids[i] = i
	}
	slices.SortFunc(ids, func(a, b int) int { return int(outcomes[a].at - outcomes[b].at) })
	for _, id := range ids {
		sources += fmt.Sprint(d.packets[id].from)
	}
	return sources
}

type lastOption struct{ described []string }

func (l *lastOption) Choose(c sim.Choice) int {
	l.described = append(l.described, c.Describe(c.Options-1))
	return c.Options - 1
}

func TestArbitrationTiesGoThroughTheWorld(t *testing.T) {
	d := star(4)
	for from := range 3 {
		d.send(0, from, 3, 32)
	}
	r, chooser := d.build(t), &lastOption{}
	r.world.SetChooser(chooser)
	plain, chosen := d.order(d.build(t).run(never)), d.order(r.run(never))
	if plain != "012" || chosen != "201" || !slices.Equal(chooser.described, []string{"switch0 port 2 wins switch0 port 3"}) {
		t.Errorf("plain %s, chosen %s, by %q", plain, chosen, chooser.described)
	}
}

func TestBadRoutesAreDroppedAndCounted(t *testing.T) {
	d := clos(1, 2, 1, 1)
	d.switches[2].table = []Interval{{Limit: 2, Ports: []int{0}}} // sends label 1 back
	d.send(0, 0, 1, 4)
	d.send(0, 0, 77, 4)
	d.packets = append(d.packets, planned{header: []byte{0}})
	r := d.build(t)
	r.run(never)
	if got := fmt.Sprint(r.Counters().Drops); got != "map[routing_loop:1 unroutable:2]" {
		t.Error(got)
	}
}

func TestRefusals(t *testing.T) {
	r := star(2).build(t)
	s, l := r.switches[0], r.links[0]
	_, buffer := r.AddTerminal("n", 0, 8)
	_, taken := r.Connect("l", s.Port(0), s.Port(1), l.config)
	for want, err := range map[string]error{
		"multiple of 8 tokens from 16":  buffer,
		"switch0 port 0 is taken":       taken,
		"resolution of 1 ps":            l.SetRate(1e15),
		"got NaN":                       l.SetRate(units.Rate(math.NaN())),
		"a delay must be":               l.SetDelay(-1),
		"interval 2: its limit must be": s.SetTable([]Interval{{Limit: 5}, {Limit: 4}}),
		"port 9 has no link":            s.SetInputTable(0, []Interval{{Limit: 5, Ports: []int{9}}}),
		"random labels must lie":        s.Randomise(0, 65535, 2),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func (r *rig) usage(name string) probe.Usage {
	parts := r.Usage()
	return parts[slices.IndexFunc(parts, func(u probe.Usage) bool { return u.Name == name })]
}

func TestBackPressureIsTracedToASlowReceiver(t *testing.T) {
	d := star(2)
	d.nodes[1].hold = 10 * us
	for range 400 {
		d.send(0, 0, 1, 32)
	}
	r := d.build(t)
	r.run(2 * ms)
	for name, culprit := range map[string]string{"node0:0 -> switch0:0": "switch0:1 -> node1:0", "switch0:1 -> node1:0": "node1:0 receiver"} {
		u := r.usage(name)
		near(t, name+" busy", u.Busy.Seconds(), 0.344*2e-3, 0.02)
		near(t, name+" held", (u.Busy + u.Stalled).Seconds(), 2e-3, 0.001)
		if !slices.Equal(u.StalledBy, []probe.Stall{{Name: culprit, Time: u.Stalled}}) {
			t.Errorf("%s was stalled by %v", name, u.StalledBy)
		}
	}
	near(t, "the receiver's time", r.usage("node1:0 receiver").Busy.Seconds(), 2e-3, 0.001)
}

type recorder struct{ spans []string }

func (r *recorder) Level(probe.Track, units.Time, int64)                                 {}
func (r *recorder) Message(probe.Track, probe.Track, units.Time, units.Time, units.Size) {}
func (r *recorder) Span(track probe.Track, _ string, from, to units.Time) {
	if track.Owner == "switch0" {
		r.spans = append(r.spans, fmt.Sprint(from, " to ", to))
	}
}

type delays []probe.Split

func (d *delays) Header(*Packet) units.Time { return 0 }
func (d *delays) Tail(p *Packet)            { *d = append(*d, p.Delay) }

func TestOneCollisionMeasuredByHand(t *testing.T) {
	d := star(3)
	d.send(0, 0, 2, 32)
	d.send(1*us, 1, 2, 32)
	r, watcher := d.build(t), &recorder{}
	var splits delays
	var blocks []Block
	r.hosts[2].SetReceiver(&splits)
	r.OnBlock(func(b Block) { blocks = append(blocks, b) })
	r.world.Watch(watcher)
	r.run(2 * us)
	if u := r.usage("switch0:2 -> node2:0"); u.Busy != 1050*ns || u.PeakQueue != 1 {
		t.Errorf("at 2 us: %+v", u)
	}
	r.run(never)
	free := probe.Split{Wire: 3640 * ns, Switching: 750 * ns}
	blocked := probe.Split{Wire: 3640 * ns, Switching: 750 * ns, Blocked: 2440 * ns}
	if !slices.Equal(splits, delays{free, blocked}) {
		t.Errorf("splits %+v", splits)
	}
	if !slices.Equal(blocks, []Block{{1, 0, r.switches[0].Port(2), 1950 * ns, 4390 * ns}}) {
		t.Errorf("blocks %+v", blocks)
	}
	if !slices.Equal(watcher.spans, []string{"950 ns to 4.39 us", "4.39 us to 7.83 us"}) {
		t.Errorf("spans %q", watcher.spans)
	}
	if u := r.usage("switch0:2 -> node2:0"); u.Busy != 6880*ns || u.Stalled != 0 || u.Waited != 2.44e-6 || u.Group != "destination links" {
		t.Errorf("at the end: %+v", u)
	}
}
