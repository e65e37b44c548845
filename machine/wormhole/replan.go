package wormhole

import (
	"slices"
	"sort"

	"weft/machine/units"
)

// worms is a line of hops that are tied together by credit, the furthest
// downstream first. It never branches, since an input feeds one output at a
// time and an output is fed by one input.
type worms []*hop

// moving returns the holder, if it has yet to start its end token on a working wire.
func (c *channel) moving() *hop {
	if now := c.now(); c.freeAt > now && c.holder != nil && c.holder.tail >= now && !c.holder.sink {
		return c.holder
	}
	return nil
}

// draining returns the hop that empties the buffer, if it has yet to take its end token.
func (c *channel) draining() *hop {
	if now := c.now(); c.inputFree > now && c.drain.tail >= now {
		return c.drain
	}
	return nil
}

// rewind takes back all that was planned beyond now for the packet on the wire
// and for those tied to it. The caller changes what it must, and calls replay.
func (c *channel) rewind() worms {
	line := c.worms()
	line.rewind(c.now())
	return line
}

// worms finds the hops that are tied to the packet on the wire, and brings their plans up to date.
func (c *channel) worms() worms {
	holder := c.moving()
	if holder == nil {
		return nil
	}
	line := worms{holder}
	h := c.draining()
	for ; h != nil && h != holder; h = h.channel.draining() {
		if h.packet.terminal != nil && h.grant > c.now() && h.prev == line[len(line)-1] {
			h.retract()
			break
		}
		if line = append(line, h); h.sink {
			break
		}
	}
	slices.Reverse(line)
	if ring := h == holder; !ring {
		for h = holder; h.prev != nil && h.prev.channel.moving() != nil; {
			h = h.prev.channel.holder
			line = append(line, h)
		}
	}
	for _, h := range line {
		h.expand()
		h.reach = h.length
	}
	line.plan() // what could wait until now
	return line
}

func (line worms) rewind(now units.Time) {
	// Every hop's progress depends on the plans upstream, so none changes until all are read.
	marks := make([]progress, len(line))
	for i, h := range line {
		marks[i] = h.progress(now)
	}
	for i, h := range line {
		h.rewindTo(marks[i], now)
	}
}

// retract undoes a terminal's acceptance of a packet whose header has not yet come.
func (h *hop) retract() {
	p, last, c := h.packet, h.prev, h.prev.channel
	c.world.Cancel(&p.finish)
	p.front, p.terminal, last.header = last, nil, never
	c.head, c.inputFree = last, c.now()
	c.limit, c.credits = last.first&^(block-1)+c.buffer, c.credits[:0]
	h.prev, p.net.spareHop = p.net.spareHop, h
}

// progress is how far a hop has come.
type progress struct {
	started       int64
	last, pace    units.Time // the start and length of the last token to have started
	busy, stalled units.Time // since hop.from
}

// startedBy counts the planned tokens that start before now, by the given times.
func (h *hop) startedBy(now units.Time, times func(int64) (start, length units.Time)) int64 {
	return h.settled + int64(sort.Search(int(h.planned-h.settled), func(i int) bool {
		start, _ := times(h.settled + int64(i))
		return start >= now
	}))
}

func (h *hop) progress(now units.Time) progress {
	h.expand()
	m := progress{started: min(h.startedBy(now, h.spanOf), h.length-1)}
	if m.started > 0 {
		m.last, m.pace = h.spanOf(m.started - 1)
	}
	elapsed := max(0, now-h.from)
	if m.started > h.settled {
		m.busy = max(0, min(elapsed, units.Time(m.started-h.settled)*m.pace-max(0, m.last+m.pace-now)))
	}
	// Tokens that had credit but had not come from upstream were not held by back-pressure.
	allowed := h.startedBy(now, h.timeOf)
	if h.hasRoom() {
		elapsed = min(elapsed, h.ready-h.from)
	}
	if allowed < h.length {
		m.stalled = max(0, elapsed-h.starved-units.Time(allowed-h.settled)*m.pace)
	}
	return m
}

