package packet

import (
	"weft/machine/internal/forward"
	"weft/machine/units"
)

// A route is what the packets of one direction of a connection have in common. A hop needs only its first cache line.
type route struct {
	engine     *engine
	connection *connection
	// Where routes are fixed, lanes has the outputs of the first switches, as they were in one epoch. It saves asking the router.
	epoch, known uint32
	lanes        [9]laneID
	to           forward.Endpoint
	// start is the sender's own lane.
	start *lane
	raw   *rawLink
	flow  uint64
}

// A laneID is the place of a port among the engine's wires, and of a lane among that port's.
// Unlike a pointer to the lane, it leads to both without a look at either.
type laneID uint32

const laneBits = 11 // for 8 classes of 255 lanes

func (e *engine) portOf(id laneID) *port { return &e.wires[id>>laneBits] }
func (e *engine) laneOf(id laneID) *lane { return e.portOf(id).laneAt(int(id % (1 << laneBits))) }

// findRoute fills in the way of a flow from a node.
func (c *connection) findRoute(r *route, from, to int, way forward.Way) {
	e := c.engine
	o := e.host(from).outputs[way.Port]
	*r = route{engine: e, connection: c, epoch: e.epoch, to: way.To, flow: forward.Flow(from, to, c.serial), start: o.lane(0, c.class)}
	for number := 0; e.router.Fixed() && o.farSwitch >= 0 && int(r.known) < len(r.lanes); r.known++ {
		hops := o.hops(r, forward.State{Lane: uint8(number)})
		if len(hops) == 0 || hops[0].Via != 0 { // the list does not keep it
			break
		}
		o, number = o.to.outputs[hops[0].Port], min(int(hops[0].Lane), e.lanesEach-1)
		r.lanes[r.known] = laneID(o.hop()<<laneBits | (number*len(e.Classes) + c.class))
	}
}

// ahead returns the next lane of a packet, if its route knows it.
func (p *packet) ahead() (id laneID, known bool) {
	if r := p.route; uint32(p.switches) < r.known && r.epoch == r.engine.epoch {
		return r.lanes[p.switches], true
	}
	return 0, false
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
	e := r.engine
	e.hops = e.router.Hops(e.hops[:0], int(o.farSwitch), int(o.farPort), state, r.to, r.flow, e.isDown)
	return e.hops
}

// laneOf keeps a packet to the lanes that there are, though its routes have changed under way.
func (d *device) laneOf(hop forward.Hop, class int) *lane {
	o := d.outputs[hop.Port]
	return o.lane(min(int(hop.Lane), o.engine.lanesEach-1), class)
}

// choose returns the output for a packet that has come into a device, or nil if it has none.
func (e *engine) choose(p *packet, now units.Time) *lane {
	if id, known := p.ahead(); known {
		p.switches++
		return e.laneOf(id)
	}
	o, class := p.came.port, int(p.came.class)
	if o.farSwitch < 0 {
		return o.to.bus.lane(0, class)
	}
	hops := o.hops(p.route, forward.State{Via: p.via, Lane: p.came.number})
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
