package flink

import (
	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// A message is what a driver has been asked to carry: a transfer, or a channel's acknowledgement.
type message struct {
	transfer     *fabric.Transfer
	acknowledged sim.Handler
	to           *Card
	data         string
	size, offset units.Size // offset is how much has been answered
	// split divides the time up to clock by what the message's foremost unfinished work was.
	split probe.Split
	clock units.Time
}

func (m *message) charge(part *units.Time, until units.Time) {
	*part += until - m.clock
	m.clock = until
}

// account is told of each burst of the message's packets. It follows every word out of the
// source, and from there the packet's last word.
func (m *message) account(l *link, last bool) {
	ring := l.from.ring
	own := l.source == &l.from.send
	switch {
	case own && l.wasHeld:
		m.charge(&m.split.Blocked, ring.world.Now())
		m.charge(&m.split.Wire, l.freeAt)
	case own:
		m.charge(&m.split.SourceQueue, ring.world.Now())
		m.charge(&m.split.Wire, l.freeAt)
	case last:
		m.charge(&m.split.Blocked, l.freeAt)
	}
	if last {
		m.charge(&m.split.Switching, l.freeAt.Add(ring.params.PassThrough))
	}
}
