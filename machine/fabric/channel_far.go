package fabric

import (
	"errors"

	"weft/machine/internal/far"
	"weft/machine/sim"
)

// A channel between programs is a channel at each end. Each message that is offered gets one answer, Taken or Withdrawn,
// and until then the sender's end is onWire.

// sharedChannel is this program's end of the next channel between two nodes, or nil unless just one of them is Remote.
func sharedChannel(from, to *Node) *channel {
	switch {
	case to.peer != nil && !from.Remote:
		r := to.peer
		c := &channel{from: from, to: to, number: r.madeTo}
		r.to[r.madeTo] = c
		r.madeTo++
		return c
	case from.peer != nil && !to.Remote:
		from.peer.madeFrom++
		return from.peer.channelFrom(from.peer.madeFrom - 1)
	}
	return nil
}

// channelFrom may be asked before this program has made the channel, since the other may be ahead.
func (r *peer) channelFrom(number uint64) *channel {
	if r.from[number] == nil {
		r.from[number] = &channel{from: r.node, to: r.self, number: number}
	}
	return r.from[number]
}

func (r *peer) receiveOnChannel(p *far.Packet) error {
	switch p.Kind {
	case far.Offer:
		c, t := r.channelFrom(p.Key), r.arrival(p)
		if c.stage != unused {
			return errors.New("two messages at once on a channel")
		}
		t.channel, c.stage = c, offered
		t.Arrive()
	case far.Withdraw:
		if c := r.channelFrom(p.Key); c.waiting != nil { // otherwise Taken is on its way
			c.answer(far.Withdrawn)
		}
	default:
		c := r.to[p.Key]
		if c == nil || !c.onWire || p.Kind == far.Withdrawn && !c.withdrawing {
			return errors.New("an answer on a channel that awaits none")
		}
		c.settle(p.Kind == far.Taken)
	}
	return nil
}

func (c *channel) answer(kind far.Kind) {
	c.stage, c.waiting, c.onWire = unused, nil, false
	c.from.peer.tell(kind, c.number)
}

func (c *channel) settle(received bool) {
	if c.withdrawing = false; received && c.stage == offered {
		c.stage = acknowledged
	}
	c.leaveWire()
	c.sender.WakeAll()
}

func (c *channel) withdraw() {
	switch r := c.to.peer; {
	case !c.onWire || c.withdrawing:
	case r.dead:
		c.settle(false)
	default:
		c.withdrawing = true
		r.tell(far.Withdraw, c.number)
	}
}

// giveUp ends a Send whose deadline has come. Only the far end knows whether the message was taken in time.
func (c *channel) giveUp(p *sim.Process) {
	for c.withdraw(); c.onWire; {
		c.sender.Wait(p, sim.Because("word of whether its message was taken from "+c.Name()), sim.Never)
	}
}
