package packet

import (
	"fmt"

	"weft/machine/fabric"
	"weft/machine/internal/forward"
	"weft/machine/internal/transport"
	"weft/machine/units"
)

// A rawLink sends packets that no transport repeats, in the first class. It is a fabric.RawLink.
type rawLink struct {
	engine    *engine
	sink      fabric.RawSink
	from, way int
	payload   units.Size
	// route and wire are those of the addressed packet.
	route   route
	wire    float64
	sender  interface{ WireFree() }
	granted bool
}

func (e *engine) Sources() int { return len(e.graph.Nodes) }

func (e *engine) RawLinks(from, to int) int {
	e.ways = e.router.Ways(e.ways[:0], from, to)
	ports := map[int]bool{}
	for _, way := range e.ways {
		ports[way.Port] = true
	}
	return len(ports)
}

func (e *engine) OpenRawLink(from, way int, payload units.Size, sink fabric.RawSink) (fabric.RawLink, error) {
	if payload < 0 || payload > e.Payload() {
		return nil, fmt.Errorf("packet must be from 0 to %d bytes, which is what the mtu leaves, got %d", e.Payload(), payload)
	}
	return &rawLink{engine: e, sink: sink, from: from, way: way, payload: payload}, nil
}

// Demands lists, for every output of the network, the time that all the packets which have wanted it take.
func (r *rawLink) Demands() (all []units.Time) {
	for _, l := range r.engine.links {
		for _, o := range l.ports {
			demand := o.busy + o.troubleSoFar().overflowed
			for _, lane := range o.lanes {
				demand += o.rate.TimeFor(lane.bytes + units.Size(lane.packets)*units.Size(r.engine.gap))
			}
			all = append(all, demand)
		}
	}
	return all
}

func (r *rawLink) frame() units.Size { return r.engine.Frame(r.payload, false) }

func (r *rawLink) Address(to int) (wire float64, ok bool) {
	e := r.engine
	if e.ways = e.router.Ways(e.ways[:0], r.from, to); len(e.ways) == 0 {
		return 0, false
	}
	way := e.ways[r.way%len(e.ways)]
	r.route = route{engine: e, to: way.To, flow: forward.Flow(r.from, to, 0), start: e.host(r.from).outputs[way.Port].lane(0, 0), raw: r}
	r.wire = float64(r.frame()+e.Gap()) * float64(units.Second) / float64(r.route.start.port.rate)
	return r.wire, true
}

func (r *rawLink) Free() bool {
	l, now := r.route.start, r.engine.world.Now()
	return r.granted || l.port.idle(now) && now >= l.port.paidAt && l.open(r.engine.largest, now)
}

func (r *rawLink) WhenFree(sender interface{ WireFree() }) {
	o := r.route.start.port
	r.sender = sender
	r.route.start.join(r)
	r.engine.bringForward(&o.wake, max(r.engine.world.Now(), o.freeAt))
}

func (r *rawLink) wants(*lane, units.Time) bool { return true }
func (r *rawLink) leave(units.Time)             {}

func (r *rawLink) emit(*lane, units.Time) {
	r.granted = true
	r.sender.WireFree()
	r.granted = false
}

func (r *rawLink) Send(queued units.Time) {
	now := r.engine.world.Now()
	p := r.engine.inject(raw, nil, r.frame())
	p.more.route, p.more.queued, p.more.wire = r.route, queued, r.wire
	p.route, p.segment = &p.more.route, transport.Segment{Sent: now, Size: int32(r.payload), Last: true}
	r.granted = false
	r.route.start.launch(p, now)
}

func (r *rawLink) arrive(p *packet, now units.Time) {
	if !r.sink.Arrived(p.segment.Sent, p.more.queued, p.more.wire) {
		return
	}
	if watcher := r.engine.world.Watcher(); watcher != nil {
		watcher.Message(p.route.start.port.track(""), p.came.port.track(""), p.segment.Sent, now, r.payload)
	}
}
