package wormhole

import (
	"fmt"
	"slices"

	"weft/machine/sim"
	"weft/machine/units"
)

// group is a set of outputs of which a packet takes any, and the inputs that wait for one.
type group struct {
	members    []*channel
	next       int   // the member to try first
	sharedTurn int32 // where turn points, if there are several members
	users      int32 // the routes that name it
	waiters    []*channel
	turn       *int32 // the input served last
}

// grantInParts gives a free wire to a packet that grantWhole has refused, and plans as much of it as has credit.
func (c *channel) grantInParts(p *Packet, now units.Time) {
	n := c.net
	if c.freeAt == now-c.outputGap || c.wanted > 0 {
		c.world.Cancel(&c.release)
	}
	h := p.newHop(c, now)
	c.holder, c.freeAt = h, never
	if c.down {
		h.sink = true
		h.start()
		n.drop(p, c.link.cause(), &c.link.losses)
		return
	}
	h.first, h.need = c.sent, c.needs(p)
	c.enqueue(h)
	h.start()
	if watcher := n.world.Watcher(); watcher != nil {
		c.reportLevel(watcher)
	}
	if c.freeAt == never && !c.request.Pending() {
		c.checkDeadlock()
	}
}

// needs is how many of a packet's tokens the far end reads before it acts.
func (c *channel) needs(p *Packet) int64 {
	if c.table != nil {
		return int64(c.labelBytes)
	}
	return int64(min(max(len(p.Header), 1), maxLookahead))
}

// enqueue puts a hop at the back of the far buffer.
func (c *channel) enqueue(h *hop) {
	if c.head == nil {
		c.head = h
	} else {
		c.last.behind = h
	}
	c.last = h
}

// freeFrom notes when the wire will be free. That needs an event only if something waits for it.
func (c *channel) freeFrom(at units.Time) {
	c.freeAt, c.busyUntil = at, at
	if c.wanted > 0 {
		c.world.Schedule(&c.release, at+c.outputGap)
	}
}

func (c *channel) want() {
	c.wanted++
	c.armRelease()
}

func (c *channel) armRelease() {
	if c.wanted > 0 && c.freeAt != never && !c.closed && !c.release.Pending() {
		c.world.Schedule(&c.release, max(c.freeAt+c.outputGap, c.now()))
	}
}

// releasing is a channel whose wire has become free.
type releasing channel

func (r *releasing) Fire() {
	c := (*channel)(r)
	switch {
	case c.closed || c.wanted == 0:
	case c.sender != nil:
		c.sender.wakeSenders()
	default:
		if c.net.onBlock != nil {
			c.reportBlocked()
		}
		input := c.nextInTurn()
		c.peak = max(c.peak, len(input.route.group.waiters))
		now := c.now()
		c.waited += float64(now - input.since)
		input.stopWaiting()
		input.forward(c, now)
	}
}

// setGroups says which groups an output is in. The members of one group share an arbiter.
func (c *channel) setGroups(groups []*group) {
	if c.groups, c.turn = groups, &c.ownTurn; len(groups) == 1 {
		c.turn = groups[0].turn
	}
}

// nextInTurn picks, among the waiting inputs of the highest priority, the first after the one that was served last at that priority.
func (c *channel) nextInTurn() *channel {
	var best *channel
	bestPlace := 0
	for _, g := range c.groups {
		for _, input := range g.waiters {
			place := int(input.port)
			if place <= int(*c.turnAt(input.priority)) {
				place += maxPorts
			}
			if place -= input.priority * 2 * maxPorts; best == nil || place < bestPlace {
				best, bestPlace = input, place
			}
		}
	}
	return best
}

// A rank is one priority at the arbiter whose lowest priority has this turn.
type rank struct {
	turn     *int32
	priority int
}

// turnAt is the input that an output served last at one priority.
func (c *channel) turnAt(priority int) *int32 {
	if priority == 0 {
		return c.turn
	}
	return c.from.router.raisedTurn(rank{c.turn, priority})
}

func (s *Switch) raisedTurn(r rank) *int32 {
	if s.turns == nil {
		s.turns = map[rank]*int32{}
	}
	if s.turns[r] == nil {
		s.turns[r] = new(int32(-1))
	}
	return s.turns[r]
}

// offer schedules the routing of the packet at the head of the buffer, once its time is known.
func (c *channel) offer() {
	h := c.head
	if h == nil || h.header == never || c.inputFree == never {
		return
	}
	at := max(c.inputFree+c.inputGap, c.now())
	if c.table != nil {
		at = max(at, h.header+c.routingDelay)
		c.route = c.peekRoute() // while the header is still in the cache
	} else if c.acceptsEarly(h) {
		c.world.Cancel(&c.request)
		c.accept(max(at, h.header))
		return
	} else {
		at = max(at, h.header, c.terminal.heldUntil)
	}
	c.world.Schedule(&c.request, at)
}

// requesting is a channel to a switch whose first packet is ready to go on, or has waited for too long.
type requesting channel

