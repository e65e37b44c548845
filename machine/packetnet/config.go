package packetnet

import (
	"weft/machine/internal/carry"
	"weft/machine/internal/forward"
	"weft/machine/internal/transport"
	"weft/machine/loggp"
	"weft/machine/topology"
	"weft/machine/units"
)

// Family is a kind of network.
type Family string

// The families.
const (
	InfiniBand = Family(carry.InfiniBand)
	RoCE       = Family(carry.RoCE)
	TCP        = Family(carry.TCP)
)

// Routings lists a family's ways of routing, the default first.
func (f Family) Routings() []topology.Routing {
	if f == InfiniBand {
		return []topology.Routing{topology.Deterministic, forward.ECMP, topology.Adaptive, forward.Minimal, forward.Spray}
	}
	return []topology.Routing{forward.ECMP, topology.Deterministic, topology.Adaptive, forward.Minimal, forward.Spray}
}

// Config describes a machine. Start from Defaults. docs/models/infiniband.md and ethernet.md give the sources of those.
type Config struct {
	Family Family
	// Kind starts the machine's name, as in "clos1".
	Kind string
	// Graph is the machine's to keep.
	Graph   *topology.Graph
	Routing topology.Routing
	// Tables, if set, is the text of a dump of OpenSM's forwarding tables, and TablesName what errors call it.
	Tables, TablesName string
	// LinkRate is the data rate of every link that has none of its own.
	LinkRate units.Rate
	Params

	// SwitchBuffer is what each InfiniBand input holds for each lane. Zero is 64 KiB, or more beyond 400 Gbit/s.
	SwitchBuffer units.Size
	Ethernet     Ethernet
	// Marking is nil for levels that suit the congestion control. With a Max of 0 nothing is marked.
	Marking *Marking

	// Congestion is "dcqcn" or "none" on RoCE, and "cubic", "reno" or "dctcp" on TCP.
	Congestion string
	// NewController, if set, takes the place of Congestion, and makes the Controller of each connection.
	NewController func() Controller
	// Reliable is for InfiniBand and RoCE. A negative ReorderWindow is one that suits the routing.
	Reliable ReliableParams
	DCQCN    DCQCNParams
	TCP      TCPParams

	// Host, if set, has the costs of a message between two nodes on one switch. The hosts add what the network does not give.
	Host *loggp.Profile
	// Note, if set, hears of whatever is no error but may surprise.
	Note func(note string)
}

// Params are those that every family has.
type Params struct {
	Detail          string          `enum:"packets|fluid" doc:"Whether every packet is followed, or messages share the links fairly, with no packets or queues."`
	CableDelay      units.Time      `max:"1s" doc:"The time that a bit spends in every cable that has no delay of its own: about 5 ns a metre."`
	RoutingDelay    units.Time      `max:"1s" doc:"The time from a packet's first byte entering an idle switch to its leaving."`
	StoreAndForward bool            `doc:"Makes a switch wait for a packet's last byte, as it always does between links of different rates."`
	MTU             units.Size      `name:"mtu" doc:"The most payload in a packet on InfiniBand and RoCE, and the largest IP packet on TCP."`
	Classes         []Class         `doc:"Up to 8 classes of traffic, each with queues of its own; by default one. A send chooses one by its place in the list."`
	HostDelay       *units.Time     `max:"1s" doc:"What the two hosts' interfaces add to a packet's way; by default 900 ns, or 5 us on TCP, or less if host needs it."`
	Jitter          *units.Time     `max:"1s" doc:"The most that chance adds to host_delay; by default 0, or on TCP the time of one packet, so that no sender is locked out by its phase."`
	MessageRate     units.Frequency `min:"1" doc:"The most messages that a host sends in a second, and that it receives; by default there is no limit."`
	BusRate         units.Rate      `min:"1KB/s" doc:"The most payload that a host sends over all its interfaces, and that it receives; by default there is no limit."`
	Window          units.Size      `min:"16" doc:"The most eager bytes that one sender may have on their way to a node, or waiting there; by default 16 MiB, or more on long cables."`
	loggp.NodeOptions
}

