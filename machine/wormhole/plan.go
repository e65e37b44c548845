package wormhole

import (
	"weft/machine/dslink"
	"weft/machine/units"
)

const (
	// block is the tokens that one FCT pays for.
	block = dslink.CreditTokens
	// earlyTokens is how far into a packet a gap left by the packets before it can still be felt downstream.
	earlyTokens = 2 * block
)

// schedule has the times of a hop's tokens before planned, as if each had already
// come from upstream. Waiting for upstream never holds back any credit, so
// it is only added where a true time is needed.
type schedule struct {
	runs    []run
	planned int64
	settled int64 // tokens whose time in runs is already the true one
	// reach is how many tokens the packet's rearmost hop can be ahead of this one.
	reach   int64
	ready   units.Time // when the wire can start the next token
	from    units.Time // the grant, or when the hop was last planned again
	wire    units.Time // spent on the planned tokens since then
	starved units.Time // planned waits for upstream since then
	late    units.Time // the header's wait for credit
	// These have been added to the channel's times of the same name, though part of them may lie in the future.
	busy, stalled units.Time

	firstRuns [3]run
}

// run gives the times of tokens from first on: one every pace, and a block every step.
type run struct {
	first          int64
	at, pace, step units.Time
}

func (r *run) time(token int64) units.Time {
	offset := uint64(token - r.first)
	return r.at + units.Time(offset/block)*r.step + units.Time(offset%block)*r.pace
}

// credit says that the FCTs for a channel's tokens from first to limit arrive one every step.
type credit struct {
	first, limit int64
	at, step     units.Time
	source       *channel // that the buffer emptied into, if any
}

func (c *credit) time(token int64) units.Time {
	return c.at + units.Time(uint64(token-c.first)/block)*c.step
}

// beginSchedule gives a hop a schedule with no tokens planned.
func (h *hop) beginSchedule() {
	if h.schedule == nil {
		h.schedule = &schedule{}
		h.runs = h.firstRuns[:]
	}
	h.whole, h.runs, h.planned, h.settled = false, h.runs[:0], 0, 0
	h.ready, h.from, h.wire, h.starved, h.late = h.grant, h.grant, 0, 0, 0
	h.busy, h.stalled = 0, 0
	switch prev := h.prev; {
	case h.sink || h.channel.watched || h.cut|h.added != 0 || prev != nil && prev.whole:
		h.reach = h.length
	case prev != nil:
		h.reach = prev.reach + prev.channel.buffer
	default:
		h.reach = 0
	}
}

// canWait reports whether planning can be left until more credit has come,
// because no hop of the packet could yet reach its end and free a wire.
func (h *hop) canWait() bool {
	front := h.packet.front
	return h.planned >= earlyTokens+maxLookahead && !front.whole && front.reach < front.length &&
		h.channel.limit-h.first+h.reach < h.length
}

// plan times every further token whose credit is known, and reports whether there was one.
func (h *hop) plan() bool {
	if h.sink {
		pace := h.sinkPace()
		planning := h.planned < h.length
		if planning {
			h.add(h.length-h.planned, pace, block*pace)
		}
		return planning
	}
	if h.follows {
		return h.follow()
	}
	c := h.channel
	next, limit := h.first+h.planned, min(h.first+h.length, c.limit)
	if next >= limit {
		return false
	}
	if c.slower {
		// FCTs stretch only the tokens that go while they fall due. Spread wider, they would leave no room for later ones.
		among := int64(float64(c.dueUntil-max(h.ready, c.now())) * (1 - c.share) / float64(c.token))
		if among >= block && next+among+block < limit {
			h.planEvenly(next, next+among)
			next += among
		}
	}
	h.planEvenly(next, limit)
	return true
}

// planEvenly plans the channel's tokens from next to limit, at one pace.
func (h *hop) planEvenly(next, limit int64) {
	c := h.channel
	pace := c.pace(max(h.ready, c.now()), limit-next, min(limit, h.first+h.length-1)-next, h.planned == 0)
	h.delay = c.delay
	if h.prev != nil && c.token > h.prev.channel.token {
		for ; next < limit && h.planned < h.settled+earlyTokens; next++ {
			h.awaitUpstream()
			h.planUpTo(next+1, pace)
		}
	}
	h.planUpTo(limit, pace)
	c.busyUntil = h.ready
}

// awaitUpstream delays the next token until it has arrived. A wire that is slower than
// the one before it never makes up for such a wait, so the wait must be in its plan.
func (h *hop) awaitUpstream() {
	prev, token := h.prev, h.upstream(h.planned)
	if h.planned >= int64(h.added) && token < prev.length-1 && (prev.whole || token < prev.planned) {
		h.await(prev.arrivalOf(token), 0)
	}
}

