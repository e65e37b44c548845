package mxn

import (
	"errors"
	"fmt"
	"slices"
)

// Halo describes an exchange of ghost cells, or of shared ids.
type Halo struct {
	Periodic  []bool // the axes that wrap round; on the others, ghosts outside the array stay as they are
	FacesOnly bool   // leave out edges and corners
	Sum       bool   // give each holder of a shared id the sum of all the holders' values
}

// NewHalo plans the filling of a layout's ghost cells from the ranks that own
// those elements, or the sending of shared ids to their other holders. Source and
// destination may then be the same storage.
func NewHalo(l *Layout, h Halo) (*Schedule, error) {
	if len(h.Periodic) == 0 {
		h.Periodic = make([]bool, len(l.shape))
	}
	if len(h.Periodic) != len(l.shape) {
		return nil, fmt.Errorf("periodic has %d entries, but the shape has %d axes", len(h.Periodic), len(l.shape))
	}
	h.Periodic = slices.Clone(h.Periodic)
	pairs, add := newPairList(), h.addBoxes
	if l.sharesIDs() {
		add = h.addShared
	}
	if err := add(pairs, l); err != nil {
		return nil, err
	}
	return &Schedule{&plan{layouts: [2]*Layout{l, l}, listed: pairs.byRank(l, l), halo: &h}}, nil
}

func (h *Halo) addShared(pairs *pairList, l *Layout) error {
	if h.FacesOnly || slices.Contains(h.Periodic, true) {
		return errors.New("shared ids have no periodic axes, and no corners to leave out")
	}
	joints := newJoints(l.entries())
	for rank, own := range l.ids.indices {
		for cell, index := range own {
			if here := (place{rank, cell}); l.ids.shared[index] != nil && (h.Sum || l.ids.places[index] != here) {
				joints.join(l.ids.senders(index, h.Sum), here)
			}
		}
	}
	return joints.addTo(pairs)
}

func (h *Halo) addBoxes(pairs *pairList, l *Layout) error {
	if h.Sum {
		return errors.New("a sum adds the values of shared ids, but the layout does not share ids")
	}
	if slices.Max(l.ghost) == 0 {
		return errors.New("the layout has no ghost cells, and does not share ids")
	}
	for a, wraps := range h.Periodic {
		if wraps && l.size > 0 && l.ghost[a] > l.shape[a] {
			return fmt.Errorf("axis %d has %d ghost cells, more than its period of %d", a+1, l.ghost[a], l.shape[a])
		}
	}
	for rank := range l.ranks {
		own, err := l.boxes(rank)
		if err != nil {
			return fmt.Errorf("a halo surrounds a box, but %w", err)
		}
		for _, p := range own {
			if err := h.addGhosts(pairs, l, p); err != nil {
				return err
			}
		}
	}
	return nil
}

// addGhosts covers a patch's ghosts with slabs: those of each axis span the
// patch alone on the axes before it, and its ghosts too on the axes after it.
func (h *Halo) addGhosts(pairs *pairList, l *Layout, p *patch) error {
	for face, g := range l.ghost {
		if g == 0 {
			continue
		}
		spans := make([][]span, len(l.shape))
		for a := range spans {
			lo, hi := p.lo[a], p.hi[a]
			switch {
			case a == face:
				spans[a] = append(h.wrap(l, a, lo-g, lo), h.wrap(l, a, hi, hi+g)...)
			case a > face && !h.FacesOnly:
				spans[a] = h.wrap(l, a, lo-l.ghost[a], hi+l.ghost[a])
			default:
				spans[a] = h.wrap(l, a, lo, hi)
			}
		}
		for picked := range choices(spans) {
			slab := &patch{box: p.clone(), tile: p.tile, rank: p.rank}
			for a, s := range picked {
				slab.lo[a], slab.hi[a] = s.lo, s.hi
				slab.origin += (s.local - p.lo[a]) * p.strides[a]
			}
			if err := pairs.addPatch(slab, l, true, l.order); err != nil {
				return err
			}
		}
	}
	return nil
}

// wrap brings the indices lo to hi-1 into the array. Each span's local is its index before wrapping.
func (h *Halo) wrap(l *Layout, a, lo, hi int) []span {
	n := l.shape[a]
	var spans []span
	if h.Periodic[a] && lo < 0 {
		spans = append(spans, span{lo: lo + n, hi: min(hi, 0) + n, local: lo})
	}
	if from, to := max(lo, 0), min(hi, n); from < to {
		spans = append(spans, span{lo: from, hi: to, local: from})
	}
	if h.Periodic[a] && hi > n {
		spans = append(spans, span{lo: max(lo, n) - n, hi: hi - n, local: max(lo, n)})
	}
	return spans
}
