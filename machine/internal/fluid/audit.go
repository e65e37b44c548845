package fluid

import (
	"math"

	"weft/machine/internal/carry"
	"weft/machine/internal/spread"
	"weft/machine/internal/transport"
	"weft/machine/units"
)

// A story is told if it could change one connection's time by the first share, or the end of a busy spell by the second.
const (
	ofItsOwnTime = 0.25
	ofTheSpell   = 0.05
)

// An auditor estimates, from the flows' rates, the queues that packets would build, and what would follow from them.
// It changes no rate. It looks back over the time since it last did, after a number of changes that grows with the
// number of flows, so that its cost for each message is bounded.
type auditor struct {
	engine           *engine
	began, last, now units.Time // the busy spell's start, the last audit, and the last change
	changes          int
	// latest is the connection that packets might make end last, with its seconds from the spell's start.
	latest      doubt
	latestStory story

	lanes  []laneShadow // by lane, from the first audit that needs them
	filled []*lane      // those with an entry
	inputs map[[2]int]input
	memory []float64 // by device: all its queues
}

// A doubt is the seconds by which a story might move the end of a connection, and where.
type doubt struct {
	seconds  float64
	at       *lane
	from, to int
}

// A shadow is what a connection's packets would be doing.
type shadow struct {
	since  units.Time // when it became busy
	doubts [measured]doubt
	// backlog is the bytes that its sender would have sent beyond the flow. They wait at the lane that limits it.
	backlog float64
	at      *lane
	depth   int // of that lane in its route
	input   int // the hop before it
	// rate and unsent are the flow's at the audit, and offered is what the sender's link would let it send.
	rate, unsent, offered float64

	// grown is what slow start has added to TCP's window.
	grown float64
	// DCQCN has taken these shares from the line rate and the target, and next cuts and rises after these times.
	cut, targetCut, marks, nextCut, nextRise float64
	cutAt                                    *lane
}

// A laneShadow is the same for a lane.
type laneShadow struct {
	listed bool
	queue  float64
	bursts float64 // what the flows in that queue would send before they heard of it
	inputs int
	// nearest and farthest bound the depths at which it limits flows.
	nearest, farthest int
	// hog is the slowest flow that crosses it and is limited further on, and stuck the slowest whose backlog reaches back to it.
	hog, stuck *connection
}

// An input is the flows that one lane limits, and that come to it by one hop.
type input struct {
	flows   int
	backlog float64
}

// catchUp comes before any change to the flows.
func (a *auditor) catchUp() {
	const flowsForEachChange, finest = 8, 32
	e := a.engine
	now, fresh := e.world.Now(), e.world.Now() != a.now
	if a.now, a.changes = now, a.changes+1; len(e.busy) == 0 {
		a.began, a.last = now, now
	} else if fresh && (a.changes*flowsForEachChange >= len(e.busy)*(1+4*len(e.notes.findings)) || now-a.last >= (now-a.began)/finest) {
		a.audit((now - a.last).Seconds())
		a.last, a.changes = now, 0
	}
}

