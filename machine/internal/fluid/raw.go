package fluid

import (
	"fmt"
	"slices"

	"weft/machine/fabric"
	"weft/machine/internal/carry"
	"weft/machine/internal/forward"
	"weft/machine/internal/spread"
	"weft/machine/sim"
	"weft/machine/units"
)

// rawTraffic is the packets that no transport repeats. Each holds its sender's link for its own time, and shares
// the rest of its route as a flow.
type rawTraffic struct {
	flying roll[*rawPacket]
	spare  []*rawPacket
	held   []*rawLink // by a storm
	trial  route
}

// A rawLink sends them in the first class. It is a fabric.RawLink.
type rawLink struct {
	engine  *engine
	sink    fabric.RawSink
	way     int
	payload units.Size
	train   train
	sender  sender // of the addressed packet
	wire    float64
	freeAt  units.Time
	// flowing counts its packets that have not drained. A buffer's worth of them holds it back.
	flowing, most int
	waiter        interface{ WireFree() }
	wake          sim.Event
}

type rawPacket struct {
	stream
	link         *rawLink
	to           int
	sent, queued units.Time
	wire         float64
	loss         string
	end          sim.Event
	flyingPlace  int
}

func (p *rawPacket) place() *int { return &p.flyingPlace }

func (e *engine) Sources() int { return len(e.graph.Nodes) }

func (e *engine) RawLinks(from, to int) int {
	ports := map[int]bool{}
	for _, way := range e.router.Ways(nil, from, to) {
		ports[way.Port] = true
	}
	return len(ports)
}

func (e *engine) OpenRawLink(from, way int, payload units.Size, sink fabric.RawSink) (fabric.RawLink, error) {
	const ethernetPackets = 64 // enough that a passing crowd does not hold a sender back
	if payload < 0 || payload > e.Payload() {
		return nil, fmt.Errorf("packet must be from 0 to %d bytes, which is what the mtu leaves, got %d", e.Payload(), payload)
	}
	frame := e.Frame(payload, false)
	wire := float64(frame + e.Gap())
	r := &rawLink{engine: e, sink: sink, way: way, payload: payload, train: e.trainOf(payload, wire), sender: sender{from: from, frame: frame}, most: ethernetPackets}
	r.train.first, r.train.last = wire, wire
	if e.Kind == carry.InfiniBand {
		r.most = int(min(max(e.SwitchBuffer/frame, 1), ethernetPackets))
	}
	r.wake.Init(0, r)
	return r, nil
}

func (r *rawLink) Address(to int) (wire float64, ok bool) {
	e, s := r.engine, &r.sender
	if s.way, ok = e.finder.wayOf(s.from, to, r.way); !ok {
		return 0, false
	}
	s.to, s.flow = to, forward.Flow(s.from, to, 0)
	r.wire = r.train.wire * float64(units.Second) / float64(e.links[e.graph.Devices[e.graph.Nodes[s.from]].Ports[s.way.Port]].rate)
	return r.wire, true
}

// stormed reports whether the addressed packet would be held up for as long as a storm lasts.
func (r *rawLink) stormed() bool {
	e, trial := r.engine, &r.engine.raw.trial
	if !e.hadStorm {
		return false
	}
	e.finder.find(trial, r.sender)
	return len(trial.Parts) == 0 && trial.Blocked >= 0 && e.lanes[trial.Blocked].loss(r.sender.frame) == ""
}

func (r *rawLink) Free() bool {
	return r.engine.world.Now() >= r.freeAt && r.flowing < r.most && !r.stormed()
}

func (r *rawLink) WhenFree(sender interface{ WireFree() }) {
	r.waiter = sender
	r.retry()
}

func (r *rawLink) retry() {
	if w := r.engine.world; r.waiter != nil && !r.wake.Pending() {
		w.Schedule(&r.wake, max(w.Now(), r.freeAt))
	}
}

// Fire is the earliest that the link may be free.
func (r *rawLink) Fire() {
	if waiter := r.waiter; r.Free() {
		r.waiter = nil
		waiter.WireFree()
	} else if r.flowing < r.most {
		r.engine.raw.held = append(r.engine.raw.held, r)
	}
}

