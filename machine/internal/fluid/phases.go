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
	e, alone := c.engine, c.train.alone(&c.route)
	if !phases.Sizeable(m.Size) {
		return
	}
	for _, part := range c.route.Parts {
		e.ledger.Enter(&c.legs, c.pair(), part.Hop, float64(part.Share*c.train.wire)/float64(e.lanes[part.Hop].link.rate)/alone)
	}
	if c.receiving != nil {
		e.ledger.Enter(&c.legs, c.pair(), c.receiving.ID, c.train.bus/alone)
	}
}

// leaveLanes tells it that so many bytes have flowed, and have stopped. Noise and TCP's window slow a flow that is alone too.
func (c *connection) leaveLanes(bytes float64, narrowest *lane) {
	alone, hop := float64(bytes/c.train.wire*c.train.alone(&c.route))*c.costOfNoise(), phases.Nowhere
	if c.flow.Cap > 0 {
		alone = max(alone, bytes/c.flow.Cap)
	}
	if narrowest != nil {
		hop = narrowest.ID
	}
	c.engine.ledger.Leave(&c.legs, seconds(alone), hop)
}

// passage is what the ledger will hear of a message that has flowed, when it arrives.
func (c *connection) passage(m *message) phases.Message {
	source := &c.engine.lanes[c.route.Parts[0].Hop]
	return phases.Message{
		Flow: c.pair(), Posted: m.posted, Lag: m.passage.Lag, Source: source.ID, Loss: c.legs.Take(), Alone: m.alone,
		Sending: seconds(max(c.train.wire/float64(source.link.rate), c.train.bus)), Streaming: seconds(c.train.alone(&c.route)),
	}
}

// abandon tells the ledger of the messages that a stopped connection will not deliver.
func (c *connection) abandon() {
	for i := c.arrived; i < c.messages.Len(); i++ {
		if c.messages.At(i).InPhases() {
			c.engine.ledger.Abandon()
		}
	}
}