// audit takes it that the flows have had their present rates for so many seconds.
func (a *auditor) audit(elapsed float64) {
	const stepsInSpell, mostSteps = 24, 64
	if !a.observe() {
		return
	}
	e := a.engine
	step := (a.now - a.began).Seconds() / stepsInSpell
	if a.watchesRates() {
		step = min(step, e.cutGap()/4)
	}
	steps := min(math.Ceil(elapsed/step), mostSteps)
	for left := steps - 1; left >= 0; left-- {
		a.advance(elapsed/steps, left*elapsed/steps)
		a.judge(elapsed/steps, left*elapsed/steps)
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

// observe reads the flows, and reports whether any would queue or has a cut rate.
func (a *auditor) observe() (trouble bool) {
	e := a.engine
	for _, c := range e.busy {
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
		if narrowest != nil && narrowest != source && narrowest != c.sending {
			s.at, s.depth, s.input = narrowest, parts[len(parts)-1].Depth+1, parts[len(parts)-1].Hop
		}
		for i := 1; i < len(parts); i++ {
			l := &e.lanes[parts[i].Hop]
			if l == s.at {
				s.depth, s.input = parts[i].Depth, parts[i-1].Hop
			}
			if l.to.Switch && (l == s.at || c.route.Forks && l.Flows() > 1 && l.wanted > 0.8*l.Capacity()) {
				trouble = true
				c.noteSharing(l, l == s.at)
			}
		}
		trouble = trouble || s.at != nil || s.cut > 0 || s.backlog > 0
	}
	if !trouble && e.Transport.TCP != nil {
		for _, c := range e.busy {
			c.shadow.grown += float64(c.shadow.rate * (a.now - a.last).Seconds())
		}
	}
	return trouble
}

func (a *auditor) lane(l *lane) *laneShadow {
	s := &a.lanes[l.ID]
	if !s.listed {
		s.listed, s.nearest, a.filled = true, math.MaxInt, append(a.filled, l)
	}
	return s
}

// advance moves the backlogs on by a step that ended so many seconds ago, and adds them up.
func (a *auditor) advance(step, ago float64) {
	e := a.engine
	if a.lanes == nil {
		a.lanes, a.memory, a.inputs = make([]laneShadow, len(e.lanes)), make([]float64, len(e.graph.Switches)), map[[2]int]input{}
	}
	for _, l := range a.filled {
		if a.lanes[l.ID] = (laneShadow{}); l.from.Switch {
			a.memory[l.from.Number] = 0
		}
	}
	a.filled = a.filled[:0]
	clear(a.inputs)
	for _, c := range e.busy {
		s := &c.shadow
		if s.rate == 0 && s.at == nil {
			continue
		}
		sends := min(s.offered, (1-s.cut)*e.lanes[c.route.Parts[0].Hop].Capacity())
		if s.backlog += float64((sends - s.rate) * step); s.backlog < 0 && s.cut > 0 {
			c.doubt(rateCut, -s.backlog/s.rate, s.cutAt)
		}
		s.backlog = min(max(s.backlog, 0), s.unsent+float64(s.rate*ago))
		burst := s.backlog
		if e.Transport.TCP != nil {
			s.backlog = min(s.backlog, max(c.shadowWindow()-float64(s.rate*c.trip), 0))
			burst = min(s.backlog, e.initialWindow())
		}
		if s.at == nil {
			continue
		}
		l, key := a.lane(s.at), [2]int{s.at.ID, s.input}
		l.queue, l.bursts, l.nearest, l.farthest = l.queue+s.backlog, l.bursts+burst, min(l.nearest, s.depth), max(l.farthest, s.depth)
		if e.Classes[c.class].Lossless {
			in := a.inputs[key]
			if a.inputs[key] = (input{in.flows + 1, in.backlog + s.backlog}); in.flows == 0 {
				l.inputs++
			}
		}
	}
	for _, l := range a.filled {
		s := &a.lanes[l.ID]
		if e.Transport.Algorithm == transport.DCTCP && e.Marking.Max > 0 { // slow start doubles the queue once more after the first mark
			s.queue = min(s.queue, 2*float64(e.Marking.Max)+s.bursts)
		}
		if l.from.Switch {
			a.memory[l.from.Number] += s.queue
		}
	}
	for _, c := range e.busy {
		if c.shadow.at != nil {
			a.markUpstream(c)
		}
	}
}

// markUpstream tells the lanes that a connection crosses before the one that limits it.
func (a *auditor) markUpstream(c *connection) {
	s, full := &c.shadow, a.backsUp(c)
	for _, part := range c.route.Parts {
		if part.Depth >= s.depth {
			return
		}
		l := a.lane(&a.engine.lanes[part.Hop])
		if l.hog == nil || s.rate < l.hog.shadow.rate {
			l.hog = c
		}
		if full && (l.stuck == nil || s.rate < l.stuck.shadow.rate) {
			l.stuck = c
		}
	}
}

// backsUp reports whether the input at which a connection waits would be full, and hold up the link behind it.
func (a *auditor) backsUp(c *connection) bool {
	s := &c.shadow
	return a.engine.Classes[c.class].Lossless && a.inputs[[2]int{s.at.ID, s.input}].backlog > a.engine.lossless(s.at)
}

// lossless is the most that an input holds for a lane before it stops its sender.
func (e *engine) lossless(l *lane) float64 {
	switch {
	case e.Kind == carry.InfiniBand:
		return float64(e.SwitchBuffer)
	case e.PauseThreshold > 0 && l.from.Switch:
		return float64(e.PauseThreshold)
	case e.PortBuffer > 0:
		return float64(e.PortBuffer) / float64(max(l.Flows(), 1))
	}
	return e.auditor.room(l)
}

// room is the length to which an Ethernet queue may grow, given the others of its switch.
func (a *auditor) room(l *lane) float64 {
	e := a.engine
	switch {
	case !l.from.Switch:
		return float64(carry.HostBuffer)
	case e.PortBuffer > 0:
		return float64(e.PortBuffer)
	}
	size := float64(e.SharedBuffer)
	if size == 0 {
		size = float64(carry.DefaultSharedBuffer(len(l.from.Ports)))
	}
	if e.Lossless() {
		size -= float64(len(l.from.Ports)) * float64(e.HeadroomFor(l.link.rate, l.link.delay, 1))
	}
	if a.memory != nil {
		size -= a.memory[l.from.Number]
	}
	return max(size, 0) * min(e.BufferAlpha, 1e3)
}

// judge works out what the queues would do to each connection in a step.
func (a *auditor) judge(step, ago float64) {
	e := a.engine
	for _, c := range e.busy {
		if c.barred || c.sent == c.messages.Len() {
			continue
		}
		if c.shadow.at != nil {
			a.judgeQueue(c, step)
		}
		if c.shadow.rate > 0 {
			a.judgeNeighbours(c, step)
		}
		if e.Transport.TCP != nil {
			a.judgeWindow(c, step)
		} else if c.shadow.rate > 0 && a.watchesRates() {
			a.judgeRate(c, step, c.shadow.backlog < c.shadow.unsent+float64(c.shadow.rate*ago))
		}
	}
}

// judgeQueue looks at the queue in which a connection would wait.
func (a *auditor) judgeQueue(c *connection, step float64) {
	const margin = 0.7 // of a buffer, for all that the estimate leaves out
	e, s := a.engine, &c.shadow
	l, lossless, full := &a.lanes[s.at.ID], e.Classes[c.class].Lossless, a.backsUp(c)
	switch {
	case e.notes.told[overflow]:
	case !lossless && l.queue > margin*a.room(s.at):
		e.notes.add(overflow, "the queue at %s would outgrow its buffer, and drop packets, which can cost timeouts", s.at.name())
	case full && e.Kind != carry.InfiniBand && e.Headroom > 0 && e.Headroom < e.HeadroomNeeded(e.lanes[s.input].link.rate, e.lanes[s.input].link.delay, 1):
		e.notes.add(overflow, "the queue at %s would pause its inputs, whose headroom is too small, so packets could be dropped", s.at.name())
	}
	if flows := s.at.Flows(); full && !c.route.Forks && len(e.Classes) == 1 && s.at.link != nil && s.rate > 0 {
		byInput := float64(flows) / float64(l.inputs*a.inputs[[2]int{s.at.ID, s.input}].flows)
		if l.inputs > 1 && math.Abs(float64(flows)*s.rate/s.at.Capacity()-1) < 0.01 {
			c.doubt(byPort, step*math.Abs(byInput-1), s.at)
		}
	}
	// A flow takes all its links at once, while packets from nearby would have passed before the others came.
	if s.at.Flows() > 1 {
		lead := float64(float64(l.farthest-l.nearest)*(c.route.Delay.Seconds()/float64(c.route.switches+1))) + c.train.first/c.route.speed/2
		c.doubt(tooShort, min(step*(1-s.rate/s.offered), lead-s.doubts[tooShort].seconds), s.at)
	}
}

// judgeNeighbours looks for slower flows that would keep a connection from what they leave it.
func (a *auditor) judgeNeighbours(c *connection, step float64) {
	e, rate := a.engine, c.shadow.rate
	held, crowded := rate, rate
	var root, place *lane
	for i, part := range c.route.Parts {
		l, shared := &a.lanes[part.Hop], &e.lanes[part.Hop]
		if l.stuck != nil && l.stuck.class == c.class && l.stuck.shadow.rate < held {
			held, root = l.stuck.shadow.rate, l.stuck.shadow.at
		}
		if even := shared.Capacity() / float64(shared.Flows()); l.hog != nil && l.hog.class == c.class && (i == 0 || !c.route.Forks) && even < crowded {
			crowded, place = max(even, l.hog.shadow.rate), shared
		}
	}
	if root != nil {
		c.doubt(spreads, step*(1-held/rate), root)
	} else if place != nil {
		c.doubt(byArrival, step*(1-crowded/rate), place)
	}
}

func (c *connection) shadowWindow() float64 { return c.engine.initialWindow() + c.shadow.grown }

// judgeWindow asks whether slow start would keep up with a connection's rate, when its data and acknowledgements queue.
func (a *auditor) judgeWindow(c *connection, step float64) {
	s := &c.shadow
	var queued, longest float64
	var place *lane
	for _, parts := range [...][]spread.Part{c.route.Parts, c.answers} {
		for _, part := range parts {
			l := &a.engine.lanes[part.Hop]
			wait := part.Share * a.lanes[part.Hop].queue / l.Capacity()
			if queued += wait; wait > longest {
				longest, place = wait, l
			}
		}
	}
	rate := s.rate
	if place != nil && rate == 0 {
		c.doubt(slowAcks, step*queued/(c.trip+queued), place)
	} else if place != nil {
		usual := min(rate, c.shadowWindow()/c.trip)
		allowed := min(rate, c.shadowWindow()/(c.trip+queued))
		c.doubt(slowAcks, step*(1-allowed/usual), place)
		rate *= allowed / usual
	}
	s.grown += float64(rate * step)
}

// judgeRate follows DCQCN at its worst: each cut takes the most that it may, and only fast recovery raises the rate.
func (a *auditor) judgeRate(c *connection, step float64, sending bool) {
	const enoughMarks = 0.3 // expected, for the first to be taken as sure
	e, s := a.engine, &c.shadow
	k, p := &e.Marking, &e.Transport.DCQCN
	for _, part := range c.route.Parts[1:] {
		if over := a.lanes[part.Hop].queue - float64(k.Min); over > 0 && sending {
			chance := 1.0
			if span := float64(k.Max - k.Min); over < span {
				chance = k.Probability * over / span
			}
			s.marks, s.cutAt = s.marks+part.Share*chance*s.offered*step/e.fullPacket(), &e.lanes[part.Hop]
		}
	}
	s.nextCut, s.nextRise = s.nextCut-step, s.nextRise-step
	switch {
	case s.marks > enoughMarks && s.nextCut <= 0:
		s.targetCut, s.cut = s.cut, 1-float64((1-s.cut)*(1-p.MaxCut))
		s.marks, s.nextCut, s.nextRise = 0, e.cutGap(), p.RateTimer.Seconds()
	case s.cut > 0 && s.nextRise <= 0:
		if s.cut, s.nextRise = (s.cut+s.targetCut)/2, p.RateTimer.Seconds(); s.cut < 0.01 {
			s.cut = 0
		}
	}
}

// doubt adds to a story's effect on the connection.
func (c *connection) doubt(s story, seconds float64, at *lane) {
	if d := &c.shadow.doubts[s]; seconds > 0 {
		*d = doubt{d.seconds + seconds, at, c.from, c.to}
	}
}

// weigh follows the end of one of a connection's messages, or of all of them.
func (a *auditor) weigh(c *connection) {
	e, s := a.engine, &c.shadow
	own, spell, all, chief := (a.now - s.since).Seconds(), (a.now - a.began).Seconds(), 0.0, spreads
	for kind := range measured {
		d := &s.doubts[kind]
		if d.seconds > ofItsOwnTime*own && kind != tooShort {
			e.tellDoubt(kind, d)
		}
		// Where ports take turns the link stays full, so the last flow ends no later.
		if kind != byPort {
			if all += d.seconds; d.seconds > s.doubts[chief].seconds {
				chief = kind
			}
		}
	}
	if all > 0 && spell+all > a.latest.seconds {
		a.latest, a.latestStory = s.doubts[chief], chief
		a.latest.seconds = spell + all
	}
	if len(e.busy) == 0 {
		if a.latest.seconds > (1+ofTheSpell)*spell {
			e.tellDoubt(a.latestStory, &a.latest)
		}
		a.latest = doubt{}
	}
}
