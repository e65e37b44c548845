package mxn

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A place is a rank and a cell of its storage.
type place struct{ rank, position int }

// An idTable is the ownership of an unstructured array. An element's index is
// the place of its id among all the ids, in rising order.
type idTable struct {
	indices [][]int // of each rank's elements, in storage order
	places  []place // of each index, on the rank that sends it
	labels  []int   // the id of each index; nil if they are the same
	shaped  bool    // the ids are linear indices

	shared map[int][]place // every holder of an index that has several, by rank; nil unless ids may be shared
}

func (l *Layout) setIDs(spec LayoutSpec, shaped bool) error {
	ids := spec.IDs
	if len(ids) == 0 || len(ids) > maxRanks {
		return fmt.Errorf("there are ids for %d ranks; a layout needs 1 to %d", len(ids), maxRanks)
	}
	if slices.Max(l.ghost) > 0 || slices.Max(l.leading) > 0 {
		return errors.New("unstructured ids have no ghost cells or leading dimensions")
	}
	labels := slices.Concat(ids...)
	slices.Sort(labels)
	labels = slices.Compact(labels)
	t := &idTable{indices: make([][]int, len(ids)), places: slices.Repeat([]place{{rank: -1}}, len(labels)), shaped: shaped}
	if n := len(labels); n > 0 && (labels[0] != 0 || labels[n-1] != n-1) {
		t.labels = labels
	}
	if !shaped {
		l.shape[0], l.size = len(labels), len(labels)
	}
	if spec.Shared {
		t.shared = map[int][]place{}
	}
	for rank, own := range ids {
		t.indices[rank] = make([]int, len(own))
		for position, id := range own {
			if shaped && (id < 0 || id >= l.size) {
				return fmt.Errorf("rank %d owns element %d, but the array has elements 1 to %d", rank+1, id+1, l.size)
			}
			index, _ := t.index(id)
			if err := t.hold(index, id, place{rank, position}); err != nil {
				return err
			}
			t.indices[rank][position] = index
		}
	}
	if shaped && len(labels) < l.size {
		return t.gap(labels, l.size)
	}
	l.ranks, l.ids = len(ids), t
	return t.chooseSenders(spec.Senders)
}

func (t *idTable) hold(index, id int, at place) error {
	before := t.holders(index)
	switch other := before[len(before)-1].rank; {
	case other < 0:
		t.places[index] = at
	case other == at.rank:
		return fmt.Errorf("overlap: rank %d lists element %d twice", other+1, id+1)
	case t.shared == nil:
		return fmt.Errorf("overlap: rank %d and rank %d both own element %d; if they should, say that the ids are shared", other+1, at.rank+1, id+1)
	default:
		t.shared[index] = append(before, at)
	}
	return nil
}

func (t *idTable) chooseSenders(senders map[int]int) error {
	for _, id := range slices.Sorted(maps.Keys(senders)) {
		var holders []place
		index, known := t.index(id)
		if known {
			holders = t.holders(index)
		}
		i := slices.IndexFunc(holders, func(at place) bool { return at.rank == senders[id] })
		if i < 0 {
			return fmt.Errorf("rank %d is named as the sender of element %d, which it does not hold", senders[id]+1, id+1)
		}
		t.places[index] = holders[i]
	}
	return nil
}

// holders lists the places of an index, by rank.
func (t *idTable) holders(index int) []place {
	if all := t.shared[index]; all != nil {
		return all
	}
	return t.places[index : index+1 : index+1]
}

// senders lists the places from which an index is sent: all of them for a sum, and otherwise one.
func (t *idTable) senders(index int, sum bool) []place {
	if sum {
		return t.holders(index)
	}
	return t.places[index : index+1]
}

func (l *Layout) sharesIDs() bool { return l.ids != nil && l.ids.shared != nil }

// shapeless says whether the layout's elements have names, and no positions.
func (l *Layout) shapeless() bool { return l.ids != nil && !l.ids.shaped }

func (t *idTable) gap(labels []int, size int) error {
	if len(labels) == 0 {
		return fmt.Errorf("gap: no rank owns elements %s", indices(0, size))
	}
	lo, hi := 0, size
	for lo < len(labels) && labels[lo] == lo {
		lo++
	}
	if lo < len(labels) {
		hi = labels[lo]
	}
	return fmt.Errorf("gap: no rank owns elements %s, next to one of rank %d", indices(lo, hi), t.places[max(lo-1, 0)].rank+1)
}

func (t *idTable) index(id int) (int, bool) {
	if t.labels == nil {
		return id, id >= 0 && id < len(t.places)
	}
	return slices.BinarySearch(t.labels, id)
}

// label is the id of an index, which is the index itself in a structured array.
func (l *Layout) label(index int) int {
	if l.ids == nil || l.ids.labels == nil {
		return index
	}
	return l.ids.labels[index]
}
