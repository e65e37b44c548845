package wormhole

import (
	"weft/machine/dslink"
	"weft/machine/units"
)

// block is the tokens that one FCT pays for.
const block = dslink.CreditTokens

// earlyTokens is how far into a packet a gap left by the packets before it can still be felt downstream.
const earlyTokens = 2 * block

// hop is a packet's passage over one channel, or its way out of the last
// buffer. Its tokens are numbered from 0, the end token last.
type hop struct {
	packet     *Packet
	channel    *channel // nil when the tokens go to a terminal or nowhere
	prev, next *hop     // upstream and downstream, in the same packet
	behind     *hop     // the next packet in the far buffer
	// sink is set when nothing stores the tokens, so that they need no credit.
	sink       bool
	first      int64 // the channel's number for token 0
	length     int64
	cut, added int64 // tokens of prev that were left out, and tokens put in front
	need       int64 // tokens that the far end reads before it acts

	// runs has the times of the tokens before planned, as if each had already
	// come from upstream. Waiting for upstream never holds back any credit, so
	// it is only added where a true time is needed.
	runs    []run
	planned int64
	settled int64      // tokens whose time in runs is already the true one
	ready   units.Time // when the wire can start the next token
	wire    units.Time // spent on the planned tokens since from
	starved units.Time // planned waits for upstream since from
	from    units.Time

	grant  units.Time
	header units.Time // when the needed tokens have arrived, or never until known
	late   units.Time // how much of that was a wait for credit
	body   units.Time // when the last data token has left
	tail   units.Time // when the end token starts, or never until known
	end    units.Time // how long it takes
	delay  units.Time // of the cable, when the tokens crossed it

	firstRuns [2]run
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

// newHop adds a hop to the front of a packet. It starts now.
func (p *Packet) newHop(c *channel, now units.Time) *hop {
	h := p.net.spareHop
	if h == nil {
		h = &hop{}
		h.runs = h.firstRuns[:]
	}
	p.net.spareHop = h.prev
	h.packet, h.channel, h.prev, h.next, h.behind = p, c, p.front, nil, nil
	h.sink, h.cut, h.added = c == nil, p.cut, p.added
	h.runs, h.planned, h.settled, h.wire, h.starved = h.runs[:0], 0, 0, 0, 0
	h.grant, h.from, h.ready, h.header, h.tail = now, now, now, never, never
	p.front, p.cut, p.added = h, 0, 0
	if h.prev != nil {
		h.prev.next = h
		h.length = h.prev.length - h.cut + h.added
	} else {
		h.length = int64(len(p.Header) + p.Size + 1)
	}
	return h
}

// start takes the packet at the head of the upstream buffer, and sets it moving.
func (h *hop) start() {
	if h.prev != nil {
		input := h.prev.channel
		input.head, input.drain, input.inputFree = h.prev.behind, h, never
		if h.cut > 0 {
			input.makeRoom(h.prev.first, h.cut, &run{at: h.grant}, h.channel)
		}
	}
	h.plan()
	h.propagate()
}

// propagate lets the credit that h has just planned move the worms behind it.
func (h *hop) propagate() {
	if h.prev != nil {
		if input := h.prev.channel; input.freeAt == never && input.holder.plan() {
			input.holder.propagate()
		}
	}
	h.resolve()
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
	c := h.channel
	next, limit := h.first+h.planned, min(h.first+h.length, c.limit)
	if next >= limit {
		return false
	}
	pace := c.pace(h, limit-next)
	h.delay = c.delay
	if h.prev != nil && c.token > h.prev.channel.token {
		for ; next < limit && h.planned < h.settled+earlyTokens; next++ {
			h.awaitUpstream()
			h.planUpTo(next+1, pace)
		}
	}
	h.planUpTo(limit, pace)
	c.busyUntil = h.ready
	return true
}

// awaitUpstream delays the next token until it has arrived. A wire that is slower than
// the one before it never makes up for such a wait, so the wait must be in its plan.
func (h *hop) awaitUpstream() {
	upstream := h.planned + h.cut - h.added
	if h.planned >= h.added && upstream < min(h.prev.planned, h.prev.length-1) {
		wait := max(0, h.prev.arrivalOf(upstream)-h.ready)
		h.ready, h.starved = h.ready+wait, h.starved+wait
	}
}

// planUpTo plans the tokens before the channel's token number limit.
func (h *hop) planUpTo(limit int64, pace units.Time) {
	c, spent := h.channel, 0
	for next := h.first + h.planned; next < limit; next = h.first + h.planned {
		for spent < len(c.credits) && c.credits[spent].limit <= next {
			spent++
		}
		switch {
		case spent == len(c.credits):
			h.add(limit-next, pace, block*pace)
		case c.credits[spent].first > next:
			h.add(min(limit, c.credits[spent].first)-next, pace, block*pace)
		default:
			h.spend(&c.credits[spent], min(limit, c.credits[spent].limit), pace)
		}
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
	if from := max(r.first, h.added); from < h.planned {
		shift := h.prev.first + h.cut - h.added
		r.first += shift
		h.prev.channel.makeRoom(from+shift, h.planned-from, &r, h.channel)
	}
}

func (r *run) continuesAs(next *run) bool {
	return r.pace == next.pace && r.step == next.step && r.step == block*r.pace && r.time(next.first) == next.at
}

// makeRoom notes that count tokens leave the buffer at the given times. The last of each block earns an FCT.
func (c *channel) makeRoom(first, count int64, leaving *run, into *channel) {
	earner := first | (block - 1)
	limit := (first+count)&^(block-1) + c.buffer
	if earner >= first+count {
		return
	}
	fcts := credit{earner + 1 - block + c.buffer, limit, leaving.time(earner), leaving.step, into}
	c.limit = limit
	c.reverse.owe(&fcts)
	fcts.at += c.end + c.delay
	if c.freeAt != never {
		// No token is shorter than an end token, so credit that beats that pace cannot matter.
		soonest := max(c.freeAt, c.now())
		if fcts.at <= soonest+units.Time(fcts.first-c.sent)*c.end &&
			fcts.time(limit-block) <= soonest+units.Time(limit-block-c.sent)*c.end {
			return
		}
	}
	c.credits = append(c.credits, fcts)
}

func (h *hop) runOf(token int64) *run {
	i := len(h.runs) - 1
	for h.runs[i].first > token {
		i--
	}
	return &h.runs[i]
}

// startOf is the true time at which a planned token starts.
func (h *hop) startOf(token int64) units.Time {
	at := h.runOf(token).time(token)
	if h.prev == nil || token < h.settled || token < h.added {
		return at
	}
	upstream := token + h.cut - h.added
	if upstream < h.prev.need {
		return at // it was here before the grant
	}
	return max(at, h.prev.arrivalOf(upstream))
}

// arrivalOf is the true time at which a planned token is wholly in the far buffer.
func (h *hop) arrivalOf(token int64) units.Time {
	if token == h.length-1 {
		return h.tail + h.end + h.delay
	}
	return h.startOf(token) + h.runOf(token).pace + h.delay
}

// resolve works out the times that others wait for, once the tokens that decide them are planned.
func (h *hop) resolve() {
	if h.tail == never && h.planned == h.length && (h.prev == nil || h.prev.tail != never) {
		h.resolveTail()
	}
	if h.sink {
		return
	}
	if h.header == never {
		h.resolveHeader()
	}
	c := h.channel
	if c.link.noise != nil {
		c.link.noise.expose(h)
	}
	if c.watchdog != nil {
		c.watchdog.watch(h)
	}
}

func (h *hop) resolveHeader() {
	last := min(h.need, h.length) - 1
	if last >= h.planned || last == h.length-1 && h.tail == never {
		return
	}
	r := h.runOf(last)
	h.header = h.arrivalOf(last)
	h.late = max(0, r.time(last)-h.from-h.starved-units.Time(last-h.settled)*r.pace)
	if h.channel.head == h {
		h.channel.offer()
	}
}

func (h *hop) resolveTail() {
	c, prev, last := h.channel, h.prev, h.length-1
	r := &h.runs[len(h.runs)-1]
	planned := r.time(last)
	h.tail, h.body, h.end = planned, 0, 0
	if c != nil {
		h.end = c.end
		if last > 0 {
			before := h.runOf(last - 1)
			h.body = before.time(last-1) + before.pace
		}
		if prev != nil && last > h.added && last > h.settled {
			h.body = max(h.body, prev.body+prev.delay+c.token)
		}
	}
	if prev != nil {
		h.tail = max(h.tail, h.body, prev.tail+prev.end+prev.delay)
		prev.channel.inputFree = h.tail + h.end
		prev.channel.offer()
	}
	if c != nil {
		if !h.sink {
			c.sent = h.first + h.length
		}
		c.pendingBusy, c.pendingStall = h.wire-r.pace+h.end, planned+r.pace-h.from-h.wire-h.starved
		c.freeFrom(h.tail + h.end)
	}
	if h.sink {
		h.scheduleFinish()
	}
}

func (h *hop) scheduleFinish() {
	c, p := h.channel, h.packet
	if c == nil {
		c = h.prev.channel
	}
	p.finish.Init(finishRank+c.number, (*finishing)(p))
	p.net.world.Schedule(&p.finish, h.tail+h.end)
}
