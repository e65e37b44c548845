package mxn

import (
	"errors"
	"fmt"
	"slices"
	"sort"
)

// Dist is the way that the indices of one axis are spread over ranks.
type Dist string

// The distributions of an axis.
const (
	None   Dist = "none"   // every index on one rank
	Block  Dist = "block"  // one block for each rank
	Cyclic Dist = "cyclic" // blocks dealt to the ranks in turn
	Sizes  Dist = "sizes"  // one block for each rank, of the given sizes
	Owners Dist = "owners" // a given owner for each index
)

// Axis describes how one axis is spread over one axis of the grid of ranks.
type Axis struct {
	Dist   Dist
	Ranks  int   // the grid's extent on this axis
	Block  int   // for Block and Cyclic, the block size; 0 is MPI's default
	First  int   // for Block and Cyclic, the rank that has the first block
	Sizes  []int // for Sizes, the size of each rank's block
	Owners []int // for Owners, the rank of each index
}

// A span is the indices lo to hi-1, which owner stores from position local on.
type span struct{ lo, hi, owner, local int }

// An axis is either dealt in blocks, or listed as spans when block is 0.
type axis struct {
	extent, ranks int
	block, first  int
	spans         []span
	spansOf       [][]span
}

func newAxis(extent int, a Axis) (*axis, error) {
	if a.Ranks < 1 || a.Ranks > maxRanks {
		return nil, fmt.Errorf("the grid has %d ranks; it needs 1 to %d", a.Ranks, maxRanks)
	}
	switch {
	case len(a.Sizes) > 0 && a.Dist != Sizes:
		return nil, fmt.Errorf("sizes are given, but the distribution is %q, not %q", a.Dist, Sizes)
	case len(a.Owners) > 0 && a.Dist != Owners:
		return nil, fmt.Errorf("owners are given, but the distribution is %q, not %q", a.Dist, Owners)
	case (a.Dist == Sizes || a.Dist == Owners) && (a.Block != 0 || a.First != 0):
		return nil, fmt.Errorf("the distribution %q takes no block size or first rank", a.Dist)
	}
	x := &axis{extent: extent, ranks: a.Ranks}
	switch a.Dist {
	case None, Block, Cyclic:
		return x, x.deal(a)
	case Sizes:
		return x, x.listSizes(a.Sizes)
	case Owners:
		return x, x.listOwners(a.Owners)
	}
	return nil, fmt.Errorf("no distribution %q; use none, block, cyclic, sizes or owners", a.Dist)
}

func (x *axis) deal(a Axis) error {
	even := ceilDiv(x.extent, x.ranks)
	switch {
	case a.Block < 0:
		return errors.New("the block size is negative")
	case a.First < 0 || a.First >= x.ranks:
		return fmt.Errorf("the first rank is %d, but the grid has ranks 1 to %d", a.First+1, x.ranks)
	case a.Dist == None && x.ranks > 1:
		return fmt.Errorf("the distribution %q keeps the axis on one rank, but the grid has %d", None, x.ranks)
	case a.Dist == Block && a.Block > 0 && a.Block < even:
		return fmt.Errorf("gap: with blocks of %d, rank %d is the last and no rank owns elements %s",
			a.Block, (a.First+x.ranks-1)%x.ranks+1, indices(a.Block*x.ranks, x.extent))
	}
	x.block, x.first = a.Block, a.First
	if x.ranks == 1 || a.Dist == Block && a.Block == 0 {
		x.block = even
	}
	x.block = max(1, min(x.block, x.extent))
	return nil
}

func (x *axis) listSizes(sizes []int) error {
	if len(sizes) != x.ranks {
		return fmt.Errorf("there are %d sizes for %d ranks", len(sizes), x.ranks)
	}
	x.spansOf = make([][]span, x.ranks)
	at := 0
	for rank, size := range sizes {
		if size < 0 {
			return fmt.Errorf("rank %d has a negative size", rank+1)
		}
		if size > x.extent-at {
			return fmt.Errorf("rank %d has %d elements from element %d on, but the axis ends at %d", rank+1, size, at+1, x.extent)
		}
		x.list(at, at+size, rank)
		at += size
	}
	if at < x.extent {
		return fmt.Errorf("gap: rank %d is the last and no rank owns elements %s", x.ranks, indices(at, x.extent))
	}
	return nil
}

