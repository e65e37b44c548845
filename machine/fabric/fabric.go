// Package fabric is the interface that every machine offers: nodes that compute and exchange
// eager messages, channels, links and packet counts. Libraries see a machine only through it.
package fabric

import (
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// Limits that every machine checks before it allocates.
const (
	MaxNodes              = 1 << 16
	MaxMessage units.Size = 1 << 40
)

// Machine is a set of nodes and whatever joins them. Its constructor passes it to World.AddSource.
type Machine interface {
	probe.Source
	World() *sim.World
	// Nodes lists the nodes in order of ID. The caller must not change the slice.
	Nodes() []*Node
	Links() []Link
	// Channel makes a new one-way channel between two of the machine's nodes, which may be the same.
	Channel(from, to *Node) (Channel, error)
	Counters() Counters
	// Check proves that every node reaches every other with no cycle of dependencies, or says why not.
	Check() error
}

// Message is what crosses the wire: Data, then Pad bytes whose content does not matter.
// A library puts its header in front of Data and passes Pad and Value on.
type Message struct {
	Data string
	Pad  units.Size
	// Value rides along free of charge. It stands for the content of the Pad bytes.
	Value any
	// Class is its class of traffic, from 0, on a machine that has several. Messages keep their order only within one.
	Class uint8
}

// Size is the message's length on the wire.
func (m Message) Size() units.Size { return units.Size(len(m.Data)) + m.Pad }

// Channel is occam's: one-way, ordered and reliable, and Send does not return before the
// receiver has called Recv. Both block p, the current process, and may return sim.ErrTimeout.
type Channel interface {
	sim.Input
	Send(p *sim.Process, message Message, deadline units.Time) error
	Recv(p *sim.Process, deadline units.Time) (Message, error)
}

// Link is a cable. Its faults take effect at once, and it records them with World.SetFault.
type Link interface {
	Name() string
	Ends() (End, End)
	Rate() units.Rate
	Failed() bool
	Fail()
	Restore()
	// SetNoise sets the chance that a bit is corrupted, from 0 to 1.
	SetNoise(bitErrorRate float64)
	SetRate(rate units.Rate) error
}

// End is where a link is plugged in: a node's or a switch's name, and its hardware port number.
type End struct {
	Device string
	Port   int
}

// Counters account for every packet. Each is counted on its own, so that
// Injected = Delivered + Dropped + InFlight is a check and not a definition.
type Counters struct {
	Injected, Delivered, Dropped, InFlight int64
	// Control counts those of the injected packets that carry no user's data, such as acknowledgements.
	Control int64
	// Drops divides Dropped by reason, in snake_case words such as "link_failed".
	Drops map[string]int64
}
