package rmap

import (
	"errors"
	"fmt"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/spacewire"
	"weft/machine/topology"
	"weft/machine/units"
)

// Client is an Initiator on a node. Any number of the node's processes may have a command under way.
type Client struct {
	// Timeouts counts the commands given up, and Discarded the replies that were late, damaged or unasked for.
	Timeouts, Discarded int

	initiator Initiator
	node      *spacewire.Node
	open      map[uint16]*transaction
}

type transaction struct {
	id       uint16
	target   byte
	reply    Packet
	answered bool
	waiter   sim.Waiters
}

func (t *transaction) WaitingFor() string {
	return fmt.Sprintf("the reply to RMAP transaction %d from logical address %d", t.id, t.target)
}

// ClientOf returns the node's one client, so that its transaction ids never clash.
func ClientOf(node *spacewire.Node) *Client {
	c, found := serviceOf[*Client](node)
	if !found {
		c = &Client{node: node, open: map[uint16]*transaction{}}
		node.Serve(c)
	}
	return c
}

// Node is where the client is.
func (c *Client) Node() *spacewire.Node { return c.node }

// Aim fills in the addresses that take a command along a route and its reply back. It goes by
// logical address, unless the command has a Target of its own, which the routers may not know.
func (p *Packet) Aim(route spacewire.Route) {
	p.Initiator, p.ReplyPath = lastLogical(route.Back)
	if p.Target != 0 {
		p.Path = route.Path
		return
	}
	p.Target, p.Path = lastLogical(route.Address)
}

// lastLogical splits an address into the logical address at its end, which arrives, and what goes before that.
func lastLogical(address []byte) (byte, []byte) {
	if last := len(address) - 1; last >= 0 && address[last] >= topology.FirstLogical {
		return address[last], address[:last]
	}
	return DefaultAddress, address
}

// Do sends a command on one of the node's links, and blocks p, the current process, until its reply has come,
// if it wants one. The error is the reply's Status unless that is Success, or sim.ErrTimeout.
func (c *Client) Do(p *sim.Process, link int, command Packet, deadline units.Time) (reply Packet, err error) {
	if host := c.node.Host(); !host.Hosts(p) {
		err = host.Visit(p, func() (err error) {
			reply, err = c.Do(p, link, command, deadline)
			return err
		})
		return reply, err
	}
	c.initiator.Address = command.Initiator
	id, raw, err := c.initiator.Start(command)
	if err != nil {
		return Packet{}, err
	}
	t := &transaction{id: id, target: command.Target}
	c.open[id] = t
	defer func() {
		if c.open[id] == t {
			delete(c.open, id)
			c.initiator.Abandon(id)
		}
	}()
	err = c.node.Send(p, spacewire.Way{Link: link}, fabric.Message{Data: string(raw)}, false, deadline)
	if err == nil && command.wantsReply() && !t.answered && !t.waiter.Wait(p, t, deadline) {
		err = sim.ErrTimeout
	}
	if errors.Is(err, sim.ErrTimeout) {
		c.Timeouts++
	} else if t.reply.Status != Success {
		err = t.reply.Status
	}
	return t.reply, err
}

// Take ends a transaction, if the packet is its reply.
func (c *Client) Take(packet spacewire.Packet) bool {
	if !carries(packet, false) {
		return false
	}
	c.initiator.Address = packet.Data[0] // the node has an address on each link
	reply, err := c.initiator.Receive([]byte(packet.Data), packet.EEP)
	if err != nil {
		c.Discarded++
		return true
	}
	t := c.open[reply.Transaction]
	delete(c.open, reply.Transaction)
	t.reply, t.answered = reply, true
	t.waiter.WakeAll()
	return true
}
