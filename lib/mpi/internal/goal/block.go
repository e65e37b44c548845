package goal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"weft/lib/mpi/internal/ops"
)

// maxOperations keeps a packed rank within the range of a Ref.
const maxOperations = 1 << 26

// A block is the rank that is being read. Its slices serve one rank after another.
type block struct {
	rank, line int
	cpus       uint16
	nodes      []node
	edges      []edge
	// labels outlives the block, since ranks mostly use the same ones, and then none is allocated again.
	labels map[string]*label

	sorted []edge  // by from
	roots  []edge  // to the operations that need nothing
	order  []int32 // each operation before those that need it
	code   []byte
}

type node struct {
	kind           ops.Kind
	line           int
	amount         int64 // bytes or nanoseconds
	peer, tag, cpu int64
	label          *label
	needs, unmet   int32
	first, count   int32 // of its edges in sorted
	at             Ref
}

// An edge says that the operation to cannot start until from is done, or has begun.
type edge struct {
	from, to int32
	begun    bool
	line     int
}

type label struct {
	name  string
	block int // the line of the last block that defined it
	node  int32
}

func (b *block) begin(rank, line int) {
	if b.labels == nil || len(b.labels) > 4*len(b.nodes)+1024 {
		b.labels = map[string]*label{}
	}
	b.rank, b.line, b.nodes, b.edges = rank, line, b.nodes[:0], b.edges[:0]
}

// find returns the operation of this block that has a label.
func (b *block) find(name []byte) (int32, bool) {
	if l := b.labels[string(name)]; l != nil && l.block == b.line {
		return l.node, true
	}
	return 0, false
}

// define gives a label to the next operation.
func (b *block) define(name []byte) (*label, error) {
	l := b.labels[string(name)]
	if l == nil {
		l = &label{name: string(name)}
		b.labels[l.name] = l
	}
	if l.block == b.line {
		return nil, fmt.Errorf("the label %s is already used on line %d", name, b.nodes[l.node].line)
	}
	l.block, l.node = b.line, int32(len(b.nodes))
	return l, nil
}

// numberCPUs numbers the cpus as Op.CPU does: all that send or receive become one. If there
// were several of those, it returns the first line that has the second.
func (b *block) numberCPUs() (merged int) {
	if b.cpus = 1; !slices.ContainsFunc(b.nodes, func(n node) bool { return n.cpu != 0 }) {
		return 0
	}
	var numbers [256]uint16 // from 1
	used := uint16(0)
	for _, n := range b.nodes {
		if n.kind != ops.Compute && numbers[n.cpu] == 0 {
			if used == 1 && merged == 0 {
				merged = n.line
			}
			numbers[n.cpu], used = 1, 1
		}
	}
	for i := range b.nodes {
		n := &b.nodes[i]
		if numbers[n.cpu] == 0 {
			used++
			numbers[n.cpu] = used
		}
		n.cpu = int64(numbers[n.cpu] - 1)
	}
	b.cpus = used
	return merged
}

func (b *block) after(i int32) []edge {
	n := &b.nodes[i]
	return b.sorted[n.first : n.first+n.count]
}

func (b *block) startsFirst(x, y edge) int {
	const turn = "\x02\x02\x00\x01" // of Compute, Sleep, Send and Recv
	return cmp.Or(cmp.Compare(turn[b.nodes[x.to].kind], turn[b.nodes[y.to].kind]), cmp.Compare(x.to, y.to), cmp.Compare(x.line, y.line))
}

// sort puts the operations in an order that their dependencies allow, and reports whether there is one.
func (b *block) sort() bool {
	for _, e := range b.edges {
		b.nodes[e.from].first++
		b.nodes[e.to].needs++
	}
	b.roots, b.order = b.roots[:0], b.order[:0]
	var total int32
	for i := range b.nodes {
		n := &b.nodes[i]
		n.first, total = total, total+n.first
		if n.unmet = n.needs; n.needs == 0 {
			b.roots, b.order = append(b.roots, edge{to: int32(i)}), append(b.order, int32(i))
		}
	}
	b.sorted = slices.Grow(b.sorted[:0], len(b.edges))[:len(b.edges)]
	for _, e := range b.edges {
		n := &b.nodes[e.from]
		b.sorted[n.first+n.count] = e
		n.count++
	}
	for i := 0; i < len(b.order); i++ {
		for _, e := range b.after(b.order[i]) {
			if b.nodes[e.to].unmet--; b.nodes[e.to].unmet == 0 {
				b.order = append(b.order, e.to)
			}
		}
	}
	return len(b.order) == len(b.nodes)
}

// cycle describes a cycle among the operations that sort left out, and returns its last line.
func (b *block) cycle() (line int, description string) {
	needs := map[int32]edge{}
	var at int32
	for _, e := range b.edges {
		if b.nodes[e.from].unmet > 0 {
			needs[e.to], at = e, e.to
		}
	}
	for range len(needs) { // enough steps back to be in a cycle
		at = needs[at].from
	}
	const shown = 8
	var steps []string
	length := 0
	for e := needs[at]; ; e = needs[e.from] {
		if length++; length <= shown {
			verb := map[bool]string{false: "requires", true: "irequires"}[e.begun]
			steps = append(steps, fmt.Sprintf("%s %s %s (line %d)", b.nodes[e.to].label.name, verb, b.nodes[e.from].label.name, e.line))
		}
		if line = max(line, e.line); e.from == at {
			break
		}
	}
	if length > shown {
		steps = append(steps, fmt.Sprintf("and %d more", length-shown))
	}
	return line, strings.Join(steps, ", ")
}
