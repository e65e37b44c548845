package topology

import (
	"cmp"
	"fmt"
	"slices"
)

// A mesh is the switches of one plane and the working links between them.
// Switches are known by their place in the list.
type mesh struct {
	switches []int
	bundles  [][]bundle
	homes    []bool // which switches have nodes
}

// A bundle is all the ports of a switch that lead to one neighbour.
type bundle struct {
	peer  int
	ports []int
}

// A plan gives each switch its ports towards each other switch.
type plan []intervals

func (p plan) add(s, below int, ports []int) { p[s].extend(below, ports) }

func (m *mesh) join(s, peer, port int) {
	bundles := m.bundles[s]
	for i := len(bundles) - 1; i >= 0; i-- {
		if bundles[i].peer == peer {
			bundles[i].ports = append(bundles[i].ports, port)
			return
		}
	}
	m.bundles[s] = append(bundles, bundle{peer, []int{port}})
}

func (m *mesh) towards(s, peer int) []int {
	for _, b := range m.bundles[s] {
		if b.peer == peer {
			return b.ports
		}
	}
	return nil
}

// filter returns the mesh with only the chosen ports of each bundle.
func (m *mesh) filter(keep func(s int, b bundle) []int) *mesh {
	part := &mesh{switches: m.switches, homes: m.homes, bundles: make([][]bundle, len(m.bundles))}
	for s, bundles := range m.bundles {
		for _, b := range bundles {
			if ports := keep(s, b); len(ports) > 0 {
				part.bundles[s] = append(part.bundles[s], bundle{b.peer, ports})
			}
		}
	}
	return part
}

// route picks the best method that the wiring allows.
func (m *mesh) route(shape []int, wrap, shortest bool) (plan, error) {
	if m.isGrid(shape, wrap) {
		return m.routeGrid(shape, wrap, shortest), nil
	}
	depth := m.depths()
	if p := m.routeTree(depth); p != nil {
		return p, nil
	}
	if err := m.affordable(); err != nil {
		return nil, err
	}
	if shortest {
		return m.routeShortest(), nil
	}
	// Ranking by stage keeps every path of a damaged Clos, but may leave some
	// pairs with none. Ranking from one root always works.
	staged, stagedCost := m.routeUpDown(ranked(depth), m.homes)
	rooted, rootedCost := m.routeUpDown(ranked(m.fromCentres()), m.homes)
	if stagedCost <= rootedCost {
		return staged, nil
	}
	return rooted, nil
}

// affordable bounds the search from every destination that an irregular mesh needs.
func (m *mesh) affordable() error {
	const mostSwitches, mostWork = 8192, 1 << 29
	homes, bundles := 0, 0
	for s, home := range m.homes {
		bundles += len(m.bundles[s])
		if home {
			homes++
		}
	}
	if len(m.switches) > mostSwitches || homes*bundles > mostWork {
		return fmt.Errorf("%d switches with %d pairs of neighbours are too many to route unless they form a whole Clos, grid or torus",
			len(m.switches), bundles/2)
	}
	return nil
}

const unreached = 1 << 30

// spread extends the distances in dist outwards from the queued switches,
// over the steps that allowed accepts, and returns all that it reached in order.
func (m *mesh) spread(dist, queue []int, allowed func(from, to int) bool) []int {
	for i := 0; i < len(queue); i++ {
		s := queue[i]
		for _, b := range m.bundles[s] {
			if dist[b.peer] == unreached && (allowed == nil || allowed(s, b.peer)) {
				dist[b.peer] = dist[s] + 1
				queue = append(queue, b.peer)
			}
		}
	}
	return queue
}

// distances measures hops from the nearest of the chosen switches.
func (m *mesh) distances(chosen func(s int) bool, allowed func(from, to int) bool) []int {
	dist := make([]int, len(m.switches))
	var queue []int
	for s := range dist {
		if dist[s] = unreached; chosen(s) {
			dist[s] = 0
			queue = append(queue, s)
		}
	}
	m.spread(dist, queue, allowed)
	return dist
}

