package traffic

import (
	"fmt"
	"math/rand/v2"

	"weft/machine/dslink"
	"weft/machine/sim"
	"weft/machine/units"
	"weft/machine/wormhole"
)

// source sends the packets of one link of a node. It keeps no queue, only the creation time of
// its oldest unsent packet, and draws the next when that one has gone. So
// overload takes no memory.
type source struct {
	event    sim.Event
	terminal *wormhole.Terminal
	run      *run
	random   rand.Rand
	state    rand.PCG
	index    int // in the pattern's sources
	link     int
	created  units.Time
	header   []byte
	bit      float64 // picoseconds, on the source's link as it was at the start
	wire     float64 // picoseconds that the oldest packet takes
	prepared bool    // its dispatch time has passed
	labels   [8]byte
}

func (s *source) start(r *run) {
	s.run, s.created, s.header = r, r.world.Now(), s.labels[:0]
	seeds := r.world.Random(fmt.Sprintf("traffic.node%d", r.pattern.Sources[s.index]+1))
	s.state.Seed(seeds.Uint64(), seeds.Uint64()) // a generator in the source itself is one less thing to fetch
	s.random = *rand.New(&s.state)
	s.event.Init(0, s)
	if !s.address() {
		return
	}
	if r.Arrivals == "periodic" {
		s.await(s.random.Float64())
	} else {
		s.await(s.random.ExpFloat64())
	}
}

// address picks the next packet's destination, and reports whether it can be reached.
func (s *source) address() bool {
	r := s.run
	from, to := r.pattern.Sources[s.index], r.pattern.destination(s.index, &s.random)
	s.terminal, s.header = r.machine.RawRoute(from, to, s.link, s.header[:0])
	if s.terminal == nil {
		r.fail(fmt.Errorf("raw packets have no route from node %d to node %d", from+1, to+1))
		return false
	}
	if s.bit == 0 {
		s.bit = float64(units.Second) / (8 * float64(s.terminal.Port().Link().Rate()))
	}
	s.wire = s.wireTime(len(s.header))
	return true
}

func (s *source) wireTime(header int) float64 {
	return float64(s.bit * float64((header+int(s.run.Packet))*dslink.DataBits+dslink.ControlBits))
}

// await creates the next packet so many mean gaps after the last.
func (s *source) await(gaps float64) {
	r := s.run
	gap := gaps * s.wire / r.Load
	if gap >= float64(r.until-s.created) {
		s.created = units.Never
		return
	}
	s.created += units.Time(gap + 0.5)
	if s.created > r.world.Now() {
		r.world.Schedule(&s.event, s.created)
	} else {
		s.terminal.WhenFree(s)
	}
}

// Fire is a packet's creation, or the end of its dispatch time.
func (s *source) Fire() {
	if s.terminal.Free() {
		s.WireFree()
	} else {
		s.terminal.WhenFree(s)
	}
}

// Prefetch asks for the memory that Fire will use.
func (s *source) Prefetch(step int) bool { return s.terminal.Prefetch(step) }

// WireFree sends the oldest packet.
func (s *source) WireFree() {
	r := s.run
	now := r.world.Now()
	if r.over || now > r.until {
		return
	}
	if s.prepared = r.Dispatch > 0 && !s.prepared; s.prepared {
		r.world.Schedule(&s.event, min(now.Add(r.Dispatch), r.until+1))
		return
	}
	if s.created >= r.from {
		r.offered += s.wire
	}
	r.accepted += max(0, min(s.wire, float64(r.until-now))-float64(max(0, r.from-now)))
	p := r.net.NewPacket()
	p.Header, p.Size, p.Sink = append(p.Header, s.header...), int(r.Packet), s
	p.Delay.SourceQueue = now - s.created
	s.terminal.Send(p)
	switch {
	case !s.address():
	case r.Arrivals == "periodic":
		s.await(1)
	default:
		s.await(s.random.ExpFloat64())
	}
}

// unsent is the wire time of the packets created since the given time that are
// still at the source. Those behind the oldest are not drawn, but counted at their mean rate.
func (s *source) unsent(since units.Time) float64 {
	r := s.run
	if s.created > r.until {
		return 0
	}
	behind := float64(r.Load * float64(r.until-max(s.created, since)))
	if s.created < since {
		return behind
	}
	return s.wire + behind
}

// Tail counts a packet that has arrived.
func (s *source) Tail(p *wormhole.Packet) {
	r := s.run
	if p.Damaged || !r.measuring() {
		return
	}
	transit := r.world.Now() - p.Sent
	r.transit.Add(float64(transit))
	r.latency.Add(float64(transit + p.Delay.SourceQueue))
	r.delivered += s.wireTime(p.SentHeader)
	if watcher := r.world.Watcher(); watcher != nil {
		first, last := p.Tracks()
		watcher.Message(first, last, p.Sent, r.world.Now(), r.Packet)
	}
}

// Lost counts a packet that the network dropped.
func (s *source) Lost(*wormhole.Packet) {
	if s.run.measuring() {
		s.run.dropped++
	}
}
