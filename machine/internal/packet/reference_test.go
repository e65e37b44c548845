package packet

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"weft/machine/fabric"
	"weft/machine/internal/carry"
	"weft/machine/internal/forward"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
)

// A burst sends raw packets as fast as its link allows.
type burst struct {
	from, to, left int
	payload        units.Size
	link           fabric.RawLink
	arrivals       map[units.Time]units.Time // by the time of sending
}

func (b *burst) WireFree() {
	b.link.Send(0)
	if b.left--; b.left > 0 {
		b.link.WhenFree(b)
	}
}

type burstSink struct {
	*burst
	world *sim.World
}

func (s burstSink) Lost() {}

func (s burstSink) Arrived(sent, _ units.Time, _ float64) bool {
	s.arrivals[sent] = s.world.Now()
	return true
}

func (r *rig) start(b burst) *burst {
	b.arrivals = map[units.Time]units.Time{}
	b.link = must(r.OpenRawLink(b.from, 0, b.payload, burstSink{&b, r.world}))
	b.link.Address(b.to)
	b.link.WhenFree(&b)
	return &b
}

func (r *rig) flood(from, to int) {
	r.start(burst{from: from, to: to, left: 1 << 40, payload: r.Payload()})
}

// reference is the model with no short cuts: each tail, credit and pause is an event, and each sum is made afresh.
// It has one class, one lane and fixed routes.
type reference struct {
	carry.Hardware
	graph  *topology.Graph
	router *forward.Router
	now    units.Time
	events []referenceEvent
	ports  []*referencePort // two for each link
}

type referenceEvent struct {
	at   units.Time
	rank int
	act  func()
}

type referencePacket struct {
	burst *burst
	sent  units.Time
	came  *referencePort
}

type referencePort struct {
	topology.Link
	number   int
	from, to topology.End
	freeAt   units.Time
	source   *burst
	waiting  []*referencePacket
	turns    []*referencePort
	credits  units.Size
	paused   bool
	// These are the far input's.
	shared, over units.Size
	pausing      bool
	pauseLeaves  units.Time
	pause        *bool
}

const (
	creditRank = iota
	referenceSendRank
	referenceArrivalRank = 1000
)

func (r *reference) at(when units.Time, rank int, act func()) {
	r.events = append(r.events, referenceEvent{when, rank, act})
}

func (r *reference) port(end topology.End) *referencePort {
	return r.ports[slices.IndexFunc(r.ports, func(o *referencePort) bool { return o.from == end })]
}

func (r *reference) way(b *burst) forward.Way { return r.router.Ways(nil, b.from, b.to)[0] }

func (r *reference) run(bursts []*burst) {
	for _, l := range r.graph.Links {
		for side := range 2 {
			r.ports = append(r.ports, &referencePort{Link: l, number: len(r.ports), from: l.Ends[side], to: l.Ends[1-side], credits: r.SwitchBuffer / 64})
		}
	}
	for _, b := range bursts {
		o := r.port(topology.End{Device: r.graph.Nodes[b.from], Port: r.way(b).Port})
		o.source = b
		r.wake(o, 0)
	}
	for len(r.events) > 0 {
		first := 0
		for i, e := range r.events {
			if cmp.Or(cmp.Compare(e.at, r.events[first].at), cmp.Compare(e.rank, r.events[first].rank)) < 0 {
				first = i
			}
		}
		e := r.events[first]
		r.now, r.events = e.at, slices.Delete(r.events, first, first+1)
		e.act()
	}
}

func (r *reference) wake(o *referencePort, when units.Time) {
	r.at(when, referenceSendRank+o.number, func() { r.try(o) })
}

func (r *reference) frame(p *referencePacket) units.Size { return r.Frame(p.burst.payload, false) }

func (r *reference) mayStart(o *referencePort, frame units.Size) bool {
	return r.now >= o.freeAt && !o.paused && (r.Kind != carry.InfiniBand || o.credits*64 >= frame)
}

func (r *reference) try(o *referencePort) {
	if b := o.source; b != nil && b.left > 0 && r.mayStart(o, r.LargestFrame()) {
		b.left--
		r.transmit(o, &referencePacket{burst: b, sent: r.now})
	}
	i := slices.IndexFunc(o.waiting, func(p *referencePacket) bool { return r.Kind != carry.InfiniBand || p.came == o.turns[0] })
	if i < 0 || !r.mayStart(o, r.frame(o.waiting[i])) {
		return
	}
	p := o.waiting[i]
	if o.waiting = slices.Delete(o.waiting, i, i+1); r.Kind == carry.InfiniBand {
		if o.turns = o.turns[1:]; slices.ContainsFunc(o.waiting, func(q *referencePacket) bool { return q.came == p.came }) {
			o.turns = append(o.turns, p.came)
		}
	} else if in := p.came; r.Lossless() {
		over := min(in.over, r.frame(p))
		if in.over, in.shared = in.over-over, in.shared-r.frame(p)+over; in.over == 0 && (in.shared == 0 || in.shared+2*r.LargestFrame() <= r.threshold(in.to.Device)) {
			r.signal(in, false)
		}
	}
	r.transmit(o, p)
}

