package carry

import (
	"weft/machine/internal/transport"
	"weft/machine/units"
)

// Kind is a family of networks.
type Kind string

// The kinds.
const (
	InfiniBand Kind = "infiniband"
	RoCE       Kind = "roce"
	TCP        Kind = "tcp"
)

// Hardware describes a network's switches and interfaces, with every default filled in. The graph has the links.
type Hardware struct {
	Kind Kind
	// RoutingDelay is the time from a packet's first byte entering a switch to its leaving, if nothing is in the way.
	RoutingDelay units.Time
	// StoreAndForward makes a switch wait for a packet's last byte, as it always does between links of different rates.
	StoreAndForward bool
	// MTU is the payload on InfiniBand and RoCE, and the IP packet on TCP.
	MTU units.Size
	// Classes has at least one.
	Classes []Class

	// SwitchBuffer is what each InfiniBand input holds for each lane.
	SwitchBuffer units.Size

	// SharedBuffer is an Ethernet switch's memory, headroom included. Zero means DefaultSharedBuffer.
	SharedBuffer units.Size
	// BufferAlpha is the share of the free memory to which one queue may grow: an output's if it is lossy, and an input's if not.
	BufferAlpha float64
	// PortBuffer, if set, takes the place of both: it is what each output holds for each lane.
	// Lossless packets that do not fit wait in their input's headroom, and pause it.
	PortBuffer units.Size
	// PauseThreshold, if set, is a fixed level at which an input of a shared buffer pauses.
	PauseThreshold units.Size
	// Headroom, if set, replaces what HeadroomFor computes.
	Headroom units.Size
	// PauseResponse, if set, replaces what ResponseAt looks up.
	PauseResponse *units.Time
	// Marking is off if its Max is 0.
	Marking Marking

	// HostDelay is what the two interfaces add to a packet's way, and Jitter the most that chance adds to that.
	HostDelay, Jitter units.Time
	// MessageRate, if set, bounds the messages that a host sends in a second, and those that it receives.
	MessageRate units.Frequency
	// BusRate, if set, bounds the payload that a host sends over all its interfaces, and that it receives.
	BusRate units.Rate

	Transport transport.Config
}

// A Class is a kind of traffic with queues of its own.
type Class struct {
	// Priority is strict: a class sends only when no higher one can.
	Priority int
	// Weight, from 1, is its share of the bytes among the classes of its priority.
	Weight int
	// Lossless is true on InfiniBand, and for an Ethernet class that PFC guards.
	Lossless bool
}

// Marking gives the chance that a packet is marked, by the queue that it joins: 0 up to Min, rising
// evenly to Probability at Max, and 1 beyond.
type Marking struct {
	Min, Max    units.Size
	Probability float64
}
