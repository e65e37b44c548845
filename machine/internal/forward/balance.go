package forward

// A balancer evens out the pairs of nodes whose routes cross each link, in proportion to the links' rates.
type balancer struct {
	*subnet
	links   [][]loaded // by vertex, then by output
	through []float64  // the senders that pass each vertex, for the destination in hand
}

type loaded struct{ pairs, rate float64 }

// balance starts from the formula's routes, and moves one only for a clear gain, since each move spoils some shifts.
// A network that is too large for a table keeps the formula's.
func (n *subnet) balance() {
	const mostEntries, mostPasses = 1 << 22, 6
	if len(n.endpoints) > mostEntries/len(n.vertices) {
		return
	}
	b := balancer{n, make([][]loaded, len(n.vertices)), make([]float64, len(n.vertices))}
	for i, v := range n.vertices {
		for _, out := range v.outputs {
			b.links[i] = append(b.links[i], loaded{rate: n.rate(out)})
		}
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
	for _, to := range n.endpoints {
		for _, v := range n.vertices {
			b.send(v, to, float64(v.nodes), float64(v.nodes))
		}
	}
	for pass, moved := 0, true; moved && pass < mostPasses; pass++ {
		moved = false
		for _, to := range n.endpoints {
			moved = b.improve(to) || moved
		}
	}
}

// send adds senders to the vertices, and pairs to the links, on the way from a vertex to a destination.
func (b *balancer) send(v *vertex, to *endpoint, senders, pairs float64) {
	for column := b.table[to.place]; v != to.at && senders != 0; {
		out := column[v.index]
		b.links[v.index][out].pairs += pairs
		b.through[v.index] += senders
		v = b.vertices[v.outputs[out].peer]
	}
}

// improve offers each vertex its other shortest outputs to one destination.
func (b *balancer) improve(to *endpoint) (moved bool) {
	const clearGain = 0.7 // the cube of about 8/9
	clear(b.through)
	for _, v := range b.vertices {
		b.send(v, to, float64(v.nodes), 0)
	}
	column := b.table[to.place]
	for i, v := range b.vertices {
		senders := b.through[i]
		if senders == 0 || len(b.towards(v, to.at).outputs) == 1 {
			continue
		}
		b.send(v, to, -senders, -senders)
		least := clearGain * b.price(v, column[i], to, senders, 0)
		for _, out := range b.towards(v, to.at).outputs {
			if price := b.price(v, out.index, to, senders, least); price < least {
				least, column[i], moved = price, out.index, true
			}
		}
		b.send(v, to, senders, senders)
	}
	return moved
}

// price is what more senders cost on the way that starts by an output: the cube of each link's load, halfway through
// adding them. It stops early on reaching a limit, if there is one.
func (b *balancer) price(v *vertex, out uint16, to *endpoint, senders, limit float64) (sum float64) {
	for column := b.table[to.place]; v != to.at && (limit == 0 || sum < limit); out = column[v.index] {
		link := b.links[v.index][out]
		load := (link.pairs + float64(senders/2)) / link.rate
		sum += float64(load * load * load)
		v = b.vertices[v.outputs[out].peer]
	}
	return sum
}