func (x *axis) listOwners(owners []int) error {
	if len(owners) < x.extent {
		return fmt.Errorf("gap: there are %d owners, so no rank owns elements %s", len(owners), indices(len(owners), x.extent))
	}
	if len(owners) > x.extent {
		return fmt.Errorf("rank %d owns element %d, but the axis ends at %d", owners[x.extent]+1, x.extent+1, x.extent)
	}
	x.spansOf = make([][]span, x.ranks)
	for lo, hi := 0, 0; lo < len(owners); lo = hi {
		rank := owners[lo]
		if rank < 0 || rank >= x.ranks {
			return fmt.Errorf("element %d belongs to rank %d, but the grid has ranks 1 to %d", lo+1, rank+1, x.ranks)
		}
		for hi < len(owners) && owners[hi] == rank {
			hi++
		}
		x.list(lo, hi, rank)
	}
	return nil
}

func (x *axis) list(lo, hi, owner int) {
	if lo < hi {
		s := span{lo, hi, owner, x.count(owner)}
		x.spans = append(x.spans, s)
		x.spansOf[owner] = append(x.spansOf[owner], s)
	}
}

func (x *axis) dealt() bool { return x.block > 0 }

// turn is a rank's place in the order of dealing.
func (x *axis) turn(rank int) int { return (rank - x.first + x.ranks) % x.ranks }

// count is the number of indices that a rank owns.
func (x *axis) count(rank int) int {
	if !x.dealt() {
		own := x.spansOf[rank]
		if len(own) == 0 {
			return 0
		}
		last := own[len(own)-1]
		return last.local + last.hi - last.lo
	}
	whole := x.extent / x.block
	n := whole / x.ranks * x.block
	if turn := x.turn(rank); turn < whole%x.ranks {
		n += x.block
	} else if turn == whole%x.ranks {
		n += x.extent % x.block
	}
	return n
}

// global is the index that a rank stores at a position.
func (x *axis) global(rank, local int) int {
	if x.dealt() {
		return (local/x.block*x.ranks+x.turn(rank))*x.block + local%x.block
	}
	own := x.spansOf[rank]
	s := own[sort.Search(len(own), func(i int) bool { return own[i].local > local })-1]
	return s.lo + local - s.local
}

// spanFrom is the part of index i's block or span that starts at i.
func (x *axis) spanFrom(i int) span {
	if x.dealt() {
		b, into := i/x.block, i%x.block
		return span{i, i + min(x.block-into, x.extent-i), (b%x.ranks + x.first) % x.ranks, b/x.ranks*x.block + into}
	}
	s := x.spans[x.pieceAt(i)]
	return span{i, s.hi, s.owner, s.local + i - s.lo}
}

// pieceAt is the number of the block or span that holds index i.
func (x *axis) pieceAt(i int) int {
	if x.dealt() {
		return i / x.block
	}
	return sort.Search(len(x.spans), func(k int) bool { return x.spans[k].hi > i })
}

// cut splits the indices lo to hi-1 by owner. Each run goes from positions
// counted from lo to the owner's positions. All the whole blocks of one owner
// make one run, so the work does not depend on the length of the range.
func (x *axis) cut(lo, hi int, emit func(owner int, r run)) {
	for at := lo; at < hi; {
		if x.dealt() && at%x.block == 0 && (hi-at)/x.block > x.ranks {
			blocks := (hi - at) / x.block
			for k := range x.ranks {
				s := x.spanFrom(at + k*x.block)
				emit(s.owner, run{s.lo - lo, s.local, x.block, ceilDiv(blocks-k, x.ranks), x.block * x.ranks, x.block})
			}
			at += blocks * x.block
			continue
		}
		s := x.spanFrom(at)
		n := min(s.hi, hi) - at
		emit(s.owner, run{from: at - lo, to: s.local, length: n, count: 1})
		at += n
	}
}

func (x *axis) equal(y *axis) bool {
	return x == y || x.extent == y.extent && x.ranks == y.ranks && x.block == y.block &&
		x.first == y.first && slices.Equal(x.spans, y.spans)
}
