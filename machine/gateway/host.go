package gateway

import (
	"errors"
	"fmt"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// HostRate is the middle of the 20 to 30 kB/s that Heeley saw between the network and its host.
const HostRate units.Rate = 25e3

// Host is the gateway to the workstation that loads the network and serves its files. It takes
// one connection, and a packet lost on its way ends the run, as it shut down the real system.
type Host struct {
	*Gateway
	connected *fabric.Node
	loaders   map[*fabric.Node]*channel
}

// NewHost puts a host, whose link carries rate, in the place of a node.
func NewHost(node *fabric.Node, rate units.Rate) (*Host, error) {
	if !(rate >= 1) {
		return nil, errors.New("a host link must carry at least a byte a second")
	}
	g, err := New(node, Params{OSRate: T805().OSRate})
	if err != nil {
		return nil, err
	}
	g.hostRate, g.usage.Group = rate, "host links"
	return &Host{Gateway: g, loaders: map[*fabric.Node]*channel{}}, nil
}

// Connect makes the host's one connection.
func (h *Host) Connect(node *fabric.Node) (toHost, toNode fabric.Channel, err error) {
	if h.connected != nil {
		return nil, nil, fmt.Errorf("%s takes one connection, and %s has it: run a multiplexer there", h.Name(), h.connected.Name)
	}
	if toHost, toNode, err = h.Gateway.Connect(node); err == nil {
		h.connected = node
	}
	return toHost, toNode, err
}

// Load blocks p, the current process, while an image crosses the host link into a node's memory.
func (h *Host) Load(p *sim.Process, node *fabric.Node, size units.Size, deadline units.Time) error {
	if size < 0 || size > fabric.MaxMessage {
		return fmt.Errorf("an image has from 0 bytes to %v", fabric.MaxMessage)
	}
	if h.loaders[node] == nil {
		l, err := h.newLink(node)
		if err != nil {
			return err
		}
		h.loaders[node] = newChannel(l, false)
		h.loaders[node].loading = true
	}
	return h.loaders[node].Send(p, fabric.Message{Pad: size}, deadline)
}
