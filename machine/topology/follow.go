package topology

import (
	"errors"
	"fmt"
)

// Next makes Routes a Router. A switch goes by the packet's Header alone, and has one lane.
func (r *Routes) Next(outs []Packet, in Packet, down func(link int) bool) ([]Packet, error) {
	device := &r.graph.Devices[in.At.Device]
	if !device.Switch {
		return r.send(outs, device.Number, in.To)
	}
	if r.Addressed() {
		e, rest, err := r.route(in.At, in.Header, down)
		for _, port := range e.Ports {
			outs = append(outs, Packet{At: End{in.At.Device, port}, To: in.To, Header: rest})
		}
		return outs, err
	}
	first, count := r.Random(device.Number, in.At.Port)
	if count == 0 {
		return r.forward(outs, in)
	}
	var err error
	for portal, header := first, in.Header; portal < first+count && err == nil; portal++ {
		in.Header = append([]int32{int32(portal)}, header...)
		outs, err = r.forward(outs, in)
	}
	return outs, err
}

// send appends a packet for each of a node's links that starts a best route to another.
func (r *Routes) send(outs []Packet, from, to int) ([]Packet, error) {
	var room [4]endpointPair
	pairs := r.pairs(room[:0], from, to)
	if len(pairs) == 0 {
		return outs, fmt.Errorf("no working links lead from %s to %s", r.graph.nodeName(from), r.graph.nodeName(to))
	}
	for _, p := range pairs {
		outs = append(outs, Packet{At: End{r.graph.Nodes[from], r.endpoints[p.near].port}, To: r.endpoints[p.far].node, Header: r.header(p.near, p.far)})
	}
	return outs, nil
}

// forward appends a packet for the output that the input's table names, then for the rest of its group.
func (r *Routes) forward(outs []Packet, in Packet) ([]Packet, error) {
	out, group, err := r.turn(in)
	if err != nil {
		return outs, err
	}
	outs = append(outs, out)
	usual := out.At.Port
	for _, out.At.Port = range group {
		if out.At.Port != usual {
			outs = append(outs, out)
		}
	}
	return outs, nil
}

// GroupByLabel lets a packet take any output that is as good for its label, as today's switches do, until a switch's
// groups or deletions are set by hand. A C104's group has only the outputs that are alike for every label.
// A sender may then also choose among all the links of a receiver that has more than it.
func (r *Routes) GroupByLabel() { r.groupsByLabel = true }

// turn returns the packet at the output that the input's table names, and that output's group.
func (r *Routes) turn(p Packet) (out Packet, group []int, err error) {
	sw, input := r.graph.Devices[p.At.Device].Number, p.At.Port
	if p.At.Port, p.Header, err = r.decide(p.At, p.Header); err != nil {
		return p, nil, err
	}
	if t := &r.tables[sw]; r.groupsByLabel && r.routing != Deterministic && !t.outputsByHand {
		in := t.of(input)
		if equals := in.sets[in.entries[in.find(int(p.Header[0]))].set]; len(equals) > 1 {
			return p, equals, nil
		}
	}
	if r.Deletes(sw, p.At.Port) {
		p.Header = p.Header[1:]
	}
	return p, r.Group(sw, p.At.Port), nil
}

// usual is Next's first answer at a switch with intervals, and its group. It spares a trace the listing of the others.
func (r *Routes) usual(in Packet) (out Packet, group []int, err error) {
	if first, count := r.Random(r.graph.Devices[in.At.Device].Number, in.At.Port); count > 0 {
		in.Header = append([]int32{int32(first)}, in.Header...)
	}
	return r.turn(in)
}

// decide returns the output for a header at an input, and the header less any
// labels that were discarded on the way to that decision.
func (r *Routes) decide(in End, header []int32) (int, []int32, error) {
	for ; len(header) > 0; header = header[1:] {
		switch out := r.lookup(r.graph.Devices[in.Device].Number, in.Port, int(header[0])); out {
		case Portal:
		case invalid:
			return 0, nil, fmt.Errorf("%s has no interval for label %d", r.graph.PortName(in), header[0])
		default:
			return out, header, nil
		}
	}
	return 0, nil, fmt.Errorf("the packet has no header left at %s", r.graph.PortName(in))
}

// Route is Trace on the live tables. Under universal routing it shows the way through the first portal.
func (r *Routes) Route(from, to, choice int, down func(link int) bool) ([]Step, error) {
	return Trace(r, from, to, choice, down)
}

// Follow traces any header from a node's port to the node that it reaches.
func (r *Routes) Follow(node, port int, header []int32, down func(link int) bool) ([]Step, error) {
	from := End{r.graph.Nodes[node], port}
	if r.graph.LinkAt(from) == NoLink {
		return nil, errors.New(r.graph.PortName(from) + " has no link")
	}
	t := tracer{router: r, graph: r.graph, down: down}
	err := t.leg(Packet{At: from, Header: header})
	return t.steps, err
}
