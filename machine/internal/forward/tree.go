package forward

import (
	"cmp"
	"slices"

	"weft/machine/internal/disjoint"
)

// A block is switches of two adjacent levels that their links join: in a whole fat tree, each below to each above.
type block struct {
	parents []int32
	wheel   []turn // over parents, by the rate that most children have to each
}

// A step is where an endpoint's own way up the tree is at one level, and its number among those that come there.
type step struct {
	vertex int32
	number uint32
}

// climbs has each endpoint's way up, which packets for it take down.
type climbs struct {
	levels int
	steps  []step // by endpoint, then by level
}

// findLevels counts each vertex's distance from a leaf. A few nodes on a spine do not make a leaf of it.
func (n *subnet) findLevels() {
	var leaves []*vertex
	for _, v := range n.vertices {
		fuller := 0
		for _, b := range v.bundles {
			if n.vertices[b.peer].nodes > v.nodes {
				fuller++
			}
		}
		if v.nodes > 0 && fuller < 2 {
			leaves = append(leaves, v)
		}
	}
	for i, level := range n.hopsFrom(leaves...) {
		n.vertices[i].level = level
	}
}

func (n *subnet) hopsFrom(sources ...*vertex) []int {
	hops := slices.Repeat([]int{-1}, len(n.vertices))
	for _, v := range sources {
		hops[v.index] = 0
	}
	for queue := sources; len(queue) > 0; queue = queue[1:] {
		for _, b := range queue[0].bundles {
			if hops[b.peer] < 0 {
				hops[b.peer], queue = hops[queue[0].index]+1, append(queue, n.vertices[b.peer])
			}
		}
	}
	return hops
}

func (n *subnet) byLevel() [][]*vertex {
	byLevel := make([][]*vertex, mostLevels)
	for _, v := range n.vertices {
		if v.level < mostLevels {
			byLevel[v.level] = append(byLevel[v.level], v)
		}
	}
	return slices.DeleteFunc(byLevel, func(level []*vertex) bool { return level == nil })
}

// spreadDestinations makes the deterministic routes.
func (n *subnet) spreadDestinations() {
	byLevel := n.byLevel()
	n.orderEndpoints(byLevel)
	planes := disjoint.New[int32](len(n.vertices))
	for level := len(byLevel) - 2; level >= 0; level-- {
		n.makeBlocks(byLevel[level], planes)
		n.joinUpwards(planes, byLevel[level])
	}
	n.climb(len(byLevel))
	if slices.ContainsFunc(byLevel, func(level []*vertex) bool { return !n.even(level) }) {
		n.balance()
	}
}

// parents yields the bundles that lead up a level.
func (n *subnet) parents(v *vertex) func(yield func(*bundle) bool) {
	return func(yield func(*bundle) bool) {
		for i := range v.bundles {
			if b := &v.bundles[i]; n.vertices[b.peer].level > v.level && !yield(b) {
				return
			}
		}
	}
}

func (n *subnet) joinUpwards(s disjoint.Sets[int32], level []*vertex) {
	for _, v := range level {
		for b := range n.parents(v) {
			s.Join(v.index, b.peer)
		}
	}
}

// makeBlocks gives each vertex of a level the block above it. Planes has what the higher levels join: parents go in
// that order, so that in every pod the same turn leads to the same top switches, however the cables are plugged.
func (n *subnet) makeBlocks(level []*vertex, planes disjoint.Sets[int32]) {
	joined := disjoint.New[int32](len(n.vertices))
	n.joinUpwards(joined, level)
	var blocks []*block
	byRoot, rates := map[int32]*block{}, map[int32][]float64{}
	for _, v := range level {
		for b := range n.parents(v) {
			root := joined.Find(v.index)
			if byRoot[root] == nil {
				byRoot[root] = &block{}
				blocks = append(blocks, byRoot[root])
			}
			if v.above = byRoot[root]; rates[b.peer] == nil {
				v.above.parents = append(v.above.parents, b.peer)
			}
			rates[b.peer] = append(rates[b.peer], b.rate)
		}
	}
	for _, b := range blocks {
		slices.SortFunc(b.parents, func(p, q int32) int { return cmp.Or(cmp.Compare(planes.Find(p), planes.Find(q)), cmp.Compare(p, q)) })
		usual := make([]float64, len(b.parents))
		for i, parent := range b.parents {
			slices.Sort(rates[parent])
			usual[i] = rates[parent][len(rates[parent])/2]
		}
		b.wheel = newWheel(usual)
	}
}

// even reports whether the formula is good enough at a level. So it is in a whole fat tree, even with some nodes missing:
// every switch has the same links to each parent in its block, and none to its own level, and only the leaves have nodes.
func (n *subnet) even(level []*vertex) bool {
	rate, width := 0.0, -1
	for _, v := range level {
		parents := 0
		for _, b := range v.bundles {
			switch peer := n.vertices[b.peer]; {
			case peer.level == v.level:
				return false
			case peer.level > v.level:
				if parents, rate = parents+1, cmp.Or(rate, b.rate); b.rate != rate {
					return false
				}
			}
		}
		if width >= 0 && parents != width || v.above != nil && parents != len(v.above.parents) || v.level > 0 && v.nodes > 0 {
			return false
		}
		width = parents
	}
	return true
}

// climb deals the endpoints in order to the parents of their leaves, those of each parent to its own, and so on.
func (n *subnet) climb(levels int) {
	n.climbs = climbs{levels, make([]step, 0, levels*len(n.endpoints))}
	for _, e := range n.endpoints {
		at := step{e.at.index, uint32(e.place)}
		for level := range levels {
			n.climbs.steps = append(n.climbs.steps, at)
			if v := n.vertices[at.vertex]; v.level == level && v.above != nil {
				parent, earlier := deal(v.above.wheel, at.number)
				at = step{v.above.parents[parent], earlier}
			}
		}
	}
}

// byFormula goes up as the destination itself does, and comes down its way. On a whole fat tree that is D-mod-k.
func (n *subnet) byFormula(v *vertex, to *endpoint) *output {
	g, levels := n.towards(v, to.at), n.climbs.levels
	if len(g.outputs) == 1 {
		return &g.outputs[0]
	}
	level, steps := min(v.level, levels-1), n.climbs.steps[to.place*levels:]
	number, wanted := steps[level].number, steps[max(level-1, 0)].vertex
	if v.above != nil && n.vertices[g.peers[len(g.peers)-1]].level > v.level {
		parent, earlier := deal(v.above.wheel, number)
		if i, ok := slices.BinarySearch(g.peers, v.above.parents[parent]); ok {
			return g.pick(v, i, earlier)
		}
		// Those that have lost their parent go round the others, from a place that differs from switch to switch.
		return &g.outputs[(earlier+uint32(parent)+uint32(v.index))%uint32(len(g.outputs))]
	}
	if i, ok := slices.BinarySearch(g.peers, wanted); ok || len(g.peers) == 1 {
		return g.pick(v, i%len(g.peers), number)
	}
	return &g.outputs[(uint64(number)+mix(uint64(v.index)<<32|uint64(to.at.index)))%uint64(len(g.outputs))]
}
