package fluid

import "weft/machine/internal/carry"

// A handle is a carry.Connection. Most pairs of a large machine are silent at any moment, so a handle that has long
// been so gives its connection to another, and keeps only what outlasts a rest.
type handle struct {
	engine *engine
	identity
	connection *connection
	memory     memory // while it has no connection
}

type identity struct{ from, to, way, class, serial int }

type memory struct {
	window   window
	progress carry.Progress
	harmed   float64
	control  control
	stopped  bool
}

func (e *engine) Open(from, to, way, class, serial int) carry.Connection {
	return &handle{engine: e, identity: identity{from, to, way, class, serial}}
}

func (h *handle) Send(m *carry.Message) {
	if h.connection == nil {
		h.attach(h.engine.spareConnection())
	}
	h.connection.send(m)
}

func (h *handle) Stop() {
	if h.memory.stopped = true; h.connection != nil {
		h.connection.stop()
	}
}

func (h *handle) Progress() carry.Progress {
	if h.connection == nil {
		return h.memory.progress
	}
	return h.connection.progressNow()
}

// attach starts a connection afresh, with the room that it has grown.
func (h *handle) attach(c *connection) {
	e, m := h.engine, &h.memory
	c.handle, h.connection, c.identity, c.flow.Class = h, c, h.identity, h.class
	c.window, c.progress, c.harmed, c.shadow, c.stopped = m.window, m.progress, m.harmed, shadow{control: m.control}, m.stopped
	c.arrived, c.sent, c.flowed, c.injected, c.epoch, c.barred = 0, 0, 0, false, 0, false
	for c.legs.Take(); c.messages.Len() > 0; { // a stopped connection leaves some
		c.messages.Pop()
	}
	if e.hostsHaveLimits() {
		c.sending, c.receiving = e.buses(h.from, h.to)
	}
}

// spareConnection takes the one that came to rest first, once many have, or else makes one.
func (e *engine) spareConnection() *connection {
	const keptForEachNode = 4
	for e.rested.Len() > keptForEachNode*len(e.graph.Nodes) {
		c := e.rested.Pop()
		if c.listed = false; c.busyPlace == 0 && !c.inDebt() {
			c.handle.connection = nil
			c.handle.memory = memory{c.window, c.progress, c.harmed, c.shadow.control, c.stopped}
			return c
		}
	}
	c := &connection{engine: e}
	c.flow.Owner = c
	c.pace.Init(0, (*paceEnd)(c))
	c.arrive.Init(0, (*arrival)(c))
	c.ack.Init(0, (*ackReply)(c))
	return c
}
