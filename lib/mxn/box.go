package mxn

import (
	"cmp"
	"slices"
	"strings"
)

// A box is the elements from lo up to but not including hi, on every axis.
type box struct{ lo, hi []int }

func wholeBox(shape []int) box { return box{make([]int, len(shape)), shape} }

func pointBox(index []int) box {
	point := box{index, index}.clone()
	for a := range index {
		point.hi[a]++
	}
	return point
}

func (b box) clone() box { return box{slices.Clone(b.lo), slices.Clone(b.hi)} }

func (b box) extents() []int {
	n := make([]int, len(b.lo))
	for a := range n {
		n[a] = max(0, b.hi[a]-b.lo[a])
	}
	return n
}

func (b box) volume() int {
	n, _ := product(b.extents()...)
	return n
}

func (b box) meets(c box) bool {
	for a := range b.lo {
		if max(b.lo[a], c.lo[a]) >= min(b.hi[a], c.hi[a]) {
			return false
		}
	}
	return true
}

func (b box) within(c box) box {
	both := b.clone()
	for a := range b.lo {
		both.lo[a], both.hi[a] = max(b.lo[a], c.lo[a]), min(b.hi[a], c.hi[a])
	}
	return both
}

func (b box) String() string {
	parts := make([]string, len(b.lo))
	for a := range parts {
		parts[a] = indices(b.lo[a], b.hi[a])
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// A boxTree finds the patches that meet a box without trying them all.
type boxTree struct {
	bounds      box
	leaf        *patch
	left, right *boxTree
}

// newBoxTree reorders the patches.
func newBoxTree(patches []*patch) *boxTree {
	if len(patches) == 0 {
		return nil
	}
	if len(patches) == 1 {
		return &boxTree{bounds: patches[0].box, leaf: patches[0]}
	}
	split := axisOfMostSpread(patches)
	slices.SortFunc(patches, func(p, q *patch) int {
		return cmp.Or(cmp.Compare(p.lo[split], q.lo[split]), slices.Compare(p.lo, q.lo), cmp.Compare(p.number, q.number))
	})
	half := len(patches) / 2
	t := &boxTree{left: newBoxTree(patches[:half]), right: newBoxTree(patches[half:])}
	t.bounds = t.left.bounds.clone()
	for a := range t.bounds.lo {
		t.bounds.lo[a] = min(t.bounds.lo[a], t.right.bounds.lo[a])
		t.bounds.hi[a] = max(t.bounds.hi[a], t.right.bounds.hi[a])
	}
	return t
}

// axisOfMostSpread is the axis along which the patches lie furthest apart, for their size.
func axisOfMostSpread(patches []*patch) int {
	best, most := 0, 0.0
	for a := range patches[0].lo {
		lo, hi, lengths := patches[0].lo[a], patches[0].lo[a], 0.0
		for _, p := range patches {
			lo, hi = min(lo, p.lo[a]), max(hi, p.lo[a])
			lengths += float64(p.hi[a] - p.lo[a])
		}
		if spread := float64(hi-lo) / lengths; spread > most {
			best, most = a, spread
		}
	}
	return best
}

// search visits the patches that meet b, until visit returns false.
func (t *boxTree) search(b box, visit func(*patch) bool) bool {
	switch {
	case t == nil || !t.bounds.meets(b):
		return true
	case t.leaf != nil:
		return visit(t.leaf)
	}
	return t.left.search(b, visit) && t.right.search(b, visit)
}

// find returns a patch that meets b, other than skip, or nil.
func (t *boxTree) find(b box, skip *patch) (found *patch) {
	t.search(b, func(p *patch) bool {
		if p != skip {
			found = p
		}
		return found == nil
	})
	return found
}

// covered counts the elements of b that lie in patches, which must not overlap.
func (t *boxTree) covered(b box) int {
	n := 0
	t.search(b, func(p *patch) bool {
		n += p.within(b).volume()
		return true
	})
	return n
}

// gap returns a box of elements that no patch covers. There must be one.
func (t *boxTree) gap(shape []int) box {
	hole := wholeBox(shape).clone()
	for a := range shape {
		for hole.hi[a]-hole.lo[a] > 1 {
			end := hole.hi[a]
			hole.hi[a] = hole.lo[a] + (end-hole.lo[a])/2
			if t.covered(hole) == hole.volume() {
				hole.lo[a], hole.hi[a] = hole.hi[a], end
			}
		}
	}
	for a := range shape {
		ray := hole.clone()
		ray.hi[a], hole.hi[a] = shape[a], shape[a]
		t.search(ray, func(p *patch) bool {
			hole.hi[a] = min(hole.hi[a], p.lo[a])
			return true
		})
	}
	return hole
}
