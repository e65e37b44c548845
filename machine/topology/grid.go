package topology

import (
	"errors"
	"fmt"
	"slices"
)

// Grid describes a grid, a torus or, with every axis 2 long, a hypercube.
type Grid struct {
	Shape     []int // the first axis counts fastest
	Wrap      bool
	PerSwitch int // nodes on each switch; zero puts a node in place of each switch
	Width     int // links between neighbours
	Ports     int // on each switch
	Networks  int
}

// Build wires the network.
func (c Grid) Build() (*Graph, error) {
	places, degree, err := c.measure()
	if err != nil {
		return nil, err
	}
	nodes, switches := places*c.PerSwitch, places
	if c.PerSwitch == 0 {
		nodes, switches = places, 0
	} else if need := c.PerSwitch + degree*c.Width; need > c.Ports {
		return nil, fmt.Errorf("each switch needs %d ports (%d for nodes, %d for neighbours), and has %d",
			need, c.PerSwitch, degree*c.Width, c.Ports)
	}
	w, err := newWiring(nodes, c.Networks, switches, places*c.PerSwitch+places*degree*c.Width/2)
	if err != nil {
		return nil, err
	}
	w.Shape, w.Wrap = slices.Clone(c.Shape), c.Wrap
	return w.eachNetwork(func() {
		first := 0
		if switches > 0 {
			first = w.switches("switch", switches)
			for n := range nodes {
				w.bundle(n, first+n/c.PerSwitch, 1)
			}
		}
		eachNeighbour(c.Shape, c.Wrap, func(a, b int) { w.bundle(first+a, first+b, c.Width) })
	})
}

// measure returns the number of places and the most neighbours that one has.
func (c Grid) measure() (places, degree int, err error) {
	if len(c.Shape) == 0 {
		return 0, 0, errors.New("shape needs at least one axis, as in {4, 4}")
	}
	if c.PerSwitch < 0 || c.PerSwitch > MaxPorts || c.Width < 1 || c.Width > MaxPorts {
		return 0, 0, fmt.Errorf("%d nodes on a switch and %d links between neighbours make no network", c.PerSwitch, c.Width)
	}
	places = 1
	for _, length := range c.Shape {
		if length < 1 {
			return 0, 0, fmt.Errorf("an axis is at least 1 long, not %d", length)
		}
		if length > MaxNodes/places {
			return 0, 0, fmt.Errorf("this shape has more than the %d nodes that a machine may have", MaxNodes)
		}
		places *= length
		degree += min(length-1, 2)
	}
	return places, degree, nil
}

// eachNeighbour visits every pair of adjacent places once, axis by axis.
func eachNeighbour(shape []int, wrap bool, visit func(a, b int)) {
	places := product(shape)
	stride := 1
	for _, length := range shape {
		for p := 0; p < places && length > 1; p++ {
			switch at := p / stride % length; {
			case at < length-1:
				visit(p, p+stride)
			case wrap && length > 2:
				visit(p, p-at*stride)
			}
		}
		stride *= length
	}
}

func product(shape []int) int {
	n := 1
	for _, length := range shape {
		if length < 1 || length > MaxNodes/n {
			return 0
		}
		n *= length
	}
	return n
}

// ringStep says which way, +1 or -1, to go along one axis. Unless shortest
// is set, no route passes through position 0 of a ring, though it may start
// or end there: that one gap keeps the ring's links from waiting in a circle.
func ringStep(from, to, length int, wrap, shortest bool) int {
	if wrap && length > 2 && (shortest || from == 0 || to == 0) {
		if ahead := (to - from + length) % length; 2*ahead <= length {
			return 1
		}
		return -1
	}
	if to > from {
		return 1
	}
	return -1
}

// isGrid reports whether the mesh is wired exactly as the shape says.
func (m *mesh) isGrid(shape []int, wrap bool) bool {
	if len(shape) == 0 || product(shape) != len(m.switches) {
		return false
	}
	pairs, found := 0, true
	eachNeighbour(shape, wrap, func(a, b int) {
		pairs += 2
		found = found && m.towards(a, b) != nil
	})
	for _, bundles := range m.bundles {
		pairs -= len(bundles)
	}
	return found && pairs == 0
}

// routeGrid routes by dimension order, last axis first, so that each
// direction serves one run of places.
func (m *mesh) routeGrid(shape []int, wrap, shortest bool) plan {
	p := make(plan, len(m.switches))
	for s := range p {
		var walk func(axis, base, stride int)
		walk = func(axis, base, stride int) {
			if axis < 0 {
				p.add(s, s+1, nil)
				return
			}
			length := shape[axis]
			stride /= length
			at := s / stride % length
			for _, run := range ringRuns(at, length) {
				if run.first == at {
					walk(axis-1, base+at*stride, stride)
					continue
				}
				next := (at + ringStep(at, run.first, length, wrap, shortest) + length) % length
				p.add(s, base+run.below*stride, m.towards(s, s+(next-at)*stride))
			}
		}
		walk(len(shape)-1, 0, len(p))
	}
	return p
}

// ringRuns cuts an axis wherever the way from position at can change.
func ringRuns(at, length int) []span {
	opposite := (at + length/2 + 1) % length
	cuts := []int{0, 1, at, at + 1, opposite, length}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	runs := make([]span, len(cuts)-1)
	for i := range runs {
		runs[i] = span{cuts[i], cuts[i+1]}
	}
	return runs
}
