package mxn

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"weft/machine/fabric"
)

var errFreed = errors.New("the schedule has been freed")

// Schedule says what each rank of one layout sends to each rank of another.
type Schedule struct{ plan *plan }

type plan struct {
	layouts   [2]*Layout
	crossings []*crossing  // between two grids, one for each axis
	listed    [2][][]*pair // otherwise, the pairs of each rank
	halo      *Halo

	encoded  atomic.Pointer[fabric.Encoded]
	refitted atomic.Pointer[plan] // the last that fit made
}

// Message is the elements that one rank sends to another in one transfer.
type Message struct{ From, To, Elements int }

// NewSchedule plans the move from one layout to another. Between grids, the
// work grows with the blocks in one period of each axis, not with the elements.
func NewSchedule(from, to *Layout) (*Schedule, error) { return newSchedule(from, to, nil) }

func newSchedule(from, to *Layout, old *plan) (*Schedule, error) {
	if err := sameElements(from, to); err != nil {
		return nil, err
	}
	p := &plan{layouts: [2]*Layout{from, to}}
	switch {
	case from.size == 0:
		p.listed = newPairList().byRank(from, to)
	case from.ids != nil || to.ids != nil:
		p.listed = planIDs(from, to).byRank(from, to)
	case from.patches != nil || to.patches != nil:
		pairs, err := planPatches(from, to)
		if err != nil {
			return nil, err
		}
		p.listed = pairs.byRank(from, to)
	default:
		if err := p.crossAxes(old); err != nil {
			return nil, err
		}
	}
	return &Schedule{p}, nil
}

// crossAxes takes from old, if there is one, the axes that have not changed.
func (p *plan) crossAxes(old *plan) (err error) {
	p.crossings = make([]*crossing, len(p.layouts[source].axes))
	for a := range p.crossings {
		from, to := p.layouts[source].axes[a], p.layouts[destination].axes[a]
		if old != nil && a < len(old.crossings) && from.equal(old.layouts[source].axes[a]) && to.equal(old.layouts[destination].axes[a]) {
			p.crossings[a] = old.crossings[a]
		} else if p.crossings[a], err = cross(from, to); err != nil {
			return fmt.Errorf("axis %d: %w", a+1, err)
		}
	}
	return nil
}

// Extrapolate returns a schedule like s with new layouts; nil keeps a side's layout.
func (s *Schedule) Extrapolate(from, to *Layout) (*Schedule, error) {
	p := s.plan
	switch {
	case p == nil:
		return nil, errFreed
	case from == nil && to == nil:
		return &Schedule{p}, nil
	case p.halo == nil:
		return newSchedule(cmp.Or(from, p.layouts[source]), cmp.Or(to, p.layouts[destination]), p)
	case from != nil && to != nil && !from.equal(to):
		return nil, errors.New("a halo exchange has the same layout on both sides")
	}
	return NewHalo(cmp.Or(from, to), *p.halo)
}

// Free ends the use of s. Connections that already use it carry on.
func (s *Schedule) Free() { s.plan = nil }

// Messages yields who sends how much to whom, by sender and then by receiver.
// It yields nothing after Free.
func (s *Schedule) Messages() iter.Seq[Message] {
	p := s.plan
	return func(yield func(Message) bool) {
		for rank := 0; p != nil && rank < p.layouts[source].ranks; rank++ {
			for q := range p.pairs(source, rank) {
				if !yield(Message{rank, q.ends[destination], q.size}) {
					return
				}
			}
		}
	}
}

// Totals returns the number of messages and of elements in one transfer, without listing them.
func (s *Schedule) Totals() (messages, elements int, err error) {
	if s.plan == nil {
		return 0, 0, errFreed
	}
	messages, elements = s.plan.totals()
	return messages, elements, nil
}

func (p *plan) totals() (messages, elements int) {
	if p.crossings == nil {
		for _, own := range p.listed[source] {
			for _, q := range own {
				messages, elements = messages+1, elements+q.size
			}
		}
		return messages, elements
	}
	messages = 1
	for _, x := range p.crossings {
		links := 0
		for _, own := range x[source] {
			links += len(own)
		}
		messages *= links
	}
	return messages, p.layouts[source].size
}

// pairs yields the pairs of one rank, in order of the rank at the other end.
func (p *plan) pairs(s side, rank int) iter.Seq[pair] {
	return func(yield func(pair) bool) {
		if p.crossings == nil {
			for _, q := range p.listed[s][rank] {
				if !yield(*q) {
					return
				}
			}
			return
		}
		links := make([][]*link, len(p.crossings))
		for a, c := range p.layouts[s].coords(rank) {
			links[a] = p.crossings[a][s][c]
		}
		for picked := range choices(links) {
			peer, size := 0, 1
			for a, l := range picked {
				peer = peer*p.layouts[s.other()].axes[a].ranks + l.ends[s.other()]
				size *= l.size
			}
			if !yield(pair{ends: swapped(rank, peer, s == destination), size: size}) {
				return
			}
		}
	}
}

func (p *plan) moves(q pair) []move {
	if p.crossings == nil {
		return q.moves
	}
	from, to := p.layouts[source], p.layouts[destination]
	patterns := make([]*pattern, len(p.crossings))
	fromCoords, toCoords := from.coords(q.ends[source]), to.coords(q.ends[destination])
	for a, x := range p.crossings {
		patterns[a] = &x.find(fromCoords[a], toCoords[a]).pattern
	}
	return []move{newMove(from.soleTile(q.ends[source]), to.soleTile(q.ends[destination]), patterns, to.order)}
}

// equal says whether two plans move the same elements between the same cells.
func (p *plan) equal(q *plan) bool {
	if (p.halo == nil) != (q.halo == nil) ||
		p.halo != nil && (p.halo.FacesOnly != q.halo.FacesOnly || !slices.Equal(p.halo.Periodic, q.halo.Periodic)) {
		return false
	}
	return p.layouts[source].equal(q.layouts[source]) && p.layouts[destination].equal(q.layouts[destination])
}
