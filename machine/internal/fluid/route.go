package fluid

import (
	"math"

	"weft/machine/internal/forward"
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
	direct   bool // it was found by findDirect
	// evenIn is an epoch in which it is direct and all its links have one rate, or 0.
	evenIn uint32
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
	links  []int32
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
	if !f.findDirect(r, &s) {
		f.search(r, s)
	}
}

func (f *finder) search(r *route, s sender) {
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
	r.speed, r.switches, r.survival, r.direct, r.evenIn = math.Inf(1), 0, 1, false, 0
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
