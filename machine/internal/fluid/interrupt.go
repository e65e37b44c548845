package fluid

import (
	"weft/machine/internal/carry"
	"weft/machine/units"
)

// interrupt stops the connection for a change of links or routes. If a fault is now in its way, what was crossing is lost.
func (c *connection) interrupt() {
	e := c.engine
	if c.flow.Running() {
		c.halt()
	}
	e.world.Cancel(&c.pace)
	if c.barred {
		return
	}
	for _, part := range c.route.Parts {
		l := &e.lanes[part.Hop]
		if reason := l.loss(units.Size(c.train.first) - e.Gap()); reason != "" {
			c.noteFault(l)
			c.goBack(l, reason)
			return
		}
	}
}

// goBack has the messages that have not arrived sent again, from the first byte that was still on its way.
func (c *connection) goBack(at *lane, reason string) {
	e, lost := c.engine, int64(c.sent-c.arrived)
	if c.injected {
		lost++
	}
	if c.arrived < c.sent {
		c.flowed = c.arrivedShare(c.messages.At(c.arrived)) * c.messages.At(c.arrived).wire
	}
	for i := c.arrived; i < c.sent; i++ {
		c.unsent += c.messages.At(i).wire
	}
	e.countDropped(at, reason, lost)
	c.progress.Retransmissions += lost
	e.congestion.Retransmissions += lost
	c.sent, c.injected = c.arrived, false
	e.world.Cancel(&c.arrive)
}

// resume goes on by the routes as they are. Acknowledgements wait while there is none.
func (c *connection) resume() {
	e := c.engine
	c.findRoute(c.messages.At(min(c.sent, c.messages.Len()-1)).Size)
	if c.barred {
		e.world.Cancel(&c.ack)
	} else if c.arrived > 0 && !c.ack.Pending() {
		e.world.Schedule(&c.ack, e.world.In(c.back))
	}
	c.proceed()
}

func (c *connection) stop() {
	e := c.engine
	if c.stopped {
		return
	}
	if c.progress, c.stopped = c.progressNow(), true; c.flow.Running() {
		c.halt()
	}
	if c.injected {
		e.countDelivered(1)
	}
	c.abandon()
	e.auditor.underWay -= c.messages.Len() - c.arrived
	e.countDelivered(int64(c.sent)) // what has set off goes on its way
	e.world.Cancel(&c.pace)
	e.world.Cancel(&c.arrive)
	e.world.Cancel(&c.ack)
	c.rest()
}

// arrivedShare is how much of a message that has flowed is at the receiver.
func (c *connection) arrivedShare(m *message) float64 {
	return 1 - min(float64(max(m.arrives-c.engine.world.Now(), 0))/float64(max(m.drained-m.began, 1)), 1)
}

func (c *connection) progressNow() carry.Progress {
	e, progress := c.engine, c.progress
	if c.stopped || c.arrived == c.messages.Len() {
		return progress
	}
	m, flowed := c.messages.At(c.arrived), c.flowed
	if c.arrived < c.sent {
		progress.Delivered += units.Size(c.arrivedShare(m) * float64(m.Size))
		return progress
	}
	if c.flow.Running() {
		flowed += e.solver.Done(&c.flow) - float64(c.flow.Rate()*c.route.Delay.Add(e.HostDelay).Seconds())
	}
	progress.Delivered += units.Size(max(flowed, 0) / m.wire * float64(m.Size))
	return progress
}
