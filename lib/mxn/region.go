package mxn

import (
	"errors"
	"fmt"
	"slices"
)

// Region is some of an array's elements: a box, or a list. The zero Region is the whole array.
type Region struct {
	// Lower up to but not including Upper, on each axis. A destination's box may reach outside the
	// array, and then every rank that has a ghost cell at such an index receives it.
	Lower, Upper []int
	// IDs are ids, or linear indices in the layout's order. Only a source may list one twice.
	IDs []int
}

// Coupling says which elements of one array go to which elements of another.
//
// Two boxes must have the same extents, once those of 1 are left out. Otherwise the nth element of one
// region goes to the nth of the other, where a box counts in its layout's order. Ids without a shape
// have no order, so if such a side has no region, it takes the ids that the other side lists.
type Coupling struct {
	From, To Region
	// Sum sends the sum of the values that the holders of a shared id have, added in order of rank.
	Sum bool
}

// NewCoupling plans the move from a region of one layout to a region of another.
// Between boxes of grids or patches, the work does not depend on the number of elements.
func NewCoupling(from, to *Layout, c Coupling) (*Schedule, error) {
	for _, r := range []*Region{&c.From, &c.To} {
		*r = Region{slices.Clone(r.Lower), slices.Clone(r.Upper), slices.Clone(r.IDs)}
	}
	return newSchedule(from, to, c, nil)
}

// Face returns the plane at one index of an axis. The indices below 0, and from the extent on, are ghost cells.
func (l *Layout) Face(axis, index int) (Region, error) {
	switch {
	case l.shapeless():
		return Region{}, errors.New("ids without a shape have no faces; list the ids of the region")
	case axis < 0 || axis >= len(l.shape):
		return Region{}, fmt.Errorf("the array has axes 1 to %d, not %d", len(l.shape), axis+1)
	case !l.stores(axis, index, index+1):
		return Region{}, fmt.Errorf("there is no face at %d: %s", index+1, l.axisText(axis))
	}
	face := wholeBox(l.shape).clone()
	face.lo[axis], face.hi[axis] = index, index+1
	return Region{Lower: face.lo, Upper: face.hi}, nil
}

// stores says whether lo to hi-1 are indices of elements or of ghost cells.
func (l *Layout) stores(a, lo, hi int) bool {
	return lo <= hi && lo >= -l.ghost[a] && (hi <= l.shape[a] || hi-l.shape[a] <= l.ghost[a])
}

func (l *Layout) axisText(a int) string {
	return fmt.Sprintf("axis %d has indices 1 to %d, and ghost cells to a width of %d", a+1, l.shape[a], l.ghost[a])
}

func (r Region) whole() bool { return r.Lower == nil && r.Upper == nil && r.IDs == nil }

func (c Coupling) whole() bool { return c.From.whole() && c.To.whole() }

// A pick is a region that has been checked against its layout.
type pick struct {
	frame
	indices []int // of a list's elements; nil for a box
	size    int
}

func (c Coupling) pick(from, to *Layout) (picks [2]pick, err error) {
	layouts, regions := [2]*Layout{from, to}, [2]Region{c.From, c.To}
	if c.whole() {
		return [2]pick{from.pickAll(), to.pickAll()}, sameElements(from, to)
	}
	for s, l := range layouts {
		switch r := regions[s]; {
		case !r.whole():
			if picks[s], err = l.pick(r, side(s)); err != nil {
				return picks, fmt.Errorf("the %v's region: %w", side(s), err)
			}
		case l.shapeless():
			if picks[s], err = l.pickByName(regions[side(s).other()].IDs, side(s)); err != nil {
				return picks, fmt.Errorf("the %v has ids without a shape, and no region, so it takes the ids that the %v lists: %w", side(s), side(s).other(), err)
			}
		default:
			picks[s] = l.pickAll()
		}
	}
	a, b := picks[source], picks[destination]
	if a.size != b.size || a.size > 0 && a.indices == nil && b.indices == nil && !slices.Equal(a.longExtents(), b.longExtents()) {
		return picks, fmt.Errorf("region mismatch: the source has %s, and the destination %s", a.text(), b.text())
	}
	return picks, nil
}

