package fluid

import (
	"math/bits"

	"weft/machine/internal/phases"
	"weft/machine/units"
)

// A story is told if it could change one connection's time by the first share, that of a chain of messages by the second,
// or the end of a busy spell by the third.
const (
	ofItsOwnTime = 0.3
	ofItsChain   = 0.15
	ofTheSpell   = 0.04
)

// A doubt is the seconds by which a story might move the end of a connection, and where.
type doubt struct {
	seconds float64
	at      *lane
	phases.Flow
}

// A legacy is all the doubts of a chain of messages, each of which was sent soon after the one before had arrived.
// A program's rounds make such chains, and doubts too small to tell of in one round add up along them.
type legacy struct {
	doubt        // its place is that of the chief story
	story        story
	began, ended units.Time
}

// left is what remains of the seconds at a later time.
func (l *legacy) left(now units.Time) float64 { return l.seconds - (now - l.ended).Seconds() }

// doubt adds to a story's effect on the connection.
func (c *connection) doubt(s story, seconds float64, at *lane) {
	if d := &c.shadow.doubts[s]; seconds > 0 {
		*d, c.shadow.doubted = doubt{d.seconds + float64(seconds), at, c.pair()}, c.shadow.doubted|1<<s
	}
}

// firstOf is the first of a set of stories, which has a bit for each.
func firstOf(set uint8) story { return story(bits.TrailingZeros8(set)) }

// legacy adds up a connection's doubts. Some stories only let a message end sooner, which matters if it is passed on
// to another. Doubts that are bounds, and those of a chain, which partly cancel, count for less than their seconds.
func (s *shadow) legacy(now units.Time, passedOn bool) legacy {
	const ofABound, ofAChain = 0.6, 0.5
	l, most, all := s.inherited, s.inherited.seconds, s.inherited.seconds
	if !passedOn {
		all *= ofAChain
	}
	for set := s.doubted; set != 0; set &= set - 1 {
		kind := firstOf(set)
		seconds := s.doubts[kind].seconds
		if !passedOn && (kind == inStep || kind == byPort && !s.lateByPort) {
			continue
		}
		if kind == tooShort {
			seconds *= ofABound
		}
		if all += float64(seconds); seconds > most {
			l.doubt, l.story, most = s.doubts[kind], kind, seconds
		}
	}
	l.seconds, l.ended = all, now
	return l
}

// arrived weighs a message, since a run may end before its acknowledgement, and leaves its doubts to the receiver.
func (a *auditor) arrived(c *connection) {
	a.underWay--
	a.catchUp()
	if a.weigh(c); !c.shadow.inDoubt() {
		return
	}
	node, now := c.to, a.now
	l := c.shadow.legacy(now, true)
	if l.seconds == 0 {
		return
	}
	if a.heirs == nil {
		a.heirs = make([]legacy, len(a.engine.graph.Nodes))
	}
	if l.seconds > a.heirs[node].left(now) {
		a.heirs[node] = l
	}
}

// posted takes it that a message may have waited for the last to reach its sender.
func (a *auditor) posted(c *connection) {
	if a.underWay++; a.heirs == nil {
		return
	}
	l, s, now := &a.heirs[c.from], &c.shadow, a.engine.world.Now()
	if more := l.left(now) - s.legacy(now, true).seconds; more > 0 {
		seconds := s.inherited.seconds + more
		s.inherited = *l
		s.inherited.seconds = seconds
	}
}

func (s *shadow) inDoubt() bool { return s.doubted != 0 || s.inherited.seconds != 0 }

func (a *auditor) weighDoubts(s *shadow) {
	e, tolerated := a.engine, ofItsOwnTime*(a.now-s.since).Seconds()
	for set := s.doubted &^ (1<<tooShort | 1<<inStep); set != 0; set &= set - 1 {
		if kind := firstOf(set); !e.notes.told[kind] && s.doubts[kind].seconds > tolerated {
			e.tellDoubt(kind, &s.doubts[kind])
		}
	}
	if l := s.legacy(a.now, false); l.seconds > max(a.latest.left(a.now), 0) {
		a.latest = l
	}
	if l := &s.inherited; l.seconds > ofItsChain*(a.now-l.began).Seconds() {
		e.tellDoubt(l.story, &l.doubt)
	}
}

// weigh follows the end of one of a connection's messages, or of all of them.
func (a *auditor) weigh(c *connection) {
	e, s := a.engine, &c.shadow
	if s.inDoubt() {
		a.weighDoubts(s)
	}
	l, end := &a.latest, a.now
	if len(e.busy) > 0 {
		end += c.back
	}
	if a.underWay == 0 && l.left(a.now) > ofTheSpell*(end-min(a.began, l.began)).Seconds() {
		e.tellDoubt(l.story, &l.doubt)
	}
	if len(e.busy) == 0 {
		a.latest = legacy{}
	}
}
