package wormhole

import "weft/machine/internal/cache"

// In a large world the kernel calls Prefetch on the handlers of its next events, with step 0, 1 and
// so on while it returns true. Every step asks for what the event will read one pointer further on.
// A wrong guess costs only time, which TestPrefetchingChangesNothing guards.

// fetch asks for the part of a channel that most packets touch.
func (c *channel) fetch() { cache.FetchRange(&c.request, &c.number) }

// fetchTraffic asks for what a channel's head packet touches as it leaves the buffer.
func (c *channel) fetchTraffic() {
	cache.Fetch(c.head)
	cache.Fetch(&c.reverse.overhead)
}

// fetchQueue asks for what a grant reads besides the channel.
func (c *channel) fetchQueue() {
	cache.FetchSlice(c.credits)
	if c.head != nil {
		cache.Fetch(&c.last.behind)
	}
	if c.terminal != nil {
		cache.FetchRange(&c.terminal.net, &c.terminal.port)
		cache.Fetch(&c.reverse.overhead)
		cache.Fetch(&c.number)
	} else {
		cache.Fetch(c.table)
	}
}

func (r *requesting) Prefetch(step int) bool {
	c := (*channel)(r)
	switch {
	case step == 0:
		c.fetch()
	case c.head == nil || c.route == nil:
		return false
	case step == 1:
		c.fetchTraffic()
		cache.Fetch(c.route)
	default:
		if p := c.head.packet; step == 2 {
			cache.FetchRange(&p.Header, &p.Data)
		}
		return c.route.prefetch(step - 2)
	}
	return true
}

func (a *accepting) Prefetch(step int) bool {
	c := (*channel)(a)
	switch {
	case step == 0:
		cache.FetchRange(&c.request, &c.release)
	case c.head == nil:
		return false
	case step == 1:
		c.fetchTraffic()
		cache.FetchRange(&c.terminal.net, &c.terminal.port)
	default:
		cache.Fetch(c.head.packet)
	}
	return step < 2
}

// prefetch asks for the output that a packet on this route will try first.
func (r *route) prefetch(step int) bool {
	if r.only != nil {
		return r.only.prefetchOutput(step)
	}
	g := r.group
	switch {
	case g == nil:
		return false
	case step == 0:
		cache.Fetch(g)
	case step == 1:
		cache.Fetch(&g.members[g.next])
	default:
		return g.members[g.next].prefetchOutput(step - 2)
	}
	return true
}

func (c *channel) prefetchOutput(step int) bool {
	if step == 0 {
		c.fetch()
	} else {
		c.fetchQueue()
	}
	return step == 0
}

func (r *releasing) Prefetch(step int) bool {
	c := (*channel)(r)
	if step == 0 {
		cache.FetchRange(&c.request, &c.link)
		return true
	}
	if t := c.sender; t != nil {
		cache.Fetch(t)
		return false
	}
	if len(c.groups) == 0 {
		return false
	}
	switch step {
	case 1:
		cache.FetchSlice(c.groups)
		c.fetchQueue()
		return true
	case 2:
		cache.Fetch(c.groups[0])
		return true
	}
	waiters := c.groups[0].waiters
	switch {
	case len(waiters) == 0:
		return false
	case step == 3:
		cache.FetchSlice(waiters)
	case step == 4:
		cache.FetchRange(&waiters[0].request, &waiters[0].queueing)
	case step == 5:
		waiters[0].fetchTraffic()
		cache.Fetch(waiters[0].route)
	default:
		p := waiters[0].head.packet
		cache.FetchRange(&p.Header, &p.Data)
		return false
	}
	return true
}

func (f *finishing) Prefetch(step int) bool {
	p := (*Packet)(f)
	switch step {
	case 0:
		cache.Fetch(p)
	case 1:
		cache.Fetch(p.front)
		cache.Fetch(&p.rear.prev)
		if p.terminal != nil {
			cache.FetchRange(&p.terminal.net, &p.terminal.port)
		}
	default:
		if last := p.front.prev; last != nil {
			cache.Fetch(last)
		}
	}
	return step < 2
}

// Prefetch is for an event handler that is about to Send.
//
// Deprecated: It changes only the speed, and is tuned to this package's private layout. Leave the call out.
func (t *Terminal) Prefetch(step int) (more bool) { return t.prefetchSend(step) }

// prefetchSend asks for what Send will read.
func (t *Terminal) prefetchSend(step int) (more bool) {
	if step == 0 {
		cache.FetchRange(&t.net, &t.port)
		return true
	}
	return t.out != nil && t.out.prefetchOutput(step-1)
}
