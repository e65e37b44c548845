package forward

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"weft/machine/internal/disjoint"
)

// orderEndpoints puts them in the order whose shifts share no link. That needs the nodes of each leaf and pod
// together, so it is the machine's own order if that has them so, or else that of their names, or else the
// machine's with each leaf and pod gathered.
func (n *subnet) orderEndpoints(byLevel [][]*vertex) {
	pods, joined := make([][]int32, len(byLevel)), disjoint.New[int32](len(n.vertices))
	for level := range byLevel {
		pods[level] = make([]int32, len(n.vertices))
		for i := range pods[level] {
			pods[level][i] = joined.Find(int32(i))
		}
		n.joinUpwards(joined, byLevel[level])
	}
	apart := func(a, b *endpoint) int {
		return cmp.Or(cmp.Compare(a.at.level, b.at.level), cmp.Compare(a.rail, b.rail))
	}
	slices.SortStableFunc(n.endpoints, apart)
	order := gather(n.endpoints, pods, apart)
	if !slices.Equal(order, n.endpoints) {
		byName := n.byName()
		if slices.SortStableFunc(byName, apart); slices.Equal(byName, gather(byName, pods, apart)) {
			order = byName
		}
	}
	n.endpoints = order
	for place, e := range order {
		e.place = place
	}
}

// gather moves the endpoints of each pod, at every level, up to its first.
func gather(endpoints []*endpoint, pods [][]int32, apart func(a, b *endpoint) int) []*endpoint {
	order := slices.Clone(endpoints)
	for _, pod := range pods {
		first := make([]int, len(pod))
		for i, e := range slices.Backward(order) {
			first[pod[e.at.index]] = i
		}
		slices.SortStableFunc(order, func(a, b *endpoint) int { return first[pod[a.at.index]] - first[pod[b.at.index]] })
	}
	slices.SortStableFunc(order, apart)
	return order
}

// byName sorts the endpoints so that node9 comes before node10.
func (n *subnet) byName() []*endpoint {
	const width = 20
	digits, keys := regexp.MustCompile(`\d+`), make([]string, len(n.endpoints))
	for _, e := range n.endpoints {
		keys[e.place] = digits.ReplaceAllStringFunc(n.graph.Devices[n.graph.Nodes[e.node]].Name, func(number string) string {
			return strings.Repeat("0", max(0, width-len(number))) + number
		})
	}
	return slices.SortedStableFunc(slices.Values(n.endpoints), func(a, b *endpoint) int { return strings.Compare(keys[a.place], keys[b.place]) })
}
