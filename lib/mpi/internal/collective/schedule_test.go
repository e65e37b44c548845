package collective

import (
	"fmt"
	"slices"
	"testing"

	"weft/machine/units"
)

// paper plays schedules with no clock and no engine. A send ends only once its receive has begun, so an algorithm that
// needs a buffer gets stuck. Every element is followed on its own, as the set of ranks whose data is in it.
type paper struct {
	*testing.T
	ranks []*paperRank
}

type paperRank struct {
	schedule
	paper *paper
	data  []uint64
	open  []paperStep
	over  bool
}

type paperStep struct {
	part
	peer  int
	sends bool
	how   merging
	data  []uint64
}

func (r *paperRank) read(p part) (data []uint64) {
	for e := p.lo; e < p.hi; e++ {
		data = append(data, r.data[e%len(r.data)])
	}
	return data
}

func (r *paperRank) write(p part, data []uint64, how merging) {
	for i, from := range data {
		at := &r.data[(p.lo+i)%len(r.data)]
		switch {
		case how == replace:
			*at = from
		case *at&from != 0:
			r.paper.Fatalf("%s: rank %d reduces some data twice", r.paper, r.self)
		default:
			*at |= from
		}
	}
}

func (r *paperRank) send(to int, p part) {
	r.open = append(r.open, paperStep{part: p, peer: to, sends: true, data: r.read(p)})
}

func (r *paperRank) recv(from int, p part, how merging) {
	r.open = append(r.open, paperStep{part: p, peer: from, how: how})
}

func (r *paperRank) merge(from, onto part, how merging) { r.write(onto, r.read(from), how) }
func (r *paperRank) shuffle(units.Size, int)            {}

func (p *paper) String() string {
	c := p.ranks[0].call
	return fmt.Sprintf("%v by %v of %v, root %d of %d", c.Op, c.Algorithm, c.Size, c.Root, len(p.ranks))
}

// step lets a rank begin a round or end a receive, and reports whether it did.
func (r *paperRank) step() bool {
	if len(r.open) == 0 && !r.over {
		r.over = !r.next()
		return true
	}
	for i, recv := range r.open {
		sender := r.paper.ranks[recv.peer]
		j := slices.IndexFunc(sender.open, func(s paperStep) bool { return s.sends && s.peer == r.self })
		if recv.sends || j < 0 {
			continue
		}
		if send := sender.open[j]; send.size != recv.size || len(send.data) != max(0, recv.hi-recv.lo) || sender == r {
			r.paper.Fatalf("%s: rank %d sends %+v where rank %d expects %+v", r.paper, recv.peer, send.part, r.self, recv.part)
		}
		r.write(recv.part, sender.open[j].data, recv.how)
		r.open, sender.open = slices.Delete(r.open, i, i+1), slices.Delete(sender.open, j, j+1)
		return true
	}
	return false
}

// holds gives the ranks whose data is in one of a rank's blocks at the start, and those that must be at the end, or 0 for any.
func holds(c *Call, rank, ranks, block, owner int) (first, last uint64) {
	me, everyone, root := uint64(1)<<rank, uint64(1)<<ranks-1, uint64(1)<<c.Root
	switch c.Op {
	case Bcast:
		return me & root, root
	case Reduce, Allreduce:
		return me, either(c.Op == Allreduce || me == root, everyone, 0)
	case Gather, Gatherv, Allgather, Allgatherv:
		return me & (1 << owner), either(!c.Op.Rooted() || me == root, uint64(1)<<owner, 0)
	case Scatter, Scatterv:
		return me & root, either(owner == rank, root, 0)
	case ReduceScatterBlock, ReduceScatter:
		return me, either(owner == rank, everyone, 0)
	case Scan:
		return either(block <= totalBlock, me, 0), either(block == resultBlock, 2*me-1, 0)
	case Exscan:
		return either(block == totalBlock, me, 0), either(block == resultBlock, me-1, 0)
	}
	return 0, 0
}

func (r *paperRank) eachElement(visit func(element *uint64, first, last uint64)) {
	for owner := range r.blocks {
		block := either(r.call.Op.Deals() || r.call.Op.Collects(), r.blockOf(owner%r.group.size), owner)
		first, last := holds(&r.call, r.self, r.group.size, block, owner)
		for e := range r.per {
			visit(&r.data[block*r.per+e], first, last)
		}
	}
}

func playOnPaper(t *testing.T, g *group, call Call) {
	p := &paper{T: t}
	for rank := range g.size {
		r := &paperRank{schedule: schedule{group: g, call: call, self: rank}, paper: p}
		if err := r.call.prepare(rank, g.size); err != nil {
			t.Fatal(err)
		}
		r.begin()
		r.out, r.data, p.ranks = r, make([]uint64, r.elements()), append(p.ranks, r)
		r.eachElement(func(element *uint64, first, _ uint64) { *element = first })
	}
	for moved := true; moved; {
		moved = false
		for _, r := range p.ranks {
			for r.step() {
				moved = true
			}
		}
	}
	for _, r := range p.ranks {
		if !r.over {
			t.Fatalf("%s: rank %d is stuck at %+v", p, r.self, r.open[0])
		}
		r.eachElement(func(element *uint64, _, last uint64) {
			if last != 0 && *element != last {
				t.Fatalf("%s: rank %d has the data of ranks %b, not %b", p, r.self, *element, last)
			}
		})
	}
}

// Most values travel with the first element of their block, so only this test would see a later piece go astray.
func TestEveryElementArrivesOnceWithNoBuffering(t *testing.T) {
	for ranks := 1; ranks <= mostRanks(); ranks++ {
		for turn, place := range []placement{inBlocks(4), inTurn(3)} {
			g := &group{size: ranks, nodeOf: place}
			for op := range eachOp {
				for _, a := range op.Algorithms() {
					call := Call{Op: op, Algorithm: a, Root: turn * (ranks * 2 / 3), Unit: 8, Size: 20}
					if !op.Deals() && !op.Collects() {
						call.Size = units.Size(either(turn == 0, 40*ranks+4, 20))
					}
					if op.takesSegment(a) {
						call.Segment = 16
					}
					for rank := 0; op.Uneven() && rank < ranks; rank++ {
						call.Sizes = append(call.Sizes, units.Size(either(op == Alltoallv, 5, 1+rank*rank%7)))
					}
					call.Receives = call.Sizes
					playOnPaper(t, g, call)
				}
			}
		}
	}
}