func (h *hop) rewindTo(m progress, now units.Time) {
	world, c := h.packet.net.world, h.channel
	ready := max(now, m.last+m.pace)
	if c == nil {
		// A receiver makes up for waiting. It keeps its lead of a token, or the short end token would cost a whole one.
		planned, pace := h.timeOf(m.started)
		ready = max(now-pace, planned)
	} else {
		if ready = max(ready, c.codeEnds); c.stepped && !h.sink {
			c.stepper.takeBack(h, m.started)
		}
		c.busy += m.busy + ready - max(now, h.from) - h.busy
		c.stalled += m.stalled - h.stalled
		h.busy, h.stalled = 0, 0
		if h.planned > m.started && c.pause == 0 {
			c.debt += max(0, h.runs[len(h.runs)-1].pace-c.token) * units.Time(h.planned-m.started)
		}
		c.freeAt, c.busyUntil, c.windowFree = never, ready, 0
		world.Cancel(&c.release)
		if c.watchdog != nil {
			world.Cancel(&c.watchdog.event)
		}
	}
	h.runs = h.runs[:0]
	if m.started > 0 {
		h.runs = append(h.runs, run{0, m.last - units.Time(m.started-1)*m.pace, m.pace, block * m.pace})
	}
	h.planned, h.settled, h.tail = m.started, m.started, never
	h.ready, h.from, h.wire, h.starved = ready, ready, 0, 0
	switch {
	case h.sink:
		world.Cancel(&h.packet.finish)
	case h == h.packet.front && m.started < min(h.need, h.length):
		if h.header = never; c.head == h {
			world.Cancel(&c.request)
		}
	}
	if h.prev != nil {
		input := h.prev.channel
		left := h.prev.first + h.upstream(max(m.started, int64(h.added)))
		input.limit, input.credits, input.inputFree = left&^(block-1)+input.buffer, input.credits[:0], never
		world.Cancel(&input.request)
	}
}

// plan plans all that credit allows. A ring of hops takes several passes.
func (line worms) plan() {
	for planning := true; planning; {
		planning = false
		for _, h := range line {
			planning = h.plan() || planning
		}
	}
}

// replay plans the hops again from where rewind left them.
func (line worms) replay() {
	for range 2 {
		for _, h := range slices.Backward(line) {
			h.follows = h.mustFollow()
		}
	}
	line.plan()
	for range 2 {
		for _, h := range slices.Backward(line) {
			h.resolve()
		}
	}
}

// sever breaks the packet on the wire, if there is one. The part that has gone
// travels on and is closed by an end token after notice. The rest is thrown
// away as it comes, and meanwhile keeps the output if hold is set.
func (c *channel) sever(notice units.Time, hold bool) *Packet {
	line := c.rewind()
	if line == nil {
		return nil
	}
	h := c.holder
	p, rest := h.packet, h
	if h.planned == 0 {
		c.unqueue(h)
		c.sent = h.first
	} else {
		rest = h.splitOff()
		h.closeShort(max(h.ready, c.now()+notice))
		line[slices.Index(line, h)] = rest
	}
	rest.sink, c.holder = true, rest
	if !hold {
		rest.channel, c.holder = nil, nil
		c.freeFrom(max(h.ready, c.now()) + c.end)
	}
	line.replay()
	return p
}

// unqueue takes back the last packet to have been granted the wire.
func (c *channel) unqueue(h *hop) {
	if c.head == h {
		c.head = nil
		return
	}
	for c.last = c.head; c.last.behind != h; {
		c.last = c.last.behind
	}
	c.last.behind = nil
}

// splitOff gives the unsent tokens, and the hops upstream, to a packet of their own that counts for nothing.
func (h *hop) splitOff() *hop {
	ghost := h.packet.net.NewPacket()
	ghost.Tag, ghost.Damaged = h.packet.Tag, true
	ghost.front, ghost.rear, ghost.cut, ghost.added = h.prev, h.packet.rear, int32(h.cut), int32(h.added)
	rest := ghost.newHop(h.channel, h.ready)
	rest.beginSchedule()
	rest.length, rest.planned, rest.settled = h.length, h.planned, h.settled
	rest.runs = append(rest.runs, h.runs...)
	if h.prev != nil {
		h.prev.channel.drain = rest
	}
	for up := h.prev; up != nil; up = up.prev {
		up.packet = ghost
	}
	h.prev, h.packet.rear = nil, h
	return rest
}

// closeShort ends a packet after the tokens that h has sent, with an end token at the given time.
func (h *hop) closeShort(at units.Time) {
	p, c := h.packet, h.channel
	lost := h.length - 1 - h.planned
	for down := p.front; down != nil; down = down.prev {
		down.length -= lost
	}
	p.Header = p.Header[:max(0, len(p.Header)-max(0, int(lost)-p.Size))]
	p.Size = max(0, p.Size-int(lost))
	p.Data, p.Damaged = p.Data[:min(len(p.Data), p.Size)], true

	h.runs = append(h.runs, run{h.planned, at, c.token, block * c.token})
	h.body, h.tail, h.end = h.ready, at, c.end
	h.planned, h.settled, c.sent = h.length, h.length, h.first+h.length
	if c.stepped {
		c.stepper.noteSent(c.sent, at+c.end+c.delay)
	}
	if h.header == never {
		h.resolveHeader()
	}
}
