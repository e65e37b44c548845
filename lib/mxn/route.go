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

// A leg is one rank's end of a message, with the programs that pack or unpack it.
type leg struct {
	peer, size int
	programs   []program
}

// A route is one rank's legs. It serves them from start to the end, and then those before start.
type route struct {
	legs  []leg // in order of peer
	start int
}

func (r *route) inTurn(turn int) *leg { return &r.legs[(r.start+turn)%len(r.legs)] }

func (r *route) turnOf(peer int) int {
	i := sort.Search(len(r.legs), func(i int) bool { return r.legs[i].peer >= peer })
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
			legs := p.legs(side(s), rank)
			r.routes[s][rank].legs = legs
			r.active += min(1, len(legs))
		}
	}
	if order != Naive {
		r.stagger(source)
		r.stagger(destination)
	}
	return r
}

func (p *plan) legs(s side, rank int) []leg {
	var legs []leg
	for q := range p.pairs(s, rank) {
		l := leg{peer: q.ends[s.other()]}
		for _, m := range p.moves(q) {
			l.programs = append(l.programs, m.packed(s.other(), l.size).compile())
			l.size += m.size()
		}
		legs = append(legs, l)
	}
	return slices.Clip(legs)
}

// stagger spreads the ranks that share a lowest peer evenly over their peers.
// When all send to all, that is the rotation in which no two meet at one receiver.
func (r *routing) stagger(s side) {
	for rank := range r.routes[s] {
		if own := &r.routes[s][rank]; len(own.legs) > 0 {
			rivals := route{legs: r.routes[s.other()][own.legs[0].peer].legs}
			own.start = rivals.turnOf(rank) * len(own.legs) / len(rivals.legs)
		}
	}
}

func (r *routing) idle(s side, rank int) bool { return len(r.routes[s][rank].legs) == 0 }
