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

// A block is the rank that is being read. Its room serves one rank after another.
type block struct {
	rank, line int
	cpus       uint16
	nodes      chunks[node]
	edges      chunks[edge]
	labels     labels

	order []int32 // each operation before those that need it, and first the roots, which need nothing
	roots int
	next  []target
	code  []byte
}

type node struct {
	amount int64 // bytes or nanoseconds
	line   int32 // from the block's
	peer   int32
	tag    uint32 // from ops.Any
	// needs counts the edges that lead here. unmet does so for sort, and at is for pack.
	needs, unmet int32
	at           Ref
	lastEdge     int32 // of those that lead from here, counting from 1
	cpu          uint16
	kind         ops.Kind
}

// An edge is a line of requires or irequires. The node that is required has it in a list.
type edge struct {
	target
	earlier, line int32
}

// A target is an operation that needs another to be done, or only to have begun.
type target int32

func (t target) node() int32 { return int32(t >> 1) }
func (t target) begun() bool { return t&1 != 0 }

// chunks is a list that grows without being copied, which would take several times the room of a long rank.
type chunks[T any] struct {
	all []*[chunkSize]T
	len int32
}

const chunkSize = 1024

func (c *chunks[T]) at(i int32) *T { return &c.all[uint32(i)/chunkSize][uint32(i)%chunkSize] }

func (c *chunks[T]) add(item T) {
	if int(c.len) == len(c.all)*chunkSize {
		c.all = append(c.all, new([chunkSize]T))
	}
	*c.at(c.len) = item
	c.len++
}

func (b *block) begin(rank, line int) {
	b.rank, b.line, b.nodes.len, b.edges.len = rank, line, 0, 0
	b.labels.reset()
}

func (b *block) lineOf(i int32) int { return b.line + int(b.nodes.at(i).line) }

func (b *block) require(from, to int32, begun bool, line int) {
	n, t := b.nodes.at(from), target(to<<1)
	if begun {
		t++
	}
	b.edges.add(edge{t, n.lastEdge, int32(line - b.line)})
	n.lastEdge = b.edges.len
	b.nodes.at(to).needs++
}

// after lists the edges that lead from an operation.
func (b *block) after(i int32) func(yield func(*edge) bool) {
	return func(yield func(*edge) bool) {
		for e := b.nodes.at(i).lastEdge; e != 0 && yield(b.edges.at(e-1)); {
			e = b.edges.at(e - 1).earlier
		}
	}
}

// numberCPUs numbers the cpus as Op.CPU does. If messages are on several, they get one
// of their own, so that no calc holds up those of another cpu; it then returns the first line that has the second.
func (b *block) numberCPUs() (several int) {
	var numbers [256]uint16 // from 1
	used, messages := uint16(0), uint16(0)
	for i := range b.nodes.len {
		if n := b.nodes.at(i); n.kind != ops.Compute && used == 0 {
			used, messages, numbers[n.cpu] = 1, n.cpu, 1
		} else if n.kind != ops.Compute && n.cpu != messages {
			numbers[messages], several = 0, b.lineOf(i)
			break
		}
	}
	for i := range b.nodes.len {
		n := b.nodes.at(i)
		if n.kind != ops.Compute {
			n.cpu = 0
			continue
		}
		if numbers[n.cpu] == 0 {
			used++
			numbers[n.cpu] = used
		}
		n.cpu = numbers[n.cpu] - 1
	}
	b.cpus = max(used, 1)
	return several
}

// turn orders the operations that are freed together, by their kind: Compute, Sleep, Send and Recv.
const turn, turns = "\x02\x02\x00\x01", 3

func (b *block) startsFirst(x, y target) int {
	return cmp.Or(cmp.Compare(turn[b.nodes.at(x.node()).kind], turn[b.nodes.at(y.node()).kind]), cmp.Compare(x, y))
}

// sort puts the operations in an order that their dependencies allow, and reports whether there is one.
func (b *block) sort() bool {
	b.order = slices.Grow(b.order[:0], int(b.nodes.len))
	for i := range b.nodes.len {
		n := b.nodes.at(i)
		if n.unmet = n.needs; n.needs == 0 {
			b.order = append(b.order, i)
		}
	}
	b.roots = len(b.order)
	for i := 0; i < len(b.order); i++ {
		for e := range b.after(b.order[i]) {
			n := b.nodes.at(e.node())
			if n.unmet--; n.unmet == 0 {
				b.order = append(b.order, e.node())
			}
		}
	}
	return len(b.order) == int(b.nodes.len)
}

// cycle describes a cycle among the operations that sort left out, and returns its last line.
func (b *block) cycle() (line int, description string) {
	type need struct {
		*edge
		from int32
	}
	needs := map[int32]need{}
	var at int32
	for from := range b.nodes.len {
		if b.nodes.at(from).unmet > 0 {
			for e := range b.after(from) {
				needs[e.node()], at = need{e, from}, from
			}
		}
	}
	for range len(needs) { // enough steps back to be in a cycle
		at = needs[at].from
	}
	const shown = 8
	var steps []string
	length := 0
	for e := needs[at]; ; e = needs[e.from] {
		here := b.line + int(e.line)
		if length++; length <= shown {
			verb := map[bool]string{false: "requires", true: "irequires"}[e.begun()]
			steps = append(steps, fmt.Sprintf("%s %s %s (line %d)", b.labels.of(e.node()), verb, b.labels.of(e.from), here))
		}
		if line = max(line, here); e.from == at {
			break
		}
	}
	if length > shown {
		steps = append(steps, fmt.Sprintf("and %d more", length-shown))
	}
	return line, strings.Join(steps, ", ")
}
