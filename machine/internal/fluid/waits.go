package fluid

import "weft/machine/internal/carry"

// waitAhead is how long a packet of a connection would wait on its way, if it set off now, and where for longest.
func (a *auditor) waitAhead(c *connection) doubt {
	parts := c.route.Parts
	e, all, longest := a.engine, doubt{Flow: c.pair()}, 0.0
	for i, part := range parts {
		l := &e.lanes[part.Hop]
		if l.Flows() == 0 {
			continue
		}
		wait := l.frame / 2 / l.Capacity()
		if len(a.filled) > 0 && i > 0 {
			wait += a.queueAhead(c, l, parts[i-1].Hop)
		}
		wait *= part.Share
		if all.seconds += wait; wait > longest {
			longest, all.at = wait, l
		}
	}
	return all
}

// queueAhead is the seconds of the queue that a packet would join, which comes to a lane by a hop.
func (a *auditor) queueAhead(c *connection, l *lane, input int) (seconds float64) {
	e, s := a.engine, &a.lanes[l.ID]
	if s.stuck.isOf(c.class) && s.stuck.rate > 0 {
		seconds = e.lossless(l) / (s.stuck.rate * float64(l.Flows()))
	}
	if s.queued&(1<<c.class) == 0 {
		return seconds
	}
	flows := float64(l.Flows())
	if e.Kind == carry.InfiniBand { // it has only its own input's queue ahead, but the others take their turns
		backlog := a.inputs.backlog(l.ID, input)
		return seconds + (float64(flows*l.frame)+float64(min(backlog, e.lossless(l))*s.queue/max(backlog, 1)))/l.Capacity()
	}
	return seconds + s.queue/l.Capacity()
}

// answersOutranked finds a lane of TCP's acknowledgements that flows of a higher priority would keep full, or nil.
func (c *connection) answersOutranked() *lane {
	e := c.engine
	for class := range e.Classes {
		if e.Classes[class].Priority <= e.Classes[c.class].Priority {
			continue
		}
		for _, part := range c.answers {
			if l := &e.lanes[part.Hop]; l.classes[class] > 0 && l.wanted > 0.9*l.Capacity() {
				return l
			}
		}
	}
	return nil
}

// judgeMessage looks back at one that has flowed. It could not have passed the packets in front, nor shared a packet's time
// with others of its sender. And messages that share a link end together, while packets might let one's round trip hide behind the next.
func (c *connection) judgeMessage(m *message) {
	s, lost := &c.shadow, (m.arrives - m.began - m.alone).Seconds()
	c.doubt(behindQueue, s.ahead.seconds-max(lost, 0), s.ahead.at)
	if source := &c.engine.lanes[c.route.Parts[0].Hop]; m.atSource {
		c.doubt(tooShort, min(lost, c.train.first/(2*source.Capacity())), source)
	}
	if m.heldAt != nil && (!m.atSource || len(c.engine.Classes) > 1) {
		c.doubt(inStep, min(lost, c.trip)/2, m.heldAt)
	}
}