func (r *rawLink) Send(queued units.Time) {
	e, t := r.engine, &r.engine.raw
	var p *rawPacket
	if last := len(t.spare) - 1; last >= 0 {
		p, t.spare = t.spare[last], t.spare[:last]
	} else {
		p = new(rawPacket)
		p.flow.Owner = p
		p.end.Init(0, p)
	}
	length := seconds(r.wire / float64(units.Second))
	p.link, p.to, p.sent, p.queued, p.wire, p.loss = r, r.sender.to, e.world.Now(), queued, r.wire, ""
	r.freeAt = p.sent.Add(length)
	e.countInjected(1)
	t.flying.add(p)
	if e.finder.find(&p.route, r.sender); len(p.route.Parts) == 0 {
		if p.loss = "no_route"; p.route.Blocked >= 0 {
			p.loss = e.lanes[p.route.Blocked].loss(r.sender.frame)
		}
		e.world.Schedule(&p.end, r.freeAt)
		return
	}
	if p.route.survival < 1 && e.jitter.Float64() >= p.route.survival {
		p.loss = "bit_error"
	}
	if e.hostsHaveLimits() {
		p.sending, p.receiving = e.buses(r.sender.from, p.to)
	}
	first := &e.lanes[p.route.Parts[0].Hop]
	if first.rawBusy += length; e.world.Watcher() != nil {
		e.world.Watcher().Span(e.track(first), "packet", p.sent, r.freeAt)
	}
	r.flowing++
	p.flow.Cap = float64(first.link.rate)
	e.start(&p.stream, &r.train, p.route.Parts[1:], r.train.wire, 1)
}

func (p *rawPacket) Drained() {
	r, e := p.link, p.link.engine
	if narrowest := e.narrowest(&p.stream); narrowest != nil {
		if lost := (e.world.Now() - p.sent).Seconds() - r.train.alone(&p.route); lost > 0.1*r.train.alone(&p.route) {
			narrowest.waited += lost
			if !e.notes.told[rawQueues] {
				e.notes.add(rawQueues, "raw packets that meet, as at %s, share the link here, but would queue or be dropped", narrowest.name())
			}
		}
	}
	if e.stop(&p.stream, p.route.Parts[1:]); e.world.Watcher() != nil {
		e.reportFlow(p.route.Parts[1:], "packet")
	}
	r.flowing--
	r.retry()
	latency := max(e.latency(&p.route, &r.train), 0)
	if e.Jitter > 0 {
		latency = latency.Add(units.Time(e.jitter.Uint64N(uint64(e.Jitter) + 1)))
	}
	e.world.Schedule(&p.end, e.world.In(latency))
}

// Fire is the packet's arrival, or its loss.
func (p *rawPacket) Fire() {
	r, e := p.link, p.link.engine
	e.raw.flying.remove(p)
	if e.raw.spare = append(e.raw.spare, p); p.loss != "" {
		e.countDropped(p, p.loss, 1)
		r.sink.Lost()
		return
	}
	e.countDelivered(1)
	first, last := &e.lanes[p.route.Parts[0].Hop], &e.lanes[p.route.Parts[len(p.route.Parts)-1].Hop]
	if sent := p.sent; r.sink.Arrived(sent, p.queued, p.wire) && e.world.Watcher() != nil {
		e.world.Watcher().Message(e.track(first), e.track(last), sent, e.world.Now(), r.payload)
	}
}

// review dooms the packets whose routes are cut, and lets those links try again that a storm held.
func (t *rawTraffic) review() {
	for _, p := range t.flying {
		lanes := p.link.engine.lanes
		if i := slices.IndexFunc(p.route.Parts, func(part spread.Part) bool { return lanes[part.Hop].down() }); i >= 0 && p.loss == "" {
			p.loss = lanes[p.route.Parts[i].Hop].loss(0)
		}
	}
	for _, r := range t.held {
		r.retry()
	}
	t.held = t.held[:0]
}
