package wormhole

import (
	"weft/machine/probe"
	"weft/machine/units"
)

// hop is a packet's passage over one channel, or its way out of the last
// buffer. Its tokens are numbered from 0, the end token last.
type hop struct {
	packet  *Packet
	channel *channel // nil when the tokens go to a terminal or nowhere
	prev    *hop     // upstream, in the same packet
	behind  *hop     // the next packet in the far buffer
	first   int64    // the channel's number for token 0
	length  int64
	need    int64 // tokens that the far end reads before it acts

	// sink is set when nothing stores the tokens, so that they need no credit.
	sink bool
	// whole is set when the tokens go one every pace from grant on. The schedule is then out of date.
	whole bool
	// follows is set on a stepper's wire and downstream of one.
	follows    bool
	cut, added int16 // tokens of prev that were left out, and tokens put in front

	grant  units.Time
	pace   units.Time
	header units.Time // when the needed tokens have arrived, or never until known
	body   units.Time // when the last data token has left
	tail   units.Time // when the end token starts, or never until known
	end    units.Time // how long it takes
	delay  units.Time // of the cable, when the tokens crossed it
	*schedule
}

// blankHop takes a hop that is not in use.
func (n *Network) blankHop() *hop {
	h := n.spareHop
	if h == nil {
		return &hop{}
	}
	n.spareHop = h.prev
	return h
}

// newHop adds a hop to the front of a packet.
func (p *Packet) newHop(c *channel, grant units.Time) *hop {
	h := p.net.blankHop()
	h.packet, h.channel, h.prev, h.behind = p, c, p.front, nil
	h.sink, h.whole, h.follows, h.cut, h.added = c == nil, true, false, int16(p.cut), int16(p.added)
	h.grant, h.header, h.tail = grant, never, never
	if p.front != nil {
		h.length = p.front.length - int64(p.cut-p.added)
	} else {
		h.length, p.rear = int64(len(p.Header)+p.Size+1), h
	}
	p.front, p.cut, p.added = h, 0, 0
	return h
}

// upstream is prev's number for one of h's tokens.
func (h *hop) upstream(token int64) int64 { return token + int64(h.cut-h.added) }

// start takes the packet at the head of the upstream buffer, and sets it moving.
func (h *hop) start() {
	if h.prev != nil {
		h.leave(h.prev.channel)
	}
	h.beginSchedule()
	h.follows = h.mustFollow()
	h.plan()
	h.propagate()
}

// leave takes the packet off the head of the upstream buffer. The tokens that it loses go at once.
func (h *hop) leave(input *channel) {
	prev := h.prev
	input.head, input.drain, input.inputFree = prev.behind, h, never
	if cut := int64(h.cut); earnsFCT(prev.first, cut) {
		input.makeRoom(prev.first, cut, h.grant, 0, h.channel)
	}
}

// propagate lets the credit that h has just planned move the worms behind it.
func (h *hop) propagate() {
	if h.prev != nil {
		h.prev.channel.useCredit()
	}
	h.resolve()
}

// useCredit plans what the holder's new credit allows.
func (c *channel) useCredit() {
	if c.freeAt != never {
		return
	}
	if h := c.holder; !h.canWait() && h.plan() {
		h.propagate()
	} else if h.follows && c.watchdog != nil {
		c.watchdog.watch(h)
	}
}

// timeOf is when a token is planned to start, and how long it takes.
func (h *hop) timeOf(token int64) (start, length units.Time) {
	if h.whole {
		return h.grant + units.Time(token)*h.pace, h.pace
	}
	i := len(h.runs) - 1
	for h.runs[i].first > token {
		i--
	}
	return h.runs[i].time(token), h.runs[i].pace
}

// spanOf is timeOf with any wait for the token to come from upstream.
func (h *hop) spanOf(token int64) (start, length units.Time) {
	start, length = h.timeOf(token)
	if h.prev == nil || h.follows || !h.whole && token < h.settled || token < int64(h.added) || h.upstream(token) < h.prev.need {
		return start, length
	}
	return max(start, h.prev.arrivalOf(h.upstream(token))), length
}

// arrivalOf is when a planned token is wholly in the far buffer. Only a hop that follows may be asked of any other.
func (h *hop) arrivalOf(token int64) units.Time {
	if h.follows && token >= h.planned {
		return never
	}
	if token == h.length-1 {
		return h.tail + h.end + h.delay
	}
	start, length := h.spanOf(token)
	return start + length + h.delay
}

// slowestPace is the average time for a token on the slowest wire so far.
func (h *hop) slowestPace() (pace units.Time) {
	for ; h != nil; h = h.prev {
		c := h.channel
		pace = max(pace, c.token, c.sustained, c.fct/block)
	}
	return pace
}

// headerWait is how long the header waited for credit.
func (h *hop) headerWait() units.Time {
	if h.whole {
		return 0
	}
	return h.late
}

// countHeader divides the time from the grant to the header's arrival among the parts of the packet's Delay.
func (h *hop) countHeader(delay *probe.Split) {
	late := h.headerWait()
	crossing := h.header - h.grant - late
	if h.delay > 0 {
		latency := min(h.channel.latency, crossing) // the rate may have changed since
		delay.Switching += latency
		crossing -= latency
	}
	delay.Wire += crossing
	delay.Blocked += late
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
	if c := h.channel; c.watched {
		if c.link.noise != nil {
			c.link.noise.expose(h)
		}
		if c.watchdog != nil {
			c.watchdog.watch(h)
		}
	}
	if h.follows {
		h.lead()
	}
}

func (h *hop) resolveHeader() {
	h.expand()
	last := min(h.need, h.length) - 1
	if last >= h.planned || last == h.length-1 && h.tail == never {
		return
	}
	planned, pace := h.timeOf(last)
	h.header = h.arrivalOf(last)
	h.late = max(0, planned-h.from-h.starved-units.Time(last-h.settled)*pace)
	if h.channel.head == h {
		h.channel.offer()
	}
}

func (h *hop) resolveTail() {
	c, prev, last := h.channel, h.prev, h.length-1
	planned, pace := h.timeOf(last)
	h.tail, h.body, h.end = planned, 0, 0
	if c != nil {
		h.end = c.end
		if last > 0 {
			start, length := h.timeOf(last - 1)
			h.body = start + length
		}
		if prev != nil && last > int64(h.added) && last > h.settled {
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
		h.busy, h.stalled = h.wire-pace+h.end, planned+pace-h.from-h.wire-h.starved
		c.busy, c.stalled = c.busy+h.busy, c.stalled+h.stalled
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
