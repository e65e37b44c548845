// Package goal reads schedules in the Group Operation Assembly Language, which LogGOPSim plays.
//
// The order of a rank's lines means nothing, so its last line may be the first to run, and a schedule cannot be
// played as it is read. The reader takes one rank at a time, and packs its graph into about ten bytes an operation.
package goal

import (
	"encoding/binary"
	"slices"

	"weft/lib/mpi/internal/ops"
	"weft/machine/units"
)

// A Schedule is a graph of operations for each rank. It is an ops.Trace, and playing it does not change it.
type Schedule struct {
	file  string
	ranks []packed
	notes ops.Notes

	irequires bool
}

// packed is one rank's graph. Each operation comes after those that need it, and the lists of those that need nothing come last.
type packed struct {
	code      []byte
	roots     [turns]Ref
	cpus      uint16
	firstLine int
}

// A Ref stands for one operation among those of its rank.
type Ref uint32

// An Op is a send, a receive or a computation.
type Op struct {
	Kind      ops.Kind
	Line      int
	Peer, Tag int
	Bytes     units.Size
	Time      units.Time
	// CPU counts the rank's cpus from 0, with no gaps. That of every send and receive is 0.
	CPU uint16
	// Next lists the operations that need this one.
	Next Edges
}

// Edges lists operations in the order in which they start when they are freed together: sends, receives and
// computations, each in order of line.
type Edges struct {
	code []byte
	from Ref
	left int
}

// The first byte of a packed operation has its kind, and says which fields follow.
const (
	kindMask = 1<<3 - 1
	hasNeeds = 1 << 3
	hasCPU   = 1 << 4
	hasTag   = 1 << 5
	hasNext  = 1 << 6
)

// Ranks is the number of ranks.
func (s *Schedule) Ranks() int { return len(s.ranks) }

// File is the schedule's file, which has every rank.
func (s *Schedule) File(int) string { return s.file }

// Notes names what the schedule holds that weft does not use.
func (s *Schedule) Notes() []string { return s.notes.List() }

// HasIrequires reports whether any operation needs only that another has begun.
func (s *Schedule) HasIrequires() bool { return s.irequires }

// CPUs is the number of cpus that a rank uses, which is at least 1.
func (s *Schedule) CPUs(rank int) int { return int(s.ranks[rank].cpus) }

// Roots lists a rank's operations of one kind that need no other.
func (s *Schedule) Roots(rank int, kind ops.Kind) Edges {
	r := &s.ranks[rank]
	at := r.roots[turn[kind]]
	return edgesAt(r.code[at:], at)
}

// Needs is the number of edges that lead to an operation, or 1 if there are none.
func (s *Schedule) Needs(rank int, at Ref) int {
	code := s.ranks[rank].code[at:]
	if code[0]&hasNeeds == 0 {
		return 1
	}
	code = code[1:]
	return int(take(&code))
}

// Read unpacks an operation.
func (s *Schedule) Read(rank int, at Ref, op *Op) {
	r := &s.ranks[rank]
	flags, code := r.code[at], r.code[at+1:]
	if flags&hasNeeds != 0 {
		take(&code)
	}
	*op = Op{Kind: ops.Kind(flags & kindMask), Line: r.firstLine + int(take(&code))}
	if op.Kind == ops.Compute {
		op.Time = units.Time(take(&code)) * units.Nanosecond
	} else {
		op.Bytes, op.Peer = units.Size(take(&code)), int(take(&code))+ops.Any
	}
	if flags&hasTag != 0 {
		op.Tag = int(take(&code)) + ops.Any
	}
	if flags&hasCPU != 0 {
		op.CPU = uint16(take(&code))
	}
	if flags&hasNext != 0 {
		op.Next = edgesAt(code, at)
	}
}

func edgesAt(code []byte, from Ref) Edges {
	count := take(&code)
	return Edges{code, from, int(count)}
}

// Empty reports whether the list has come to its end.
func (e *Edges) Empty() bool { return e.left == 0 }

// Take returns the next operation, and whether it needs only that the other has begun. It is not ok at the end of the list.
func (e *Edges) Take() (to Ref, begun, ok bool) {
	if e.left == 0 {
		return 0, false, false
	}
	e.left--
	edge := take(&e.code)
	return e.from - Ref(edge>>1), edge&1 != 0, true
}

func take(code *[]byte) uint64 {
	if first := (*code)[0]; first < 0x80 {
		*code = (*code)[1:]
		return uint64(first)
	}
	value, n := binary.Uvarint(*code)
	*code = (*code)[n:]
	return value
}

// pack encodes a block whose operations are in order.
func (b *block) pack() packed {
	code := slices.Grow(b.code[:0], 10*len(b.order))
	for _, i := range slices.Backward(b.order) {
		n := b.nodes.at(i)
		n.at = Ref(len(code))
		code = append(code, byte(n.kind))
		field := func(flag byte, value int64) {
			code[n.at] |= flag
			code = binary.AppendUvarint(code, uint64(value))
		}
		if n.needs > 1 {
			field(hasNeeds, int64(n.needs))
		}
		field(0, int64(n.line))
		if field(0, n.amount); n.kind != ops.Compute {
			field(0, int64(n.peer)-ops.Any)
		}
		if int64(n.tag)+ops.Any != 0 {
			field(hasTag, int64(n.tag))
		}
		if n.cpu != 0 {
			field(hasCPU, int64(n.cpu))
		}
		if n.lastEdge != 0 {
			for e := range b.after(i) {
				b.next = append(b.next, e.target)
			}
			if code[n.at] |= hasNext; len(b.next) > 1 {
				slices.SortFunc(b.next, b.startsFirst)
			}
			code = b.appendNext(code, n.at)
		}
	}
	var roots [turns]Ref
	for now := range roots {
		for _, i := range b.order[:b.roots] {
			if int(turn[b.nodes.at(i).kind]) == now {
				b.next = append(b.next, target(i<<1))
			}
		}
		roots[now] = Ref(len(code))
		code = b.appendNext(code, roots[now])
	}
	b.code = code
	return packed{code: slices.Clone(code), roots: roots, cpus: b.cpus, firstLine: b.line}
}

// appendNext encodes the list in next, and empties it.
func (b *block) appendNext(code []byte, from Ref) []byte {
	code = binary.AppendUvarint(code, uint64(len(b.next)))
	for _, t := range b.next {
		code = binary.AppendUvarint(code, uint64(from-b.nodes.at(t.node()).at)<<1|uint64(t&1))
	}
	b.next = b.next[:0]
	return code
}
