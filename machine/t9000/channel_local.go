package t9000

import (
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// A localChannel joins two processes of one node. The processor copies the message, and the VCP has no part.
type localChannel struct {
	*sim.Chan[fabric.Message]
	node           *Node
	source, target array
}

func newLocalChannel(n *Node) *localChannel {
	w := n.cluster.world
	return &localChannel{Chan: sim.NewChan[fabric.Message](w, channelName(w.Serial("channel"), n, n), 0), node: n}
}

func (c *localChannel) Send(p *sim.Process, message fabric.Message, deadline units.Time) error {
	n, size := c.node, message.Size()
	if !n.node.Hosts(p) {
		return n.node.Visit(p, func() error { return c.Send(p, message, deadline) })
	}
	home := n.design.home
	n.node.CPU.Compute(p, n.design.moveTime(size, n.fetch(&c.source, size, home), n.fetch(&c.target, size, home)))
	return c.Chan.Send(p, message, deadline)
}

func (c *localChannel) Recv(p *sim.Process, deadline units.Time) (fabric.Message, error) {
	if !c.node.node.Hosts(p) {
		return asVisitor(c.node.node, p, func() (fabric.Message, error) { return c.Recv(p, deadline) })
	}
	return c.Chan.Recv(p, deadline)
}
