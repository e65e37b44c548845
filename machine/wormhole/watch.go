package wormhole

import (
	"fmt"

	"weft/machine/probe"
	"weft/machine/units"
)

func (c *channel) track() probe.Track {
	return probe.Track{Owner: c.from.device, Name: c.name(), Serial: c.net.serial}
}

// Tracks returns the trace rows of the first and last wires that a packet crossed. It is for Tail.
func (p *Packet) Tracks() (first, last probe.Track) {
	return p.rear.channel.track(), p.front.prev.channel.track()
}

// reportSpans tells of each wire that a packet held. Only at its end are all the times final.
func (p *Packet) reportSpans(watcher probe.Watcher) {
	activity := fmt.Sprintf("packet of %d bytes", p.Size)
	if !p.inFlight {
		activity = "lost packet"
	}
	for h := p.front; h != nil; h = h.prev {
		switch {
		case h.channel == nil:
		case h.prev == nil && p.Damaged && !h.sink: // it gave up the wire when it was cut
			watcher.Span(h.channel.track(), activity, h.grant, h.body)
		default:
			watcher.Span(h.channel.track(), activity, h.grant, h.tail+h.end)
		}
	}
}

// reportLevel tells how many packets wait in the buffer.
func (c *channel) reportLevel(watcher probe.Watcher) {
	var packets int64
	for h := c.head; h != nil; h = h.behind {
		packets++
	}
	name := fmt.Sprintf("%s:%d packets waiting", c.to.device, c.to.number)
	watcher.Level(probe.Track{Owner: c.to.device, Name: name, Serial: c.net.serial}, c.now(), packets)
}

const queueUnit = "packets waiting"

// Tap tells how many packets wait in the switch at one end for this link, or for a group of outputs that it is in.
func (l *Link) Tap(end int) *probe.Tap {
	c := &l.channels[end]
	if c.tap == nil {
		c.tap, c.net.tapped = probe.NewTap(queueUnit, false), true
		c.tellQueue()
	}
	return c.tap
}

// Busy is how long one end has been sending.
func (l *Link) Busy(end int) units.Time { return l.channels[end].usage().Busy }

func (g *group) tellQueues() {
	for _, output := range g.members {
		if output.tap != nil {
			output.tellQueue()
		}
	}
}

func (c *channel) tellQueue() {
	waiting := 0
	for _, g := range c.groups {
		waiting += len(g.waiters)
	}
	c.tap.Set(probe.Level, c.now(), float64(waiting))
}

// Block is a time for which one packet kept another waiting in a switch.
type Block struct {
	// Victim and Culprit are the packets' tags. Culprit is nil if the output was down.
	Victim, Culprit any
	// Where is the output that the culprit held, or the input at which it was in front.
	Where    *Port
	From, To units.Time
}

// tenure is the last packet to be given an output. It is to blame until the output can be
// connected again, which may be after the packet has been reused.
type tenure struct {
	tenant      any
	tenantSince units.Time
}

// OnBlock sets a function to call as each Block ends. It must not change the network.
func (n *Network) OnBlock(fn func(Block)) { n.onBlock = fn }

// reportBlocked tells of every input that has waited for this output's holder.
func (c *channel) reportBlocked() {
	for _, g := range c.groups {
		for _, input := range g.waiters {
			input.reportWait(c)
		}
	}
}

func (c *channel) reportWait(output *channel) {
	block := Block{Victim: c.head.packet.Tag, Where: output.from, From: c.since, To: c.now()}
	if output.freeAt >= block.To {
		if output.holder == nil {
			return // a spilled packet, which has been reported
		}
		block.Culprit, block.From = output.holder.packet.Tag, max(c.since, output.holder.grant)
	} else if output.freeAt >= block.To-output.outputGap {
		block.Culprit, block.From = output.tenant, max(c.since, output.tenantSince)
	}
	if block.From < block.To {
		c.net.onBlock(block)
	}
}

// reportBehind tells how long the packet at the head of the buffer was kept by the one in front.
func (c *channel) reportBehind() {
	h, free := c.head, c.inputFree+c.inputGap
	if from := h.header + c.routingDelay - h.headerWait(); from < free && h.grant < free {
		c.net.onBlock(Block{Victim: h.packet.Tag, Culprit: c.ahead, Where: c.to, From: from, To: free})
	}
}
