package phases

import "weft/machine/units"

// With no barrier, a late message makes its receiver's next one late, and the losses add up along such chains.
// So each node has a second clock, which shows when things would have happened had nothing been shared.

// answerWithin is the part of a message's sending time within which a send that follows its arrival is an answer to it.
const answerWithin = 4

// A node is what the ledger knows of one in the present spell.
type node struct {
	spell          int
	sent, underWay int
	everSent       bool
	// latest is its last send or arrival, and unshared the last that there would have been.
	latest, unshared units.Time
	// heard is the last arrival, to it or from it, since it sent, or 0. A send within prompt of that answers it.
	heard, prompt units.Time
	// Its last send was at sentAt, a period after the one before, and a gap after an arrival.
	sentAt, period, gap units.Time
	// overlapAt is the last instant at which it had several messages under way.
	overlapAt units.Time
	// Its link would have been busy from busyFrom until free.
	busyFrom, free units.Time
}

func (l *Ledger) node(number int) *node {
	if number < len(l.nodes) && l.nodes[number].spell == l.spell.serial {
		return &l.nodes[number]
	}
	return l.renewNode(number)
}

func (l *Ledger) renewNode(number int) *node {
	l.nodes = grown(l.nodes, number)
	n := &l.nodes[number]
	*n = node{spell: l.spell.serial, everSent: n.everSent, overlapAt: -1}
	return n
}

// A Lag is how much sooner a message would have been sent, if its sender waits for what it receives.
type Lag units.Time

func (n *node) send(s *spell, now units.Time) Lag {
	if n.heard > 0 {
		gap, period := now-n.heard, now-n.sentAt
		switch steady := period == n.period; {
		case steady && gap == n.gap: // a clock and an answer look alike
		case !steady && (gap <= n.prompt || gap == n.gap):
			s.answers++
		default:
			s.others++
		}
		n.gap, n.period, n.heard = gap, period, 0
	}
	lag := n.latest - n.unshared
	n.sent, n.everSent = n.sent+1, true
	n.underWay, n.sentAt, n.latest, n.unshared = n.underWay+1, now, now, now-lag
	return Lag(lag)
}

// chain follows the arrival of a message. Besides what it lost to sharing, it took extra for its own reasons.
func (l *Ledger) chain(m *Message, extra units.Time) {
	now, from := l.world.Now(), l.node(int(m.From))
	if from.underWay--; from.underWay > 0 {
		from.overlapAt = now
	}
	if from.overlapAt > m.Posted && (m.Hop == Nowhere || m.Hop == m.Source) {
		extra = 0 // it waited for its sender's other messages, which book does again
	}
	unshared := min(from.book(m.Posted-units.Time(m.Lag), m.Sending).Add(m.Alone).Add(extra), now)
	l.spell.chained = max(l.spell.chained, unshared)
	from.heard, from.prompt = now, m.Sending/answerWithin
	to := l.node(int(m.To))
	to.heard, to.prompt, to.latest, to.unshared = now, m.Sending/answerWithin, now, max(to.unshared, unshared)
}

// lostAlongChains is 0 unless three quarters of the sends answered an arrival. It is a lower bound, since a node
// is taken to need all that it has received, and a message that came early then holds its second clock back.
func (s *spell) lostAlongChains() units.Time {
	const fewest = 8
	if s.answers < fewest || s.answers <= 3*s.others {
		return 0
	}
	return min(s.end-s.chained, s.slowed)
}

// book returns when a message would have started on the node's link. Messages are booked as they arrive, in any order.
func (n *node) book(posted, sending units.Time) (start units.Time) {
	switch {
	case posted >= n.free:
		n.busyFrom, n.free = posted, posted
	case posted.Add(sending) <= n.busyFrom:
		return posted
	case posted < n.busyFrom:
		n.busyFrom, n.free = posted, n.free-(n.busyFrom-posted)
	}
	start, n.free = n.free, n.free.Add(sending)
	return start
}
