package wormhole

import (
	"encoding/binary"
	"slices"
)

// routed reports whether the route that offer looked up is all that the packet at the head of the buffer needs.
// The inputs of a failed switch are down.
func (c *channel) routed() bool {
	return c.route != nil && c.route.group != nil && !c.down && !c.randomises && !c.looping()
}

func (c *channel) looping() bool { return int(c.head.packet.hops) > 2*len(c.net.links) }

// findRoute sets c.route for the packet at the head of the buffer. It reports
// false if it has discarded the packet, or must wait for more of its header.
func (c *channel) findRoute() bool {
	s, h := c.router, c.head
	p := h.packet
	switch {
	case s.failed:
		c.discard(switchFailed)
		return false
	case c.looping():
		c.discard(routingLoop)
		return false
	case c.randomises && !p.randomised:
		var label [maxHeaderBytes]byte
		drawn := c.random.base + s.random.Int32N(c.random.count)
		p.Header = slices.Insert(p.Header, 0, AppendLabel(label[:0], int(drawn), s.config.HeaderBytes)...)
		p.added, p.randomised = int32(s.config.HeaderBytes), true
	}
	for {
		c.route = c.peekRoute()
		if c.route != nil && c.route.group != nil {
			return true
		}
		if c.route == nil || !c.route.portal || p.cut+2*int32(s.config.HeaderBytes) > maxLookahead {
			c.discard(unroutable)
			return false
		}
		s.strip(p)
		if need := int64(p.cut) + int64(s.config.HeaderBytes); need > h.need {
			h.need, h.header = need, never
			h.resolveHeader()
			return false
		}
	}
}

// peekRoute looks up the first label of the packet at the head of the buffer.
func (c *channel) peekRoute() *route {
	header, size := c.head.packet.Header, int(c.labelBytes)
	if len(header) < size {
		return nil
	}
	var label int32
	if size == 2 { // nearly every switch's, and quicker than the loop
		label = int32(binary.BigEndian.Uint16(header))
	} else {
		for _, b := range header[:size] {
			label = label<<8 | int32(b)
		}
	}
	if i := c.table.find(label); i < len(c.table.routes) {
		return &c.table.routes[i]
	}
	return nil
}

// strip removes a packet's first label.
func (s *Switch) strip(p *Packet) {
	size := s.config.HeaderBytes
	p.Header = p.Header[:copy(p.Header, p.Header[size:])]
	p.hops = 0 // a packet that loses labels cannot go round for ever
	if p.added > 0 {
		p.added = 0
	} else {
		p.cut += int32(size)
	}
}
