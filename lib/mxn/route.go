package mxn

import (
	"slices"
	"sort"
)

// SendOrder is the order in which a rank serves those of its peers that are ready.
type SendOrder string

// The send orders.
const (
	Staggered SendOrder = "staggered" // ranks that share peers start at different ones
	Naive     SendOrder = "naive"     // every rank starts at its lowest peer
)

// A route is the pairs that one rank is in. It serves them from start to the end, and then those before start.
type route struct {
	legs  []pair // in order of peer
	far   side   // the peers'
	start int
}

func (r *route) inTurn(turn int) pair { return r.legs[(r.start+turn)%len(r.legs)] }

func (r *route) turnOf(peer int) int {
	i := sort.Search(len(r.legs), func(i int) bool { return r.legs[i].ends[r.far] >= peer })
	return (i - r.start + len(r.legs)) % len(r.legs)
}

// routing is a plan made ready for the wire.
type routing struct {
	plan   *plan
	routes [2][]route
	active int // the routes that have legs
}

func newRouting(p *plan, order SendOrder) *routing {
	r := &routing{plan: p}
	for s, l := range p.layouts {
		r.routes[s] = make([]route, l.ranks)
		for rank := range l.ranks {
			legs := slices.Collect(p.pairs(side(s), rank))
			r.routes[s][rank] = route{legs: legs, far: side(s).other()}
			r.active += min(1, len(legs))
		}
	}
	if order != Naive {
		r.stagger(source)
		r.stagger(destination)
	}
	return r
}

// stagger spreads the ranks that share a lowest peer evenly over their peers.
// When all send to all, that is the rotation in which no two meet at one receiver.
func (r *routing) stagger(s side) {
	for rank := range r.routes[s] {
		if own := &r.routes[s][rank]; len(own.legs) > 0 {
			rivals := route{legs: r.routes[own.far][own.legs[0].ends[own.far]].legs, far: s}
			own.start = rivals.turnOf(rank) * len(own.legs) / len(rivals.legs)
		}
	}
}

func (r *routing) idle(s side, rank int) bool { return len(r.routes[s][rank].legs) == 0 }
