package wormhole

import (
	"cmp"
	"fmt"
	"slices"

	"weft/machine/probe"
	"weft/machine/units"
)

// queueing is how packets have waited for a channel, and its holders for credit.
type queueing struct {
	waited float64 // in picoseconds
	peak   int
	blamed []stall
	ahead  any // the tag of the last packet to leave the buffer
}

// stall is time spent waiting for credit while the buffer emptied into source, or into a terminal if that is nil.
type stall struct {
	source *channel
	time   units.Time
}

func (q *queueing) blame(source *channel, time units.Time) {
	q.blamed = addStall(q.blamed, source, time)
}

func addStall(stalls []stall, source *channel, time units.Time) []stall {
	for i := range stalls {
		if stalls[i].source == source {
			stalls[i].time += time
			return stalls
		}
	}
	return append(stalls, stall{source, time})
}

// Usage lists both directions of every link, up to the present instant, and
// then the terminals that have held their input without a named Receiver.
func (n *Network) Usage() []probe.Usage {
	parts := make([]probe.Usage, 0, 2*len(n.links))
	var receivers []probe.Usage
	for _, l := range n.links {
		for i := range l.channels {
			c := &l.channels[i]
			parts = append(parts, c.usage())
			if t := c.terminal; t != nil && t.heldSoFar() > 0 {
				if name, named := t.receiverName(); !named {
					receivers = append(receivers, probe.Usage{Name: name, Kind: probe.Interface, Owner: t.port.device, Group: "receivers", Busy: t.heldSoFar()})
				}
			}
		}
	}
	return append(parts, receivers...)
}

func (t *Terminal) heldSoFar() units.Time {
	now := t.net.world.Now()
	held := t.heldFor - max(0, t.heldUntil-now)
	if t.held {
		held += now - t.heldSince
	}
	return min(held, now)
}

func (t *Terminal) receiverName() (name string, named bool) {
	if r, ok := t.receiver.(interface{ Name() string }); ok {
		return r.Name(), true
	}
	return fmt.Sprintf("%s:%d receiver", t.port.device, t.port.number), false
}

func (c *channel) usage() probe.Usage {
	now := c.now()
	u := probe.Usage{
		Name: c.name(), Kind: probe.Link, Group: c.role(), Link: c.link.name,
		Busy: c.busy, Stalled: c.stalled, PeakQueue: c.peak, Tap: c.tap,
	}
	stalls := slices.Clone(c.blamed)
	if h := c.holder; c.freeAt > now && h != nil && h.tail >= now {
		m := h.progress(now)
		u.Busy, u.Stalled = max(0, c.busy-h.busy+m.busy-max(0, h.from-now)), c.stalled-h.stalled+m.stalled
		if c.freeAt == never && now > h.ready && !h.hasRoom() {
			stalls = addStall(stalls, firstOf(c.awaited()), now-h.ready)
		}
	} else if c.freeAt > now {
		u.Busy = max(0, u.Busy-(c.freeAt-now))
	}
	waited := c.waited
	for _, g := range c.groups {
		u.PeakQueue = max(u.PeakQueue, len(g.waiters))
		for _, input := range g.waiters {
			waited += float64(now-input.since) / float64(len(g.members))
		}
	}
	u.Waited = waited / float64(units.Second)
	u.StalledBy = c.divide(u.Stalled, stalls)
	return u
}

func firstOf(channels []*channel) *channel {
	if len(channels) == 0 {
		return nil
	}
	return channels[0]
}

// divide shares the time stalled so far in proportion to the stalls, which reach a little into the future.
func (c *channel) divide(total units.Time, stalls []stall) []probe.Stall {
	if total == 0 {
		return nil
	}
	var weight units.Time
	for _, s := range stalls {
		weight += s.time
	}
	slices.SortStableFunc(stalls, func(a, b stall) int { return cmp.Compare(b.time, a.time) })
	shares := make([]probe.Stall, len(stalls))
	for i, s := range stalls {
		share := min(total, units.Time(float64(total)*(float64(s.time)/float64(weight))))
		if i == len(stalls)-1 {
			share = total
		}
		total, weight = total-share, weight-s.time
		shares[i] = probe.Stall{Name: c.culprit(s.source), Time: share}
	}
	return shares
}

func (c *channel) culprit(source *channel) string {
	switch {
	case source != nil:
		return source.name()
	case c.router != nil:
		return c.router.name
	}
	name, _ := c.terminal.receiverName()
	return name
}

func (c *channel) role() string {
	switch fromNode, toNode := c.from.terminal != nil, c.terminal != nil; {
	case fromNode && toNode:
		return "node-to-node links"
	case fromNode:
		return "source links"
	case toNode:
		return "destination links"
	}
	return "centre links"
}
