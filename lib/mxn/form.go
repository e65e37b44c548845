package mxn

import (
	"fmt"
	"slices"
	"sync/atomic"

	"weft/lib/internal/wire"
	"weft/machine/fabric"
)

// Layouts and plans travel as what they were made from, and the receiver makes them again, with the same checks and limits.

// maxWireAxes bounds the work for each rank of a received layout, which the length of its message does not.
const maxWireAxes = 256

//nolint:gochecknoglobals // they never change
var (
	layoutCodec = wire.NewCodec[LayoutSpec]("MxN's layouts", 1)
	planCodec   = wire.NewCodec[planForm]("MxN's schedules", 1)
)

type planForm struct {
	From, To fabric.Encoded // a halo has no To
	Halo     *Halo
	Coupling Coupling
}

func remember[T any](cache *atomic.Pointer[T], compute func() T) T {
	if cache.Load() == nil {
		cache.Store(new(compute()))
	}
	return *cache.Load()
}

func (l *Layout) encode() fabric.Encoded {
	return remember(&l.encoded, func() fabric.Encoded { return layoutCodec.Encode(new(l.spec())) })
}

func decodeLayout(e fabric.Encoded) (*Layout, error) {
	spec, err := layoutCodec.Decode(e)
	if err != nil {
		return nil, err
	}
	if len(spec.Shape) > maxWireAxes {
		return nil, fmt.Errorf("a layout that goes to another node may have %d axes, not %d", maxWireAxes, len(spec.Shape))
	}
	return NewLayout(*spec)
}

func (p *plan) encode() fabric.Encoded {
	return remember(&p.encoded, func() fabric.Encoded {
		form := planForm{From: p.layouts[source].encode(), Halo: p.halo, Coupling: p.coupling}
		if p.halo == nil {
			form.To = p.layouts[destination].encode()
		}
		return planCodec.Encode(&form)
	})
}

// id is kept, since every rank of a collective call names the plan, whose form may list every element.
func (p *plan) id() id {
	return remember(&p.digest, func() id { return idOf("plan", p.encode()) })
}

func decodePlan(e fabric.Encoded) (*plan, error) {
	form, err := planCodec.Decode(e)
	if err != nil {
		return nil, err
	}
	s, err := form.schedule()
	if err != nil {
		return nil, err
	}
	return s.plan, nil
}

func (form *planForm) schedule() (*Schedule, error) {
	from, err := decodeLayout(form.From)
	if err != nil {
		return nil, err
	}
	if form.Halo != nil {
		return NewHalo(from, *form.Halo)
	}
	to, err := decodeLayout(form.To)
	if err != nil {
		return nil, err
	}
	return NewCoupling(from, to, form.Coupling)
}

// spec describes the layout in one way, however it was first described. It shares slices with l.
func (l *Layout) spec() LayoutSpec {
	spec := LayoutSpec{Shape: l.shape, Order: l.order, Ranks: l.ranks, Ghost: l.ghost, Leading: l.leading}
	for _, x := range l.axes {
		spec.Axes = append(spec.Axes, x.spec())
	}
	if l.patches != nil {
		spec.Patches = []Patch{}
		for _, p := range slices.Concat(l.patches...) {
			spec.Patches = append(spec.Patches, Patch{p.rank, p.lo, p.hi})
		}
	}
	if l.ids != nil {
		if !l.ids.shaped {
			spec.Shape = nil
		}
		spec.Shared, spec.Senders = l.sharesIDs(), map[int]int{}
		for index, holders := range l.ids.shared {
			if sender := l.ids.places[index]; sender != holders[0] {
				spec.Senders[l.label(index)] = sender.rank
			}
		}
		spec.IDs = make([][]int, l.ranks)
		for rank, own := range l.ids.indices {
			for _, index := range own {
				spec.IDs[rank] = append(spec.IDs[rank], l.label(index))
			}
		}
	}
	return spec
}

func (x *axis) spec() Axis {
	if x.dealt() {
		return Axis{Dist: Cyclic, Ranks: x.ranks, Block: x.block, First: x.first}
	}
	if slices.IsSortedFunc(x.spans, func(s, t span) int { return s.owner - t.owner }) {
		sizes := make([]int, x.ranks)
		for rank := range sizes {
			sizes[rank] = x.count(rank)
		}
		return Axis{Dist: Sizes, Ranks: x.ranks, Sizes: sizes}
	}
	owners := make([]int, x.extent)
	for _, s := range x.spans {
		for i := s.lo; i < s.hi; i++ {
			owners[i] = s.owner
		}
	}
	return Axis{Dist: Owners, Ranks: x.ranks, Owners: owners}
}
