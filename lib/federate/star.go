package federate

import (
	"fmt"
	"math"

	"weft/lib/fm"
	"weft/lib/internal/wire"
	"weft/lib/tm"
	"weft/machine/fabric"
)

// hub is the rank that gathers a star's answers.
const hub = 0

// star is a calculator with few hops and messages. It has one round open at a time.
//
// A federate sends its answer to the hub, and behind its events to each federate that it has sent any since its last answer. The round
// ends at a federate that has all the answers, or else has the hub's result and the answers that were sent to it. It then has all the
// events from before those answers, so their stamps need not lower the bound. What such an event may do is wake a federate that waits for
// its next event, sooner than it has answered. That one then sends no earlier than the stamp plus its own lookahead.
//
// The hub tells the others that a round has begun, except those that held the last bound. They answer unasked once their promises rise.
type star struct {
	view    *view
	handler int
	self    int
	peers   []starPeer // by rank in the circle

	round    int
	tallies  [2]tally // of this round and the next, which a quicker federate may have begun
	last     instant  // the result of the round before
	least    float64  // the earliest stamp sent since this federate's last answer
	written  []int    // the other ranks that it has sent events since then
	settling bool
	messages int
}

type starPeer struct {
	sent, received int // events
	covered        int // those sent before this federate's last answer
	next           int // the first round that the peer's answer has not come for
	// These are by round, as the tallies are. Of another federate, only the hub knows them.
	promise [2]instant
	told    [2]int // the answers that others have sent to the peer
}

// outlook is what one federate, or several together, may yet send.
type outlook struct {
	promise instant
	// least is the earliest stamp sent since the round before, and reaction the least lookahead of those that an event may wake.
	least, reaction float64
}

func (o outlook) with(other outlook) outlook {
	return outlook{o.promise.min(other.promise), min(o.least, other.least), min(o.reaction, other.reaction)}
}

func (o outlook) bound() instant {
	return o.promise.min(instant{time: o.least}.plus(instant{time: o.reaction}))
}

// tally is what a federate knows of a round.
type tally struct {
	outlook
	answers, due int  // those that it has, its own included, and those that it needs
	begun        bool // some federate has answered
	known        bool // this one has answered, or deferred
	announced    bool // by the hub
}

func (s *star) newTally() tally {
	return tally{outlook: outlook{forever(), math.Inf(1), math.Inf(1)}, due: len(s.peers)}
}

func newStar(v *view) (s *star, err error) {
	s = &star{view: v, self: v.endpoint.Rank(), peers: make([]starPeer, len(v.circle.ranks)), least: math.Inf(1), last: forever()}
	s.tallies = [2]tally{s.newTally(), s.newTally()}
	s.handler, err = v.endpoint.Register(fm.Handler{Name: "federate rounds (star)", Extract: s.extract})
	return s, err
}

func (s *star) Tag() tm.Tag           { return 0 }
func (s *star) Counters() tm.Counters { return tm.Counters{Rounds: s.round, Messages: s.messages} }

func (s *star) sent(stamp float64, ranks []int) error {
	for _, rank := range ranks {
		s.writeTo(rank)
		s.peers[rank].sent++
		s.least = min(s.least, stamp)
	}
	return nil
}

// writeTo makes sure that the next answer goes to a rank.
func (s *star) writeTo(rank int) {
	if p := &s.peers[rank]; p.sent == p.covered && rank != s.self {
		s.written = append(s.written, rank)
	}
}

func (s *star) received(_ eventHeader, from int) error {
	if s.peers[from].received++; from == s.self {
		s.settle()
	}
	return nil
}

func (s *star) post(to int, m starMessage) {
	m.round = s.round
	s.messages++
	s.view.endpoint.PostTo(s.handler, fabric.Message{Data: m.encode()}, to)
}

