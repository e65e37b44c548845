package loggp

import (
	"slices"

	"weft/machine/internal/spread"
	"weft/machine/topology"
	"weft/machine/units"
)

type step = spread.Step[topology.Packet]

// paths finds the ways of messages through a Network.
type paths struct {
	machine *Machine
	router  topology.Router
	walker  spread.Walker[topology.Packet]
	outs    []topology.Packet
	hops    []int // what Network.Route last gave
	shunned *lane // if set, no path may take it

	// These describe the message whose path is being found.
	to    int
	size  units.Size
	hasty bool // each switch offers only its emptiest output
}

func (p *paths) init(m *Machine) {
	p.machine, p.router, p.walker.Mode = m, m.config.Network.Router, spread.Widest
	p.walker.Same = func(a, b *topology.Packet) bool {
		return a.To == b.To && a.Lane == b.Lane && slices.Equal(a.Header, b.Header)
	}
	if p.router == nil {
		p.walker.Next, p.walker.Longest = p.nextListed, len(m.lanes)
		return
	}
	g := p.router.Graph()
	p.walker.Next, p.walker.Longest = p.nextRouted, 2*len(g.Devices)+8*topology.MaxHeader
	for i, l := range g.Links {
		m.lanes[2*i].link.delay = l.Delay
	}
}

func neverDown(int) bool { return false }

// ask leaves in outs what the router offers. A packet for which it has only an error gets no further.
func (p *paths) ask(in topology.Packet) {
	p.outs, _ = p.router.Next(p.outs[:0], in, neverDown)
}

// rails counts the interfaces by which one node can send to another.
func (p *paths) rails(from, to int) int {
	if p.router == nil {
		return 1
	}
	device := p.router.Graph().Nodes[from]
	if len(p.router.Graph().Devices[device].Ports) == 1 {
		return 1
	}
	p.ask(topology.Packet{At: topology.End{Device: device, Port: topology.AnyPort}, To: to})
	return max(len(p.outs), 1)
}

// find fills in the path of a message by one rail. Of those that the routes offer it takes the one that would give it
// the most. For a message that fits a frame, each switch looks only at its own outputs, which is far quicker.
func (p *paths) find(path *spread.Path, from, to, rail int, size units.Size) {
	*path = spread.Path{Parts: path.Parts[:0], Blocked: -1}
	p.to, p.size, p.hasty = to, size, size <= frameBytes
	if p.router == nil {
		if p.hops = p.machine.config.Network.Route(from, to, p.hops[:0]); len(p.hops) > 0 {
			p.walker.Walk(path, p.listed(0))
		}
		return
	}
	if p.ask(topology.Packet{At: topology.End{Device: p.router.Graph().Nodes[from], Port: topology.AnyPort}, To: to}); len(p.outs) == 0 {
		return
	}
	first := p.routed(p.outs[rail%len(p.outs)])
	if p.walker.Walk(path, first); len(path.Parts) == 0 && p.hasty {
		p.hasty = false
		p.walker.Walk(path, first)
	}
}

func (p *paths) step(hop int, state topology.Packet, last bool) step {
	l := p.machine.lanes[hop]
	s := step{Hop: hop, State: state, Delay: l.link.delay, Last: last}
	if !l.link.stops(p.size) && l != p.shunned {
		s.Width = float64(l.link.Rate()) / float64(1+l.time.Flows())
	}
	if !l.receives {
		s.Delay = s.Delay.Add(p.machine.config.RoutingDelay)
	}
	return s
}

// listed is a step of what Network.Route gave. Its state has its place there.
func (p *paths) listed(i int) step {
	return p.step(p.hops[i], topology.Packet{To: i}, i == len(p.hops)-1)
}

func (p *paths) nextListed(steps []step, after *step) []step {
	return append(steps, p.listed(after.State.To+1))
}

// routed is the step of a packet that leaves by an output. Its state is the packet at the far end.
func (p *paths) routed(out topology.Packet) step {
	g := p.router.Graph()
	hop := spread.Hop(g, out.At)
	out.At = g.Links[hop/2].Ends[1-hop%2]
	return p.step(hop, out, out.At.Device == g.Nodes[p.to] && out.To == p.to)
}

func (p *paths) nextRouted(steps []step, after *step) []step {
	g, in := p.router.Graph(), after.State
	if !g.Devices[in.At.Device].Switch {
		if in.At.Device != g.Nodes[in.To] { // the tables have sent it astray
			return steps
		}
		if p.ask(topology.Packet{At: topology.End{Device: in.At.Device, Port: topology.AnyPort}, To: p.to}); len(p.outs) == 0 {
			return steps
		}
		return append(steps, p.routed(p.outs[0]))
	}
	if p.ask(in); p.hasty && len(p.outs) > 1 {
		best, least := 0, -1
		for i := 0; i < len(p.outs) && least != 0; i++ {
			if flows := p.machine.lanes[spread.Hop(g, p.outs[i].At)].time.Flows(); least < 0 || flows < least {
				best, least = i, flows
			}
		}
		return append(steps, p.routed(p.outs[best]))
	}
	for _, out := range p.outs {
		steps = append(steps, p.routed(out))
	}
	return steps
}
