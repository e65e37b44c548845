package mxn

import (
	"cmp"
	"fmt"
	"slices"
)

var errTooIntricate = fmt.Errorf("the schedule needs more than the limit of %d runs of elements", maxRuns)

// A link is what one coordinate of the source's grid shares with one of the destination's, on one axis.
type link struct {
	ends [2]int // by side
	pattern
}

// A crossing holds every link of one axis, by side and coordinate, in order of the other end.
type crossing [2][][]*link

// A stint is the indices of an axis from start on, which a crossing counts from 0.
type stint struct {
	*axis
	start int
}

// pieces is the number of blocks or spans among its first n indices.
func (s stint) pieces(n int) int { return s.pieceAt(s.start+n-1) - s.pieceAt(s.start) + 1 }

// A crosser cuts each block of the axis that has fewer of them by the owners on the other.
type crosser struct {
	coarse, fine stint
	swap         bool // the coarse axis is the destination's
}

// cross pairs the first n indices of two stints.
func cross(from, to stint, n int) (*crossing, error) {
	c := crosser{from, to, false}
	if to.pieces(n) < from.pieces(n) {
		c = crosser{to, from, true}
	}
	period, repeats := jointPeriod(from.axis, to.axis, n)
	budget := maxRuns + len(from.spans) + len(to.spans)
	spend := func([2]int, run) { budget-- }
	more := func() bool { return budget >= 0 }
	c.sweep(0, period, spend, more)
	c.sweep(period*repeats, n, spend, more)
	if budget < 0 {
		return nil, errTooIntricate
	}

	var links []*link
	byEnds := map[[2]int]*link{}
	find := func(ends [2]int) *link {
		l := byEnds[ends]
		if l == nil {
			l = &link{ends, pattern{repeats: repeats, fromPeriod: period / from.ranks, toPeriod: period / to.ranks}}
			byEnds[ends], links = l, append(links, l)
		}
		return l
	}
	c.sweep(0, period, func(ends [2]int, r run) { find(ends).add(r) }, more)
	c.sweep(period*repeats, n, func(ends [2]int, r run) { find(ends).addTail(r) }, more)

	slices.SortFunc(links, func(a, b *link) int {
		return cmp.Or(cmp.Compare(a.ends[source], b.ends[source]), cmp.Compare(a.ends[destination], b.ends[destination]))
	})
	x := &crossing{make([][]*link, from.ranks), make([][]*link, to.ranks)}
	for _, l := range links {
		l.fold()
		for s, end := range l.ends {
			x[s][end] = append(x[s][end], l)
		}
	}
	return x, nil
}

// jointPeriod is the length after which the owners on both axes repeat, and how often it fits in n.
func jointPeriod(x, y *axis, n int) (period, repeats int) {
	if x.dealt() && y.dealt() {
		a, aFits := product(x.block, x.ranks)
		b, bFits := product(y.block, y.ranks)
		if aFits && bFits {
			if both, fits := product(a/gcd(a, b), b); fits && both <= n/2 {
				return both, n / both
			}
		}
	}
	return n, 1
}

func (c crosser) sweep(lo, hi int, emit func(ends [2]int, r run), more func() bool) {
	for at := lo; at < hi && more(); {
		s, begin := c.coarse.spanFrom(c.coarse.start+at), at
		at = min(s.hi-c.coarse.start, hi)
		c.fine.cut(c.fine.start+begin, c.fine.start+at, func(owner int, r run) {
			r.from += s.local
			emit(swapped(s.owner, owner, c.swap), r.swapped(c.swap))
		})
	}
}

func swapped(a, b int, swap bool) [2]int {
	if swap {
		return [2]int{b, a}
	}
	return [2]int{a, b}
}

func (x *crossing) find(from, to int) *link {
	links := x[source][from]
	i, _ := slices.BinarySearchFunc(links, to, func(l *link, to int) int { return cmp.Compare(l.ends[destination], to) })
	return links[i]
}
