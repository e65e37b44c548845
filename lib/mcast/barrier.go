package mcast

import (
	"weft/lib/internal/tree"
)

// barrier is one node's state machine: arrivals climb a tree, and the release descends it.
type barrier struct {
	place   tree.Place
	send    func(to int)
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

func (b *barrier) deliver(from int) {
	if from == b.place.Parent {
		b.release()
		return
	}
	if b.arrived == nil {
		b.arrived = map[int]bool{}
	}
	b.arrived[from] = true
	b.climb()
}

func (b *barrier) climb() {
	switch {
	case !b.entered || len(b.arrived) < b.place.Children():
	case b.place.Parent < 0:
		b.release()
	default:
		b.send(b.place.Parent)
	}
}

func (b *barrier) release() {
	b.entered = false
	b.passed++
	clear(b.arrived)
	for child := b.place.First; child < b.place.End; child++ {
		b.send(child)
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
