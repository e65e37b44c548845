package loggp

import "weft/machine/units"

// A convoy is all of a sender's messages on their way, for as long as they cost the same and nothing disturbs them.
// They pass each interface in turn, so none can overtake another, and they need no place in newest. That table is a tenth of the cost of an all-to-all.
type convoy struct {
	last   *message
	size   units.Size
	posted bool
}

// keepOrder sees to it that a new message is not handed over before an older one of its pair.
func (p *port) keepOrder(m *message, undisturbed bool) {
	c, posted := &p.convoy, m.transfer.Posted()
	if !undisturbed || p.newest.count > 0 || c.last != nil && (c.size != m.size || c.posted != posted) {
		p.disband()
		p.newest.add(m)
		return
	}
	if m.inConvoy, m.ahead = true, c.last; c.last != nil {
		c.last.behind = m
	}
	c.last, c.size, c.posted = m, m.size, posted
}

func (c *convoy) remove(m *message) {
	if m.ahead != nil {
		m.ahead.behind = m.behind
	}
	if m.behind != nil {
		m.behind.ahead = m.ahead
	} else {
		c.last = m.ahead
	}
}

// disband moves the convoy's messages to newest, oldest first.
func (p *port) disband() {
	m := p.convoy.last
	for m != nil && m.ahead != nil {
		m = m.ahead
	}
	for p.convoy.last = nil; m != nil; {
		next := m.behind
		m.inConvoy, m.ahead, m.behind = false, nil, nil
		p.newest.add(m)
		m = next
	}
}

// alter comes before any link has a fault or a new rate.
func (m *Machine) alter() {
	if m.altered {
		return
	}
	m.altered = true
	for i := range m.ports {
		m.ports[i].disband()
	}
}
