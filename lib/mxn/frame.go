package mxn

import (
	"fmt"
	"slices"
)

// A frame is a box in a layout.
type frame struct {
	*Layout
	box
	original []int // after align, the axis of the user's layout for each of its own, or -1
}

// align adds axes of extent 1 to each side's layout, until the two boxes have the same extents.
// That changes no rank's number and no cell, and leaves the planners only an offset to deal with.
func align(picks [2]pick) (frames [2]frame, err error) {
	from, to := picks[source].extents(), picks[destination].extents()
	var axes [2][]int
	for i, j := 0, 0; i < len(from) || j < len(to); {
		a, b := i, j
		switch {
		case i < len(from) && j < len(to) && from[i] == to[j]:
			i, j = i+1, j+1
		case i < len(from) && from[i] == 1:
			i, b = i+1, -1
		default:
			a, j = -1, j+1
		}
		axes[source], axes[destination] = append(axes[source], a), append(axes[destination], b)
	}
	for s, p := range picks {
		frames[s] = frame{p.Layout, p.spread(axes[s]), axes[s]}
		if len(axes[s]) > len(p.shape) {
			if frames[s].Layout, err = NewLayout(p.spec().spread(axes[s])); err != nil {
				return frames, err
			}
		}
	}
	return frames, nil
}

// spread lists the values of the given axes, with filler for each -1.
func spread[T any](values []T, axes []int, filler T) []T {
	list := slices.Repeat([]T{filler}, len(axes))
	for i, a := range axes {
		if a >= 0 {
			list[i] = values[a]
		}
	}
	return list
}

func (b box) spread(axes []int) box { return box{spread(b.lo, axes, 0), spread(b.hi, axes, 1)} }

func (spec LayoutSpec) spread(axes []int) LayoutSpec {
	spec.Shape, spec.Ghost, spec.Leading = spread(spec.Shape, axes, 1), spread(spec.Ghost, axes, 0), spread(spec.Leading, axes, 0)
	if spec.Axes != nil {
		spec.Axes = spread(spec.Axes, axes, Axis{Dist: None, Ranks: 1})
	}
	spec.Patches = slices.Clone(spec.Patches)
	for i, p := range spec.Patches {
		b := box{p.Lower, p.Upper}.spread(axes)
		spec.Patches[i] = Patch{p.Rank, b.lo, b.hi}
	}
	return spec
}

// sameOn says whether two frames of grids have the same indices and owners on one axis.
func (f frame) sameOn(a int, g frame) bool {
	return f.lo[a] == g.lo[a] && f.hi[a] == g.hi[a] && f.axes[a].equal(g.axes[a])
}

// reachesOut says whether some of the box lies outside the array.
func (f frame) reachesOut() bool { return f.within(wholeBox(f.shape)).volume() < f.volume() }

// pieces cuts the box by the patches that own its elements, and by those that have ghosts of its cells outside the array.
func (f frame) pieces() (pieces []*patch, err error) {
	reachesOut := f.reachesOut()
	for rank := range f.ranks {
		own, err := f.boxes(rank)
		if err != nil {
			return nil, fmt.Errorf("the destination's region reaches into ghost cells, which surround a box, but %w", err)
		}
		for _, p := range own {
			parts := []box{p.within(f.box)}
			if reachesOut {
				parts = append(parts, p.grown(f.ghost).within(f.box).outside(f.shape)...)
			}
			for _, b := range parts {
				if b.volume() > 0 {
					pieces = append(pieces, &patch{box: b, tile: p.tileFrom(b.lo), rank: rank, number: len(pieces)})
				}
			}
		}
	}
	return pieces, nil
}

// tileFrom returns the patch's tile with its origin at the given index, which may be that of a ghost.
func (p *patch) tileFrom(index []int) tile {
	t := p.tile
	for a, i := range index {
		t.origin += (i - p.lo[a]) * t.strides[a]
	}
	return t
}

func (b box) grown(by []int) box {
	b = b.clone()
	for a, n := range by {
		b.lo[a], b.hi[a] = b.lo[a]-n, b.hi[a]+n
	}
	return b
}

// outside cuts what lies outside an array into boxes, some of which may be empty.
func (b box) outside(shape []int) (slabs []box) {
	rest := b.clone()
	for a, n := range shape {
		if rest.lo[a] < 0 {
			below := rest.clone()
			below.hi[a], rest.lo[a] = min(rest.hi[a], 0), 0
			slabs = append(slabs, below)
		}
		if rest.hi[a] > n {
			above := rest.clone()
			above.lo[a], rest.hi[a] = max(rest.lo[a], n), n
			slabs = append(slabs, above)
		}
	}
	return slabs
}
