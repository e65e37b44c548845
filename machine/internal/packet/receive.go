package packet

import (
	"weft/machine/internal/transport"
	"weft/machine/units"
)

// receive takes a data packet at the receiver.
func (c *connection) receive(p *packet, now units.Time) {
	if c.stopped {
		return
	}
	if p.heldBy != nil {
		c.engine.victims.count(c, p.heldBy)
	}
	c.reply(c.receiver.OnData(now, &p.segment, p.marked), now)
	delivered := c.receiver.Delivered()
	c.progress.Delivered = units.Size(delivered - c.padding)
	for c.arrived < c.begun && c.messages.At(c.arrived).end <= delivered && !c.stopped {
		m := *c.messages.At(c.arrived)
		if c.arrived++; m.Size == 0 {
			c.padding++
			c.progress.Delivered--
		}
		if c.divideLatency(m, p, now); m.InPhases() {
			c.leaveLedger(m, p)
		}
		m.Listener.Arrived(m.Message)
	}
}

func (c *connection) reply(what transport.Reply, now units.Time) {
	e := c.engine
	if what != 0 && c.lane() != nil {
		if what&transport.SendNotify != 0 {
			c.back.start.offer(e.inject(notification, c.back, e.NotifyFrame()), now)
		}
		if what&transport.SendAck != 0 {
			p := e.inject(ack, c.back, 0)
			c.receiver.Ack(&p.more.ack)
			p.frame = int32(e.AckFrame(int(p.more.ack.Sacks)))
			c.back.start.offer(p, now)
		}
	}
	if deadline := c.receiver.Deadline(); deadline != units.Never {
		e.bringForward(&c.ackTimer, max(deadline, now))
	} else if c.ackTimer.Pending() && c.receiver.Delivered() == c.pushed {
		e.world.Cancel(&c.ackTimer)
	}
}

func (t *ackTimeout) Fire() {
	c := (*connection)(t)
	now := c.engine.world.Now()
	var what transport.Reply
	if now >= c.receiver.Deadline() {
		what = c.receiver.OnTimer(now)
	}
	c.reply(what, now)
}

// divideLatency accounts for a message by the packet that completed it. Until that packet left, the message
// was on the wire for as long as its other packets take, and otherwise blocked.
func (c *connection) divideLatency(m message, last *packet, now units.Time) {
	e, split := c.engine, &m.Split
	switching := units.Time(last.switches) * e.RoutingDelay
	crossing := now - last.segment.Sent - last.waited - switching - e.HostDelay
	lead := last.segment.Sent - m.began // below 0 if an earlier message's packet was overtaken
	others := max(e.Wire(m.Size)-units.Size(last.frame+e.gap), 0)
	streaming := min(max(lead, 0), last.route.start.port.rate.TimeFor(others))
	restrained := c.takeRestraint(lead - streaming)
	blocked := last.waited + lead - streaming - restrained
	split.SourceQueue += m.began - m.posted + restrained
	split.Processor += e.HostDelay
	split.Switching += switching
	split.Wire += crossing + streaming + min(blocked, 0)
	split.Blocked += max(blocked, 0)
}
