// Package forward routes InfiniBand and Ethernet networks: by destination, by a flow's hash, adaptively, by spraying,
// or by a subnet manager's own tables. It has no clock. Where several outputs are offered, the engine chooses.
package forward

import "weft/machine/topology"

// The ways of routing, besides topology.Deterministic and topology.Adaptive.
const (
	ECMP  topology.Routing = "ecmp"
	Spray topology.Routing = "spray"
)

// Config says how to route a graph.
type Config struct {
	Routing topology.Routing
	// Lossless says that a full buffer holds up the link behind it, so that a cycle of routes can deadlock.
	Lossless bool
	// BreakCycles moves packets to higher lanes wherever their routes could otherwise form a cycle. A dragonfly always does.
	BreakCycles bool
	// Seed salts the switches' hashes.
	Seed uint64
	// Tables, if set, is the text of a dump of OpenSM's forwarding tables, and TablesName what errors call it.
	Tables, TablesName string
	// Note, if set, hears of whatever in the tables is not used.
	Note func(note string)
}

// Router is a topology.Router with quicker answers for engines. Nodes and switches count from 0, as in the graph's lists.
type Router struct{ topology.Router }

// New routes a graph, whose links all have their Rate. It must not change afterwards.
func New(g *topology.Graph, config Config) (*Router, error) { panic("not written") }

// An Endpoint is one cabled port of one node.
type Endpoint int32

// A Way is one pair of interfaces by which a node reaches another.
type Way struct {
	Port int // the sender's
	To   Endpoint
}

// Ways appends the ways from one node to another that the routes knew when they were last made. Together they use
// every interface of both that can reach the other. There is none if only another node could pass a packet on.
func (r *Router) Ways(ways []Way, from, to int) []Way { panic("not written") }

// Back is the way by which answers return to the node that sends by a way.
func (r *Router) Back(from int, way Way) Way { panic("not written") }

// State is what a packet carries from switch to switch. It leaves its node with the zero value.
type State struct {
	// Via is the router's own, such as a group to visit on the way.
	Via int32
	// Lane is the packet's lane on the link, within its traffic class. It is below Lanes.
	Lane uint8
}

// A Hop is an output that a packet may take, with its state on that link.
type Hop struct {
	Port int32
	State
	// Cost weighs the output's queue against the others': it is 1 on a shortest way, and more on a detour.
	Cost uint8
}

// Hops appends the outputs that a packet may take, which has come into a switch by a port. None means that it is dropped.
// Flow tells connections apart, for hashes. All but deterministic routes leave out the switch's own links that are down,
// if any other remains. It changes nothing, and does not allocate once hops has room.
func (r *Router) Hops(hops []Hop, sw, port int, state State, to Endpoint, flow uint64, down func(link int) bool) []Hop {
	panic("not written")
}

// Fixed reports whether Hops offers one output at most, so that a connection keeps to one path until a link or the routes change.
// Otherwise the engine draws at random for Spray, and takes the least queue times Cost for Adaptive.
func (r *Router) Fixed() bool { panic("not written") }

// Lanes counts the lanes that the routes use. Relabel may change it.
func (r *Router) Lanes() int { panic("not written") }

// Flow numbers a connection between two nodes, for Hops. Serial counts the earlier ones of that pair.
// What m:route shows is the path of serial 0.
func Flow(from, to, serial int) uint64 { return uint64(serial)<<32 | uint64(from)<<16 | uint64(to) }