// depths measures hops down from the top: the switches farthest from any node.
func (m *mesh) depths() []int {
	height := m.distances(func(s int) bool { return m.homes[s] }, nil)
	top := 0
	for _, h := range height {
		if h != unreached {
			top = max(top, h)
		}
	}
	return m.distances(func(s int) bool { return height[s] == top }, nil)
}

// fromCentres measures hops from the middle of each connected part, taken as
// the middle of a long shortest path.
func (m *mesh) fromCentres() []int {
	n := len(m.switches)
	sweeps := [3][]int{slices.Repeat([]int{unreached}, n), slices.Repeat([]int{unreached}, n), slices.Repeat([]int{unreached}, n)}
	depth := slices.Repeat([]int{unreached}, n)
	for s := range n {
		if depth[s] != unreached {
			continue
		}
		part := []int{s}
		for _, dist := range sweeps {
			far := part[len(part)-1]
			dist[far] = 0
			part = m.spread(dist, []int{far}, nil)
		}
		centre := slices.MinFunc(part, func(a, b int) int {
			return cmp.Or(cmp.Compare(max(sweeps[1][a], sweeps[2][a]), max(sweeps[1][b], sweeps[2][b])),
				cmp.Compare(len(m.bundles[b]), len(m.bundles[a])), cmp.Compare(a, b))
		})
		depth[centre] = 0
		m.spread(depth, []int{centre}, nil)
	}
	return depth
}

// coversHomes reports whether allowed steps lead from s to every switch with nodes.
func (m *mesh) coversHomes(s int, allowed func(from, to int) bool) bool {
	if len(m.bundles[s]) == 0 { // spares a search for each switch of a large grid
		return m.homes[s] && !slices.Contains(m.homes[:s], true) && !slices.Contains(m.homes[s+1:], true)
	}
	for home, d := range m.distances(func(t int) bool { return t == s }, allowed) {
		if m.homes[home] && d == unreached {
			return false
		}
	}
	return true
}

// ranked lists the switches from the top down.
func ranked(depth []int) []int {
	order := make([]int, len(depth))
	for s := range order {
		order[s] = s
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(depth[a], depth[b]) })
	return order
}

// routeShortest offers every port that lies on a shortest path.
func (m *mesh) routeShortest() plan {
	p := make(plan, len(m.switches))
	var ports []int
	for target, home := range m.homes {
		if !home {
			continue
		}
		dist := m.distances(func(s int) bool { return s == target }, nil)
		for s := range p {
			ports = ports[:0]
			for _, b := range m.bundles[s] {
				if dist[b.peer] == dist[s]-1 {
					ports = append(ports, b.ports...)
				}
			}
			p.add(s, target+1, ports)
		}
	}
	return p
}

// routeUpDown is the up*/down* routing of Schroeder and others (Autonet, 1991):
// no packet climbs the order after it has descended, so no links can wait in a
// circle. A table cannot tell how a packet came, so a switch that can reach
// the target by descending always does. The cost is the total hops between
// switches with nodes, a missing route counting as very long.
func (m *mesh) routeUpDown(order []int, targets []bool) (p plan, cost int) {
	n := len(order)
	rank, dist, descends := make([]int, n), make([]int, n), make([]bool, n)
	for i, s := range order {
		rank[s] = i
	}
	p = make(plan, n)
	var queue, ports []int
	for target, wanted := range targets {
		if !wanted {
			continue
		}
		for s := range dist {
			dist[s] = unreached
		}
		dist[target] = 0
		queue = m.spread(dist, append(queue[:0], target), func(from, to int) bool { return rank[to] < rank[from] })
		for _, s := range order {
			descends[s] = dist[s] != unreached
		}
		for _, s := range order {
			best := unreached
			ports = ports[:0]
			for _, b := range m.bundles[s] {
				below := rank[b.peer] > rank[s]
				if below != descends[s] || below && !descends[b.peer] || dist[b.peer] >= unreached || dist[b.peer] > best {
					continue
				}
				if dist[b.peer] < best {
					best, ports = dist[b.peer], ports[:0]
				}
				ports = append(ports, b.ports...)
			}
			if !descends[s] && best != unreached {
				dist[s] = best + 1
			}
			if m.homes[s] {
				cost += dist[s]
			}
			p.add(s, target+1, ports)
		}
	}
	return p, cost
}
