package packet

import (
	"weft/machine/internal/forward"
	"weft/machine/units"
)

// A route is what the packets of one direction of a connection have in common. It fills two cache lines.
type route struct {
	engine *engine
	// Where routes are fixed, lanes has the outputs of the first switches, as they were in one epoch. It saves asking the router.
	epoch, known uint32
	lanes        [9]*lane
	// start is the sender's own lane.
	start      *lane
	connection *connection
	raw        *rawLink
	flow       uint64
	to         forward.Endpoint
}

// newRoute finds the way of a flow from a node.
func (e *engine) newRoute(from int, way forward.Way, class int, flow uint64) *route {
	r := &route{engine: e, epoch: e.epoch, to: way.To, flow: flow, start: e.host(from).outputs[way.Port].lane(0, class)}
	for l := r.start; e.router.Fixed() && l.port.to.Switch && int(r.known) < len(r.lanes); r.known++ {
		hops := l.port.hops(r, forward.State{Lane: l.number})
		if len(hops) == 0 || hops[0].Via != 0 { // the list does not keep it
			break
		}
		l = l.port.to.laneOf(hops[0], class)
		r.lanes[r.known] = l
	}
	return r
}

// idleTime is about how long a small packet takes by the route's usual way, if it meets no other.
func (r *route) idleTime() units.Time {
	o := r.start.port
	total, state := o.engine.HostDelay+o.delay, forward.State{}
	for i := 0; o.to.Switch && i < o.engine.mostSwitches(); i++ {
		hops := o.hops(r, state)
		if len(hops) == 0 {
			break
		}
		o, state = o.to.outputs[hops[0].Port], hops[0].State
		total = total.Add(o.engine.RoutingDelay + o.delay)
	}
	return min(total, units.Never/2)
}

// mostSwitches is more than a packet crosses unless the tables send it round in a circle.
func (e *engine) mostSwitches() int { return 2*len(e.graph.Switches) + 2 }

// hops asks the router for the outputs of the switch at the port's far end. They are good until it is next asked.
func (o *port) hops(r *route, state forward.State) []forward.Hop {
	e := o.engine
	e.hops = e.router.Hops(e.hops[:0], o.to.Number, int(o.back.number), state, r.to, r.flow, e.isDown)
	return e.hops
}

// laneOf keeps a packet to the lanes that there are, though its routes have changed under way.
func (d *device) laneOf(hop forward.Hop, class int) *lane {
	o := d.outputs[hop.Port]
	return o.lane(min(int(hop.Lane), o.engine.lanesEach-1), class)
}

// choose returns the output for a packet that has come into a device, or nil if it has none.
func (e *engine) choose(p *packet, now units.Time) *lane {
	r := p.route
	if uint32(p.switches) < r.known && r.epoch == e.epoch {
		p.switches++
		return r.lanes[p.switches-1]
	}
	o, class := p.came.port, int(p.came.class)
	if !o.to.Switch {
		return o.to.bus.lane(0, class)
	}
	hops := o.hops(r, forward.State{Via: p.via, Lane: p.came.number})
	if p.switches++; len(hops) == 0 || int(p.switches) > e.mostSwitches() {
		return nil
	}
	hop := hops[0]
	if len(hops) > 1 {
		if first := e.routing.IntN(len(hops)); e.router.Routing() == forward.Spray {
			hop = hops[first]
		} else {
			hop = o.to.leastLoaded(hops, first, class, now)
		}
	}
	p.via = hop.Via
	return o.to.laneOf(hop, class)
}

// leastLoaded returns the hop with the least queue times cost, and of equals the next from the given one.
func (d *device) leastLoaded(hops []forward.Hop, first, class int, now units.Time) (best forward.Hop) {
	// Every queue counts as this many packets longer, so that a passing one does not send traffic on a detour.
	const bias = 2
	least := -1.0
	for i := range hops {
		hop := hops[(first+i)%len(hops)]
		o := d.outputs[hop.Port]
		queued := units.Size(bias*o.engine.largest) + o.queued()
		if !d.laneOf(hop, class).open(o.engine.largest, now) {
			queued += units.Size(o.engine.largest)
		}
		wait := float64(queued)*float64(units.Second)/float64(o.rate) + float64(max(o.freeAt-now, 0))
		if load := wait * float64(hop.Cost); least < 0 || load < least {
			best, least = hop, load
		}
	}
	return best
}
