package forward

import (
	"slices"

	"weft/machine/internal/disjoint"
)

// mostLevels is that beyond which a network is no tree.
const mostLevels = 16

// pods gives the shortest ways through a whole fat tree with no search, and with no table for each pair of switches.
// A pod of some level is what the links up to that level join, and its parts are the pods of the level below. If every
// switch has a child in each part of its pod, and a parent unless it is at the top, then the shortest ways to a leaf
// go up by any link until their pod has that leaf, and then down by any link to the part that has it.
type pods struct {
	levels int
	homes  []home // by vertex, and then by level from its own upwards
}

// A home is a pod, by its first vertex, and one of its parts, counted from 0.
type home struct{ pod, part int32 }

func (p *pods) home(vertex int32, level int) *home { return &p.homes[int(vertex)*p.levels+level] }

// towards relies on a vertex having a group for each part of its pod, and last of all that of its parents.
func (p *pods) towards(v, leaf *vertex) *group {
	if h := p.home(leaf.index, v.level); h.pod == v.pod {
		return &v.groups[h.part]
	}
	return &v.groups[len(v.groups)-1]
}

// findPods returns nil if the subnet is not such a tree.
func (n *subnet) findPods() *pods {
	p := new(pods)
	for _, v := range n.vertices {
		sideways := slices.ContainsFunc(v.bundles, func(b bundle) bool { return n.vertices[b.peer].level == v.level })
		if p.levels = max(p.levels, v.level+1); sideways || v.level > 0 && v.nodes > 0 || p.levels > mostLevels || n.graph.GroupSize > 0 {
			return nil
		}
	}
	p.homes = make([]home, len(n.vertices)*p.levels)
	joined := disjoint.New[int32](len(n.vertices))
	for level, vertices := range n.byLevel() {
		parts := p.fillHomes(n, level, joined)
		for _, v := range vertices {
			if v.pod = p.home(v.index, level).pod; !p.makeGroups(v, parts[v.pod]) {
				return nil
			}
		}
		n.joinUpwards(joined, vertices)
	}
	return p
}

// fillHomes does so for one level, whose pods are joined, and counts the parts of each.
func (p *pods) fillHomes(n *subnet, level int, joined disjoint.Sets[int32]) (parts []int32) {
	parts = make([]int32, len(n.vertices))
	for _, v := range n.vertices {
		h := p.home(v.index, level)
		if h.pod = joined.Find(v.index); v.level >= level {
			continue
		}
		if first := p.home(v.index, level-1).pod; first == v.index {
			h.part = parts[h.pod]
			parts[h.pod]++
		} else {
			h.part = p.home(first, level).part
		}
	}
	return parts
}

// makeGroups reports whether the vertex has all the links that it should.
func (p *pods) makeGroups(v *vertex, parts int32) bool {
	if int(parts) > len(v.bundles) {
		return false
	}
	v.groups = make([]group, parts+1)
	for i, b := range v.bundles {
		g := &v.groups[parts]
		if v.net.vertices[b.peer].level < v.level {
			g = &v.groups[p.home(b.peer, v.level).part]
		}
		g.add(v, uint16(i))
	}
	empty := slices.IndexFunc(v.groups, func(g group) bool { return g.outputs == nil })
	return empty < 0 || empty == int(parts) && v.level == p.levels-1
}
