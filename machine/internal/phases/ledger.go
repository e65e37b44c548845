// Package phases finds the phases in a network's traffic, and what the sharing of links cost each.
//
// A spell lasts while some sizeable message is under way, and is a phase if its senders start together, or nearly all take part.
// Each message has a time at which it would have arrived had it shared nothing. The phase lost as much as its last real arrival
// came after the last of those. Engines number their nodes, and the directions of their links as hops, from 0.
package phases

import (
	"weft/machine/sim"
	"weft/machine/units"
)

// Sizeable reports whether a message is large enough to count. Smaller ones are taken for barriers and requests.
func Sizeable(size units.Size) bool { return size > 1<<10 }

// Nowhere is the hop of a message that lost no time.
const Nowhere = -1

// A Flow is a pair of nodes.
type Flow struct{ From, To int32 }

// A Ledger is one network's. Its memory follows the number of links and nodes, and it has no events.
type Ledger struct {
	world             *sim.World
	hopName, nodeName func(int) string
	links             []*link // by hop, made when they are first used
	nodes             []node
	spell             spell
	totals            totals
	// senders counts the nodes that have ever sent.
	senders int
	// All the messages have taken so many picoseconds and lost so many of them, most at the worst link.
	taken, slowed float64
	worst         *link
}

type spell struct {
	serial, underWay int
	// opener is the node that sent first. Of all the messages, no node sent more than steps.
	opener, messages, steps int
	// starts has the time of each sender's first message.
	starts []units.Time
	// end is the latest arrival, and unshared the latest that there would have been.
	end, unshared units.Time
	blamed        []*link
	origin        sharing // of the first of them
	// chained is what unshared is if the nodes wait for each other. Answers counts the sends that suggest so, and others those that do not.
	chained         units.Time
	answers, others int
	// slowed is what all the messages have lost.
	slowed units.Time
}

// New returns an empty ledger, which asks for names only when it is read.
func New(w *sim.World, hopName, nodeName func(int) string) *Ledger {
	return &Ledger{world: w, hopName: hopName, nodeName: nodeName, totals: totals{costs: map[int]cost{}}}
}

// Begin says that a node has given the network a sizeable message. End or Abandon follows, once.
func (l *Ledger) Begin(from int) Lag {
	s := &l.spell
	if s.underWay++; s.underWay == 1 {
		*s = spell{serial: s.serial + 1, underWay: 1, opener: from, starts: s.starts[:0], blamed: s.blamed[:0]}
	}
	now, n := l.world.Now(), l.node(from)
	if n.sent == 0 {
		s.starts = append(s.starts, now)
	}
	if !n.everSent {
		l.senders++
	}
	s.messages, s.steps = s.messages+1, max(s.steps, n.sent+1)
	return n.send(s, now)
}

func grown[T any](list []T, index int) []T {
	if index < len(list) {
		return list
	}
	return append(list, make([]T, index+1-len(list))...)
}

// A Message is what an engine knows of one that has just arrived.
type Message struct {
	Flow
	Posted units.Time
	Lag    Lag
	// Source is the hop by which it left. On idle links it holds that one for Sending and its slowest for
	// Streaming, and has arrived after Alone.
	Source                    int
	Sending, Streaming, Alone units.Time
	Loss
}

// A Loss is the most time that a message can have lost to other flows, and the hop where it lost most.
type Loss struct {
	Slowed units.Time
	Hop    int
}

// A sender is what a source link would have done in this spell, had its messages shared nothing further on.
type sender struct {
	free units.Time
	// The last message was to this node, which it reached at arrived. The next may start at pairFree, and inherits its loss if it waited for it.
	to                int32
	pairFree, arrived units.Time
	loss              Loss
}

// End counts a message's arrival. Waiting for its sender's other messages is the sender's own doing, and no loss.
// It may change the message's Loss.
func (l *Ledger) End(m *Message) {
	now, s, from := l.world.Now(), &l.spell, &l.link(m.Source).sender
	start := max(m.Posted, from.free)
	if from.free = start.Add(m.Sending); from.to == m.To && m.Posted < from.arrived {
		start = max(start, from.pairFree)
		if from.loss.Slowed > m.Slowed {
			m.Hop = from.loss.Hop
		}
		m.Slowed = m.Slowed.Add(from.loss.Slowed)
	}
	from.to, from.pairFree, from.arrived, from.loss = m.To, start.Add(m.Streaming), now, m.Loss
	var lost units.Time
	if m.Slowed > 0 && m.Hop != Nowhere && m.Hop != m.Source && l.link(m.Hop).sharedWith(m.Flow, m.Posted) {
		lost = max(min(now-start.Add(m.Alone), m.Slowed), 0)
	}
	if l.taken += float64(now - min(start, now)); lost > 0 {
		l.blame(m, lost)
	}
	s.unshared, s.slowed = max(s.unshared, now-lost), s.slowed.Add(lost)
	l.chain(m, max(now-lost-start.Add(m.Alone), 0))
	l.leaveSpell()
}

func (l *Ledger) blame(m *Message, lost units.Time) {
	s, k := &l.spell, l.link(m.Hop)
	k.late = lateMessage{l.world.Now(), lost}
	if k.noteSharing(m.Flow, m.Posted); k.slowed == 0 {
		if s.blamed = append(s.blamed, k); len(s.blamed) == 1 {
			s.origin = k.sharing.clone()
		}
	}
	k.slowed, k.everSlowed, l.slowed = k.slowed.Add(lost), k.everSlowed+float64(lost), l.slowed+float64(lost)
	if l.worst == nil || k.everSlowed > l.worst.everSlowed {
		l.worst = k
	}
}

// Abandon ends a message that will not arrive.
func (l *Ledger) Abandon() {
	l.spell.unshared, l.spell.chained = l.world.Now(), l.world.Now()
	l.leaveSpell()
}

func (l *Ledger) leaveSpell() {
	s := &l.spell
	if s.end, s.underWay = l.world.Now(), s.underWay-1; s.underWay == 0 {
		l.totals.add(s, l.senders)
	}
}