// A Class is a kind of traffic with queues of its own.
type Class struct {
	Priority int   `min:"0" max:"255" doc:"A class sends only when none of a higher priority can; by default 0."`
	Weight   int   `min:"1" max:"255" doc:"Its share of the bytes among the classes of its priority; by default 1."`
	Lossless *bool `doc:"Whether PFC guards it; by default only the first class. On InfiniBand every class is lossless."`
}

// Ethernet describes a switch's memory and its pauses.
type Ethernet struct {
	SharedBuffer   units.Size  `min:"1" max:"1024GiB" doc:"A switch's memory, headroom included; by default 32 MB, or 250 KB a port beyond 128 ports."`
	BufferAlpha    float64     `min:"0.0001" max:"1024" doc:"The share of the free memory to which one queue may grow."`
	PortBuffer     units.Size  `min:"1" max:"1024GiB" doc:"In place of a shared buffer, what each output holds for each class."`
	PFC            bool        `name:"pfc" doc:"Whether a switch pauses its neighbour's lossless classes where it would otherwise drop."`
	PauseThreshold units.Size  `min:"1" max:"1024GiB" doc:"A fixed level at which an input of a shared buffer pauses, in place of the dynamic one."`
	Headroom       units.Size  `min:"1" max:"1024GiB" doc:"What each input keeps for each lossless class, for what arrives after it has paused; by default what its cable needs."`
	PauseResponse  *units.Time `max:"1s" doc:"How long a port goes on starting packets after a pause has reached it; by default the usual time for its rate."`
}

// Marking gives the chance that a packet is marked, by the queue that it joins.
type Marking struct {
	Min         units.Size `required:"true" doc:"The queue up to which nothing is marked."`
	Max         units.Size `required:"true" min:"1" doc:"The queue beyond which everything is."`
	Probability float64    `min:"0" max:"1" doc:"The chance of a mark at max, to which it rises evenly from min; by default 1."`
}

// The parameters of the transports, which docs/models/transports.md describes.
type (
	// ReliableParams are those of an InfiniBand or RoCE connection.
	ReliableParams = transport.ReliableParams
	// DCQCNParams are those of DCQCN.
	DCQCNParams = transport.DCQCNParams
	// TCPParams are those of TCP.
	TCPParams = transport.TCPParams
	// A Controller is the user's own congestion control, for one connection. It is called from events.
	Controller = transport.Controller
	// Control is what a Controller sees and sets.
	Control = transport.Control
)

// DCQCNToday returns the defaults of today's interfaces. Defaults has those of Zhu et al. (2015).
func DCQCNToday() DCQCNParams { return transport.DCQCNToday() }

const gbit = 1000 * units.MbitPerSecond

// Defaults returns a family's usual hardware. It lacks only a Graph.
func Defaults(family Family) Config {
	c := Config{
		Family: family, Kind: "machine", Routing: family.Routings()[0], LinkRate: 100 * gbit,
		Params:   Params{Detail: "packets", CableDelay: 15 * units.Nanosecond, RoutingDelay: 400 * units.Nanosecond, MTU: 4096},
		Ethernet: Ethernet{BufferAlpha: 1.0 / 8},
		Reliable: transport.DefaultReliable(), DCQCN: transport.DCQCNPaper(), TCP: transport.DefaultTCP(),
	}
	c.Reliable.ReorderWindow = -1
	switch family {
	case InfiniBand:
		c.LinkRate, c.RoutingDelay, c.Congestion = 200*gbit, 100*units.Nanosecond, string(transport.None)
	case RoCE:
		c.Ethernet.PFC, c.Congestion = true, string(transport.DCQCN)
	case TCP:
		c.MTU, c.Congestion = 1500, string(transport.CUBIC)
	}
	return c
}
