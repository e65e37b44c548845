package mxn

import (
	"io"
	"slices"
	"strings"

	"weft/machine/fabric"
)

// Between programs, the elements of a large pair go as a fabric.Bulk. Fresh memory costs several times as much as a copy, so the
// source packs them into a buffer that it uses again, and the destination writes them into its cells as they come.

// leastBulk is the size from which that pays.
const leastBulk = 32 << 10

// A payload is a pair's elements, as the source held them when its job began. It has one of the two forms, or neither for sizes only.
type payload struct {
	text string
	bulk store
}

func (j *job) pack(from *Part, turn int) payload {
	m, q := j.member, j.route.inTurn(turn)
	if from.data.spec.SizesOnly || from.bytesOf(q) < leastBulk || !from.data.port.machine.Nodes()[j.peerNode(q)-1].Remote {
		return payload{text: from.pack(j.course.plan, q)}
	}
	if m.spareFor != j.route {
		m.spare, m.spareFor = make([]store, len(j.route.legs)), j.route
	}
	buffer := m.spare[turn]
	if m.spare[turn] = nil; buffer == nil {
		buffer = from.empty().allocate(q.size)
	}
	from.cells().packInto(buffer, j.course.plan, q)
	return payload{bulk: buffer}
}

// reclaim keeps the buffer of a pair for the next transfer. The destination has acknowledged it, so nothing reads it any more.
func (j *job) reclaim(turn int) {
	if buffer := j.payloads[turn].bulk; buffer != nil {
		j.member.spare[turn] = buffer
	}
}

// A landing takes a Bulk as it arrives. It writes into the cells of a job, or if it has none, gathers the bytes.
type landing struct {
	label     fabric.Encoded
	job       *job
	stretches [][]byte // the cells that are still to be written, in order
	gathered  strings.Builder
}

func (v *servers) openBulk(from *fabric.Node, label fabric.Encoded, size int) io.Writer {
	l := &landing{label: label}
	if m, err := decodeMessage(label); err == nil && m.Elements != nil { // otherwise its receiver will object
		l.job, l.stretches = v.station.placeFor(from.ID, m, size)
	}
	if l.job == nil {
		const trusted = 1 << 30 // a false size must not take all memory
		l.gathered.Grow(min(size, trusted))
	} else {
		l.job.landings++
	}
	return l
}

func (m *member) halfWritten() bool { return m.job != nil && m.job.landings > 0 }

// placeFor finds the cells that the elements of a message fill. It finds none unless those would be unpacked as soon as
// they had come, in long stretches, and with nothing else to write to the part before them.
func (s *station) placeFor(from int, m *message, size int) (*job, [][]byte) {
	at, l := s.sites[m.Conn], m.Elements
	if at == nil || at.released || at.orders < m.Orders || slices.ContainsFunc(l.After, s.lacks) {
		return nil, nil
	}
	own := at.member(destination, l.Ranks[destination])
	if own == nil {
		return nil, nil
	}
	j, part := own.job, own.part
	turn, found := j.turnOf(l)
	if !found || !j.opened || j.stages[turn] == settled || j.course.plan.sums() || part.data.spec.SizesOnly {
		return nil, nil
	}
	q := j.route.inTurn(turn)
	rival := func(other *member) bool { return other != own && other.side == destination && other.job != nil }
	if from != j.peerNode(q) || size != part.bytesOf(q) || slices.ContainsFunc(part.members, rival) {
		return nil, nil
	}
	if stretches := part.cells().stretches(j.course.plan, q); stretches != nil {
		return j, stretches
	}
	return nil, nil
}

func (s *station) lacks(m mark) bool {
	return s.sites[m.Conn] != nil && s.sites[m.Conn].orders < m.Orders
}

// Write drops what comes after a release, since the cells are their owner's again.
func (l *landing) Write(piece []byte) (int, error) {
	if l.job == nil {
		return l.gathered.Write(piece)
	}
	for rest := piece; len(rest) > 0 && l.job.member.job == l.job; {
		n := copy(l.stretches[0], rest)
		if rest, l.stretches[0] = rest[n:], l.stretches[0][n:]; len(l.stretches[0]) == 0 {
			l.stretches = l.stretches[1:]
		}
	}
	return len(piece), nil
}
