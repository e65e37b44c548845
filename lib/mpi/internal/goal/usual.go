package goal

import (
	"math"

	"weft/lib/mpi/internal/ops"
	"weft/machine/fabric"
	"weft/machine/units"
)

// usual takes a line of a rank that is spelt as generators spell theirs, in a third of the time that statement needs.
// It leaves any other line untouched, and so every mistake too, and then reports false.
func (r *reader) usual(line []byte) bool {
	b := &r.block
	if !r.inBlock || r.comment != 0 || len(b.labels.numbered) == 0 || len(b.labels.stem) != 1 || b.labels.others != nil || r.full() {
		return false
	}
	c := ops.Cursor{Line: line}
	label := c.Label(b.labels.stem[0])
	if c.Has(" requires ") {
		to, from := b.labels.numberedAs(label), b.labels.numberedAs(c.Label(b.labels.stem[0]))
		if to < 0 || from < 0 || !c.Ended() {
			return false
		}
		b.require(from, to, false, r.line)
		return true
	}
	n := node{line: int32(r.line - b.line), tag: -ops.Any}
	switch {
	case c.Has(": send "):
		n.kind, n.amount = ops.Send, c.Number(int64(fabric.MaxMessage))
	case c.Has(": recv "):
		n.kind, n.amount = ops.Recv, c.Number(int64(fabric.MaxMessage))
	case c.Has(": calc "):
		n.kind, n.amount = ops.Compute, c.Number(int64(units.Never/units.Nanosecond))
	default:
		return false
	}
	if n.kind == ops.Send && c.Has("b to ") || n.kind == ops.Recv && c.Has("b from ") {
		if n.peer = int32(c.Number(int64(r.declared - 1))); c.Has(" tag ") {
			n.tag = uint32(c.Number(math.MaxUint32-1) - ops.Any)
		}
	} else if n.kind != ops.Compute {
		return false
	}
	if !c.Ended() || b.labels.numberedAs(label) >= 0 || !b.labels.addNumbered(label, b.nodes.len) {
		return false
	}
	b.nodes.add(n)
	return true
}
