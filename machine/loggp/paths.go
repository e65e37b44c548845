package loggp

import (
	"math"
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
	firsts  []topology.Packet // what it offers at the sender
	other   spread.Path
	hops    []int // what Network.Route last gave
	shunned *lane // if set, no path may take it

	// These describe the message whose path is being found.
	to    int
	size  units.Size
	forks bool // some switch has offered several outputs
	hasty bool // each switch offers only its emptiest output
	// along, if it has any, are the hops of a path. The message is divided among them and the cables parallel to them.
	along []spread.Part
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
	return max(interfaces(p.outs), 1)
}

// interfaces counts the sender's links among its outputs. Those that follow repeat one, for another link of the receiver.
func interfaces(outs []topology.Packet) int {
	for i := range outs {
		if slices.ContainsFunc(outs[:i], func(out topology.Packet) bool { return out.At == outs[i].At }) {
			return i
		}
	}
	return len(outs)
}

// find fills in the path of a message by one rail: of those that the routes offer, the one that would give it most.
func (p *paths) find(path *spread.Path, from, to, rail int, size units.Size) {
	*path = spread.Path{Parts: path.Parts[:0], Blocked: -1}
	p.to, p.size = to, size
	if p.router == nil {
		if p.hops = p.machine.config.Network.Route(from, to, p.hops[:0]); len(p.hops) > 0 {
			p.walker.Walk(path, p.listed(0))
		}
		return
	}
	if p.ask(topology.Packet{At: topology.End{Device: p.router.Graph().Nodes[from], Port: topology.AnyPort}, To: to}); len(p.outs) == 0 {
		return
	}
	p.firsts = append(p.firsts[:0], p.outs...)
	rails := interfaces(p.firsts)
	own := p.firsts[rail%rails]
	p.follow(path, own)
	for _, first := range p.firsts[rails:] {
		if first.At != own.At {
			continue
		}
		p.follow(&p.other, first)
		if len(p.other.Parts) > 0 && (len(path.Parts) == 0 || p.lastWidth(&p.other) > p.lastWidth(path)) {
			*path, p.other = p.other, *path
		}
	}
}

func (p *paths) lastWidth(path *spread.Path) float64 {
	return p.width(p.machine.lanes[path.Parts[len(path.Parts)-1].Hop])
}

// follow is find for one of the sender's outputs. Each switch first looks only at its own outputs, which is far quicker.
// That will do if the message fits a frame, or if no link on the way gives it less than its nodes' own.
func (p *paths) follow(path *spread.Path, out topology.Packet) {
	first := p.routed(out)
	p.hasty, p.forks = len(p.along) == 0, false
	if p.walker.Walk(path, first); !p.forks {
		path.Forks = false
		return
	}
	if worst, _ := p.crowding(path, 1); len(path.Parts) == 0 || p.size > frameBytes && !p.machine.lanes[worst.Hop].link.atNode {
		p.hasty = false
		p.walker.Walk(path, first)
	}
	path.Forks = p.size > frameBytes
}

// divide is find for a message that also takes the cables parallel to its path's, by the room that they have.
func (p *paths) divide(path *spread.Path, from, to, rail int, size units.Size) {
	if p.find(path, from, to, rail, size); len(path.Parts) > 0 {
		p.walker.Mode, p.along = spread.ByWidth, append(p.along, path.Parts...)
		p.find(path, from, to, rail, size)
		if p.walker.Mode, p.along = spread.Widest, p.along[:0]; len(path.Parts) == 0 { // the routes offer none of those with room
			p.find(path, from, to, rail, size)
		}
	}
}

// evenShare is the part of one more flow that would load a lane as much as those parallel to it, for their rates.
func (p *paths) evenShare(l *lane) float64 {
	load, rate := 1.0, 0.0
	for _, other := range l.trunk.lanes {
		if !other.link.stops(p.size) {
			load, rate = load+other.load, rate+float64(other.link.Rate())
		}
	}
	return max(float64(load/rate*float64(l.link.Rate()))-l.load, 0)
}

// crowding finds the hop of a path where a flow would get least, if there were so many more, and how much.
// Of equals it prefers one at a node, which no other path avoids.
func (p *paths) crowding(path *spread.Path, more float64) (worst spread.Part, width float64) {
	width = math.Inf(1)
	for _, part := range path.Parts {
		l := p.machine.lanes[part.Hop]
		if each := float64(l.link.Rate()) / (l.load + float64(more*part.Share)); each < width || each == width && l.link.atNode {
			worst, width = part, each
		}
	}
	return worst, width
}

// width is what a lane would give to the message.
func (p *paths) width(l *lane) float64 {
	if l == p.shunned || l.link.stops(p.size) {
		return 0
	}
	if len(p.along) > 0 {
		return p.evenShare(l)
	}
	width := float64(l.link.Rate()) / (1 + l.load)
	if s := p.shunned; s != nil && (l.from == s.from || l.to == s.to) {
		return 0.99 * width // of two crowds, it should join the one at another stage
	}
	return width
}

func (p *paths) step(hop int, state topology.Packet, last bool) step {
	l := p.machine.lanes[hop]
	s := step{Hop: hop, State: state, Width: p.width(l), Delay: l.link.delay, Last: last}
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
	switch {
	case g.Devices[in.At.Device].Switch:
		p.ask(in)
	case in.At.Device != g.Nodes[in.To]: // the tables have sent it astray
		return steps
	default: // a node passes it on, by any of its links to the next
		if p.ask(topology.Packet{At: topology.End{Device: in.At.Device, Port: topology.AnyPort}, To: p.to}); len(p.outs) > 1 {
			next := p.outs[0].To
			p.outs = slices.DeleteFunc(p.outs, func(out topology.Packet) bool { return out.To != next })
		}
	}
	if p.hasty && len(p.outs) > 1 {
		best, widest := 0, 0.0
		for i := range p.outs {
			if width := p.width(p.machine.lanes[spread.Hop(g, p.outs[i].At)]); width > widest {
				best, widest = i, width
			}
		}
		p.forks = true
		return append(steps, p.routed(p.outs[best]))
	}
	for _, out := range p.outs {
		s := p.routed(out)
		if l := p.machine.lanes[s.Hop]; len(p.along) == 0 || slices.ContainsFunc(p.along, func(part spread.Part) bool { return l.trunk == p.machine.lanes[part.Hop].trunk }) {
			steps = append(steps, s)
		}
	}
	return steps
}