func (r *requesting) Fire() {
	c := (*channel)(r)
	switch {
	case c.waiting:
		if c.net.onBlock != nil {
			c.reportWait(c.route.group.members[0])
		}
		c.stopWaiting()
		c.discard(timedOut)
	default:
		if c.net.onBlock != nil {
			c.reportBehind()
		}
		if !c.routed() && !c.findRoute() {
			return
		}
		if c.world.Exploring() {
			c.yieldToRivals()
		}
		c.seekOutput()
	}
}

// seekOutput takes a free member of the packet's group, or joins the group's queue.
func (c *channel) seekOutput() {
	now := c.now()
	if output := c.route.freeOutput(now - c.inputGap); output != nil {
		c.forward(output, now)
		return
	}
	g := c.route.group
	c.waiting, c.since, c.priority = true, now, max(int(c.route.priority), int(c.head.packet.Priority))
	if g.waiters = append(g.waiters, c); len(g.waiters) == 1 {
		for _, output := range g.members {
			output.want()
		}
	}
	if c.net.tapped {
		g.tellQueues()
	}
	if c.router.config.Timeout > 0 {
		c.timeWait()
	} else if c.freeAt == never {
		c.checkDeadlock()
	}
}

// timeWait starts or stops the timeout of a packet that waits for an output.
func (c *channel) timeWait() {
	config := &c.router.config
	running := func(output *channel) bool { return !output.down }
	if config.WaitsForBusy && slices.ContainsFunc(c.route.group.members, running) {
		c.world.Cancel(&c.request)
	} else if config.Timeout > 0 && !c.request.Pending() {
		c.world.Schedule(&c.request, c.now()+config.Timeout)
	}
}

// freeOutput tries the members in rotation, for one whose last packet had left by the given time.
func (r *route) freeOutput(by units.Time) *channel {
	if r.only != nil {
		if r.only.freeAt > by || r.only.closed {
			return nil
		}
		return r.only
	}
	g := r.group
	for range g.members {
		output := g.members[g.next]
		if g.next++; g.next == len(g.members) {
			g.next = 0
		}
		if output.freeAt <= by && !output.closed {
			return output
		}
	}
	return nil
}

func (c *channel) stopWaiting() {
	g := c.route.group
	c.waiting = false
	c.world.Cancel(&c.request)
	i := slices.Index(g.waiters, c)
	if g.waiters = slices.Delete(g.waiters, i, i+1); len(g.waiters) == 0 {
		for _, output := range g.members {
			output.wanted--
		}
	}
	if c.net.tapped {
		g.tellQueues()
	}
}

// forward connects the packet at the head of the buffer to a free output.
func (c *channel) forward(output *channel, now units.Time) {
	h, routing := c.head, c.routingDelay
	p := h.packet
	if c.route.delete {
		c.router.strip(p)
	}
	p.hops++
	h.countHeader(&p.Delay)
	p.Delay.Switching += routing
	p.Delay.Blocked += now - (h.header + routing)
	*output.turnAt(max(int(c.route.priority), int(p.Priority))) = int32(c.port)
	if c.net.onBlock != nil {
		c.ahead, output.tenure = p.Tag, tenure{p.Tag, now}
	}
	if !output.grantWhole(p, now) {
		output.grantInParts(p, now)
	}
	if watcher := c.world.Watcher(); watcher != nil {
		c.reportLevel(watcher)
	}
}

// discard throws away the packet at the head of a switch's buffer, as fast as it comes.
func (c *channel) discard(reason string) {
	p := c.head.packet
	c.ahead = p.Tag
	c.takeOut(p, c.now())
	c.net.drop(p, Drop{reason, c.router.name}, &c.router.losses)
}

// yieldToRivals lets the world choose among the inputs that ask for one group at this instant.
func (c *channel) yieldToRivals() {
	world, rivals := c.world, []*channel{c}
	for i := range c.router.ports {
		rival := c.router.ports[i].in
		if rival == nil || rival.waiting || !rival.request.Pending() || rival.request.At() != world.Now() {
			continue
		}
		if r := rival.peekRoute(); r != nil && r.group == c.route.group {
			rivals = append(rivals, rival)
		}
	}
	for len(rivals) > 1 && slices.ContainsFunc(c.route.group.members, (*channel).free) {
		chosen := world.Choose(sim.Choice{Kind: sim.Arbitration, Options: len(rivals), Describe: func(i int) string {
			text := fmt.Sprintf("%v wins %s", rivals[i].to, c.route.group.name())
			if tag, ok := rivals[i].head.packet.Tag.(interface{ Describe() string }); ok {
				text += " for " + tag.Describe()
			}
			return text
		}})
		if chosen == 0 {
			return
		}
		winner := rivals[chosen]
		rivals = slices.Delete(rivals, chosen, chosen+1)
		world.Cancel(&winner.request)
		if winner.findRoute() {
			winner.seekOutput()
		}
	}
}

func (c *channel) free() bool { return c.freeAt <= c.now()-c.outputGap && !c.closed }

func (g *group) name() string {
	name := g.members[0].from.String()
	if len(g.members) > 1 {
		name += fmt.Sprintf(" and the %d grouped with it", len(g.members)-1)
	}
	return name
}
