package forward

import (
	"cmp"
	"slices"
)

// Packets go up a lane where they turn from a step down in rank to a step up. So within a lane every route
// goes up and then down, and no cycle can form, whatever the ranks are. Good ranks make the turns few.
// They also go up a lane after a dragonfly's global link, so that nothing in its own lane follows one.

// rankForFewestLanes tries the ranks of a fat tree, then those of a tree grown from one switch. It returns the lanes needed.
func (n *subnet) rankForFewestLanes(twins []*vertex) int {
	n.rankBy(heightInTree)
	lanes := n.countLanes(twins)
	if lanes == 1 || n.graph.GroupSize > 0 {
		return lanes
	}
	hops := n.hopsFrom(slices.MaxFunc(n.vertices, func(a, b *vertex) int { return len(a.bundles) - len(b.bundles) }))
	n.rankBy(func(v *vertex) int { return -hops[v.index] })
	if other := n.countLanes(twins); other < lanes {
		return other
	}
	n.rankBy(heightInTree)
	return lanes
}

func heightInTree(v *vertex) int { return v.level }

func (n *subnet) rankBy(height func(*vertex) int) {
	order := slices.SortedStableFunc(slices.Values(n.vertices), func(a, b *vertex) int { return cmp.Compare(height(a), height(b)) })
	for rank, v := range order {
		v.rank = int32(rank)
	}
}

func (n *subnet) countLanes(twins []*vertex) int {
	w := newWalker(n)
	rises := 0
	for _, target := range n.vertices {
		if twin := twins[target.index]; target.nodes > 0 && (twin == nil || !n.lowest(twin) || !n.lowest(target)) {
			rises = max(rises, w.mostRises(n.groupsIn(n.columns[target.index], func(v *vertex) bool { return v == target })))
		}
	}
	switch {
	case n.detours != nil:
		return n.detours.mostRises(w, rises) + 1
	case n.table != nil && rises > 0: // it may avoid the worst of the shortest ways
		return w.mostRisesInTable() + 1
	}
	return rises + 1
}

// lowest reports whether a vertex ranks below all its neighbours.
func (n *subnet) lowest(v *vertex) bool {
	return !slices.ContainsFunc(v.bundles, func(b bundle) bool { return n.vertices[b.peer].rank < v.rank })
}

func (n *subnet) groupsIn(column []uint16, arrived func(*vertex) bool) func(*vertex) []output {
	return func(v *vertex) []output {
		if arrived(v) {
			return nil
		}
		return v.groups[column[v.index]].outputs
	}
}

// A walker follows every way to one destination, passing each vertex once.
type walker struct {
	*subnet
	next   func(*vertex) []output
	onward []onward
}

// onward has the most times that a packet goes up a lane from a vertex on, by how it came there.
type onward struct {
	known                          bool
	fromBelow, fromAbove, fromAfar int
}

func newWalker(n *subnet) *walker { return &walker{subnet: n, onward: make([]onward, len(n.vertices))} }

// mostRises measures the ways from every vertex at which one can start. Next gives no output at the destination.
func (w *walker) mostRises(next func(*vertex) []output) (most int) {
	clear(w.onward)
	w.next = next
	for _, v := range w.vertices {
		if v.nodes > 0 || w.detours != nil {
			most = max(most, w.from(v).fromBelow)
		}
	}
	return most
}

func (w *walker) mostRisesInTable() (most int) {
	for _, to := range w.endpoints {
		most = max(most, w.mostRises(func(v *vertex) []output {
			if v == to.at {
				return nil
			}
			return v.outputs[w.table[to.place][v.index]:][:1]
		}))
	}
	return most
}

func (w *walker) from(v *vertex) *onward {
	here := &w.onward[v.index]
	if here.known {
		return here
	}
	here.known = true
	for _, out := range w.next(v) {
		peer := w.vertices[out.peer]
		there := w.from(peer)
		rises, turn := there.fromAbove, 0
		if w.global(v, peer) {
			rises = there.fromAfar
		} else if peer.rank > v.rank {
			rises, turn = there.fromBelow, 1
		}
		here.fromBelow, here.fromAbove = max(here.fromBelow, rises), max(here.fromAbove, rises+turn)
		here.fromAfar = here.fromBelow + 1
	}
	return here
}
