package fluid

import (
	"math"

	"weft/machine/internal/transport"
	"weft/machine/units"
)

// An auditor estimates, from the flows' rates, the queues that packets would build, and what would follow from them.
// It changes no rate. It looks back over the time since it last did, after a number of changes that grows with the
// number of flows, so that its cost for each message is bounded.
type auditor struct {
	engine           *engine
	began, last, now units.Time // the busy spell's start, the last audit, and the last change
	underWay         int        // the messages that have not arrived
	changes          int
	spent            int // the connections looked at, less an allowance for each change
	// latest is of the connection that packets might make end last.
	latest legacy

	// audited are the connections whose flows run, and with TCP also those that wait for acknowledgements.
	audited []*connection

	lanes  []laneShadow // by lane, from the first audit that needs them
	filled []int        // those with an entry
	inputs inputs
	turns  []turn
	memory []float64 // by device: all its queues
	heirs  []legacy  // by node, from the first doubt
}

// A shadow is what a connection's packets would be doing.
type shadow struct {
	// backlog is the bytes that its sender would have sent beyond the flow. They wait at the lane that limits it.
	backlog float64
	at      *lane
	depth   int // of that lane in its route
	input   int // the hop before it
	// rate and unsent are the flow's at the audit, and offered is what the sender's link would let it send.
	rate, unsent, offered float64
	// Of auditor.inputs, waitsIn is the one with its backlog. Its own of auditor.turns are from firstTurn up to endTurn.
	waitsIn, firstTurn, endTurn int32
	backsUp                     bool  // that input would be full, and hold up the link behind it
	lateByPort                  bool  // the turns of ports could make it end last
	doubted                     uint8 // has a bit for each of its doubts that is not zero
	control

	since     units.Time // when it became busy
	inherited legacy
	// ahead is how long the packets in front would have held the present message when it set off.
	ahead  doubt
	doubts [measured]doubt
}

// A control is what the sender's congestion control would have made of them.
type control struct {
	// grown is what slow start has added to TCP's window.
	grown  float64
	marked bool // DCTCP has ended slow start
	// DCQCN has taken these shares from the line rate and the target, and next cuts and rises after these times.
	cut, targetCut, marks, nextCut, nextRise float64
	// contended is how long it has sent into a crowd since the first cut.
	contended float64
	cutAt     *lane
}

// wake follows a rest, which a cut rate and a window outlast.
func (s *shadow) wake(now units.Time) {
	for ; s.doubted != 0; s.doubted &= s.doubted - 1 {
		s.doubts[firstOf(s.doubted)] = doubt{}
	}
	s.since, s.lateByPort, s.inherited, s.backlog = now, false, legacy{began: now}, 0
}

// catchUp comes before any change to the flows. Once a story has been told, others are sought only within a budget.
func (a *auditor) catchUp() {
	if a.changes++; a.engine.world.Now() != a.now || len(a.engine.busy) == 0 {
		a.moveOn()
	}
}

func (a *auditor) moveOn() {
	const flowsForEachChange, finest, freeSteps = 8, 32, 200_000
	e, now := a.engine, a.engine.world.Now()
	if a.now = now; len(e.busy) == 0 {
		a.began, a.last = now, now
		a.forgetQueues()
	} else if a.changes*flowsForEachChange >= len(e.busy) || now-a.last >= (now-a.began)/finest {
		if a.spent -= a.changes / 4; e.notes.findings == nil {
			a.spent = 0
		}
		if a.spent < freeSteps {
			a.audit((now - a.last).Seconds())
		}
		a.last, a.changes = now, 0
	}
}

// audit takes it that the flows have had their present rates for so many seconds.
func (a *auditor) audit(elapsed float64) {
	const stepsInSpell, mostSteps = 24, 64
	e := a.engine
	a.gather()
	if a.spent += len(e.busy); a.calm() || !a.observe() {
		a.forgetQueues()
		return
	}
	a.findInputs()
	step := (a.now - a.began).Seconds() / stepsInSpell
	if a.watchesRates() {
		step = min(step, e.cutGap()/4)
	}
	steps := min(math.Ceil(elapsed/step), mostSteps)
	a.spent += int(steps) * len(e.busy)
	for left := steps - 1; left >= 0; left-- {
		a.advance(elapsed/steps, left*elapsed/steps)
		a.judge(elapsed/steps, left*elapsed/steps)
	}
}

func (a *auditor) gather() {
	e := a.engine
	a.audited = a.audited[:0]
	for i, flowing := range e.flowing {
		if flowing || e.Transport.TCP != nil {
			a.audited = append(a.audited, e.busy[i])
		}
	}
}

func (a *auditor) watchesRates() bool {
	e := a.engine
	return e.Transport.Algorithm == transport.DCQCN && e.Marking.Max > 0 && !e.notes.told[rateCut]
}

// cutGap is the seconds between DCQCN's cuts while marks go on.
func (e *engine) cutGap() float64 {
	return max(e.Transport.DCQCN.NotifyGap, e.Transport.DCQCN.CutInterval, units.Microsecond).Seconds()
}

// calm is a quick way to tell that observe would find nothing: every flow keeps to one path, and is limited by its sender's link.
func (a *auditor) calm() bool {
	e := a.engine
	if e.Transport.TCP != nil {
		return false
	}
	for _, c := range a.audited {
		if c.flow.Bottleneck() != &e.lanes[c.route.Parts[0].Hop].Resource || c.route.Forks || c.shadow.cut > 0 || c.shadow.backlog > 0 {
			return false
		}
	}
	return true
}

// observe reads the flows, and reports whether any would queue or has a cut rate.
func (a *auditor) observe() (trouble bool) {
	e := a.engine
	for _, c := range a.audited {
		s := &c.shadow
		if s.at, s.rate = nil, 0; !c.flow.Running() {
			continue
		}
		parts, narrowest := c.route.Parts, e.narrowest(&c.stream)
		source := &e.lanes[parts[0].Hop]
		s.rate, s.unsent = c.flow.Rate(), c.unsent-c.flowed-e.solver.Done(&c.flow)
		s.offered = max(s.rate, source.Capacity()/float64(source.Flows()))
		if c.sending != nil && c.train.bus > 0 {
			s.offered = max(s.rate, min(s.offered, c.train.wire/c.train.bus/float64(c.sending.Flows())))
		}
		if c.flow.Cap > 0 {
			s.offered = max(s.rate, min(s.offered, c.flow.Cap))
		}
		if narrowest != nil && narrowest != source && narrowest != c.sending {
			s.at, s.depth, s.input = narrowest, parts[len(parts)-1].Depth+1, parts[len(parts)-1].Hop
		}
		for i := 1; i < len(parts); i++ {
			l := &e.lanes[parts[i].Hop]
			if l == s.at {
				s.depth, s.input = parts[i].Depth, parts[i-1].Hop
			}
			if (l == s.at || c.route.Forks && (l.Flows() > 1 || s.at != nil)) && l.to.Switch {
				trouble = true
				c.noteSharing(l)
			}
		}
		trouble = trouble || s.at != nil || s.cut > 0 || s.backlog > 0 || s.marked || c.answersOutranked() != nil
	}
	if !trouble && e.Transport.TCP != nil {
		for _, c := range a.audited {
			c.shadow.grown += float64(c.shadow.rate * (a.now - a.last).Seconds())
		}
	}
	return trouble
}
