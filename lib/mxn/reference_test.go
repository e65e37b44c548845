package mxn

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

func cases(quick int) int {
	if os.Getenv("WEFT_LONG") != "" {
		return quick * 50
	}
	return quick
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func grid(t testing.TB, shape []int, axes ...Axis) *Layout {
	t.Helper()
	l, err := NewLayout(LayoutSpec{Shape: shape, Axes: axes})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// A naiveCell is one cell of a rank's storage. Padding has no index.
type naiveCell struct {
	index []int
	ghost int // the number of axes on which it lies outside its tile
}

// naiveStorage lays out every rank's cells straight from the definitions, one index at a time.
func naiveStorage(spec LayoutSpec, ranks int) [][]naiveCell {
	cells := make([][]naiveCell, ranks)
	for rank, ids := range spec.IDs {
		for _, id := range ids {
			cells[rank] = append(cells[rank], naiveCell{index: naiveIndex(id, spec.Shape, spec.Order)})
		}
	}
	for _, p := range spec.Patches {
		own := make([][]int, len(spec.Shape))
		for a := range own {
			for i := p.Lower[a]; i < p.Upper[a]; i++ {
				own[a] = append(own[a], i)
			}
		}
		cells[p.Rank] = append(cells[p.Rank], naiveTile(spec, own)...)
	}
	for rank := 0; spec.Axes != nil && rank < ranks; rank++ {
		own, rest := make([][]int, len(spec.Shape)), rank
		for a, x := range slices.Backward(spec.Axes) {
			for i := range spec.Shape[a] {
				if naiveOwner(x, spec.Shape[a], i) == rest%x.Ranks {
					own[a] = append(own[a], i)
				}
			}
			rest /= x.Ranks
		}
		cells[rank] = naiveTile(spec, own)
	}
	return cells
}

func naiveOwner(x Axis, extent, i int) int {
	switch {
	case x.Dist == Owners:
		return x.Owners[i]
	case x.Dist == Sizes:
		rank := 0
		for ; i >= x.Sizes[rank]; rank++ {
			i -= x.Sizes[rank]
		}
		return rank
	case x.Dist == Block && x.Block == 0:
		x.Block = (extent + x.Ranks - 1) / x.Ranks
	}
	return (i/max(x.Block, 1) + x.First) % x.Ranks
}

func naiveIndex(linear int, shape []int, order Order) []int {
	index := make([]int, len(shape))
	for k := range shape {
		if order != Fortran {
			k = len(shape) - 1 - k
		}
		index[k], linear = linear%shape[k], linear/shape[k]
	}
	return index
}

func naiveTile(spec LayoutSpec, own [][]int) []naiveCell {
	allocated, total := make([]int, len(own)), 1
	for a := range own {
		if len(own[a]) == 0 {
			return nil
		}
		allocated[a] = max(len(own[a])+2*spec.Ghost[a], spec.Leading[a])
		total *= allocated[a]
	}
	cells := make([]naiveCell, total)
	for n := range cells {
		c := naiveCell{index: naiveIndex(n, allocated, spec.Order)}
		for a, list := range own {
			switch local := c.index[a] - spec.Ghost[a]; {
			case local >= len(list)+spec.Ghost[a]:
				c.index = nil
			case local < 0:
				c.index[a], c.ghost = list[0]+local, c.ghost+1
			case local >= len(list):
				c.index[a], c.ghost = list[len(list)-1]+local-len(list)+1, c.ghost+1
			default:
				c.index[a] = list[local]
			}
			if c.index == nil {
				break
			}
		}
		cells[n] = c
	}
	return cells
}

// naiveValues gives each owned cell a value that names its element, and every other cell filler.
func naiveValues(cells [][]naiveCell, filler float64) [][]float64 {
	values := make([][]float64, len(cells))
	for rank, own := range cells {
		for _, c := range own {
			v := filler
			if c.index != nil && c.ghost == 0 {
				v = valueOf(c.index)
			}
			values[rank] = append(values[rank], v)
		}
	}
	return values
}

func valueOf(index []int) float64 {
	v := 0.0
	for _, i := range index {
		v = v*1000 + float64(i+1)
	}
	return v
}

func filled(l *Layout, filler float64) [][]float64 {
	parts := make([][]float64, l.Ranks())
	for rank := range parts {
		parts[rank] = slices.Repeat([]float64{filler}, l.Cells(rank))
	}
	return parts
}

func randomShape(r *rand.Rand) []int {
	shape := make([]int, 1+r.IntN(4))
	for a := range shape {
		if r.IntN(40) > 0 {
			shape[a] = 1 + r.IntN([]int{300, 40, 9, 5}[len(shape)-1])
		}
	}
	return shape
}

func randomAxis(r *rand.Rand, extent, most int, boxes bool) Axis {
	x := Axis{Dist: []Dist{None, Block, Sizes, Cyclic, Cyclic, Owners}[r.IntN(6)], Ranks: 1 + r.IntN(most)}
	if boxes && (x.Dist == Cyclic || x.Dist == Owners) {
		x.Dist = Block
	}
	switch x.Dist {
	case None:
		x.Ranks = 1
	case Block:
		x.Block, x.First = r.IntN(2)*(ceilDiv(extent, x.Ranks)+r.IntN(3)), r.IntN(x.Ranks)
	case Cyclic:
		x.Block, x.First = r.IntN(5), r.IntN(x.Ranks)
	case Sizes:
		x.Sizes = make([]int, x.Ranks)
		for range extent {
			x.Sizes[r.IntN(1+r.IntN(x.Ranks))]++
		}
	case Owners:
		for range extent {
			x.Owners = append(x.Owners, r.IntN(x.Ranks))
		}
	}
	return x
}

func randomPatches(r *rand.Rand, b box, ranks, depth int) []Patch {
	if depth == 0 {
		return []Patch{{r.IntN(ranks), b.lo, b.hi}}
	}
	a, low, high := r.IntN(len(b.lo)), b.clone(), b.clone()
	low.hi[a] = b.lo[a] + r.IntN(b.hi[a]-b.lo[a]+1)
	high.lo[a] = low.hi[a]
	return append(randomPatches(r, high, ranks, depth-1), randomPatches(r, low, ranks, depth-1)...)
}

// randomSpec makes any kind of layout, or with boxes only those in which ranks own boxes.
func randomSpec(r *rand.Rand, shape []int, boxes bool) LayoutSpec {
	n := len(shape)
	spec := LayoutSpec{Shape: shape, Order: []Order{C, Fortran}[r.IntN(2)], Ghost: make([]int, n), Leading: make([]int, n)}
	switch kind := r.IntN(6); {
	case kind == 0 && !boxes:
		spec.IDs = make([][]int, 1+r.IntN(5))
		for _, id := range r.Perm(wholeBox(shape).volume()) {
			rank := r.IntN(len(spec.IDs))
			spec.IDs[rank] = append(spec.IDs[rank], id)
		}
		return spec
	case kind == 1:
		spec.Ranks = 1 + r.IntN(5)
		spec.Patches = randomPatches(r, wholeBox(shape), spec.Ranks, r.IntN(5))
	default:
		for _, extent := range shape {
			spec.Axes = append(spec.Axes, randomAxis(r, extent, []int{6, 4, 2, 2}[n-1], boxes))
		}
	}
	for a, extent := range shape {
		spec.Ghost[a] = r.IntN(2) * r.IntN(3)
		if r.IntN(5) == 0 {
			spec.Leading[a] = extent + 2*spec.Ghost[a] + r.IntN(3)
		}
	}
	return spec
}
