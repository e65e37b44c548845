package packet

import (
	"weft/machine/internal/carry"
	"weft/machine/units"
)

// mostCredits keeps the count of a huge buffer's blocks in 32 bits.
const mostCredits = 1 << 30

// A credit is some blocks of an InfiniBand input, and when the sender learns that they are free.
type credit struct {
	at     units.Time
	blocks int32
}

func blocks(frame int32) int32 { return (frame + carry.Block - 1) / carry.Block }

// affords reports whether the sender knows of room for a frame.
func (l *lane) affords(frame int32, now units.Time) bool {
	for l.returns.Len() > 0 && l.returns.At(0).at <= now {
		l.credits += l.returns.Pop().blocks
	}
	return l.credits >= blocks(frame)
}

// spend pays for a packet that has just started. A host with no limits frees its buffer as each tail comes in.
func (l *lane) spend(p *packet) {
	if l.credits -= blocks(p.frame); l.port.delivers {
		l.free(p, l.port.freeAt.Add(l.port.delay))
	}
}

// free returns the credits of a packet that will have left the lane's input at the given time.
// It does nothing for a lane that has none, or for the nil lane of a packet that is still in its host.
func (l *lane) free(p *packet, leaves units.Time) {
	if l != nil && l.credited {
		l.sendCredit(credit{leaves.Add(l.port.delay), blocks(p.frame)})
	}
}

func (l *lane) sendCredit(c credit) {
	// An input feeds several outputs at once, so a later packet may leave sooner.
	i := l.returns.Len()
	for l.returns.Push(c); i > 0 && l.returns.At(i-1).at > c.at; i-- {
		*l.returns.At(i), *l.returns.At(i - 1) = *l.returns.At(i - 1), c
	}
	if o := l.port; l.blocked {
		o.engine.bringForward(&o.wake, max(c.at, o.freeAt))
	}
}

// An inputQueue holds one InfiniBand input's packets for one output. It exists while it has any.
type inputQueue struct {
	queue
	out *lane
	// next follows it in the output's turns, and sibling among the input's queues.
	next, sibling *inputQueue
}

// turns lists the inputs that have packets for an output, which takes one from each in turn.
type turns struct{ head, tail *inputQueue }

func (t *turns) append(q *inputQueue) {
	if q.next = nil; t.head == nil {
		t.head = q
	} else {
		t.tail.next = q
	}
	t.tail = q
}

func (t *turns) push(out *lane, p *packet) {
	in, e := &p.came.input, out.port.engine
	q := in.queues
	for q != nil && q.out != out {
		q = q.sibling
	}
	if q == nil {
		if q = e.spareQueues; q == nil {
			q = new(inputQueue)
		}
		e.spareQueues = q.next
		q.out, q.sibling, in.queues = out, in.queues, q
		t.append(q)
	}
	q.push(p)
	in.held += units.Size(p.frame)
}

func (t *turns) pop(out *lane) *packet {
	q := t.head
	t.head = q.next
	p := q.pop()
	in, e := &p.came.input, out.port.engine
	if in.held -= units.Size(p.frame); q.head != nil {
		t.append(q)
		return p
	}
	place := &in.queues
	for *place != q {
		place = &(*place).sibling
	}
	*place, q.next, e.spareQueues = q.sibling, e.spareQueues, q
	return p
}
