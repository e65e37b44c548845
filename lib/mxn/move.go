package mxn

import "slices"

// A loop takes a pattern along one axis of each side's storage.
type loop struct {
	*pattern
	fromStride, toStride int
}

// A move is nested loops, the outermost first, that copy between two tiles.
type move struct {
	from, to int // the cells where positions count from
	loops    []loop
	adds     bool // to what the destination holds; such a move has one loop, with strides of 1
}

// newMove nests the axes in the given order, which is also their order on the wire.
func newMove(from, to tile, patterns []*pattern, order Order) move {
	m := move{from: from.origin, to: to.origin, loops: make([]loop, len(patterns))}
	for a, p := range patterns {
		m.loops[a] = loop{p, from.strides[a], to.strides[a]}
	}
	if order == Fortran {
		slices.Reverse(m.loops)
	}
	return m
}

func (m move) size() int {
	n := 1
	for _, l := range m.loops {
		n *= l.size
	}
	return n
}

// packed returns the move with one side replaced by a dense buffer, from cell at on.
func (m move) packed(dense side, at int) move {
	m.loops, m.adds = slices.Clone(m.loops), m.adds && dense == source
	stride := 1
	for i, l := range slices.Backward(m.loops) {
		l.pattern = l.packed(dense)
		if dense == source {
			m.from, l.fromStride = at, stride
		} else {
			m.to, l.toStride = at, stride
		}
		m.loops[i] = l
		stride *= l.size
	}
	return m
}

// A program is a move arranged for speed. Its innermost loop copies width cells at each position.
type program struct {
	move
	width     int
	transpose bool // each of the two innermost loops is the fastest of one side
}

func (m move) compile() program {
	p := program{move: m, width: 1}
	for len(p.loops) > 1 {
		l := p.loops[len(p.loops)-1]
		whole := len(l.runs) == 1 && l.runs[0].length == l.size
		if !whole || l.size > 1 && (l.fromStride != p.width || l.toStride != p.width) {
			break
		}
		p.from += l.runs[0].from * l.fromStride
		p.to += l.runs[0].to * l.toStride
		p.width *= l.size
		p.loops = p.loops[:len(p.loops)-1]
	}
	last := len(p.loops) - 1
	fastest := slices.IndexFunc(p.loops, func(l loop) bool { return l.fromStride == 1 && l.size > 1 })
	if p.width == 1 && fastest >= 0 && fastest < last {
		p.loops, p.transpose = slices.Clone(p.loops), true
		p.loops[fastest], p.loops[last-1] = p.loops[last-1], p.loops[fastest]
	}
	return p
}

// longStretch is the number of cells from which a call for each stretch costs little beside the copying.
const longStretch = 32

// coarse says whether the program copies long stretches, in the order in which they are packed.
func (p *program) coarse() bool {
	l := &p.loops[len(p.loops)-1]
	if p.transpose || p.adds {
		return false
	}
	if l.fromStride != p.width || l.toStride != p.width {
		return p.width >= longStretch
	}
	return l.size*p.width/longStretch >= l.stretches()
}

// stretches visits each stretch of n cells that the program copies.
func (p *program) stretches(depth, to, from int, visit func(to, from, n int)) {
	if depth == len(p.loops) {
		visit(to, from, p.width)
		return
	}
	l := &p.loops[depth]
	if depth == len(p.loops)-1 && l.fromStride == p.width && l.toStride == p.width {
		l.each(func(f, t, n int) bool {
			visit(to+t*p.width, from+f*p.width, n*p.width)
			return true
		})
		return
	}
	for f, t := range l.positions {
		p.stretches(depth+1, to+t*l.toStride, from+f*l.fromStride, visit)
	}
}
