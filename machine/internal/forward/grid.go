package forward

// A grid routes a whole grid, torus or hypercube from coordinates, with no tables.
type grid struct {
	*subnet
	axes    []axis
	places  []int32 // by vertex, then by axis
	sides   []sides // the same
	byTurns bool    // lanes go by turns, as on any network, and not by heading
}

type axis struct {
	length int32
	ring   bool
}

// sides has a vertex's bundles forwards and backwards along one axis.
type sides [2]*bundle

// newGrid returns nil unless the subnet is wired as its graph's Shape says.
func newGrid(n *subnet) *grid {
	g, size := &grid{subnet: n}, 1
	for _, length := range n.graph.Shape {
		if length < 1 || length > len(n.vertices)/size {
			return nil
		}
		if size *= length; length > 1 {
			g.axes = append(g.axes, axis{int32(length), n.graph.Wrap && length > 2})
		}
	}
	if len(g.axes) == 0 || size != len(n.vertices) {
		return nil
	}
	for _, v := range n.vertices {
		stride, neighbours := int32(1), 0
		for _, a := range g.axes {
			at := v.index / stride % a.length
			var s sides
			for side, next := range [2]int32{at + 1, at - 1} {
				if a.ring || next >= 0 && next < a.length {
					i, ok := v.bundleTo(v.index + ((next+a.length)%a.length-at)*stride)
					if !ok {
						return nil
					}
					s[side], neighbours = &v.bundles[i], neighbours+1
				}
			}
			g.places, g.sides, stride = append(g.places, at), append(g.sides, s), stride*a.length
		}
		if v.rank = v.index; neighbours != len(v.bundles) {
			return nil
		}
	}
	return g
}

// planLanes picks the scheme that needs fewer lanes, and counts them.
func (g *grid) planLanes() int {
	diameter, rings, longRings := 0, 0, 0
	for _, a := range g.axes {
		if !a.ring {
			diameter += int(a.length - 1)
			continue
		}
		if diameter, rings = diameter+int(a.length/2), rings+1; a.length > 4 {
			longRings++ // a shorter one's routes by dimension order do not go all round it
		}
	}
	if g.byDestination {
		return 1 + min(longRings, 1)
	}
	byHeading, byTurns := (rings+1)<<(len(g.axes)-1), diameter/2+1
	g.byTurns = byTurns < byHeading
	return min(byHeading, byTurns)
}

// nearer says whether forwards and backwards start a shortest way between two different places.
func (a axis) nearer(from, to int32) [2]bool {
	if !a.ring {
		return [2]bool{to > from, to < from}
	}
	ahead := (to - from + a.length) % a.length
	return [2]bool{2*ahead <= a.length, 2*ahead >= a.length}
}

// wraps is 1 if the way on one side crosses the link that closes the ring.
func wraps(from, to int32, side int) int {
	if (to < from) == (side == 0) {
		return 1
	}
	return 0
}

func (g *grid) hops(hops []Hop, in *input, lane uint8, to *endpoint) []Hop {
	count := len(g.axes)
	here, there, sides := g.places[int(in.at.index)*count:][:count], g.places[int(to.at.index)*count:], g.sides[int(in.at.index)*count:]
	for i, a := range g.axes {
		if here[i] == there[i] {
			continue
		}
		nearer := a.nearer(here[i], there[i])
		for side, b := range sides[i] {
			switch {
			case !nearer[side]:
			case g.byDestination && nearer[1-side] && int(there[i])%2 != side: // halfway round, odd places are reached backwards
			case g.byDestination:
				lane = uint8(min(wraps(here[i], there[i], side), g.lanes-1))
				return append(hops, Hop{b.pick(g.number(to, there[:count])).port, State{Lane: lane}, 1})
			case g.byTurns || g.lanes == 1:
				hops = g.leaveByAny(hops, in, b.outputs, State{Lane: lane}, 1)
			default:
				state := State{Lane: g.heading(here, there, i, side)}
				for _, out := range b.outputs {
					hops = append(hops, Hop{out.port, state, 1})
				}
			}
		}
	}
	return hops
}

// number deals destinations to parallel links. Those that share a link may differ along one axis only, so each axis counts.
func (g *grid) number(to *endpoint, place []int32) uint32 {
	number := to.place - int(to.at.index)*to.at.nodes
	for _, at := range place {
		number += int(at) * to.at.nodes
	}
	return uint32(number)
}

// heading is the lane for a step on one side of one axis. It tells the rings yet to be closed, and the axes after the
// first on which the packet may yet go backwards. Neither ever grows, and within a lane no route can come round.
func (g *grid) heading(here, there []int32, along, side int) uint8 {
	backwards, closings := 0, 0
	for i, a := range g.axes {
		if here[i] == there[i] {
			continue
		}
		closes := 0
		for s, open := range a.nearer(here[i], there[i]) {
			if open && (i != along || s == side) {
				backwards, closes = backwards|s<<i, closes|wraps(here[i], there[i], s)
			}
		}
		closings += closes
	}
	return uint8((closings<<len(g.axes) | backwards) >> 1)
}
