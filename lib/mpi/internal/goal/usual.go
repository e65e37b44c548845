package goal

import (
	"math"

	"weft/lib/mpi/internal/ops"
	"weft/machine/fabric"
	"weft/machine/units"
)

// A cursor reads a line that must be exactly as expected. Once it is not, the cursor is lost and stays so.
type cursor struct {
	line []byte
	at   int
}

const lost = math.MaxInt / 2

// has passes over some text if that comes next.
func (c *cursor) has(text string) bool {
	if end := c.at + len(text); end <= len(c.line) && string(c.line[c.at:end]) == text {
		c.at = end
		return true
	}
	return false
}

func (c *cursor) number(most int64) (n int64) {
	const mostDigits = 18
	line, at := c.line, c.at
	for ; at < len(line) && isDigit(line[at]); at++ {
		n = 10*n + int64(line[at]-'0')
	}
	if at == c.at || at-c.at > mostDigits || n > most {
		at = lost
	}
	c.at = at
	return n
}

// label reads the number of a label that is one letter and then digits.
func (c *cursor) label(stem byte) int {
	if c.at+1 >= len(c.line) || c.line[c.at] != stem || c.line[c.at+1] == '0' {
		c.at = lost
		return 0
	}
	c.at++
	return int(c.number(1e9 - 1))
}

func (c *cursor) ended() bool { return c.at == len(c.line) }

// usual takes a line of a rank that is spelt as generators spell theirs, in a third of the time that statement needs.
// It leaves any other line untouched, and so every mistake too, and then reports false.
func (r *reader) usual(line []byte) bool {
	b := &r.block
	if !r.inBlock || r.comment != 0 || len(b.labels.numbered) == 0 || len(b.labels.stem) != 1 || b.labels.others != nil || r.full() {
		return false
	}
	c := cursor{line: line}
	label := c.label(b.labels.stem[0])
	if c.has(" requires ") {
		to, from := b.labels.numberedAs(label), b.labels.numberedAs(c.label(b.labels.stem[0]))
		if to < 0 || from < 0 || !c.ended() {
			return false
		}
		b.require(from, to, false, r.line)
		return true
	}
	n := node{line: int32(r.line - b.line), tag: -ops.Any}
	switch {
	case c.has(": send "):
		n.kind, n.amount = ops.Send, c.number(int64(fabric.MaxMessage))
	case c.has(": recv "):
		n.kind, n.amount = ops.Recv, c.number(int64(fabric.MaxMessage))
	case c.has(": calc "):
		n.kind, n.amount = ops.Compute, c.number(int64(units.Never/units.Nanosecond))
	default:
		return false
	}
	if n.kind == ops.Send && c.has("b to ") || n.kind == ops.Recv && c.has("b from ") {
		if n.peer = int32(c.number(int64(r.declared - 1))); c.has(" tag ") {
			n.tag = uint32(c.number(math.MaxUint32-1) - ops.Any)
		}
	} else if n.kind != ops.Compute {
		return false
	}
	if !c.ended() || b.labels.numberedAs(label) >= 0 || !b.labels.addNumbered(label, b.nodes.len) {
		return false
	}
	b.nodes.add(n)
	return true
}
