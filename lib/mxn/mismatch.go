package mxn

import (
	"errors"
	"fmt"
	"slices"
)

func (s side) String() string { return [...]string{"source", "destination"}[s] }

// sameElements checks that two layouts are of the same array.
func sameElements(from, to *Layout) error {
	layouts := [2]*Layout{from, to}
	if len(from.shape) == 1 && len(to.shape) == 1 && (from.ids != nil || to.ids != nil) {
		return sameIDs(layouts)
	}
	if slices.Equal(from.shape, to.shape) {
		return nil
	}
	mismatch := fmt.Sprintf("shape mismatch: the source is %s and the destination %s", shapeText(from.shape), shapeText(to.shape))
	for s, l := range layouts {
		other := layouts[side(s).other()]
		if len(l.shape) != len(other.shape) || l.size == 0 {
			continue
		}
		for a, n := range other.shape {
			if l.shape[a] > n {
				extra := wholeBox(l.shape)
				extra.lo[a] = n
				return fmt.Errorf("%s; the %v lacks elements %v, which begin on rank %d of the %v",
					mismatch, side(s).other(), extra, l.owner(extra.lo)+1, side(s))
			}
		}
	}
	return errors.New(mismatch)
}

// sameIDs compares the sorted ids of two arrays of one axis.
func sameIDs(layouts [2]*Layout) error {
	from, to := layouts[source], layouts[destination]
	i := 0
	for i < min(from.size, to.size) && from.label(i) == to.label(i) {
		i++
	}
	if i == from.size && i == to.size {
		return nil
	}
	s := source
	if i == from.size || i < to.size && to.label(i) < from.label(i) {
		s = destination
	}
	return fmt.Errorf("shape mismatch: rank %d of the %v owns element %d, which the %v lacks",
		layouts[s].owner([]int{i})+1, s, layouts[s].label(i)+1, s.other())
}

// owner is the rank that owns an element.
func (l *Layout) owner(index []int) int {
	n := 0
	switch {
	case l.axes != nil:
		for a, x := range l.axes {
			n = n*x.ranks + x.spanFrom(index[a]).owner
		}
		return n
	case l.ids != nil:
		for a, weight := range l.weights(l.order) {
			n += index[a] * weight
		}
		return l.ids.places[n].rank
	}
	return l.tree.find(pointBox(index), nil).rank
}
