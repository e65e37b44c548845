package mcast

import (
	"fmt"

	"weft/lib/internal/tree"
)

// barrier is one node's state machine: arrivals climb a tree, and the release descends it.
type barrier struct {
	place   tree.Place
	send    func(to, number int)
	entered bool
	arrived map[int]bool // the children whose subtrees have all entered
	passed  int          // barriers completed
}

func (b *barrier) enter() {
	if !b.entered {
		b.entered = true
		b.climb()
	}
}

// deliver takes a child's arrival at the barrier with a number, or the parent's release of it.
func (b *barrier) deliver(from, number int) error {
	released := from == b.place.Parent && b.entered && len(b.arrived) == b.place.Children()
	switch {
	case number != b.passed || !released && (!b.place.IsChild(from) || b.arrived[from]):
		return fmt.Errorf("its word of barrier %d is out of turn", number+1)
	case released:
		b.release()
		return nil
	case b.arrived == nil:
		b.arrived = map[int]bool{}
	}
	b.arrived[from] = true
	b.climb()
	return nil
}

func (b *barrier) climb() {
	switch {
	case !b.entered || len(b.arrived) < b.place.Children():
	case b.place.Parent < 0:
		b.release()
	default:
		b.send(b.place.Parent, b.passed)
	}
}

func (b *barrier) release() {
	b.entered = false
	b.passed++
	clear(b.arrived)
	for child := b.place.First; child < b.place.End; child++ {
		b.send(child, b.passed-1)
	}
}

// awaited returns a neighbour that has yet to be heard from.
func (b *barrier) awaited() int {
	for child := b.place.First; child < b.place.End; child++ {
		if !b.arrived[child] {
			return child
		}
	}
	return b.place.Parent
}
