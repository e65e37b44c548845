package mxn

import (
	"fmt"
	"math"
	"slices"
)

// Patch is a box of elements that one rank owns: Lower up to but not
// including Upper on each axis. A rank stores its patches one after another.
type Patch struct {
	Rank         int
	Lower, Upper []int
}

type patch struct {
	box
	tile
	rank, number int
}

func (l *Layout) setPatches(list []Patch, ranks int) error {
	if ranks == 0 {
		for _, p := range list {
			ranks = max(ranks, min(p.Rank, maxRanks-1)+1)
		}
	}
	l.ranks = max(ranks, 1)
	l.patches = make([][]*patch, l.ranks)
	var all []*patch
	for i, given := range list {
		p, err := l.addPatch(given)
		if err != nil {
			return fmt.Errorf("patch %d, of rank %d: %w", i+1, given.Rank+1, err)
		}
		if p != nil {
			p.number = i
			all = append(all, p)
		}
	}
	// The tree gives the order of elements on the wire, so it must not depend on how the ranks' patches were interleaved.
	l.tree = newBoxTree(slices.Concat(l.patches...))
	return l.checkCover(all)
}

// addPatch returns nil for an empty patch.
func (l *Layout) addPatch(given Patch) (*patch, error) {
	if given.Rank < 0 || given.Rank >= l.ranks {
		return nil, fmt.Errorf("the layout has ranks 1 to %d", l.ranks)
	}
	if len(given.Lower) != len(l.shape) || len(given.Upper) != len(l.shape) {
		return nil, fmt.Errorf("its corners have %d and %d indices, but the array has %d axes", len(given.Lower), len(given.Upper), len(l.shape))
	}
	p := &patch{box: box{given.Lower, given.Upper}.clone(), rank: given.Rank}
	for a, n := range l.shape {
		if p.lo[a] < 0 || p.hi[a] > n || p.hi[a] < p.lo[a] {
			return nil, fmt.Errorf("elements %v are not a box within the shape %s", p.box, shapeText(l.shape))
		}
	}
	if p.volume() == 0 {
		return nil, nil
	}
	cells, err := l.checkCells(p.extents())
	if err != nil {
		return nil, err
	}
	before := l.last(p.rank)
	if cells > math.MaxInt-before.end {
		return nil, errStorageSize
	}
	p.tile = l.newTile(p.extents(), before)
	l.patches[p.rank] = append(l.patches[p.rank], p)
	return p, nil
}

func (l *Layout) checkCover(all []*patch) error {
	covered := 0
	for _, p := range all {
		if q := l.tree.find(p.box, p); q != nil {
			return fmt.Errorf("overlap: rank %d (patch %d) and rank %d (patch %d) both own elements %v",
				p.rank+1, p.number+1, q.rank+1, q.number+1, p.within(q.box))
		}
		covered += p.volume()
	}
	if covered == l.size {
		return nil
	}
	hole := l.tree.gap(l.shape)
	around := hole.clone()
	for a, n := range l.shape {
		around.lo[a], around.hi[a] = hole.lo[a]-1, min(hole.hi[a], n-1)+1
	}
	if p := l.tree.find(around, nil); p != nil {
		return fmt.Errorf("gap: no rank owns elements %v, next to patch %d of rank %d", hole, p.number+1, p.rank+1)
	}
	return fmt.Errorf("gap: no rank owns elements %v", hole)
}

// Patches returns the boxes that a rank owns, in storage order. It fails for
// unstructured ids, and for a grid that gives the rank separate blocks.
func (l *Layout) Patches(rank int) ([]Patch, error) {
	own, err := l.boxes(rank)
	list := make([]Patch, len(own))
	for i, p := range own {
		list[i] = Patch{rank, slices.Clone(p.lo), slices.Clone(p.hi)}
	}
	return list, err
}

func (l *Layout) boxes(rank int) ([]*patch, error) {
	switch {
	case l.patches != nil:
		return l.patches[rank], nil
	case l.ids != nil:
		return nil, fmt.Errorf("rank %d owns unstructured ids, not a box", rank+1)
	case l.Count(rank) == 0:
		return nil, nil
	}
	p := &patch{box: wholeBox(l.shape).clone(), tile: l.soleTile(rank), rank: rank}
	for a, c := range l.coords(rank) {
		p.lo[a], p.hi[a] = l.axes[a].global(c, 0), l.axes[a].global(c, p.lengths[a]-1)+1
		if p.hi[a]-p.lo[a] != p.lengths[a] {
			return nil, fmt.Errorf("rank %d owns separate blocks on axis %d, not a box", rank+1, a+1)
		}
	}
	return []*patch{p}, nil
}
