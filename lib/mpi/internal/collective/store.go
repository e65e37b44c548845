package collective

import (
	"slices"

	"weft/machine/units"
)

// A store is a rank's values during one collective.
type store interface {
	// pack gives what a message of a part carries, which may be nil, and the size of the values in it.
	pack(p part) (cargo any, size units.Size)
	// land takes in what pack gave at another rank, from an element on.
	land(cargo any, at int, how merging) error
	results() []*Value
}

func newStore(s *schedule) store {
	c := &s.call
	switch {
	case !c.HasValues || c.Op == Barrier:
		return nil
	case c.Op == Alltoall || c.Op == Alltoallv:
		x := &parcels{s: s, arrived: make([]*Value, s.group.size)}
		x.arrived[s.self] = c.Values[s.self]
		return x
	case (c.Op == Reduce || c.Op == Allreduce) && !c.Values[0].Blob && s.per > 1:
		return &vector{s, slices.Clone(c.Values[0].Numbers)}
	}
	return newSlots(s)
}

// vector is a list of numbers that is reduced piece by piece.
type vector struct {
	s       *schedule
	numbers []float64
}

func (v *vector) pack(p part) (any, units.Size) {
	width := v.s.call.Reduction.width
	numbers := slices.Clone(v.numbers[min(p.lo*width, len(v.numbers)):min(p.hi*width, len(v.numbers))])
	if over := p.hi*width - len(v.numbers); over > 0 {
		numbers = append(numbers, v.numbers[:over]...)
	}
	return numbers, p.size
}

func (v *vector) land(cargo any, at int, how merging) error {
	r, numbers := v.s.call.Reduction, cargo.([]float64)
	there := v.numbers[at*r.width:]
	fit := min(len(there), len(numbers))
	if err := r.mergeNumbers(there[:fit], numbers[:fit], how); err != nil {
		return err
	}
	return r.mergeNumbers(v.numbers[:len(numbers)-fit], numbers[fit:], how)
}

func (v *vector) results() []*Value {
	if v.s.call.Op == Reduce && v.s.self != v.s.call.Root {
		return nil
	}
	return []*Value{{Kind: List, Numbers: v.numbers}}
}

// slots holds a whole value for each block. A value travels with its block's first element, so that it need not be cut or copied.
type slots struct {
	s *schedule
	// values has the blocks from first on. It grows as they come, since most ranks of a gather or a scatter see few.
	values []*Value
	first  int
}

func newSlots(s *schedule) *slots {
	c, x := &s.call, &slots{s: s}
	switch {
	case len(c.Values) == 0:
	case c.Op.Deals():
		x.values = make([]*Value, s.blocks)
		for rank, v := range c.Values {
			x.values[s.blockOf(rank)] = v
		}
	case c.Op.Collects():
		*x.slot(s.blockOf(s.self)) = c.Values[0]
	case c.Op == Scan || c.Op == Exscan:
		x.values = []*Value{resultBlock: either(c.Op == Scan, c.Values[0], nil), totalBlock: c.Values[0], scanBlocks - 1: nil}
	default:
		*x.slot(0) = c.Values[0]
	}
	return x
}

func (x *slots) slot(block int) **Value {
	if len(x.values) == 0 {
		x.first = block
	}
	i := (block - x.first + x.s.blocks) % x.s.blocks
	if i >= len(x.values) {
		x.values = append(x.values, make([]*Value, i+1-len(x.values))...)
	}
	return &x.values[i]
}

// blockFrom is the first block that begins at an element or after it.
func (x *slots) blockFrom(element int) int { return (element + x.s.per - 1) / x.s.per }

func (x *slots) pack(p part) (_ any, size units.Size) {
	from, to := x.blockFrom(p.lo), x.blockFrom(p.hi)
	switch to - from {
	case 0:
		return nil, 0
	case 1:
		return *x.slot(from), (*x.slot(from)).Bytes()
	}
	values := make([]*Value, to-from)
	for i := range values {
		values[i] = *x.slot(from + i)
		size += values[i].Bytes()
	}
	return values, size
}

func (x *slots) land(cargo any, at int, how merging) (err error) {
	values, _ := cargo.([]*Value)
	if one, ok := cargo.(*Value); ok {
		values = []*Value{one}
	}
	for i := 0; i < len(values) && err == nil; i++ {
		slot := x.slot(x.blockFrom(at) + i)
		*slot, err = x.s.call.Reduction.merged(*slot, values[i], how)
	}
	return err
}

func (x *slots) results() []*Value {
	s := x.s
	switch op := s.call.Op; {
	case (op == Reduce || op == Gather || op == Gatherv) && s.self != s.call.Root, op == Exscan && s.self == 0:
		return nil
	case op.Deals():
		return []*Value{*x.slot(s.blockOf(s.self))}
	case !op.Collects():
		return x.values[:1]
	}
	values := make([]*Value, s.blocks)
	for rank := range values {
		values[rank] = *x.slot(s.blockOf(rank))
	}
	return values
}

// parcel is one block of an all-to-all.
type parcel struct {
	from, to int
	value    *Value
}

// parcels holds the blocks of an all-to-all.
type parcels struct {
	s       *schedule
	arrived []*Value
	// held has the blocks for others, once an algorithm that passes blocks on has asked for some.
	held    []parcel
	holding bool
}

func (x *parcels) pack(p part) (any, units.Size) {
	s := x.s
	if p.pick == pickOwn {
		return s.call.Values[p.lo], p.size
	}
	if !x.holding {
		x.holding = true
		for to, v := range s.call.Values {
			if to != s.self && !x.goesWithoutSaying(v) {
				x.held = append(x.held, parcel{s.self, to, v})
			}
		}
	}
	var cargo []parcel
	x.held = slices.DeleteFunc(x.held, func(one parcel) bool {
		goes := x.picks(p, one.to)
		if goes {
			cargo = append(cargo, one)
		}
		return goes
	})
	return cargo, units.Size(len(cargo)) * s.call.Size
}

// goesWithoutSaying reports whether a block is a bare blob of the size that every rank knows. Thousands of ranks have too many to carry.
func (x *parcels) goesWithoutSaying(v *Value) bool {
	return x.s.call.Op == Alltoall && v.Blob && v.Kind == Nothing && v.Rider == nil && v.Size == x.s.call.Size
}

func (x *parcels) picks(p part, to int) bool {
	switch p.pick {
	case pickRank:
		return to == p.lo
	case pickNode:
		of := x.s.group.nodes().of
		return of[to] == of[p.lo]
	case pickBit:
		return x.s.wrap(to-x.s.self)&p.lo != 0
	}
	return true
}

func (x *parcels) land(cargo any, from int, _ merging) error {
	if direct, ok := cargo.(*Value); ok {
		x.arrived[from] = direct
		return nil
	}
	for _, one := range cargo.([]parcel) {
		if one.to == x.s.self {
			x.arrived[one.from] = one.value
		} else {
			x.held = append(x.held, one)
		}
	}
	return nil
}

// results fills in the empty blocks that were not sent, and the bare ones that were not carried.
func (x *parcels) results() []*Value {
	bare := &Value{Blob: true, Size: x.s.call.Size}
	for from, v := range x.arrived {
		if v == nil && x.s.call.Op == Alltoall && x.s.call.Size > 0 {
			x.arrived[from] = bare
		} else if v == nil {
			own := x.s.call.Values[x.s.self]
			x.arrived[from] = &Value{Kind: either(own.Blob, Nothing, either(own.Kind == Text, Text, List)), Blob: own.Blob}
		}
	}
	return x.arrived
}
