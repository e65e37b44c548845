package forward

import "slices"

// A balancer moves routes off the links that are busy for their rate. It weighs two loads: that of every node
// sending to every other, and that of each shift of the nodes in order.
type balancer struct {
	*subnet
	links   [][]loaded // by vertex, then by output
	own     [][]int32  // the places of each vertex's endpoints
	through [][]int32  // those whose packets pass each vertex, for the destination in hand
	order   []*vertex  // each before all that its shortest ways to that destination lead to
	seen    []bool
	effort  int
}

type loaded struct {
	pairs    int
	shifts   []uint16 // the flows in each
	slowness float64  // against the nodes' usual link
}

// balance improves on the formula's routes, unless the network is too large. Its effort is bounded.
func (n *subnet) balance() {
	const mostCounts, mostEffort, mostPasses = 1 << 25, 1 << 27, 4
	outputs := 0
	for _, v := range n.vertices {
		outputs += len(v.outputs)
	}
	if outputs == 0 || len(n.endpoints) > mostCounts/max(outputs, len(n.endpoints)) {
		return
	}
	table := make([][]uint16, len(n.endpoints))
	for place, to := range n.endpoints {
		table[place] = make([]uint16, len(n.vertices))
		for i, v := range n.vertices {
			if v != to.at {
				table[place][i] = n.byFormula(v, to).index
			}
		}
	}
	n.table = table
	b := newBalancer(n)
	for pass, moved := 0, true; moved && pass < mostPasses; pass++ {
		moved = false
		for i, to := range n.endpoints {
			if i == 0 || to.at != n.endpoints[i-1].at {
				b.orderFor(to.at)
			}
			if moved = b.improve(to) || moved; b.effort > mostEffort {
				return
			}
		}
	}
}

func newBalancer(n *subnet) *balancer {
	count := len(n.vertices)
	b := &balancer{subnet: n, links: make([][]loaded, count), own: make([][]int32, count), through: make([][]int32, count), seen: make([]bool, count)}
	var rates []float64
	for _, e := range n.endpoints {
		rates, b.own[e.at.index] = append(rates, n.rate(e.link)), append(b.own[e.at.index], int32(e.place))
	}
	slices.Sort(rates)
	for i, v := range n.vertices {
		for _, out := range v.outputs {
			b.links[i] = append(b.links[i], loaded{shifts: make([]uint16, len(n.endpoints)), slowness: rates[len(rates)/2] / n.rate(int(out.link))})
		}
	}
	for _, to := range n.endpoints {
		for i, v := range n.vertices {
			b.load(v, to, b.own[i], 1)
		}
	}
	return b
}

func (b *balancer) orderFor(target *vertex) {
	var visit func(v *vertex)
	visit = func(v *vertex) {
		if v == target || b.seen[v.index] {
			return
		}
		b.seen[v.index] = true
		for _, peer := range b.towards(v, target).peers {
			visit(b.vertices[peer])
		}
		b.order = append(b.order, v)
	}
	clear(b.seen)
	b.order = b.order[:0]
	for _, v := range b.vertices {
		if v.nodes > 0 {
			visit(v)
		}
	}
	slices.Reverse(b.order)
}

// shift is the one in which a sender sends to an endpoint.
func (b *balancer) shift(from int32, to *endpoint) int {
	by := to.place - int(from)
	if by < 0 {
		by += len(b.endpoints)
	}
	return by
}

// load adds some senders' flows to the way from a vertex to an endpoint, or with a sign of -1 takes them off.
func (b *balancer) load(v *vertex, to *endpoint, senders []int32, sign int) {
	for column := b.table[to.place]; v != to.at && len(senders) > 0; v = b.vertices[v.outputs[column[v.index]].peer] {
		link := &b.links[v.index][column[v.index]]
		link.pairs += sign * len(senders)
		for _, from := range senders {
			link.shifts[b.shift(from, to)] += uint16(sign)
		}
		b.effort += len(senders)
	}
}

// improve offers each vertex its other shortest outputs to one endpoint.
func (b *balancer) improve(to *endpoint) (moved bool) {
	const clearGain = 0.98
	column := b.table[to.place]
	for _, v := range b.order {
		b.through[v.index] = append(b.through[v.index][:0], b.own[v.index]...)
	}
	for _, v := range b.order {
		senders, choices := b.through[v.index], b.towards(v, to.at).outputs
		if len(senders) > 0 && len(choices) > 1 && b.price(v, column[v.index], to, senders, 1, 0) > 0 {
			b.load(v, to, senders, -1)
			least := clearGain * b.price(v, column[v.index], to, senders, 0, 0)
			for _, out := range choices {
				if price := b.price(v, out.index, to, senders, 0, least); price < least {
					least, column[v.index], moved = price, out.index, true
				}
			}
			b.load(v, to, senders, 1)
		}
		if next := v.outputs[column[v.index]].peer; next != to.at.index {
			b.through[next] = append(b.through[next], senders...)
		}
	}
	return moved
}

// price is what some senders cost on the way that starts by an output, where they are counted already so many times.
// It is 0 if no link is overloaded in any of their shifts, and stops early on reaching a limit, if there is one.
func (b *balancer) price(v *vertex, out uint16, to *endpoint, senders []int32, counted uint16, limit float64) (sum float64) {
	const pairsWeight = 30 // so that a few collisions in shifts do not keep a link overloaded by all
	excess := func(load float64) float64 { return max(0, float64(load*load*load)-1) }
	for column := b.table[to.place]; v != to.at && (limit == 0 || sum < limit); out = column[v.index] {
		link := &b.links[v.index][out]
		for _, from := range senders {
			others := float64(link.shifts[b.shift(from, to)] - counted)
			sum += excess((others+1)*link.slowness) - excess(others*link.slowness)
		}
		if counted == 0 {
			mean := float64(2*link.pairs+len(senders)) / float64(2*len(b.endpoints)) * link.slowness
			sum += float64(pairsWeight * float64(len(senders)) * mean * mean * link.slowness)
		}
		b.effort += len(senders)
		v = b.vertices[v.outputs[out].peer]
	}
	return sum
}
