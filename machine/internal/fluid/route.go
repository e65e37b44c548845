package fluid

import (
	"math"

	"weft/machine/internal/forward"
	"weft/machine/internal/share"
	"weft/machine/internal/spread"
	"weft/machine/topology"
	"weft/machine/units"
)

type step = spread.Step[forward.State]

// A route is where the packets of a flow would go.
type route struct {
	spread.Path
	// speed is its rate on idle links, and switches counts those on its longest branch.
	speed    float64
	switches int
	// survival is the chance that a frame is not harmed by noise.
	survival float64
}

// A sender is what the way of a packet depends on.
type sender struct {
	from, to, class int
	way             forward.Way
	flow            uint64
	frame           units.Size
}

// A finder follows the router's answers.
type finder struct {
	engine *engine
	walker spread.Walker[forward.State]
	ways   []forward.Way
	hops   []forward.Hop
	isDown func(link int) bool
	sender
	// detours says whether to take those, and offered that there were some.
	detours, offered bool
}

func (f *finder) init(e *engine) {
	f.engine, f.isDown = e, func(link int) bool { return e.links[link].lane(0).down() }
	f.walker = spread.Walker[forward.State]{
		Next: f.next, Same: func(a, b *forward.State) bool { return *a == *b }, Longest: 2*len(e.graph.Switches) + 3,
	}
}

// wayOf counts round the ways between two nodes, and reports whether there is any.
func (f *finder) wayOf(from, to, way int) (forward.Way, bool) {
	if f.ways = f.engine.router.Ways(f.ways[:0], from, to); len(f.ways) == 0 {
		return forward.Way{}, false
	}
	return f.ways[way%len(f.ways)], true
}

func (e *engine) adaptive() bool { return !e.router.Fixed() && e.router.Routing() != forward.Spray }

// find fills in a route. Sprayed packets go evenly by all outputs. Adaptive ones go more by those with room,
// and by detours too if the shortest ways have too little.
func (f *finder) find(r *route, s sender) {
	e := f.engine
	f.sender, f.detours, f.offered, f.walker.Mode = s, !e.adaptive(), false, spread.Evenly
	if e.adaptive() {
		f.walker.Mode = spread.ByWidth
	}
	if f.walk(r); f.offered && !f.detours && e.crowded(r) {
		f.detours = true
		f.walk(r)
	}
}

func (f *finder) walk(r *route) {
	e := f.engine
	f.walker.Walk(&r.Path, f.step(topology.End{Device: e.graph.Nodes[f.from], Port: f.way.Port}, forward.State{}))
	r.speed, r.switches, r.survival = math.Inf(1), 0, 1
	for _, part := range r.Parts {
		l := e.lanes[part.Hop].link
		r.speed, r.switches = min(r.speed, float64(l.rate)/part.Share), part.Depth
		if l.noise > 0 {
			r.survival *= 1 - float64(part.Share*(1-l.survival(f.frame)))
		}
	}
}

// crowded reports whether a route would ask too much of a link between switches, or has none that works.
func (e *engine) crowded(r *route) bool {
	for _, part := range r.Parts {
		if l := &e.lanes[part.Hop]; l.from.Switch && l.to.Switch && l.wanted+float64(part.Share*r.speed) > 1.001*float64(l.link.rate) {
			return true
		}
	}
	return len(r.Parts) == 0
}

func (f *finder) step(out topology.End, state forward.State) step {
	e := f.engine
	l := &e.lanes[spread.Hop(e.graph, out)]
	s := step{Hop: l.ID, State: state, Delay: l.link.delay, Last: !l.to.Switch && l.to.Number == f.to}
	if l.to.Switch {
		s.Delay = s.Delay.Add(e.RoutingDelay)
	}
	if l.loss(f.frame) == "" && !l.holds(f.class) {
		s.Width = spread.Spare(float64(l.link.rate), l.wanted)
	}
	return s
}

func (f *finder) next(steps []step, after *step) []step {
	e := f.engine
	in := e.graph.Links[after.Hop/2].Ends[1-after.Hop%2]
	device := &e.graph.Devices[in.Device]
	if !device.Switch {
		return steps
	}
	f.hops = e.router.Hops(f.hops[:0], device.Number, in.Port, after.State, f.way.To, f.flow, f.isDown)
	for _, hop := range f.hops {
		if hop.Cost > f.hops[0].Cost {
			if f.offered = true; !f.detours {
				continue
			}
		}
		steps = append(steps, f.step(topology.End{Device: in.Device, Port: int(hop.Port)}, hop.State))
	}
	return steps
}

