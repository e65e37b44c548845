package flows

import (
	"fmt"

	"weft/machine/sim"
	"weft/machine/switched"
	"weft/machine/units"
	"weft/machine/wormhole"
)

// A plan is one run: each flow's phase, and when the releases stop.
type plan struct {
	phases []units.Time // never for a flow that starts after the run
	// The releases stop at until, or when the first packet of target has arrived.
	until  units.Time
	target *flow
}

// A play is a plan being run on a machine.
type play struct {
	plan
	machine *switched.Machine
	world   *sim.World
	start   units.Time
	streams []stream
	queues  []queue // by wire
	// budget is how many more packets may be released, and away how many have yet to end.
	budget, away int
	over         sim.Waiters
	// started, if set, hears of each packet as it starts.
	started func(*wormhole.Packet)
	spare   []*packet
}

// A stream is one flow in a play.
type stream struct {
	play    *play
	flow    *flow
	release sim.Event
	count   int
	// grants is when its first packet got each wire.
	grants []units.Time
	first  units.Time // that packet's latency
	outcome
}

// An outcome is the worst that befell a flow's packets.
type outcome struct {
	latency units.Time // never if one was lost
	serial  int        // which packet
	lost    string
	stuck   bool // by a deadlock
	ended   int  // how many have arrived or been dropped
}

// A packet is the tag and the sink of one packet.
type packet struct {
	stream   *stream
	serial   int
	released units.Time
}

// A queue holds the packets that wait for a node's link.
type queue struct {
	play     *play
	terminal *wormhole.Terminal
	packets  sim.FIFO[*packet]
}

// begin schedules a plan on a machine, from its present time.
func (n *network) begin(m *switched.Machine, what plan, budget int) *play {
	p := &play{plan: what, machine: m, world: m.World(), start: m.World().Now(), budget: budget}
	p.streams, p.queues = make([]stream, len(n.flows)), make([]queue, len(n.wires))
	for _, f := range n.live {
		s, first := &p.streams[f.index], f.passages[0].wire
		s.play, s.flow = p, f
		p.queues[first.index] = queue{play: p, terminal: m.Terminals(f.Source.ID - 1)[first.from.Port]}
		if phase := what.phases[f.index]; phase != units.Never {
			s.release.Init(0, s)
			p.world.Schedule(&s.release, p.start.Add(phase))
		}
	}
	return p
}

// wait blocks until every packet has ended.
func (p *play) wait() {
	defer p.stop()
	p.over.Wait(p.world.Current(), sim.Because("the flows' packets to arrive"), sim.Never)
}

func (p *play) stop() {
	p.budget = 0
	for i := range p.streams {
		p.world.Cancel(&p.streams[i].release)
	}
}

// Fire releases a packet.
func (s *stream) Fire() {
	p, now := s.play, s.play.world.Now()
	var next *packet
	if last := len(p.spare) - 1; last >= 0 {
		next, p.spare = p.spare[last], p.spare[:last]
	} else {
		next = new(packet)
	}
	*next = packet{s, s.count, now}
	s.count, p.away, p.budget = s.count+1, p.away+1, p.budget-1
	if p.budget == 0 {
		p.stop()
	} else if at := now.Add(s.flow.Period); at-p.start < p.until {
		p.world.Schedule(&s.release, at)
	}
	q := &p.queues[s.flow.passages[0].wire.index]
	if q.packets.Push(next); q.packets.Len() == 1 {
		q.WireFree()
	}
}

// WireFree sends the oldest packet if the link can take it.
func (q *queue) WireFree() {
	if q.terminal.Free() {
		next, out := q.packets.Pop(), q.play.machine.Network().NewPacket()
		out.Header = append(out.Header, next.stream.flow.header...)
		out.Size, out.Tag, out.Sink = int(next.stream.flow.Bytes), next, next
		out.Delay.SourceQueue = q.play.world.Now() - next.released
		if q.play.started != nil {
			q.play.started(out)
		}
		q.terminal.Send(out)
	}
	if q.packets.Len() > 0 {
		q.terminal.WhenFree(q)
	}
}

// Tail records a delivery.
func (k *packet) Tail(arrived *wormhole.Packet) {
	if arrived.Damaged {
		return
	}
	s, p := k.stream, k.stream.play
	latency := p.world.Now() - k.released
	if watcher := p.world.Watcher(); watcher != nil {
		watcher.Message(s.flow.Source.Track(), s.flow.Destination.Track(), k.released, p.world.Now(), s.flow.Bytes)
	}
	if k.serial == 0 {
		s.first, s.grants = latency, arrived.AppendGrants(nil)
	}
	if latency > s.latency {
		s.latency, s.serial = latency, k.serial
	}
	if p.started == nil {
		p.spare = append(p.spare, k)
	}
	k.end()
}

// lose records a drop.
func (k *packet) lose(drop wormhole.Drop) {
	if s := k.stream; s.lost == "" {
		s.latency, s.serial, s.lost = units.Never, k.serial, fmt.Sprintf("a packet was dropped at %s (%s)", drop.Where, drop.Reason)
	}
}

// Lost ends a packet that was dropped.
func (k *packet) Lost(*wormhole.Packet) { k.end() }

func (k *packet) end() {
	s, p := k.stream, k.stream.play
	if s.ended++; s.flow == p.target && k.serial == 0 {
		p.stop()
	}
	if p.away--; p.away > 0 {
		return
	}
	for i := range p.streams {
		if p.streams[i].release.Pending() {
			return
		}
	}
	p.over.WakeAll()
}
