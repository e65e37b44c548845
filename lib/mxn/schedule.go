package mxn

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"sync/atomic"

	"weft/machine/fabric"
)

var errFreed = errors.New("the schedule has been freed")

// Schedule says what each rank of one layout sends to each rank of another.
type Schedule struct{ plan *plan }

type plan struct {
	layouts  [2]*Layout
	coupling Coupling
	halo     *Halo

	frames    [2]frame     // between two grids, what moves
	crossings []*crossing  // and one for each axis of the frames
	listed    [2][][]*pair // otherwise, the pairs of each rank

	encoded  atomic.Pointer[fabric.Encoded]
	digest   atomic.Pointer[id]
	refitted atomic.Pointer[plan] // the last that fit made
}

// Message is the elements that one rank sends to another in one transfer.
type Message struct{ From, To, Elements int }

// NewSchedule plans the move from one layout to another. Between grids, the
// work grows with the blocks in one period of each axis, not with the elements.
func NewSchedule(from, to *Layout) (*Schedule, error) { return newSchedule(from, to, Coupling{}, nil) }

func newSchedule(from, to *Layout, c Coupling, old *plan) (*Schedule, error) {
	if c.Sum && !from.sharesIDs() {
		return nil, errors.New("a sum adds the values of shared ids, but the source's layout does not share ids")
	}
	picks, err := c.pick(from, to)
	if err != nil {
		return nil, err
	}
	p, pairs := &plan{layouts: [2]*Layout{from, to}, coupling: c}, newPairList()
	switch {
	case picks[source].size == 0:
	case c.whole() && (from.ids != nil || to.ids != nil):
		err = pairs.addIDs(from, to, c.Sum)
	case from.ids != nil || to.ids != nil || c.From.IDs != nil || c.To.IDs != nil:
		err = pairs.addPicks(picks, c.Sum)
	default:
		err = p.planBoxes(pairs, picks, old)
	}
	if err != nil {
		return nil, err
	}
	if p.crossings == nil {
		p.listed = pairs.byRank(from, to)
	}
	return &Schedule{p}, nil
}

func (p *plan) planBoxes(pairs *pairList, picks [2]pick, old *plan) error {
	frames, err := align(picks)
	if err != nil {
		return err
	}
	if frames[source].patches != nil || frames[destination].patches != nil || frames[destination].reachesOut() {
		return pairs.addFrames(frames)
	}
	p.frames = frames
	return p.crossAxes(old)
}

// crossAxes takes from old, if there is one, the axes that have not changed.
func (p *plan) crossAxes(old *plan) (err error) {
	from, to := p.frames[source], p.frames[destination]
	p.crossings = make([]*crossing, len(from.axes))
	for a, n := range from.extents() {
		if old != nil && a < len(old.crossings) && from.sameOn(a, old.frames[source]) && to.sameOn(a, old.frames[destination]) {
			p.crossings[a] = old.crossings[a]
		} else if p.crossings[a], err = cross(stint{from.axes[a], from.lo[a]}, stint{to.axes[a], to.lo[a]}, n); err != nil {
			return fmt.Errorf("axis %d: %w", from.original[a]+1, err)
		}
	}
	return nil
}

// Extrapolate returns a schedule like s with new layouts; nil keeps a side's layout. Regions keep their indices.
func (s *Schedule) Extrapolate(from, to *Layout) (*Schedule, error) {
	p := s.plan
	switch {
	case p == nil:
		return nil, errFreed
	case from == nil && to == nil:
		return &Schedule{p}, nil
	case p.halo == nil:
		return newSchedule(cmp.Or(from, p.layouts[source]), cmp.Or(to, p.layouts[destination]), p.coupling, p)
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
	return messages, p.frames[source].volume()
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
		for a, c := range p.frames[s].coords(rank) {
			links[a] = p.crossings[a][s][c]
		}
		for picked := range choices(links) {
			peer, size := 0, 1
			for a, l := range picked {
				peer = peer*p.frames[s.other()].axes[a].ranks + l.ends[s.other()]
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
	from, to := p.frames[source], p.frames[destination]
	patterns := make([]*pattern, len(p.crossings))
	fromCoords, toCoords := from.coords(q.ends[source]), to.coords(q.ends[destination])
	for a, x := range p.crossings {
		patterns[a] = &x.find(fromCoords[a], toCoords[a]).pattern
	}
	return []move{newMove(from.soleTile(q.ends[source]), to.soleTile(q.ends[destination]), patterns, to.order)}
}

// sums says whether some elements are added to others, so that messages must be unpacked in order of sender.
func (p *plan) sums() bool { return p.coupling.Sum || p.halo != nil && p.halo.Sum }

// equal says whether two plans move the same elements between the same cells.
func (p *plan) equal(q *plan) bool {
	return p == q || reflect.DeepEqual(p.halo, q.halo) && reflect.DeepEqual(p.coupling, q.coupling) &&
		p.layouts[source].equal(q.layouts[source]) && p.layouts[destination].equal(q.layouts[destination])
}
