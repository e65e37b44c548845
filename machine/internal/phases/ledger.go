// Package phases finds the phases in a network's traffic, and what the sharing of links cost each.
//
// A spell lasts while some sizeable message is under way, and is a phase if its senders start together. Each message
// has a time at which it would have arrived had it shared nothing. The phase lost as much as its last real arrival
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
	// sentIn has the latest spell in which each node sent.
	sentIn []int
	spell  spell
	totals totals
}

type spell struct {
	serial, underWay int
	// starts has the time of each sender's first message.
	starts []units.Time
	// end is the latest arrival, and unshared the latest that there would have been.
	end, unshared units.Time
	blamed        []*link
}

// New returns an empty ledger, which asks for names only when it is read.
func New(w *sim.World, hopName, nodeName func(int) string) *Ledger {
	return &Ledger{world: w, hopName: hopName, nodeName: nodeName}
}

// Begin says that a node has given the network a sizeable message. End or Abandon follows, once.
func (l *Ledger) Begin(from int) {
	s := &l.spell
	if s.underWay++; s.underWay == 1 {
		*s = spell{serial: s.serial + 1, underWay: 1, starts: s.starts[:0], blamed: s.blamed[:0]}
	}
	if l.sentIn = grown(l.sentIn, from); l.sentIn[from] != s.serial {
		l.sentIn[from], s.starts = s.serial, append(s.starts, l.world.Now())
	}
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
func (l *Ledger) End(m Message) {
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
	if m.Hop != Nowhere && m.Hop != m.Source && l.link(m.Hop).sharedWith(m.Flow, m.Posted) {
		lost = max(min(now-start.Add(m.Alone), m.Slowed), 0)
	}
	if lost > 0 {
		at := l.link(m.Hop)
		if at.late.arrived == 0 {
			s.blamed = append(s.blamed, at)
		}
		at.late = lateMessage{m.Flow, m.Posted, now, lost}
	}
	s.unshared = max(s.unshared, now-lost)
	l.leaveSpell()
}

// Abandon ends a message that will not arrive.
func (l *Ledger) Abandon() {
	l.spell.unshared = l.world.Now()
	l.leaveSpell()
}

func (l *Ledger) leaveSpell() {
	s := &l.spell
	if s.underWay--; s.underWay == 0 {
		s.end = l.world.Now()
		l.totals.add(s)
	}
}
