package mxn

import (
	"errors"
	"fmt"
	"slices"
)

// A place is an element's owner and its position among the owner's elements.
type place struct{ rank, position int }

// An idTable is the ownership of an unstructured array. An element's index is
// the place of its id among all the ids, in rising order.
type idTable struct {
	indices [][]int // of each rank's elements, in storage order
	places  []place // of each index
	labels  []int   // the id of each index; nil if they are the same
	shaped  bool    // the ids are linear indices
}

func (l *Layout) setIDs(ids [][]int, shaped bool) error {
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
	for rank, own := range ids {
		t.indices[rank] = make([]int, len(own))
		for position, id := range own {
			if shaped && (id < 0 || id >= l.size) {
				return fmt.Errorf("rank %d owns element %d, but the array has elements 1 to %d", rank+1, id+1, l.size)
			}
			index, _ := t.index(id)
			if other := t.places[index].rank; other >= 0 {
				return fmt.Errorf("overlap: rank %d and rank %d both own element %d", other+1, rank+1, id+1)
			}
			t.places[index], t.indices[rank][position] = place{rank, position}, index
		}
	}
	if shaped && len(labels) < l.size {
		return t.gap(labels, l.size)
	}
	l.ranks, l.ids = len(ids), t
	return nil
}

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

// planIDs pairs elements one by one, since one side lists them one by one.
func planIDs(from, to *Layout) *pairList {
	walked, listed, swap := to, from, true
	if from.ids == nil {
		walked, listed, swap = from, to, false
	}
	pairs := newPairList()
	for rank := range walked.ranks {
		patterns := map[int]*pattern{}
		var peers []int
		walked.walk(rank, listed.order, func(index, offset int) bool {
			at := listed.ids.places[index]
			p := patterns[at.rank]
			if p == nil {
				p = &pattern{repeats: 1}
				patterns[at.rank], peers = p, append(peers, at.rank)
			}
			p.add(run{from: offset, to: at.position, length: 1, count: 1}.swapped(swap))
			return true
		})
		for _, peer := range peers {
			pairs.add(rank, peer, swap, move{loops: []loop{{patterns[peer], 1, 1}}})
		}
	}
	return pairs
}
