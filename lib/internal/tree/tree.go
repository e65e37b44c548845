// Package tree lays a complete tree over the nodes of a machine, for
// reductions and barriers. Node 0 is the root.
package tree

// Place is one node's position in the tree.
type Place struct {
	Parent int // -1 at the root
	First  int // the children are the nodes First to End-1
	End    int
	fanout int
}

// At returns the place of node id among nodes, where each has up to fanout children.
func At(id, nodes, fanout int) Place {
	first := min(id*fanout+1, nodes)
	p := Place{Parent: -1, First: first, End: min(first+fanout, nodes), fanout: fanout}
	if id > 0 {
		p.Parent = (id - 1) / fanout
	}
	return p
}

// Children returns the number of children.
func (p Place) Children() int { return p.End - p.First }

// IsChild reports whether id is one of the children.
func (p Place) IsChild(id int) bool { return p.First <= id && id < p.End }

// Toward returns the child whose subtree holds the node id, or -1 if none does.
func (p Place) Toward(id int) int {
	for id >= p.End {
		id = (id - 1) / p.fanout
	}
	if !p.IsChild(id) {
		return -1
	}
	return id
}
