package mxn

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
)

var errStorageSize = errors.New("the size of its storage does not fit in 64 bits")

// A tile is a dense block of one rank's storage.
type tile struct {
	lengths []int // owned elements on each axis
	strides []int // cells between neighbours on each axis
	origin  int   // the cell of its first owned element
	owned   int   // the rank's elements up to the end of this tile
	end     int   // the rank's cells up to the end of this tile
}

// fastestFirst yields the axes from the one that varies fastest in memory.
func (o Order) fastestFirst(axes int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range axes {
			if o == C {
				i = axes - 1 - i
			}
			if !yield(i) {
				return
			}
		}
	}
}

// checkCells returns the number of cells in a tile with the given lengths.
func (l *Layout) checkCells(lengths []int) (int, error) {
	allocated := make([]int, len(lengths))
	for a, n := range lengths {
		if l.ghost[a] > (math.MaxInt-l.shape[a])/2 {
			return 0, errStorageSize
		}
		need := n + 2*l.ghost[a]
		if l.leading[a] > 0 && l.leading[a] < need {
			return 0, fmt.Errorf("axis %d needs %d cells, but its leading dimension is %d", a+1, need, l.leading[a])
		}
		allocated[a] = max(need, l.leading[a])
	}
	cells, fits := product(allocated...)
	if !fits {
		return 0, errStorageSize
	}
	return cells, nil
}

func (l *Layout) newTile(lengths []int, before tile) tile {
	t := tile{lengths: lengths, strides: make([]int, len(lengths)), origin: before.end}
	cells := 1
	for a := range l.order.fastestFirst(len(lengths)) {
		t.strides[a] = cells
		t.origin += l.ghost[a] * cells
		cells *= l.allocated(a, lengths[a])
	}
	owned, _ := product(lengths...)
	if owned == 0 {
		cells = 0
	}
	t.owned, t.end = before.owned+owned, before.end+cells
	return t
}

// soleTile is the storage of a rank of a grid.
func (l *Layout) soleTile(rank int) tile {
	lengths := l.coords(rank)
	for a, c := range lengths {
		lengths[a] = l.axes[a].count(c)
	}
	return l.newTile(lengths, tile{})
}

// last is a rank's last tile, which holds its totals.
func (l *Layout) last(rank int) tile {
	switch {
	case l.axes != nil:
		return l.soleTile(rank)
	case l.ids != nil:
		n := len(l.ids.indices[rank])
		return tile{lengths: []int{n}, strides: []int{1}, owned: n, end: n}
	case len(l.patches[rank]) == 0:
		return tile{}
	}
	return l.patches[rank][len(l.patches[rank])-1].tile
}

// Count returns the number of elements that a rank owns, with the ids that it shares.
func (l *Layout) Count(rank int) int { return l.last(rank).owned }

// Cells returns the length of a rank's storage: its elements, ghosts and padding.
func (l *Layout) Cells(rank int) int { return l.last(rank).end }

// Extents returns the shape of a rank's storage: its cells on each axis, with ghosts and padding. For ids,
// and for a rank with several patches or no elements, which have no such shape, it is the one number Cells.
func (l *Layout) Extents(rank int) []int {
	t := l.last(rank)
	if l.ids != nil || t.owned == 0 || l.patches != nil && len(l.patches[rank]) > 1 {
		return []int{t.end}
	}
	extents := make([]int, len(l.shape))
	for a, n := range t.lengths {
		extents[a] = l.allocated(a, n)
	}
	return extents
}

// allocated is the cells on an axis of a tile that has n elements on it.
func (l *Layout) allocated(a, n int) int { return max(n+2*l.ghost[a], l.leading[a]) }

// Owned yields each element of a rank in storage order: its linear index in
// the layout's order, or its id, and the cell of the rank's storage that holds it.
func (l *Layout) Owned(rank int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		l.walk(rank, l.order, func(index, cell int) bool { return yield(l.label(index), cell) })
	}
}

// walk visits a rank's elements in storage order, with their linear indices in the given order.
func (l *Layout) walk(rank int, order Order, visit func(index, cell int) bool) {
	switch {
	case l.axes != nil:
		c := l.coords(rank)
		l.walkTile(l.soleTile(rank), order, func(a, local int) int { return l.axes[a].global(c[a], local) }, visit)
	case l.ids != nil:
		for cell, index := range l.ids.indices[rank] {
			if !visit(l.reorder(index, order), cell) {
				return
			}
		}
	default:
		for _, p := range l.patches[rank] {
			if !l.walkTile(p.tile, order, func(a, local int) int { return p.lo[a] + local }, visit) {
				return
			}
		}
	}
}

