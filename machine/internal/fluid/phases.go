package fluid

import (
	"weft/machine/internal/phases"
	"weft/machine/probe"
)

func (e *engine) Phases() probe.Phases { return e.ledger.Phases() }

func (e *engine) newLedger() *phases.Ledger {
	return phases.New(e.world, func(hop int) string { return e.lanes[hop].name() }, func(node int) string { return e.graph.Devices[e.graph.Nodes[node]].Name })
}

func (c *connection) pair() phases.Flow { return phases.Flow{From: int32(c.from), To: int32(c.to)} }

// enterLanes tells the ledger that a message has started to flow.
func (c *connection) enterLanes(m *message) {
	if !phases.Sizeable(m.Size) {
		return
	}
	e, legs, wire, alone := c.engine, &c.legs, c.train.wire, c.train.alone(&c.route)
	pair, even, load := c.pair(), e.even(&c.route), 0.0
	for i, part := range c.route.Parts {
		if i == 0 || !even {
			load = float64(part.Share*wire) / float64(e.linkOf(part.Hop).rate) / alone
		}
		e.ledger.Enter(legs, pair, part.Hop, load)
	}
	if c.receiving != nil {
		e.ledger.Enter(legs, pair, c.receiving.ID, c.train.bus/alone)
	}
}

// leaveLanes tells it that so many bytes have flowed, and have stopped. Noise and TCP's window slow a flow that is alone too.
func (c *connection) leaveLanes(bytes float64, narrowest *lane) {
	if !c.legs.UnderWay() {
		return
	}
	alone, hop := float64(bytes/c.train.wire*c.train.alone(&c.route))*c.costOfNoise(), phases.Nowhere
	if c.flow.Cap > 0 {
		alone = max(alone, bytes/c.flow.Cap)
	}
	if narrowest != nil {
		hop = narrowest.ID
	}
	c.engine.ledger.Leave(&c.legs, seconds(alone), hop)
}

// describe fills in what the ledger will hear of a message that has flowed, when it arrives.
func (c *connection) describe(m *message) {
	p, source := &m.passage, c.route.Parts[0].Hop
	p.Flow, p.Posted, p.Source, p.Loss, p.Alone = c.pair(), m.posted, source, c.legs.Take(), m.alone
	p.Sending, p.Streaming = seconds(max(c.train.wire/float64(c.engine.linkOf(source).rate), c.train.bus)), seconds(c.train.alone(&c.route))
}

// abandon tells the ledger of the messages that a stopped connection will not deliver.
func (c *connection) abandon() {
	for i := c.arrived; i < c.messages.Len(); i++ {
		if c.messages.At(i).InPhases() {
			c.engine.ledger.Abandon()
		}
	}
}
