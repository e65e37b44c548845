package goal

import (
	"errors"
	"io"
	"math"

	"github.com/spf13/afero"

	"weft/lib/mpi/internal/ops"
	"weft/machine/fabric"
	"weft/machine/units"
)

// Begins reports whether a file's first line, other than blank ones, is one that only a schedule would have.
func Begins(line []byte) bool {
	s := scanner{rest: line, line: 1}
	switch string(s.next()) {
	case "num_ranks", "": // nothing but a comment
		return true
	case "rank":
		_, numbered := ops.Whole(s.next())
		return numbered && string(s.next()) == "{"
	}
	return false
}

type reader struct {
	scanner
	schedule *Schedule
	block    block
	inBlock  bool
	// declared is the number of ranks. They are stored as they come, so that a short file cannot ask for much memory.
	declared int
	ranks    []packed
	numbers  []int32 // of those ranks
	seen     []bool
}

// Read reads and checks a whole schedule.
func Read(fsys afero.Fs, path string) (*Schedule, error) {
	r := reader{schedule: &Schedule{file: path}}
	if err := r.read(fsys, false); err != nil {
		return nil, err
	}
	return r.schedule, nil
}

// Ranks reads a schedule only as far as its number of ranks, unless it is too short to have so many.
func Ranks(fsys afero.Fs, path string) (int, error) {
	r := reader{schedule: &Schedule{file: path}}
	err := r.read(fsys, true)
	if info, unknown := fsys.Stat(path); err == nil && unknown == nil && info.Size() < int64(r.declared)*int64(len("rank0{}")) {
		_, err = Read(fsys, path)
	}
	return r.declared, err
}

func (r *reader) read(fsys afero.Fs, onlyCount bool) error {
	lines := ops.NewLines(fsys, r.schedule.file, 1)
	for !onlyCount || r.declared == 0 {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return r.finish()
		} else if err != nil {
			return err
		}
		if r.line = lines.Line(); r.usual(line) {
			continue
		}
		r.rest = line
		if r.statement(); r.err == nil {
			continue
		}
		if lines.Unended() && r.inBlock {
			return lines.Errorf("the file is cut short inside rank %d: %w", r.block.rank, r.err)
		}
		return ops.Errorf(r.schedule.file, r.line, "%w", r.err)
	}
	return nil
}

func (r *reader) finish() error {
	s := r.schedule
	switch {
	case r.comment != 0:
		return ops.Errorf(s.file, r.comment, "this comment is never closed")
	case r.declared == 0:
		return ops.Errorf(s.file, r.line, "the file ends with no num_ranks")
	case r.inBlock:
		return ops.Errorf(s.file, r.line, "the file is cut short inside rank %d, which begins on line %d and has no }", r.block.rank, r.block.line)
	}
	for rank, seen := range r.seen {
		if !seen {
			return ops.Errorf(s.file, r.line, "the file ends without rank %d: it has %d of its %d ranks, and may be cut short", rank, len(r.ranks), r.declared)
		}
	}
	for i := range r.ranks {
		for j := r.numbers[i]; int(j) != i; j = r.numbers[i] {
			r.ranks[i], r.ranks[j], r.numbers[i], r.numbers[j] = r.ranks[j], r.ranks[i], r.numbers[j], j
		}
	}
	s.ranks = r.ranks
	return nil
}

func (r *reader) statement() {
	switch first := r.next(); {
	case len(first) == 0:
	case r.inBlock:
		r.inRank(first)
	case r.declared == 0 && string(first) == "num_ranks":
		r.declared = int(r.number("num_ranks", 1, ops.MaxRanks))
		if r.end(); r.err == nil {
			r.seen = make([]bool, r.declared)
		}
	case r.declared == 0:
		r.unexpected(first, "num_ranks")
	case string(first) == "rank":
		r.openRank()
	default:
		r.unexpected(first, `"rank"`)
	}
}

func (r *reader) openRank() {
	rank := r.number("the rank", 0, int64(r.declared-1))
	if r.expect("{"); r.err != nil {
		return
	}
	if r.seen[rank] {
		r.fail("rank %d comes a second time", rank)
		return
	}
	r.seen[rank], r.inBlock = true, true
	r.block.begin(int(rank), r.line)
	r.statement()
}