func (r *reference) transmit(o *referencePort, p *referencePacket) {
	length, blocks := o.Rate.TimeFor(r.frame(p)+r.Gap()), (r.frame(p)+63)/64
	credit := func(in *referencePort, leaves units.Time) {
		r.at(leaves+in.Delay, creditRank, func() { in.credits += blocks; r.wake(in, r.now) })
	}
	o.freeAt, o.credits = r.now+length, o.credits-blocks
	if r.wake(o, o.freeAt); p.came != nil {
		credit(p.came, o.freeAt)
	}
	if p.came = o; !r.graph.Devices[o.to.Device].Switch {
		credit(o, o.freeAt+o.Delay)
		p.burst.arrivals[p.sent] = o.freeAt + o.Delay + r.HostDelay
		return
	}
	hop := r.router.Hops(nil, r.graph.Devices[o.to.Device].Number, o.to.Port, forward.State{}, r.way(p.burst).To,
		forward.Flow(p.burst.from, p.burst.to, 0), func(int) bool { return false })[0]
	out, ready := r.port(topology.End{Device: o.to.Device, Port: int(hop.Port)}), r.now+o.Delay+r.RoutingDelay
	if r.StoreAndForward || out.Rate != o.Rate {
		ready += length
	}
	r.at(ready, referenceArrivalRank+o.number, func() { r.arrive(out, p) })
}

func (r *reference) free(device int) units.Size {
	free := r.SharedBuffer
	for _, o := range r.ports {
		if o.to.Device == device && r.Lossless() {
			free -= o.shared + r.HeadroomFor(o.Rate, o.Delay, 1)
		} else if o.from.Device == device && !r.Lossless() {
			free -= r.queued(o)
		}
	}
	return free
}

func (r *reference) threshold(device int) units.Size {
	return units.Size(r.BufferAlpha * float64(r.free(device)))
}

func (r *reference) queued(o *referencePort) (bytes units.Size) {
	for _, p := range o.waiting {
		bytes += r.frame(p)
	}
	return bytes
}

func (r *reference) arrive(out *referencePort, p *referencePacket) {
	in, size, device := p.came, r.frame(p), out.from.Device
	switch {
	case len(out.waiting) == 0 && r.mayStart(out, size):
		r.transmit(out, p)
		return
	case r.Kind == carry.InfiniBand:
		if !slices.Contains(out.turns, in) {
			out.turns = append(out.turns, in)
		}
	case !r.Lossless():
		if r.queued(out)+size > r.threshold(device) || size > r.free(device) {
			return
		}
	case in.over == 0 && in.shared+size <= r.threshold(device) && size <= r.free(device):
		in.shared += size
	default:
		in.over += size
		r.signal(in, true)
	}
	out.waiting = append(out.waiting, p)
}

func (r *reference) signal(in *referencePort, pause bool) {
	if in.pausing == pause {
		return
	}
	if in.pausing = pause; in.pauseLeaves > r.now {
		*in.pause = pause
		return
	}
	back := r.ports[in.number^1]
	in.pauseLeaves, in.pause = max(r.now, back.freeAt), &pause
	back.freeAt = in.pauseLeaves + back.Rate.TimeFor(84)
	r.wake(back, back.freeAt)
	r.at(back.freeAt+in.Delay+r.ResponseAt(in.Rate), creditRank, func() { in.paused = pause; r.wake(in, r.now) })
}

func TestEveryPacketArrivesWhenThePlainModelSays(t *testing.T) {
	var drops, pauses int64
	for seed := range seeds(120, 5000) {
		random := rand.New(rand.NewPCG(seed, 2))
		g, h := randomWiring(random, false), hardware(pick(random, carry.InfiniBand, carry.RoCE, carry.TCP))
		h.RoutingDelay, h.StoreAndForward, h.HostDelay = pick(random, 1, 100*ns), random.IntN(3) == 0, 300*ns
		h.SwitchBuffer, h.SharedBuffer, h.BufferAlpha = pick(random, 4224, 20*kb), 8*mb, pick(random, 1./1000, 1./200)
		w := sim.New(seed)
		r := must(build(w, &g.Graph, h, pick(random, topology.Deterministic, forward.ECMP)))
		var fast, plain []*burst
		for from := range g.Nodes {
			b := burst{from: from, to: pick(random, 0, 1, random.IntN(len(g.Nodes))), left: 60, payload: pick(random, h.Payload(), units.Size(random.IntN(1400)))}
			if b.to != from {
				fast = append(fast, r.start(b))
				b.arrivals = map[units.Time]units.Time{}
				plain = append(plain, &b)
			}
		}
		r.unfinished++
		r.finish(t, 10*ms)
		(&reference{Hardware: h, graph: &g.Graph, router: r.router}).run(plain)
		for i := range fast {
			if !maps.Equal(fast[i].arrivals, plain[i].arrivals) || len(plain[i].arrivals) < 60 && h.Lossless() {
				t.Fatalf("seed %d, %s, from n%d:\n%v\nbut the plain model has\n%v", seed, h.Kind, fast[i].from, fast[i].arrivals, plain[i].arrivals)
			}
		}
		drops, pauses = drops+r.counts.Dropped, pauses+r.congestion.Pauses
		w.Close()
	}
	if drops == 0 || pauses == 0 {
		t.Errorf("the cases are too easy: %d drops and %d pauses", drops, pauses)
	}
}
