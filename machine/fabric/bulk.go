package fabric

import (
	"weft/machine/sim"
	"weft/machine/units"
)

// FlowNetwork is a machine that can carry a transfer on a connection of its own, with no processors and no window.
type FlowNetwork interface {
	// NewFlow prepares one between two different nodes, in a class that counts from 0. One above MaxMessage has no end.
	// Done fires, from an event, when the sender has its last acknowledgement.
	NewFlow(from, to *Node, size units.Size, class int, done sim.Handler) (Flow, error)
}

// A Flow is a transfer of a FlowNetwork.
type Flow interface {
	// Start is called once at most, from an event.
	Start()
	// Stop gives up what is not yet sent. It is called once, whether or not the flow has started or ended.
	Stop()
	Progress() FlowProgress
}

// FlowProgress is what a Flow has done so far.
type FlowProgress struct {
	// Delivered counts the payload that has arrived.
	Delivered                 units.Size
	Retransmissions, Timeouts int64
}
