package packet

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"weft/machine/internal/carry"
	"weft/machine/internal/forward"
	"weft/machine/internal/transport"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
)

func seeds(short, long uint64) uint64 {
	if os.Getenv("WEFT_LONG") != "" {
		return long
	}
	if testing.Short() {
		return short / 8
	}
	return short
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

// randomWiring is a tree of switches with more links if loops are allowed, and nodes of one or two links.
func randomWiring(r *rand.Rand, loops bool) *wiring {
	g, switches := new(wiring), 1+r.IntN(6)
	join := func(a string, sw int) {
		g.join(a, fmt.Sprint("s", sw), pick(r, 100*gbit, 100*gbit, 100*gbit, 25*gbit, 400*gbit), pick(r, 0, 10*ns, 137*ns, 2*us))
	}
	for node := range 2 + r.IntN(10) {
		for range pick(r, 1, 1, 1, 2) {
			join(fmt.Sprint("n", node), r.IntN(switches))
		}
	}
	for sw := 1; sw < switches; sw++ {
		parent := r.IntN(sw)
		for range pick(r, 1, 1, 2) {
			join(fmt.Sprint("s", sw), parent)
		}
		if loops {
			join(fmt.Sprint("s", sw), r.IntN(sw))
		}
	}
	return g
}

func randomHardware(r *rand.Rand) carry.Hardware {
	h := hardware(pick(r, carry.InfiniBand, carry.RoCE, carry.RoCE, carry.TCP))
	h.RoutingDelay, h.StoreAndForward = pick(r, 0, 100*ns, 800*ns), r.IntN(4) == 0
	h.HostDelay, h.Jitter = pick(r, 0, us), pick(r, 0, 0, 300*ns)
	h.MTU, h.Classes = pick[units.Size](r, 1024, 4096), nil
	for range pick(r, 1, 1, 3) {
		h.Classes = append(h.Classes, carry.Class{Priority: r.IntN(2), Weight: 1 + r.IntN(3), Lossless: h.Kind == carry.InfiniBand || r.IntN(3) > 0})
	}
	h.SwitchBuffer, h.BufferAlpha = pick(r, 4224, 20*kb, 64*kb), pick(r, 1./256, 1./64, 1, 16)
	switch r.IntN(3) {
	case 0:
		h.PortBuffer = pick(r, 4200, 30*kb)
	case 1:
		h.PauseThreshold = pick(r, 1, 30*kb)
	}
	if r.IntN(4) == 0 {
		h.BusRate, h.MessageRate = pick(r, 0, 40*gbit), pick(r, 0, units.MHz)
	}
	h.Transport.Reliable.AckTimeout, h.Transport.Reliable.ReorderWindow = pick(r, 500*us, 10*ms), pick(r, 0, 32)
	h.Marking = carry.Marking{Min: 5 * kb, Max: 50 * kb, Probability: 0.2}
	if h.Kind == carry.TCP {
		h.Transport.Algorithm, h.Transport.TCP.MinRTO = pick(r, transport.Reno, transport.CUBIC, transport.DCTCP), ms
	} else if h.Kind == carry.RoCE && r.IntN(2) == 0 {
		h.Transport.Algorithm, h.Transport.DCQCN = transport.DCQCN, pick(r, transport.DCQCNPaper(), transport.DCQCNToday())
	}
	return h
}

// audit counts every waiting packet and byte where it lies, and holds the engine's accounts and limits to that.
func (e *engine) audit() error {
	inside, used, inBlocks := map[*lane]units.Size{}, map[*device]units.Size{}, map[*lane]int32{}
	var packets int64
	for o := range e.ports {
		for p := o.urgent.head; p != nil; p = p.next {
			packets++
		}
		for _, l := range o.lanes {
			var queued units.Size
			queues := []*packet{l.queue.head}
			for q := l.inputs.head; q != nil; q = q.next {
				queues = append(queues, q.head)
			}
			for _, p := range queues {
				for ; p != nil; p = p.next {
					packets++
					if queued += units.Size(p.frame); p.came != nil {
						inside[p.came] += units.Size(p.frame)
						used[o.from] += units.Size(p.frame)
						inBlocks[p.came] += blocks(p.frame)
					}
				}
			}
			if each := o.from.memory.each; queued != l.bytes || e.Kind != carry.InfiniBand && each > 0 && (o.from.Switch || o.link == nil) && queued-l.overBytes > each {
				return fmt.Errorf("%s holds %d B, and counts %d", l.place(), queued, l.bytes)
			}
		}
	}
	if c := e.counts; packets > c.InFlight || c.Injected != c.Delivered+c.Dropped+c.InFlight {
		return fmt.Errorf("there are %d packets, and the counts are %+v", packets, c)
	}
	for _, link := range e.links {
		for _, o := range link.ports {
			if m := &o.to.memory; e.Kind != carry.InfiniBand && m.each == 0 && (used[o.to] > m.size || m.free() < 0) {
				return fmt.Errorf("%s holds %d B of %d", o.to.Name, used[o.to], m.size)
			}
			for _, l := range o.lanes {
				all := l.credits + inBlocks[l]
				for i := range l.returns.Len() {
					all += l.returns.At(i).blocks
				}
				if l.credited && (l.credits < 0 || units.Size(all) > e.SwitchBuffer/carry.Block || e.counts.InFlight == 0 && units.Size(all) < e.SwitchBuffer/carry.Block || inside[l] > e.SwitchBuffer) {
					return fmt.Errorf("%s has %d credits, of %d in all", l.place(), l.credits, all)
				}
				if in := &l.input; in.over > o.headroom || l.lossless && o.to.memory.each == 0 && in.held+in.over != inside[l] {
					return fmt.Errorf("the input of %s holds %d B, and counts %d and %d", l.place(), inside[l], in.held, in.over)
				}
			}
		}
	}
	return nil
}

// injure schedules faults, all of which end.
func (r *rig) injure(random *rand.Rand) {
	for range 1 + random.IntN(4) {
		l, sw, end := pick(random, r.links...), random.IntN(len(r.graph.Switches)), random.IntN(2)
		relabel := func() {
			must(0, r.router.Relabel(r.router.Routing(), r.isDown))
			must(0, r.Reroute(0))
		}
		fault := pick(random,
			[2]func(){l.Fail, l.Restore},
			[2]func(){func() { r.SetFailed(sw, true) }, func() { r.SetFailed(sw, false) }},
			[2]func(){func() { l.SetNoise(1e-5) }, func() { l.SetNoise(0) }},
			[2]func(){func() { _ = l.Storm(end) }, l.Restore},
			[2]func(){func() { must(0, l.SetRate(10*gbit)) }, func() {}},
		)
		start := units.Time(random.Int64N(int64(60 * us)))
		r.at(start, fault[0])
		r.at(start+pick(random, us, 30*us, 40*ms), fault[1])
		if r.Kind == carry.TCP && !r.Lossless() { // old and new routes together may form a cycle
			r.at(start+5*us, relabel)
			r.at(50*ms, relabel)
		}
	}
}

// randomRig is a network with messages to send, and on odd seeds with faults to come.
func randomRig(seed uint64) (r *rig, streams [][]*transfer) {
	random := rand.New(rand.NewPCG(seed, 1))
	h := randomHardware(random)
	g, w := randomWiring(random, h.Kind == carry.InfiniBand || !h.Lossless()), sim.New(seed)
	r = must(build(w, &g.Graph, h, pick(random, topology.Deterministic, forward.ECMP, topology.Adaptive, forward.Spray)))
	w.SetLimits(sim.Limits{MaxTime: 3000 * units.Second})
	sink := random.IntN(len(g.Nodes))
	if seed%2 == 1 {
		r.injure(random)
	}
	streams = make([][]*transfer, 1+random.IntN(12))
	for i := range streams {
		from, to := random.IntN(len(g.Nodes)), pick(random, sink, sink, random.IntN(len(g.Nodes)))
		if from == to {
			to = (to + 1) % len(g.Nodes)
		}
		c := r.Open(from, to, random.IntN(2), random.IntN(len(h.Classes)), i)
		for range 1 + random.IntN(4) {
			size := pick(random, 0, 1, 4096, units.Size(random.IntN(20_000)), units.Size(random.IntN(400_000)))
			r.unfinished++
			r.at(pick(random, 0, units.Time(random.Int64N(int64(50*us)))), func() {
				r.unfinished--
				streams[i] = append(streams[i], r.post(c, size))
			})
		}
	}
	return r, streams
}

func TestRandomNetworksKeepEveryByteAndEveryLimit(t *testing.T) {
	var drops, pauses, stalls int64
	for seed := range seeds(160, 20_000) {
		r, streams := randomRig(seed)
		w, faulty := r.world, seed%2 == 1
		err := r.run(units.Never, func() {
			if w.Events()%97 == 0 {
				w.Fail(r.audit())
			}
		})
		if r.unfinished++; err == nil {
			err = errors.Join(r.run(w.In(units.Second), nil), checkStreams(streams), r.audit())
		}
		if err == nil && r.counts.InFlight != 0 {
			err = fmt.Errorf("%d packets never arrived", r.counts.InFlight)
		}
		if lossy := faulty || r.losslessLanes() < r.lanesEach*len(r.Classes); err == nil && !lossy && r.counts.Dropped > 0 {
			err = fmt.Errorf("a lossless network dropped %v", r.counts.Drops)
		}
		for _, u := range r.Usage() {
			if u.Busy < 0 || u.Busy+u.Stalled > w.Now() {
				err = fmt.Errorf("%s was busy for %v and stalled for %v of %v", u.Name, u.Busy, u.Stalled, w.Now())
			}
			stalls += int64(len(u.StalledBy))
		}
		if r.Findings(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		drops, pauses = drops+r.counts.Drops["buffer_full"], pauses+r.congestion.Pauses
		w.Close()
	}
	if drops == 0 || pauses == 0 || stalls == 0 {
		t.Errorf("the cases are too easy: %d drops, %d pauses, %d stalls", drops, pauses, stalls)
	}
}

func checkStreams(streams [][]*transfer) error {
	for _, stream := range streams {
		var size units.Size
		for i, f := range stream {
			s := f.Split
			if f.arrivals != 1 || f.acknowledged < f.arrived || i > 0 && f.arrived < stream[i-1].arrived {
				return fmt.Errorf("message %d arrived %d times, at %v", i, f.arrivals, f.arrived)
			}
			if s.SourceQueue+s.Processor+s.Wire+s.Switching+s.Blocked != f.arrived-f.posted || min(s.SourceQueue, s.Blocked) < 0 {
				return fmt.Errorf("a latency of %v is split as %+v", f.arrived-f.posted, s)
			}
			size += f.Size
		}
		if got := stream[0].connection.Progress().Delivered; got != size {
			return fmt.Errorf("%d of %d bytes were delivered", got, size)
		}
	}
	return nil
}
