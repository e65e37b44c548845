package mxn

import (
	"errors"
	"fmt"

	"weft/machine/units"
)

// content is a part's cells, which are allocated at their first use unless the caller brings them.
type content struct {
	store store
	slice any
}

// checkSize bounds the object, and what this program would allocate for it.
func (spec DataSpec) checkSize() error {
	if spec.SizesOnly && spec.InPlace {
		return errors.New("an object with sizes only has no cells to work on in place")
	}
	room, memory := maxBytes, maxDataBytes
	for rank, n := range spec.Nodes {
		bytes, err := spec.Type.Size(spec.Layout.Cells(rank))
		if err != nil {
			return fmt.Errorf("rank %d: %w", rank+1, err)
		}
		if !spec.SizesOnly && !spec.InPlace && !n.Remote {
			if memory -= bytes; memory < 0 {
				return fmt.Errorf("rank %d, with %v, takes the object past the limit of %v; register it with sizes_only to time it without its content",
					rank+1, units.Size(bytes), units.Size(maxDataBytes))
			}
		}
		if room -= bytes; room < 0 {
			return fmt.Errorf("rank %d, with %v, takes the object past the limit of %v; a schedule can be inspected at any size",
				rank+1, units.Size(bytes), units.Size(maxBytes))
		}
	}
	return nil
}

func checkContent(from, to DataSpec) error {
	if from.SizesOnly && !to.SizesOnly {
		return fmt.Errorf("%q has sizes only, so it has no elements to give to %q; register both with sizes_only", from.Name, to.Name)
	}
	return nil
}

// Storage returns the rank's cells, with ghosts and padding, as a slice of the
// object's type, such as []float64. Transfers read and write that slice.
// It is nil for an object with sizes only, and for one in place until SetStorage.
// It is also nil where [Part.Reach] gives an error.
func (part *Part) Storage() any {
	if part.Reach() != nil {
		return nil
	}
	part.cells()
	return part.slice
}

// SetStorage makes transfers read and write the caller's own slice, which must be of the object's type
// and have [Layout.Cells] cells. They touch it only while the part is ready. Between iterations it may be replaced by another.
func (part *Part) SetStorage(slice any) error {
	if err := part.Reach(); err != nil {
		return err
	}
	spec := &part.data.spec
	given, length, ok := part.empty().adopt(slice)
	switch {
	case spec.SizesOnly:
		return fmt.Errorf("%v has no storage: its object has sizes only", part)
	case part.open:
		return fmt.Errorf("the storage of %v cannot change while it is ready", part)
	case !ok:
		return fmt.Errorf("%v holds %s elements, but a %T was supplied", part, spec.Type, slice)
	case length != part.view.tile.end:
		return fmt.Errorf("%v has %d cells, with its ghosts and padding, but %d were supplied", part, part.view.tile.end, length)
	}
	part.content = content{given, slice}
	return nil
}

func (part *Part) checkStorage() error {
	if part.data.spec.InPlace && part.store == nil && part.view.tile.end > 0 {
		return fmt.Errorf("%v works in place, but has been given no storage", part)
	}
	return nil
}

func (part *Part) empty() store {
	empty, _ := part.data.spec.Type.store() // Register has checked the type
	return empty
}

func (part *Part) cells() store {
	if spec := &part.data.spec; part.store == nil && !spec.SizesOnly && !spec.InPlace {
		part.allocate()
	}
	return part.store
}

func (part *Part) allocate() {
	part.store = part.empty().allocate(part.view.tile.end)
	part.slice = part.store.slice()
}

// Cell returns the place in Storage of the rank's nth element. n must be below Len.
func (part *Part) Cell(n int) int { return part.view.nth(n) }

// Locate returns the place in Storage of the element with the given global
// index, or else of a ghost of it.
func (part *Part) Locate(index ...int) (int, error) {
	if axes := len(part.view.layout.shape); len(index) != axes {
		return 0, fmt.Errorf("%q has %d axes, but the index has %d", part.data.spec.Name, axes, len(index))
	}
	cell, found := part.view.locate(index)
	if !found {
		return 0, fmt.Errorf("%v neither owns element %v nor has a ghost of it", part, pointBox(index))
	}
	return cell, nil
}

// bytesOf is the size of a pair's elements, whether or not the object has content.
func (part *Part) bytesOf(q pair) int { return q.size * part.empty().width() }

// pack returns a pair's elements, or "" if the object has sizes only.
func (part *Part) pack(p *plan, q pair) string {
	if part.data.spec.SizesOnly {
		return ""
	}
	return part.cells().pack(p, q)
}

// An intake writes the messages of one transfer into one part. Its zero value is ready for use.
type intake struct {
	held map[int]string // by sender, the terms of a sum, which must not depend on the order in which they arrive
}

func (in *intake) unpack(part *Part, p *plan, q pair, data string) error {
	if part.data.spec.SizesOnly {
		return nil
	}
	if want := part.bytesOf(q); len(data) != want {
		return fmt.Errorf("%v expects %d bytes from rank %d of the source, but %d came", part, want, q.ends[source]+1, len(data))
	}
	if !p.sums() {
		part.cells().unpack(p, q, data)
		return nil
	}
	if in.held == nil {
		in.held = map[int]string{}
	}
	in.held[q.ends[source]] = data
	if legs := p.listed[destination][q.ends[destination]]; len(in.held) == len(legs) {
		for _, leg := range legs {
			part.cells().unpack(p, *leg, in.held[leg.ends[source]])
		}
		in.held = nil
	}
	return nil
}
