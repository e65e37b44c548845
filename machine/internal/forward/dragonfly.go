package forward

// globalLength counts a link between groups as so many within one, so that local, global, local is shorter than two global links.
const globalLength = 3

// groupOfSwitch is a dragonfly's group, counted through all its networks. Elsewhere it is 0.
func (n *subnet) groupOfSwitch(v *vertex) int {
	if n.graph.GroupSize == 0 {
		return 0
	}
	return n.graph.Devices[v.device].Number / n.graph.GroupSize
}

func (n *subnet) global(a, b *vertex) bool { return n.groupOfSwitch(a) != n.groupOfSwitch(b) }

func (n *subnet) length(a, b *vertex) uint8 {
	if n.global(a, b) {
		return globalLength
	}
	return 1
}

// detours offers a packet, at its first switch, ways through other groups of a dragonfly. Groups count from 1, as State.Via does.
type detours struct {
	*subnet
	group   []int32    // of each vertex
	toGroup [][]uint16 // the column that leads to each
}

func newDetours(n *subnet, s *search) *detours {
	d := &detours{subnet: n, toGroup: [][]uint16{nil}}
	var members []int32
	for i, v := range n.vertices {
		members, d.group = append(members, v.index), append(d.group, int32(len(d.toGroup)))
		if i+1 == len(n.vertices) || n.global(v, n.vertices[i+1]) {
			members, d.toGroup = members[:0], append(d.toGroup, s.column(members...))
		}
	}
	return d
}

func (d *detours) hops(hops []Hop, in *input, state State, to *endpoint, hash uint32, anyFlow bool) []Hop {
	const offered, cost = 4, 2 // a detour crosses twice as many global links
	v, groups := in.at, len(d.toGroup)-1
	here, there := d.group[v.index], d.group[to.at.index]
	if state.Via > 0 && state.Via != here && int(state.Via) <= groups {
		return d.leaveByAny(hops, in, v.groups[d.toGroup[state.Via][v.index]].outputs, state, 1)
	}
	hops = d.leaveByAny(hops, in, d.towards(v, to.at).outputs, State{Lane: state.Lane}, 1)
	others := groups - 2
	if !in.fromNode || here == there || others == 0 {
		return hops
	}
	count := min(offered, others)
	if anyFlow {
		count = others
	}
	for i := range count {
		state.Via = int32((int(hash%uint32(others))+i*others/count)%others) + 1
		for _, skipped := range [2]int32{min(here, there), max(here, there)} {
			if state.Via >= skipped {
				state.Via++
			}
		}
		hops = d.leaveByAny(hops, in, v.groups[d.toGroup[state.Via][v.index]].outputs, state, cost)
	}
	return hops
}

// mostRises bounds those of a way to a group, which it enters by a global link, and then a direct one.
func (d *detours) mostRises(w *walker, direct int) int {
	if len(d.toGroup)-1 < 3 {
		return direct
	}
	first := 0
	for via := 1; via < len(d.toGroup); via++ {
		first = max(first, w.mostRises(d.groupsIn(d.toGroup[via], func(v *vertex) bool { return int(d.group[v.index]) == via })))
	}
	return first + 1 + direct
}
