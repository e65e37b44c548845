package t9000

import (
	"fmt"

	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// transport is a node as the carrier of its eager messages.
type transport Node

func (t *transport) Transmit(p *sim.Process, transfer *fabric.Transfer) {
	n, to := (*Node)(t), transfer.To.Model.(*Node)
	transfer.ChargeSender(p, n.design.inout)
	l := n.eager[to]
	if l == nil {
		if n.eager == nil {
			n.eager = map[*Node]*eagerLink{}
		}
		l = new(eagerLink)
		l.stream = stream{from: n, to: to, choice: n.index + to.index, user: l}
		n.eager[to] = l
	}
	l.waiting.Push(queuedTransfer{transfer, p.World().Now(), l.stream.extraDelay(p), p.High(), originOf(p)})
	l.startNext()
}

func (t *transport) Receive(p *sim.Process, transfer *fabric.Transfer) {
	transfer.ChargeReceiver(p, t.design.inout, &t.cluster.latency)
}

// An eagerLink is the virtual link that carries one node's eager messages to another. Its input is always posted.
type eagerLink struct {
	stream  stream
	waiting sim.FIFO[queuedTransfer]
	current *fabric.Transfer
	// storing holds the messages that are on their way into the receiver's memory, the last until storedAt.
	storing  sim.FIFO[*fabric.Transfer]
	storedAt units.Time
}

type queuedTransfer struct {
	*fabric.Transfer
	since, delay units.Time
	high         bool
	origin       string
}

func (l *eagerLink) startNext() {
	if l.current != nil || l.waiting.Len() == 0 {
		return
	}
	next := l.waiting.Pop()
	next.Split.SourceQueue += l.stream.from.cluster.world.Now() - next.since
	l.current, l.stream.origin = next.Transfer, next.origin
	l.stream.start(next.Message, next.high, next.Split, next.delay)
}

func (l *eagerLink) input() (posted, high bool) { return true, l.stream.high }

func (l *eagerLink) offered() {}

func (l *eagerLink) delivered(message fabric.Message, split probe.Split, at units.Time) {
	w := l.stream.to.cluster.world
	l.storedAt = max(l.storedAt, at)
	split.Receiver += l.storedAt - at
	l.current.Message, l.current.Split = message, split
	l.storing.Push(l.current)
	w.After(l.storedAt-w.Now(), l)
}

// Fire is a message's arrival in the receiver's memory.
func (l *eagerLink) Fire() { l.storing.Pop().Arrive() }

// finished goes on to the next message. After a loss, that stands for the software that resets the virtual link.
func (l *eagerLink) finished() {
	const mostListed = 10
	s, c := &l.stream, l.stream.from.cluster
	if !s.delivered {
		if c.lost++; len(c.losses) < mostListed {
			c.losses = append(c.losses, fmt.Sprintf("a message of %v from %s to %s never arrived: %s",
				s.message.Size(), s.from.node.Name, s.to.node.Name, s.loss))
		}
		l.current.Drop()
	}
	s.abandon()
	l.current = nil
	l.startNext()
}