// planUpTo plans the tokens before the channel's token number limit.
func (h *hop) planUpTo(limit int64, pace units.Time) {
	c := h.channel
	for i := range c.credits {
		fcts, next := &c.credits[i], h.first+h.planned
		if !fcts.holdsBack(next, limit, h.ready, pace) {
			continue
		}
		if fcts.first > next {
			h.add(fcts.first-next, pace, block*pace)
		}
		h.spend(fcts, min(limit, fcts.limit), pace)
	}
	if next := h.first + h.planned; next < limit {
		h.add(limit-next, pace, block*pace)
	}
	c.forgetCredit(limit)
}

// holdsBack reports whether the FCTs come too late for any of the tokens from next to limit, going one every pace from start.
func (c *credit) holdsBack(next, limit int64, start, pace units.Time) bool {
	if c.step <= block*pace && c.at <= start+units.Time(c.first-next)*pace {
		return false // the first is in time, and they come no more slowly than they are spent
	}
	first, last := max(c.first, next), min(c.limit, limit)-1
	late := func(token int64) bool { return c.time(token) > start+units.Time(token-next)*pace }
	// Their times lie on a line, so the blocks at the ends decide. The first may be only part of one.
	return first <= last && (late(first) || late(min(first|(block-1)+1, last)) || late(max(last&^(block-1), first)))
}

// forgetCredit drops the FCTs that only pay for tokens before limit.
func (c *channel) forgetCredit(limit int64) {
	spent := 0
	for spent < len(c.credits) && c.credits[spent].limit <= limit {
		spent++
	}
	if spent > 0 {
		c.credits = c.credits[:copy(c.credits, c.credits[spent:])]
	}
}

func (h *hop) sinkPace() units.Time {
	switch t := h.packet.terminal; {
	case h.channel != nil:
		return h.channel.token
	case t != nil && t.pace > 0:
		return t.pace
	}
	return h.prev.channel.token
}

// spend plans the tokens up to limit, which all depend on one series of FCTs.
// They go at the wire's pace until they catch up with it, and then a block for each FCT.
func (h *hop) spend(fcts *credit, limit int64, pace units.Time) {
	next := h.first + h.planned
	before := h.ready + units.Time(limit-next)*pace
	h.ready = max(h.ready, fcts.time(next))
	caughtUp, step := next&^(block-1)+block, max(fcts.step, block*pace)
	lead := h.ready + units.Time(caughtUp-next)*pace - fcts.time(caughtUp)
	if gain := step - block*pace; lead >= 0 && gain == 0 {
		caughtUp = limit
	} else if lead > 0 {
		caughtUp += block * int64((lead+gain-1)/gain)
	}
	h.add(min(caughtUp, limit)-next, pace, block*pace)
	if caughtUp < limit {
		h.ready = fcts.time(caughtUp)
		h.add(limit-caughtUp, pace, step)
	}
	if h.ready > before {
		h.channel.blame(fcts.source, h.ready-before)
	}
}

// add plans count tokens from h.ready on, and tells the upstream buffer when they leave it.
func (h *hop) add(count int64, pace, step units.Time) {
	r := run{h.planned, h.ready, pace, step}
	if last := len(h.runs) - 1; last < 0 || !h.runs[last].continuesAs(&r) {
		h.runs = append(h.runs, r)
	}
	h.planned += count
	h.ready = r.time(h.planned-1) + pace
	h.wire += units.Time(count) * pace
	if h.prev == nil {
		return
	}
	if from := max(r.first, int64(h.added)); from < h.planned {
		shift := h.prev.first + h.upstream(0)
		if first, count := from+shift, h.planned-from; earnsFCT(first, count) {
			h.prev.channel.makeRoom(first, count, r.time((first|(block-1))-shift), step, h.channel)
		}
	}
}

func (r *run) continuesAs(next *run) bool {
	return r.pace == next.pace && r.step == next.step && r.step == block*r.pace && r.time(next.first) == next.at
}

// earnsFCT reports whether count tokens include the last of a block.
func earnsFCT(first, count int64) bool { return first&(block-1)+count >= block }

// makeRoom notes that count tokens, which earn an FCT, leave the buffer. The last of their first block leaves at the
// given time, and then a block every step.
func (c *channel) makeRoom(first, count int64, at, step units.Time, into *channel) {
	t := c.channelType
	first, limit := first&^(block-1)+t.buffer, (first+count)&^(block-1)+t.buffer
	now, arrives := t.world.Now(), at+t.creditDelay
	c.limit = limit
	// No token is shorter than an end token, so credit that beats that pace cannot matter.
	soonest, more := max(c.freeAt, now)+units.Time(first-c.sent)*t.end, units.Time(uint64(limit-first)/block-1)
	if c.freeAt == never || t.stepped || arrives+max(0, more*(step-block*t.end)) > soonest {
		c.credits = append(c.credits, credit{first, limit, arrives, step, into})
	}
	if t.stepped {
		c.reverse.stepper.arm()
		return
	}
	if t.fct > t.end { // FCTs take much of the other wire, so they must not fall due sooner than their tokens can come
		step = max(step, block*c.drain.prev.slowestPace())
	}
	c.reverse.owe(first, limit, at, step, now, t.fct)
}
