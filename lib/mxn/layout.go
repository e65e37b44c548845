package mxn

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"weft/machine/fabric"
)

// Order is the order of an array's elements in memory.
type Order string

// The two orders.
const (
	C       Order = "C" // the last axis varies fastest
	Fortran Order = "F" // the first axis varies fastest
)

// LayoutSpec describes a layout. Give exactly one of Axes, Patches and IDs.
type LayoutSpec struct {
	Shape []int // the extent of each axis
	Order Order // C if empty

	// Axes spreads the array over a grid, which ranks fill in row-major order, as in MPI.
	Axes []Axis
	// Patches must tile the array. Ranks counts the ranks, if the last ones have no patch.
	Patches []Patch
	Ranks   int
	// IDs lists each rank's elements in storage order. With a Shape they are
	// linear indices that must cover it; without one they are any distinct numbers.
	IDs [][]int
	// Shared lets several ranks hold one id, and all of them receive it. The lowest
	// sends it, unless Senders, which is keyed by id, names another of them.
	Shared  bool
	Senders map[int]int

	Ghost   []int // the ghost cells at both ends of each axis
	Leading []int // the cells allocated on each axis, ghosts included; 0 is no padding
}

// Layout says which rank owns each element of an array, and where the rank
// stores it. It never changes. Methods that take a rank need one below Ranks.
type Layout struct {
	shape, ghost, leading []int
	order                 Order
	size, ranks           int

	axes    []*axis
	patches [][]*patch // of each rank
	tree    *boxTree
	ids     *idTable

	encoded atomic.Pointer[fabric.Encoded]
}

// NewLayout checks that every element has an owner, and only one unless ids are shared.
func NewLayout(spec LayoutSpec) (*Layout, error) {
	given := 0
	for _, has := range []bool{spec.Axes != nil, spec.Patches != nil, spec.IDs != nil} {
		if has {
			given++
		}
	}
	if given != 1 {
		return nil, errors.New("a layout needs exactly one of a grid, patches and ids")
	}
	if spec.Ranks < 0 || spec.Ranks > maxRanks {
		return nil, fmt.Errorf("there are %d ranks; a layout needs 1 to %d", spec.Ranks, maxRanks)
	}
	if spec.Shared && spec.IDs == nil {
		return nil, errors.New("only ids can be shared; a grid or patches have ghost cells instead")
	}
	if len(spec.Senders) > 0 && !spec.Shared {
		return nil, errors.New("senders are given, but the ids are not shared")
	}
	shaped := spec.Shape != nil
	if !shaped && spec.IDs != nil {
		spec.Shape = []int{0} // until setIDs has counted them
	}
	l, err := newShape(spec)
	switch {
	case err != nil:
	case spec.Axes != nil:
		err = l.setAxes(spec.Axes)
	case spec.Patches != nil:
		err = l.setPatches(spec.Patches, spec.Ranks)
	default:
		err = l.setIDs(spec, shaped)
	}
	if err != nil {
		return nil, err
	}
	if spec.Ranks != 0 && spec.Ranks != l.ranks {
		return nil, fmt.Errorf("ranks is %d, but the layout describes %d", spec.Ranks, l.ranks)
	}
	return l, nil
}

func newShape(spec LayoutSpec) (*Layout, error) {
	n := len(spec.Shape)
	if n == 0 {
		return nil, errors.New("the shape needs at least one axis")
	}
	l := &Layout{order: spec.Order}
	if l.order == "" {
		l.order = C
	}
	if l.order != C && l.order != Fortran {
		return nil, fmt.Errorf("no order %q; use C or F", l.order)
	}
	var errs [3]error
	l.shape, errs[0] = perAxis("shape", spec.Shape, n)
	l.ghost, errs[1] = perAxis("ghost", spec.Ghost, n)
	l.leading, errs[2] = perAxis("leading", spec.Leading, n)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	var fits bool
	if l.size, fits = product(l.shape...); !fits {
		return nil, fmt.Errorf("the size of %s elements does not fit in 64 bits", shapeText(l.shape))
	}
	return l, nil
}

func perAxis(name string, values []int, axes int) ([]int, error) {
	switch {
	case len(values) == 0:
		return make([]int, axes), nil
	case len(values) != axes:
		return nil, fmt.Errorf("%s has %d entries, but the shape has %d axes", name, len(values), axes)
	case slices.Min(values) < 0:
		return nil, fmt.Errorf("%s has a negative entry, %d", name, slices.Min(values))
	}
	return slices.Clone(values), nil
}

func (l *Layout) setAxes(axes []Axis) error {
	if len(axes) != len(l.shape) {
		return fmt.Errorf("the grid has %d axes, but the shape has %d", len(axes), len(l.shape))
	}
	l.ranks = 1
	fullest, widest := 0, make([]int, len(axes))
	for a, given := range axes {
		x, err := newAxis(l.shape[a], given)
		if err != nil {
			return fmt.Errorf("axis %d: %w", a+1, err)
		}
		if l.ranks *= x.ranks; l.ranks > maxRanks {
			return fmt.Errorf("the grid has more than the limit of %d ranks", maxRanks)
		}
		best := x.first
		for c := range x.spansOf {
			if x.count(c) > x.count(best) {
				best = c
			}
		}
		l.axes, fullest, widest[a] = append(l.axes, x), fullest*x.ranks+best, x.count(best)
	}
	if _, err := l.checkCells(widest); err != nil {
		return fmt.Errorf("rank %d: %w", fullest+1, err)
	}
	return nil
}

// Shape returns the extent of each axis.
func (l *Layout) Shape() []int { return slices.Clone(l.shape) }

// Ranks returns the number of ranks, with those that own nothing.
func (l *Layout) Ranks() int { return l.ranks }

// Size returns the number of elements in the whole array. A shared id counts once.
func (l *Layout) Size() int { return l.size }

func (l *Layout) coords(rank int) []int {
	c := make([]int, len(l.axes))
	for a, x := range slices.Backward(l.axes) {
		c[a], rank = rank%x.ranks, rank/x.ranks
	}
	return c
}

// equal says whether the layouts own and store the same elements in the same way.
func (l *Layout) equal(m *Layout) bool {
	return slices.Equal(l.ghost, m.ghost) && slices.Equal(l.leading, m.leading) && l.sameOwners(m)
}

// sameOwners says whether the layouts differ in nothing but ghost cells and padding.
func (l *Layout) sameOwners(m *Layout) bool {
	if l == m {
		return true
	}
	if l.order != m.order || l.ranks != m.ranks || !slices.Equal(l.shape, m.shape) || (l.ids == nil) != (m.ids == nil) {
		return false
	}
	if l.ids != nil {
		return slices.Equal(l.ids.places, m.ids.places) && slices.Equal(l.ids.labels, m.ids.labels) &&
			maps.EqualFunc(l.ids.shared, m.ids.shared, slices.Equal)
	}
	sameBox := func(p, q *patch) bool { return slices.Equal(p.lo, q.lo) && slices.Equal(p.hi, q.hi) }
	return slices.EqualFunc(l.axes, m.axes, (*axis).equal) &&
		slices.EqualFunc(l.patches, m.patches, func(p, q []*patch) bool { return slices.EqualFunc(p, q, sameBox) })
}