func (r *reader) closeRank() {
	b := &r.block
	if r.inBlock = false; !b.sort() {
		var cycle string
		r.line, cycle = b.cycle()
		r.fail("the dependencies of rank %d form a cycle: %s", b.rank, cycle)
		return
	}
	if line := b.numberCPUs(); line != 0 {
		r.schedule.notes.Add(r.schedule.file, line,
			"rank %d has messages on several cpus; on every such rank, one further cpu pays the overheads of them all", b.rank)
	}
	r.ranks, r.numbers = append(r.ranks, b.pack()), append(r.numbers, int32(b.rank))
	r.end()
}

func (r *reader) full() bool {
	return r.block.nodes.len == maxOperations || r.block.edges.len == 4*maxOperations || r.line-r.block.line > math.MaxInt32
}

func (r *reader) inRank(first []byte) {
	if first[0] == '}' {
		r.closeRank()
		return
	}
	if r.full() {
		r.fail("a rank may have at most %d operations, and four times as many dependencies", maxOperations)
		return
	}
	if !isLetter(first[0]) {
		r.unexpected(first, "send, recv, calc or a label")
		return
	}
	before := r.scanner
	switch second := r.next(); string(second) {
	case ":":
		if earlier, used := r.block.labels.find(first); used {
			r.fail("the label %.40s is already used on line %d", first, r.block.lineOf(earlier))
		}
		r.block.labels.add(first, r.block.nodes.len)
		r.operation(r.next())
	case "requires":
		r.dependency(first, false)
	case "irequires":
		r.schedule.irequires = true
		r.dependency(first, true)
	default:
		switch string(first) {
		case "send", "recv", "calc":
			r.scanner = before
			r.operation(first)
		case "rank":
			r.fail("rank %d, which begins on line %d, has no }", r.block.rank, r.block.line)
		default:
			r.fail("%.40q is not send, recv or calc, nor a label with a colon, requires or irequires after it", first)
		}
	}
}

func (r *reader) dependency(first []byte, begun bool) {
	to, from := r.labelled(first), r.labelled(r.next())
	if r.end(); r.err == nil {
		r.block.require(from, to, begun, r.line)
	}
}

func (r *reader) labelled(name []byte) int32 {
	i, found := r.block.labels.find(name)
	if len(name) == 0 {
		r.unexpected(name, "a label")
	} else if !found {
		r.fail("rank %d has no operation with the label %.40q above this line", r.block.rank, name)
	}
	return i
}

func (r *reader) operation(verb []byte) {
	n := node{line: int32(r.line - r.block.line), tag: -ops.Any}
	var least int64
	switch string(verb) {
	case "calc":
		n.kind, n.amount = ops.Compute, r.number("the time in ns", 0, int64(units.Never/units.Nanosecond))
	case "send":
		n.kind = ops.Send
		r.message(&n, "to", least)
	case "recv":
		n.kind, least = ops.Recv, ops.Any
		r.message(&n, "from", least)
	default:
		r.unexpected(verb, "send, recv or calc")
	}
	var given struct{ tag, cpu, nic bool }
	for option := r.next(); len(option) > 0 && r.err == nil; option = r.next() {
		switch {
		case string(option) == "tag" && !given.tag && n.kind != ops.Compute:
			n.tag, given.tag = uint32(r.number("the tag", least, math.MaxUint32-1)-ops.Any), true
		case string(option) == "cpu" && !given.cpu:
			n.cpu, given.cpu = uint16(r.number("cpu", 0, math.MaxUint8)), true
		case string(option) == "nic" && !given.nic && n.kind != ops.Compute:
			if given.nic = true; r.number("nic", 0, math.MaxUint8) != 0 {
				r.schedule.notes.Add(r.schedule.file, r.line, "nic has no effect, here or later: the machine decides which interface a message takes")
			}
		case n.kind == ops.Compute:
			r.unexpected(option, "cpu, once, or the end of the line")
		default:
			r.unexpected(option, "tag, cpu or nic, each once, or the end of the line")
		}
	}
	r.block.nodes.add(n)
}

func (r *reader) message(n *node, preposition string, leastPeer int64) {
	n.amount = r.number("the size in bytes", 0, int64(fabric.MaxMessage))
	r.expect("b")
	r.expect(preposition)
	n.peer = int32(r.number("the other rank", leastPeer, int64(r.declared-1)))
}
