package mxn

import (
	"cmp"
	"errors"
	"slices"
)

// A side is one end of a schedule or a connection.
type side int

const (
	source side = iota
	destination
)

func (s side) other() side { return 1 - s }

// A pair is two ranks that share elements. Between grids, its moves are made on demand.
type pair struct {
	ends  [2]int // by side
	size  int
	moves []move
}

// A pairList gathers the pairs of a schedule that is not between two grids.
type pairList struct {
	pairs  []*pair
	byEnds map[[2]int]*pair
	runs   int
	size   int // negative once it has overflowed
}

func newPairList() *pairList { return &pairList{byEnds: map[[2]int]*pair{}} }

func (pl *pairList) add(a, b int, swap bool, m move) {
	ends := swapped(a, b, swap)
	p := pl.byEnds[ends]
	if p == nil {
		p = &pair{ends: ends}
		pl.byEnds[ends], pl.pairs = p, append(pl.pairs, p)
	}
	p.size += m.size()
	pl.size += m.size()
	p.moves = append(p.moves, m)
}

// byRank sorts the pairs by side and rank, in order of the other end.
func (pl *pairList) byRank(from, to *Layout) [2][][]*pair {
	slices.SortFunc(pl.pairs, func(p, q *pair) int {
		return cmp.Or(cmp.Compare(p.ends[source], q.ends[source]), cmp.Compare(p.ends[destination], q.ends[destination]))
	})
	lists := [2][][]*pair{make([][]*pair, from.ranks), make([][]*pair, to.ranks)}
	for _, p := range pl.pairs {
		for s, end := range p.ends {
			lists[s][end] = append(lists[s][end], p)
		}
	}
	return lists
}

// addPatch pairs a patch with its owners in l, which is the source if swap is set.
func (pl *pairList) addPatch(p *patch, l *Layout, swap bool, order Order) error {
	add := func(rank int, t tile, patterns []*pattern) bool {
		if swap {
			pl.add(p.rank, rank, swap, newMove(t, p.tile, patterns, order))
		} else {
			pl.add(p.rank, rank, swap, newMove(p.tile, t, patterns, order))
		}
		pl.runs += len(patterns)
		return pl.runs <= maxRuns && pl.size >= 0
	}
	patterns := make([]*pattern, len(l.shape))
	if l.axes == nil {
		l.tree.search(p.box, func(q *patch) bool {
			both := p.within(q.box)
			for a, lo := range both.lo {
				at := swapped(lo-p.lo[a], lo-q.lo[a], swap)
				patterns[a] = stretch(at[source], at[destination], both.hi[a]-lo)
			}
			return add(q.rank, q.tile, patterns)
		})
	} else {
		cuts := cutBox(p.box, l, swap)
		for _, k := range slices.Concat(cuts...) {
			pl.runs += len(k.runs) - 1
		}
		for links := range choices(cuts) {
			rank := 0
			for a, k := range links {
				rank, patterns[a] = rank*l.axes[a].ranks+k.ends[0], &k.pattern
			}
			if !add(rank, l.soleTile(rank), patterns) {
				break
			}
		}
	}
	if pl.size < 0 {
		return errors.New("the number of elements that move does not fit in 64 bits")
	}
	if pl.runs > maxRuns {
		return errTooIntricate
	}
	return nil
}

// cutBox splits each axis of a box by the grid's coordinate, which it puts in ends[0].
func cutBox(b box, l *Layout, swap bool) [][]*link {
	links := make([][]*link, len(l.axes))
	for a, x := range l.axes {
		byOwner := map[int]*link{}
		x.cut(b.lo[a], b.hi[a], func(owner int, r run) {
			k := byOwner[owner]
			if k == nil {
				k = &link{[2]int{owner}, pattern{repeats: 1}}
				byOwner[owner], links[a] = k, append(links[a], k)
			}
			k.add(r.swapped(swap))
		})
	}
	return links
}

// addFrames cuts one frame into boxes, and pairs each with its owners in the other.
func (pl *pairList) addFrames(frames [2]frame) error {
	boxed := source
	if frames[source].patches == nil || frames[destination].reachesOut() {
		boxed = destination
	}
	near, far := frames[boxed], frames[boxed.other()]
	pieces, err := near.pieces()
	if err != nil {
		return err
	}
	for _, p := range pieces {
		for a, lo := range near.lo {
			p.lo[a], p.hi[a] = p.lo[a]-lo+far.lo[a], p.hi[a]-lo+far.lo[a]
		}
		if err := pl.addPatch(p, far.Layout, boxed == destination, frames[destination].order); err != nil {
			return err
		}
	}
	return nil
}