func (l *Layout) pickAll() pick {
	return pick{frame: frame{Layout: l, box: wholeBox(l.shape)}, size: l.size}
}

func (l *Layout) pick(r Region, s side) (pick, error) {
	switch {
	case r.IDs == nil:
		return l.pickBox(box{r.Lower, r.Upper}, s)
	case r.Lower != nil || r.Upper != nil:
		return pick{}, errors.New("it has both corners and ids; give one or the other")
	}
	return l.pickList(r.IDs, s)
}

func (l *Layout) pickBox(b box, s side) (pick, error) {
	if l.shapeless() {
		return pick{}, errors.New("ids without a shape have no boxes; list the ids")
	}
	if len(b.lo) != len(l.shape) || len(b.hi) != len(l.shape) {
		return pick{}, fmt.Errorf("its corners have %d and %d indices, but the array has %d axes", len(b.lo), len(b.hi), len(l.shape))
	}
	for a, n := range l.shape {
		switch {
		case b.hi[a] < b.lo[a]:
			return pick{}, fmt.Errorf("%v ends before it begins on axis %d", b, a+1)
		case s == source && (b.lo[a] < 0 || b.hi[a] > n):
			return pick{}, fmt.Errorf("%v reaches outside the array, whose axis %d has indices 1 to %d; ghost cells cannot be sent", b, a+1, n)
		case !l.stores(a, b.lo[a], b.hi[a]) || l.size == 0 && (b.lo[a] < 0 || b.hi[a] > n):
			return pick{}, fmt.Errorf("%v reaches outside the array: %s", b, l.axisText(a))
		}
	}
	size, fits := product(b.extents()...)
	if !fits {
		return pick{}, fmt.Errorf("the size of %v does not fit in 64 bits", b)
	}
	return pick{frame: frame{Layout: l, box: b}, size: size}, nil
}

func (l *Layout) pickList(ids []int, s side) (pick, error) {
	p := pick{frame: frame{Layout: l}, indices: make([]int, len(ids)), size: len(ids)}
	entries := map[int]int{}
	for n, id := range ids {
		index, known := id, id >= 0 && id < l.size
		if l.ids != nil {
			index, known = l.ids.index(id)
		}
		if !known {
			return pick{}, fmt.Errorf("entry %d is element %d, which no rank of the %v owns", n+1, id+1, s)
		}
		if p.indices[n] = index; s == destination {
			if first, twice := entries[id]; twice {
				return pick{}, fmt.Errorf("entries %d and %d are both element %d, which can receive only one value", first+1, n+1, id+1)
			}
			entries[id] = n
		}
	}
	return p, nil
}

// pickByName picks all of a layout's ids, in the order of the other side's list.
func (l *Layout) pickByName(ids []int, s side) (pick, error) {
	if ids == nil {
		return pick{}, errors.New("that is a box; list the ids that match its elements, in order")
	}
	p, err := l.pickList(ids, s)
	if err != nil {
		return p, err
	}
	listed := make([]bool, l.size)
	for _, index := range p.indices {
		listed[index] = true
	}
	if i := slices.Index(listed, false); i >= 0 {
		return p, fmt.Errorf("they lack element %d, of rank %d", l.label(i)+1, l.ids.places[i].rank+1)
	}
	return p, nil
}

func (p pick) longExtents() []int {
	return slices.DeleteFunc(p.extents(), func(n int) bool { return n == 1 })
}

func (p pick) text() string {
	if p.indices != nil {
		return fmt.Sprintf("%d listed elements", p.size)
	}
	return fmt.Sprintf("the %s elements %v", shapeText(p.extents()), p.box)
}
