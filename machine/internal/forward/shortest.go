package forward

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// A group is some of a vertex's bundles, which many destinations may share.
type group struct {
	outputs []output
	peers   []int32  // in order
	bundles []uint16 // to each of the peers
}

func (g *group) add(v *vertex, bundle uint16) {
	b := &v.bundles[bundle]
	g.outputs, g.peers, g.bundles = append(g.outputs, b.outputs...), append(g.peers, b.peer), append(g.bundles, bundle)
}

// pick deals a number to one of the links to the group's i-th peer.
func (g *group) pick(v *vertex, i int, number uint32) *output {
	if len(g.outputs) == len(g.peers) { // each has one link, and the bundles need not be loaded
		return &g.outputs[i]
	}
	return v.bundles[g.bundles[i]].pick(number)
}

// A search finds the shortest ways through a subnet.
type search struct {
	*subnet
	lengths  [][]uint8 // of each bundle of each vertex
	distance []int32
	rings    [globalLength + 1][]int32 // the vertices at the next few distances
	known    []map[string]uint16       // each vertex's groups of several bundles
	chosen   []uint16
	key      []byte
	// twins has for each vertex with nodes the first that has the same neighbours.
	twins []*vertex
}

func newSearch(n *subnet) *search {
	count := len(n.vertices)
	s := &search{
		subnet: n, lengths: make([][]uint8, count), distance: make([]int32, count),
		known: make([]map[string]uint16, count), twins: make([]*vertex, count),
	}
	for i, v := range n.vertices {
		s.lengths[i], s.known[i], v.groups = make([]uint8, len(v.bundles)), map[string]uint16{}, make([]group, len(v.bundles))
		for j, b := range v.bundles {
			s.lengths[i][j] = n.length(v, n.vertices[b.peer])
			v.groups[j] = group{b.outputs, []int32{b.peer}, []uint16{uint16(j)}}
		}
	}
	return s
}

// fillColumns routes to every vertex that has nodes. The leaves of one pod need only one search between them.
func (s *search) fillColumns() error {
	const mostEntries = 1 << 28
	var targets []*vertex
	for _, v := range s.vertices {
		if v.nodes > 0 {
			targets = append(targets, v)
		}
	}
	columns := len(targets)
	if s.graph.GroupSize > 0 {
		columns += len(s.vertices) / s.graph.GroupSize
	}
	if columns > mostEntries/len(s.vertices) {
		return fmt.Errorf("the tables of %d switches, %d of them with nodes, would have more than %d entries",
			len(s.vertices), len(targets), mostEntries)
	}
	s.columns = make([][]uint16, len(s.vertices))
	firsts := map[string]*vertex{}
	for _, target := range targets {
		var neighbours []byte
		for i, b := range target.bundles {
			neighbours = append(binary.LittleEndian.AppendUint32(neighbours, uint32(b.peer)), s.lengths[target.index][i])
		}
		if twin := firsts[string(neighbours)]; twin != nil && s.graph.GroupSize == 0 {
			s.twins[target.index], s.columns[target.index] = twin, s.columnLike(twin, target)
		} else {
			firsts[string(neighbours)], s.columns[target.index] = target, s.column(target.index)
		}
	}
	return nil
}

// column finds the group by which each vertex leads to the nearest of some targets.
func (s *search) column(targets ...int32) []uint16 {
	const far = 1 << 30
	column, distance := make([]uint16, len(s.vertices)), s.distance
	for i := range distance {
		distance[i] = far
	}
	for _, target := range targets {
		distance[target] = 0
	}
	s.rings[0] = append(s.rings[0], targets...)
	for here, waiting := int32(0), len(targets); waiting > 0; here++ {
		ring := &s.rings[int(here)%len(s.rings)]
		for _, index := range *ring {
			if distance[index] != here {
				continue
			}
			v, lengths := s.vertices[index], s.lengths[index]
			s.chosen = s.chosen[:0]
			for i := range v.bundles {
				peer, length := v.bundles[i].peer, int32(lengths[i])
				if there := distance[peer]; there == here-length {
					s.chosen = append(s.chosen, uint16(i))
				} else if there > here+length {
					next := &s.rings[int(here+length)%len(s.rings)]
					distance[peer], *next = here+length, append(*next, peer)
					waiting++
				}
			}
			if here > 0 {
				column[index] = s.groupOf(v, s.chosen)
			}
		}
		waiting, *ring = waiting-len(*ring), (*ring)[:0]
	}
	return column
}

// columnLike makes a target's column from that of a vertex with the same neighbours.
func (s *search) columnLike(twin, target *vertex) []uint16 {
	column := slices.Clone(s.columns[twin.index])
	s.chosen = s.chosen[:0]
	for i, b := range twin.bundles {
		last, _ := s.vertices[b.peer].bundleTo(target.index)
		column[b.peer], s.chosen = uint16(last), append(s.chosen, uint16(i))
	}
	column[twin.index] = s.groupOf(twin, s.chosen)
	return column
}

// groupOf finds or makes a vertex's group of some bundles. Its first groups are each bundle alone.
func (s *search) groupOf(v *vertex, bundles []uint16) uint16 {
	if len(bundles) == 1 {
		return bundles[0]
	}
	s.key = s.key[:0]
	for _, b := range bundles {
		s.key = binary.LittleEndian.AppendUint16(s.key, b)
	}
	index, ok := s.known[v.index][string(s.key)]
	if !ok {
		var g group
		for _, b := range bundles {
			g.add(v, b)
		}
		index, v.groups = uint16(len(v.groups)), append(v.groups, g)
		s.known[v.index][string(s.key)] = index
	}
	return index
}
