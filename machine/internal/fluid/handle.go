package fluid

import (
	"weft/machine/internal/carry"
	"weft/machine/units"
)

// A handle is a carry.Connection. Most pairs of a large machine are silent at any moment, so a handle that has long
// been so gives its connection to another, and keeps only what outlasts a rest.
type handle struct {
	engine *engine
	identity
	connection *connection
	// While it has no connection, it remembers these.
	delivered units.Size
	memory    *memory // nil until there is some
	stopped   bool
	listed    bool // in engine.rested
}

type identity struct{ from, to, way, class, serial int }

// A memory is what only TCP, faults and congestion control leave behind.
type memory struct {
	window          window
	retransmissions int64
	harmed          float64
	control         control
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
	if h.stopped = true; h.connection != nil {
		h.connection.stop()
		h.release() // the next may as well have one that is in the cache
	}
}

func (h *handle) Progress() carry.Progress {
	if h.connection != nil {
		return h.connection.progressNow()
	}
	progress := carry.Progress{Delivered: h.delivered}
	if h.memory != nil {
		progress.Retransmissions = h.memory.retransmissions
	}
	return progress
}

// attach starts a connection afresh, with the room that it has grown.
func (h *handle) attach(c *connection) {
	e, m := h.engine, h.memory
	if m == nil {
		m = new(memory)
	}
	c.progress = h.Progress()
	c.handle, h.connection, c.identity, c.flow.Class = h, c, h.identity, h.class
	c.window, c.harmed, c.shadow.control, c.stopped = m.window, m.harmed, m.control, h.stopped
	c.arrived, c.sent, c.flowed, c.injected, c.epoch, c.barred = 0, 0, 0, false, 0, false
	for c.legs.Take(); c.messages.Len() > 0; { // a stopped connection leaves some
		c.messages.Pop()
	}
	if e.hostsHaveLimits() {
		c.sending, c.receiving = e.buses(h.from, h.to)
	}
}

// release makes the handle's connection spare, unless it is in use. It reports whether the handle now has none.
func (h *handle) release() bool {
	if c := h.connection; c != nil && c.busyPlace == 0 && !c.inDebt() {
		h.connection, h.delivered = nil, c.progress.Delivered
		if m := (memory{c.window, c.progress.Retransmissions, c.harmed, c.shadow.control}); h.memory != nil {
			*h.memory = m
		} else if m != (memory{}) {
			h.memory = new(m)
		}
		h.engine.spare = append(h.engine.spare, c)
	}
	return h.connection == nil
}

// spareConnection releases the one that came to rest first, once many have. It makes one only if none is spare.
func (e *engine) spareConnection() *connection {
	const keptForEachNode = 4
	for e.rested.Len() > keptForEachNode*len(e.graph.Nodes) {
		h := e.rested.Pop()
		if h.listed = false; h.release() {
			break
		}
	}
	if last := len(e.spare) - 1; last >= 0 {
		c := e.spare[last]
		e.spare = e.spare[:last]
		e.prefetchSpare(c)
		return c
	}
	c := &connection{engine: e}
	c.flow.Owner = c
	c.pace.Init(0, (*paceEnd)(c))
	c.arrive.Init(0, (*arrival)(c))
	c.ack.Init(0, (*ackReply)(c))
	return c
}
