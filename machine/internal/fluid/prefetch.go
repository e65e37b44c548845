package fluid

import "weft/machine/internal/cache"

// A large network does not fit in the processor's cache, and a message would wait for the memory of one link after
// another. So it asks for all of them at once. Nothing in this file changes a result.

const prefetchFrom = 512 // lanes

// prefetchLanes comes before a flow starts or stops.
func (c *connection) prefetchLanes() {
	e := c.engine
	if len(e.lanes) < prefetchFrom {
		return
	}
	for _, part := range c.route.Parts {
		l := &e.lanes[part.Hop]
		cache.FetchRange(&l.wanted, &l.waited)
		e.ledger.PrefetchLeg(part.Hop)
	}
}

// prefetchSpare comes when a spare connection is taken. It also fetches the one that will be next.
func (e *engine) prefetchSpare(c *connection) {
	if len(e.lanes) < prefetchFrom {
		return
	}
	cache.Fetch(c)
	cache.FetchSlice(c.route.Parts)
	cache.Fetch(c.messages.At(0))
	c.legs.Prefetch()
	e.solver.PrefetchStart(&c.flow)
	if last := len(e.spare) - 1; last >= 0 {
		cache.Fetch(e.spare[last])
	}
}

// prefetch comes when a flow has drained.
func (c *connection) prefetch() {
	if len(c.engine.lanes) >= prefetchFrom {
		cache.Fetch(c)
		cache.Fetch(c.messages.At(c.sent))
		c.legs.Prefetch()
		c.flow.Prefetch()
		c.prefetchLanes()
	}
}
