package forward

import (
	"fmt"
	"slices"

	"weft/machine/topology"
)

// The places in a topology.Packet's header.
const (
	headerTo   = iota // the Endpoint
	headerFrom        // the sending node
	headerVia
	headerLength
)

// Next is Ways at a node and Hops at a switch, for the first connection between the two nodes.
func (r *Router) Next(outs []topology.Packet, in topology.Packet, down func(link int) bool) ([]topology.Packet, error) {
	return r.next(outs, in, false, down)
}

func (r *Router) next(outs []topology.Packet, in topology.Packet, anyFlow bool, down func(link int) bool) ([]topology.Packet, error) {
	g, out := r.graph, in
	if device := &g.Devices[in.At.Device]; !device.Switch {
		var room [4]Way
		ways, from := r.Ways(room[:0], device.Number, in.To), int32(device.Number)
		if len(ways) == 0 {
			return outs, fmt.Errorf("no working links and switches lead from %s to %s", device.Name, g.Devices[g.Nodes[in.To]].Name)
		}
		if anyFlow {
			from = 0
		}
		for _, way := range ways {
			out.At.Port, out.Header = way.Port, []int32{headerTo: int32(way.To), headerFrom: from, headerVia: 0}
			outs = append(outs, out)
		}
		return outs, nil
	}
	if len(in.Header) != headerLength || in.Header[headerTo] < 0 || int(in.Header[headerTo]) >= len(r.endpoints) || g.LinkAt(in.At) == topology.NoLink {
		return outs, fmt.Errorf("no node sends such a packet to %s", g.PortName(in.At))
	}
	var room [32]Hop
	state, flow := State{in.Header[headerVia], uint8(in.Lane)}, Flow(int(in.Header[headerFrom]), in.To, 0)
	for _, hop := range r.hops(room[:0], r.inputAt(in.At), state, &r.endpoints[in.Header[headerTo]], flow, anyFlow, down) {
		if out.At.Port, out.Lane = int(hop.Port), int(hop.Lane); hop.Via != out.Header[headerVia] {
			out.Header = slices.Clone(in.Header)
			out.Header[headerVia] = hop.Via
		}
		outs = append(outs, out)
	}
	return outs, nil
}
