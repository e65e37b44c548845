package report

import (
	"fmt"
	"math"
	"slices"
)

const (
	// Devices that would be closer than this are merged. They are then so far apart in a stage, and in the plane.
	leastPitch, stageMerged, planeMerged = 6.0, 12.0, 26.0
	// The nodes of a row of blocks are merged until there are no more cells than this.
	mostCells = 8192
)

// crowded reports whether a layout has more shapes than can be told apart.
func (n *network) crowded(l layout) bool {
	packed := len(n.devices) - len(n.shown())
	return l.pitch < leastPitch || packed > mostCells || len(n.links)-packed > mostWires
}

// merged returns a network in which each device stands for those that the layout has put close together, and each link
// for all the cables between two such groups. Each has the load of its busiest member, and all their faults.
func (n *network) merged(l layout) (*network, layout) {
	size := l.pitch * math.Ceil(planeMerged/l.pitch)
	if l.staged {
		size = l.pitch * math.Ceil(stageMerged/l.pitch)
	}
	type key struct {
		column, row int
		isSwitch    bool
		cell        int // of the block, from 1
	}
	m, index, group := &network{}, map[key]int{}, make([]int, len(n.devices))
	var members []int
	join := func(k key, i int) int {
		d := n.devices[i]
		g, known := index[k]
		if !known {
			g, index[k] = len(m.devices), len(m.devices)
			m.devices, members = append(m.devices, device{name: d.name, isSwitch: d.isSwitch}), append(members, 0)
		}
		into := &m.devices[g]
		into.x, into.y, group[i] = into.x+d.x, into.y+d.y, g
		into.absorb(d.load)
		members[g]++
		return g
	}
	left, top, packed := math.Inf(1), math.Inf(1), 0
	for _, d := range n.devices {
		if packed += len(d.packed); !d.hidden {
			left, top = min(left, d.x), min(top, d.y)
		}
	}
	perCell, filled := (packed+mostCells-1)/mostCells, map[int]int{}
	for i, d := range n.devices {
		if d.hidden {
			continue
		}
		k := key{column: int((d.x - left + l.pitch/2) / size), row: int((d.y - top + l.pitch/2) / size), isSwitch: d.isSwitch}
		host := join(k, i)
		for _, node := range d.packed {
			if k.isSwitch, k.cell = false, 1; l.staged {
				k.cell += filled[host] / perCell
			}
			filled[host]++
			if cell := join(k, node); members[cell] == 1 {
				m.devices[cell].hidden, m.devices[host].packed = true, append(m.devices[host].packed, cell)
			}
		}
	}
	for g, count := range members {
		d := &m.devices[g]
		if d.x, d.y = d.x/float64(count), d.y/float64(count); count > 1 {
			d.name = fmt.Sprintf("%s and %d more", d.name, count-1)
		}
	}
	m.mergeLinks(n.links, group)
	m.mostMerged = slices.Max(members)
	if l.pitch = size; l.staged {
		return m, m.inStages(m.shown(), m.hops(m.nodes()...))
	}
	l.cell, l.columns = 0.42*size, min(l.columns, 1)
	return m, l
}

// mergeLinks joins the groups as the links join their members. A link within a group counts as a part of it.
func (n *network) mergeLinks(links []link, group []int) {
	between := map[[2]int]int{}
	for _, k := range links {
		pair := [2]int{min(group[k.a], group[k.b]), max(group[k.a], group[k.b])}
		if pair[0] == pair[1] {
			n.devices[pair[0]].absorb(k.load)
			continue
		}
		i, known := between[pair]
		if !known {
			i, between[pair] = len(n.links), len(n.links)
			n.connect(pair[0], pair[1], k.name)
		}
		n.links[i].cables += k.cables
		n.links[i].absorb(k.load)
	}
}

func (l *load) absorb(other load) {
	if l.failed += other.failed; other.part != "" && (l.part == "" || other.busy > l.busy) {
		l.part, l.busy, l.stalled = other.part, other.busy, other.stalled
	}
	l.down = l.down || other.down
}