// A train is the packets of a message, by their bytes on the wire.
type train struct {
	wire, first, last float64
	// bus is the seconds that it takes of a host's bus, and lastBus those of its last packet.
	bus, lastBus float64
}

func (e *engine) trainOf(size units.Size) train {
	full := units.Size(e.Packets(size) - 1)
	rest := max(size, 1) - full*e.Payload()
	t := train{wire: float64(e.Wire(size)), first: float64(e.Frame(min(max(size, 1), e.Payload()), true) + e.Gap())}
	if t.last = t.first; full > 0 {
		t.last = float64(e.Frame(rest, false) + e.Gap())
	}
	if e.BusRate > 0 {
		t.bus, t.lastBus = float64(full*e.Payload())/float64(e.BusRate), float64(rest)/float64(e.BusRate)
	}
	if e.MessageRate > 0 {
		t.lastBus = max(t.lastBus, 1/float64(e.MessageRate))
	}
	t.bus += t.lastBus
	return t
}

// alone is the time that a train takes to flow by a route, with nothing else about.
func (t *train) alone(r *route) float64 { return max(t.wire/r.speed, t.bus) }

// latency is the time from the end of a train's flow to its arrival. Each place where packets are stored adds
// about one packet's time, which is what a pipeline of whole packets takes beyond its slowest stage.
func (e *engine) latency(r *route, t *train) units.Time {
	var stored, firstOut, lastOut, rate float64
	slowest, depth := math.Inf(1), -1
	for _, part := range r.Parts {
		l := e.lanes[part.Hop].link
		if part.Depth == depth {
			continue
		}
		if depth = part.Depth; float64(l.rate) == rate && !e.StoreAndForward {
			continue
		}
		rate = float64(l.rate)
		slowest, firstOut = min(slowest, rate/part.Share), firstOut+t.first/rate
		if t.wire > t.last {
			lastOut = max(lastOut, firstOut+(t.wire-t.first-t.last)/slowest)
		}
		lastOut += t.last / rate
		stored = max(lastOut-t.wire/slowest, 0)
	}
	if t.bus > t.wire/r.speed {
		stored += t.first / r.speed
	} else {
		stored += t.lastBus
	}
	return r.Delay.Add(e.HostDelay).Add(seconds(stored))
}

func seconds(s float64) units.Time {
	return units.Time(math.Round(min(s*float64(units.Second), float64(units.Never/2))))
}

// A stream is a flow in the solver, with the lanes that it takes.
type stream struct {
	flow  share.Flow
	route route
	// sending and receiving are the hosts' buses, if they have limits.
	sending, receiving *lane
}

// start sets a stream to carry so many bytes of a train by some parts of its route. Each costs that many on the wire.
func (e *engine) start(s *stream, t *train, parts []spread.Part, bytes, cost float64) {
	e.auditor.catchUp()
	e.uses = e.uses[:0]
	for _, part := range parts {
		l := &e.lanes[part.Hop]
		l.wanted += float64(part.Share * s.route.speed)
		e.use(l, part.Share*cost)
	}
	if s.sending != nil {
		e.use(s.sending, t.bus/t.wire)
		e.use(s.receiving, t.bus/t.wire)
	}
	e.solver.Start(&s.flow, bytes, e.uses)
	e.makeRoomForAcks(parts)
}

func (e *engine) use(l *lane, amount float64) {
	if l.peakFlows = max(l.peakFlows, l.Flows()+1); l.Flows() == 0 {
		l.traced = e.world.Now()
	}
	e.uses = append(e.uses, share.Use{Resource: &l.Resource, Amount: amount})
}

// stop undoes start, and returns the bytes that have flowed.
func (e *engine) stop(s *stream, parts []spread.Part) float64 {
	e.auditor.catchUp()
	done := e.solver.Stop(&s.flow)
	for _, part := range parts {
		l := &e.lanes[part.Hop]
		if l.wanted -= float64(part.Share * s.route.speed); l.Flows() == 0 {
			l.wanted = 0
		}
	}
	e.makeRoomForAcks(parts)
	return done
}

func (e *engine) makeRoomForAcks(parts []spread.Part) {
	if e.Transport.TCP != nil && len(parts) > 0 {
		e.lanes[parts[0].Hop].opposite().setCapacity()
		e.lanes[parts[len(parts)-1].Hop].opposite().setCapacity()
	}
}

// narrowest is the lane that limits a running stream, or nil if none does.
func (e *engine) narrowest(s *stream) *lane {
	if r := s.flow.Bottleneck(); r != nil {
		return &e.lanes[r.ID]
	}
	return nil
}