func (l *Layout) walkTile(t tile, order Order, global func(a, local int) int, visit func(index, cell int) bool) bool {
	if slices.Contains(t.lengths, 0) {
		return true
	}
	axes := slices.Collect(l.order.fastestFirst(len(l.shape)))
	weights := l.weights(order)
	var descend func(depth, index, cell int) bool
	descend = func(depth, index, cell int) bool {
		if depth < 0 {
			return visit(index, cell)
		}
		a := axes[depth]
		for local := range t.lengths[a] {
			if !descend(depth-1, index+global(a, local)*weights[a], cell+local*t.strides[a]) {
				return false
			}
		}
		return true
	}
	return descend(len(axes)-1, 0, t.origin)
}

// weights gives each axis's step in a linear index.
func (l *Layout) weights(order Order) []int {
	weights, step := make([]int, len(l.shape)), 1
	for a := range order.fastestFirst(len(l.shape)) {
		weights[a] = step
		step *= l.shape[a]
	}
	return weights
}

// reorder turns a linear index in the layout's order into one in the given order.
func (l *Layout) reorder(index int, order Order) int {
	if order == l.order {
		return index
	}
	turned := 0
	for a := range l.order.fastestFirst(len(l.shape)) {
		turned = turned*l.shape[a] + index%l.shape[a]
		index /= l.shape[a]
	}
	return turned
}

// A view finds cells in one rank's storage without allocating.
type view struct {
	layout *Layout
	rank   int
	tile   tile // the last
	coords []int
}

func (l *Layout) view(rank int) view { return view{l, rank, l.last(rank), l.coords(rank)} }

// nth is the cell of the rank's nth element.
func (v *view) nth(n int) int {
	l, t := v.layout, &v.tile
	if t.owned == t.end {
		return n
	}
	if l.patches != nil {
		own := l.patches[v.rank]
		i := sort.Search(len(own), func(i int) bool { return own[i].owned > n })
		if t = &own[i].tile; i > 0 {
			n -= own[i-1].owned
		}
	}
	cell := t.origin
	for a := range l.order.fastestFirst(len(t.lengths)) {
		cell += n % t.lengths[a] * t.strides[a]
		n /= t.lengths[a]
	}
	return cell
}

// locate finds the cell that holds an element, or else a ghost of it.
func (v *view) locate(index []int) (int, bool) {
	l := v.layout
	switch {
	case v.tile.owned == 0:
		return 0, false
	case l.axes != nil:
		return v.locateInGrid(index)
	case l.ids != nil:
		return v.locateID(index)
	}
	ghost, found := 0, false
	for _, p := range l.patches[v.rank] {
		cell, near, inside := p.origin, true, true
		for a, i := range index {
			near = near && i >= p.lo[a]-l.ghost[a] && i < p.hi[a]+l.ghost[a]
			inside = inside && i >= p.lo[a] && i < p.hi[a]
			cell += (i - p.lo[a]) * p.strides[a]
		}
		if inside {
			return cell, true
		}
		if near && !found {
			ghost, found = cell, true
		}
	}
	return ghost, found
}

func (v *view) locateInGrid(index []int) (int, bool) {
	cell := v.tile.origin
	for a, i := range index {
		x, c, n, g := v.layout.axes[a], v.coords[a], v.tile.lengths[a], v.layout.ghost[a]
		first, last := x.global(c, 0), x.global(c, n-1)
		var local int
		switch {
		case i < first-g || i > last+g:
			return 0, false
		case i <= first:
			local = i - first
		case i >= last:
			local = n - 1 + i - last
		default:
			s := x.spanFrom(i)
			if s.owner != c {
				return 0, false
			}
			local = s.local
		}
		cell += local * v.tile.strides[a]
	}
	return cell, true
}

func (v *view) locateID(index []int) (int, bool) {
	l := v.layout
	id, step := 0, 1
	for a := range l.order.fastestFirst(len(index)) {
		if len(index) > 1 && (index[a] < 0 || index[a] >= l.shape[a]) {
			return 0, false
		}
		id += index[a] * step
		step *= l.shape[a]
	}
	i, known := l.ids.index(id)
	if known {
		for _, at := range l.ids.holders(i) {
			if at.rank == v.rank {
				return at.position, true
			}
		}
	}
	return 0, false
}