func (s *star) start(promise instant) error {
	answer := starMessage{kind: starAnswer, outlook: outlook{promise, s.least, math.Inf(1)}}
	if t := &s.view.timeline; t.asking && t.request.NextEvent {
		answer.reaction = t.lookahead.time
	}
	if s.self != hub {
		s.writeTo(hub)
	} else if len(s.peers) == 2 { // the hub's answer then does for the result, and comes sooner
		s.writeTo(hub + 1)
	}
	for _, rank := range s.written {
		m, p := answer, &s.peers[rank]
		if m.count, p.covered = p.sent, p.sent; rank == hub {
			m.told = s.written
		}
		s.post(rank, m)
	}
	answer.told = s.written
	s.count(s.round, s.self, &answer)
	own := &s.peers[s.self]
	own.covered, s.least, s.written = own.sent, math.Inf(1), s.written[:0]
	s.tallies[s.round%2].known = true
	s.settle()
	return nil
}

func (s *star) count(round, from int, answer *starMessage) {
	t := &s.tallies[round%2]
	t.outlook, t.begun = t.with(answer.outlook), true
	t.answers++
	s.peers[from].promise[round%2], s.peers[from].next = answer.promise, round+1
	for i := 0; s.self == hub && i < len(answer.told); i++ {
		s.peers[answer.told[i]].told[round%2]++
	}
}

func (s *star) extract(arrived *fm.Message) error {
	var room [mostInAStar]int
	m, err := decodeStarMessage(arrived.Body.Data, len(s.peers), room[:0])
	if err == nil && !s.inTurn(arrived.Rank, &m) {
		err = fmt.Errorf("its message of round %d is out of turn", m.round)
	}
	if err != nil {
		return wire.Refusal(s.view.node, arrived.From, err)
	}
	switch t := &s.tallies[m.round%2]; m.kind {
	case starStart:
		t.begun = true
	case starResult:
		t.outlook, t.due = t.with(m.outlook), m.count+1
	case starAnswer:
		// A sender that has evicted this federate may have dropped events. Then the round must not end here.
		if s.peers[arrived.Rank].received >= m.count {
			s.count(m.round, arrived.Rank, &m)
		}
	}
	s.settle()
	return nil
}

func (s *star) inTurn(from int, m *starMessage) bool {
	switch {
	case from == s.self || m.round < s.round || m.round > s.round+1:
		return false
	case m.kind == starAnswer:
		return m.round >= s.peers[from].next
	case m.kind == starResult:
		return from == hub && m.round < s.peers[s.self].next && m.count < len(s.peers)
	}
	return from == hub
}

// held says whether a federate held the last bound.
func (s *star) held(rank int) bool {
	return s.last != forever() && !s.last.less(s.peers[rank].promise[(s.round+1)%2])
}

// settle does all that the messages so far allow. It never nests, so rounds that follow each other do not deepen the stack.
func (s *star) settle() {
	if s.settling {
		return
	}
	s.settling = true
	defer func() { s.settling = false }()
	for own := &s.peers[s.self]; ; {
		switch t := &s.tallies[s.round%2]; {
		case !t.known && (t.begun || s.held(s.self)):
			if t.known = true; s.view.accepts() {
				s.view.start()
			}
		case s.self == hub && t.begun && !t.announced:
			t.announced = true
			s.announce()
		case t.answers >= t.due && own.next > s.round && own.received >= own.covered:
			s.finish(t)
		default:
			return
		}
	}
}

func (s *star) announce() {
	for rank := hub + 1; rank < len(s.peers); rank++ {
		if p := &s.peers[rank]; p.next <= s.round && p.told[s.round%2] == 0 && !s.held(rank) {
			s.post(rank, starMessage{kind: starStart})
		}
	}
}

func (s *star) finish(t *tally) {
	for rank := hub + 1; s.self == hub && rank < len(s.peers); rank++ {
		told := &s.peers[rank].told[s.round%2]
		if *told < len(s.peers)-1 {
			s.post(rank, starMessage{kind: starResult, count: *told, outlook: t.outlook})
		}
		*told = 0
	}
	s.last, *t = t.bound(), s.newTally()
	s.round++
	s.view.done(tm.Bound[instant]{Time: s.last}, s.round-1)
}
