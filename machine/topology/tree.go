package topology

import (
	"cmp"
	"slices"
)

// routeTree labels a whole folded Clos in time proportional to its size: down
// to the switches below, and up by any uplink for all the rest. It returns nil
// if the mesh is not regular enough for that to give shortest routes.
func (m *mesh) routeTree(depth []int) plan {
	order := ranked(depth)
	under := make([]spans, len(order)) // the switches with nodes that each one reaches by descending
	var all spans
	for s, home := range m.homes {
		if home {
			under[s] = spans{{s, s + 1}}
			all = all.with(span{s, s + 1})
		}
	}
	for _, s := range slices.Backward(order) {
		for _, b := range m.bundles[s] {
			if depth[b.peer] == depth[s] {
				return nil
			}
			if depth[b.peer] > depth[s] {
				under[s], _ = under[s].union(under[b.peer])
			}
		}
		if depth[s] == unreached || depth[s] == 0 && !slices.Equal(under[s], all) {
			return nil
		}
	}
	p := make(plan, len(order))
	for s := range p {
		if !m.treeRow(&p[s], s, depth, under) {
			return nil
		}
	}
	return p
}

// treeRow fills the row of one switch. Its parents must all serve the same
// switches, and any two children the same or quite different ones.
func (m *mesh) treeRow(row *intervals, s int, depth []int, under []spans) bool {
	type branch struct {
		span
		ports []int
	}
	var branches []branch
	var up []int
	parent := -1
	for _, b := range m.bundles[s] {
		if depth[b.peer] > depth[s] {
			for _, run := range under[b.peer] {
				branches = append(branches, branch{run, b.ports})
			}
			continue
		}
		if parent >= 0 && !slices.Equal(under[parent], under[b.peer]) {
			return false
		}
		parent, up = b.peer, append(up, b.ports...)
	}
	slices.SortStableFunc(branches, func(a, b branch) int { return cmp.Compare(a.first, b.first) })
	for i := 0; i < len(branches); {
		run := branches[i].span
		if run.first < row.bound() {
			return false
		}
		var ports []int
		for ; i < len(branches) && branches[i].span == run; i++ {
			ports = append(ports, branches[i].ports...)
		}
		row.extend(run.first, up)
		row.extend(run.below, ports)
	}
	row.extend(len(under), up)
	return true
}
