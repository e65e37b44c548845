package forward

import (
	"slices"

	"weft/machine/topology"
)

// topology.Check finds the exported methods of this file by their shape.

// anyFlow is a router that offers a packet every output that some connection's hash could give it.
type anyFlow struct{ *Router }

func (a anyFlow) Next(outs []topology.Packet, in topology.Packet, down func(link int) bool) ([]topology.Packet, error) {
	return a.next(outs, in, true, down)
}

// AnyFlow is the router that a check must follow, since it cannot know which connections there will be.
func (r *Router) AnyFlow() topology.Router { return anyFlow{r} }

// Cycles says whether a cycle of routes would be a fault, and whether the way that they were made leaves room for one.
func (r *Router) Cycles() (harmful, possible bool) {
	return r.config.Lossless, slices.ContainsFunc(r.subnets, func(n *subnet) bool { return n.mayCycle })
}

// Doubts gives, for a destination, senders whose packets show every loss that any would meet. With cycles set they
// also show every wait between switches. Routes lose packets only in links that have failed since they were made,
// or between nodes that have no subnet in common.
func (r *Router) Doubts(down func(link int) bool) func(to int, cycles bool) (senders []int) {
	var main *subnet
	for _, n := range r.subnets {
		if main == nil || len(n.endpoints) > len(main.endpoints) {
			main = n
		}
	}
	// A node with one sound link into the main subnet sends just as the first such node on its switch does.
	var all, odd, leaders []int
	isOdd, follows, led := make([]bool, len(r.graph.Nodes)), make([]bool, len(r.graph.Nodes)), map[*vertex]bool{}
	for node := range r.graph.Nodes {
		own := r.endpointsOf(node)
		all = append(all, node)
		if main == nil || countIn(own, main) == 0 || slices.ContainsFunc(own, func(e endpoint) bool { return down(e.link) && !r.leftOut[e.link] }) {
			odd, isOdd[node] = append(odd, node), true
		} else if len(own) == 1 {
			follows[node], led[own[0].at] = led[own[0].at], true
		}
		if !follows[node] {
			leaders = append(leaders, node)
		}
	}
	damaged := r.damaged(down)
	return func(to int, cycles bool) []int {
		switch {
		case isOdd[to]:
			return all
		case follows[to] && !main.byDestination: // and it is reached just as that one is
			return odd
		case cycles || slices.ContainsFunc(r.endpointsOf(to), func(e endpoint) bool { return r.mayLose(damaged, &e, down) }):
			return leaders
		}
		return odd
	}
}

// damaged lists the vertices with an output that has failed since the routes were made.
func (r *Router) damaged(down func(link int) bool) (list []*vertex) {
	for _, n := range r.subnets {
		for _, v := range n.vertices {
			if slices.ContainsFunc(v.outputs, func(out output) bool { return down(int(out.link)) }) {
				list = append(list, v)
			}
		}
	}
	return list
}

// mayLose reports whether one of some vertices would send a packet for an endpoint into a failed link, if one came there.
func (r *Router) mayLose(damaged []*vertex, to *endpoint, down func(link int) bool) bool {
	var room [32]Hop
	for _, v := range damaged {
		if v.net == to.net && v.net.detours != nil {
			return true
		}
		for _, hop := range r.hops(room[:0], &input{at: v}, State{}, to, 0, true, down) {
			if down(v.links[hop.Port]) {
				return true
			}
		}
	}
	return false
}
