// Package loggp models any cluster by its costs: latency, overhead, gap and bandwidth, piecewise
// by message size. Messages queue at each node's interface, or, given a Network, share its interfaces and cables as flows.
package loggp

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"weft/machine/fabric"
	"weft/machine/internal/phases"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
)

// Config describes a machine.
type Config struct {
	Nodes   int
	Profile Profile
	NodeOptions
	// Jitter is the most that a message's latency is stretched by, at random.
	Jitter units.Time
	// Window is fabric.Node's. Zero means the profile's, or one large enough to keep the wire busy.
	Window units.Size
	// Network is the wiring. Without one, each node has a cable to a network with no contention inside.
	Network *Network
	// RoutingDelay is what each switch of a Network adds to the latency.
	RoutingDelay units.Time
	// Note, if set, hears of what is no error but may surprise, such as a cable that is faster than its node can use.
	Note func(note string)
}

// Network is the wiring of a machine whose messages share cables.
type Network struct {
	// Names has the name of each node.
	Names  []string
	Cables []Cable
	// Route appends the hops between two different nodes, which count from 0, to path. Cable c is hop
	// 2c from its end A to its end B, and 2c+1 the other way. No hops means that there is no route.
	Route func(from, to int, path []int) []int
	// Router, if set, takes the place of Route, and may offer several paths. The nodes and links of its
	// graph are Names and Cables, and the cables have its links' delays.
	Router topology.Router
}

// Cable joins two nodes or switches.
type Cable struct {
	Name string
	A, B fabric.End
	// Rate is zero for a cable as fast as the profile.
	Rate units.Rate
}

// Machine is a cluster. It is a fabric.Machine.
type Machine struct {
	world    *sim.World
	name     string
	serial   int
	config   Config
	flows    *flows // nil without a Network
	nodes    []*fabric.Node
	ports    []port
	links    []fabric.Link
	lanes    []*lane // two for each link, by hop number
	spare    []*message
	counts   fabric.Counters
	latency  probe.Latency
	ledger   *phases.Ledger
	interior *Interior
	// streamRate is that of the largest messages, and of a cable with none of its own.
	streamRate units.Rate
	prices     memo[price]
	unread     probe.Split
	// altered says that some link has had a fault or a new rate. Until then messages without a Network need not look at their links.
	altered bool
}

// New builds a machine in w.
func New(w *sim.World, config Config) (*Machine, error) {
	if config.Network != nil {
		config.Nodes = len(config.Network.Names)
	}
	if config.Nodes < 1 || config.Nodes > fabric.MaxNodes {
		return nil, fmt.Errorf("a machine has 1 to %d nodes, not %d", fabric.MaxNodes, config.Nodes)
	}
	if config.Jitter < 0 || config.Window < 0 || config.RoutingDelay < 0 {
		return nil, errors.New("the jitter, the window and the routing delay cannot be negative")
	}
	if err := config.Profile.check(); err != nil {
		return nil, err
	}
	if config.Window == 0 {
		config.Window = config.Profile.window(config.longestHop())
	}
	network := config.Network
	if network == nil {
		network = star(config.Nodes)
	}
	m := &Machine{world: w, name: "loggp" + strconv.Itoa(w.Serial("loggp")), serial: w.Serial("machine"), config: config}
	m.counts.Drops, m.streamRate = map[string]int64{}, config.Profile.Segment(fabric.MaxMessage).streamRate()
	var err error
	if p := config.Profile; config.Note != nil && config.Nodes > 1 && slices.Equal(p.Segments, p.Inside) {
		config.Note("the profile was measured within one node, and its costs between nodes only repeat those; calibrate with a ping-pong between two")
	}
	if m.interior, err = NewInterior(config.Profile, config.NodeOptions, &m.latency, config.Note); err != nil {
		return nil, err
	}
	m.nodes, m.ports = make([]*fabric.Node, 0, config.Nodes), make([]port, config.Nodes)
	m.links, m.lanes = make([]fabric.Link, 0, len(network.Cables)), make([]*lane, 0, 2*len(network.Cables))
	for i, name := range network.Names {
		m.ports[i].machine = m
		node := &fabric.Node{ID: i + 1, Name: name, Machine: m, Window: config.Window, Transport: &m.ports[i]}
		m.interior.Equip(w, node)
		m.nodes = append(m.nodes, node)
	}
	if config.Network == nil {
		m.wireStar(network.Cables)
	} else if err := m.wire(network.Cables); err != nil {
		return nil, err
	}
	m.ledger = m.newLedger()
	w.AddSource(m)
	w.AddDiagnosis(m.diagnose)
	return m, nil
}

func (m *Machine) wireStar(cables []Cable) {
	for i, node := range m.nodes {
		m.addLink(cables[i], node, nil)
		m.ports[i].out = m.lanes[2*i]
	}
}

func (m *Machine) wire(cables []Cable) error {
	byName := make(map[string]*fabric.Node, len(m.nodes))
	for _, node := range m.nodes {
		byName[node.Name] = node
	}
	for _, cable := range cables {
		if err := checkRate(cable.Name, cable.Rate); err != nil {
			return err
		}
		m.addLink(cable, byName[cable.A.Device], byName[cable.B.Device])
	}
	m.flows = newFlows(m)
	return nil
}

// longestHop is the most that a cable and a switch add to the latency.
func (c *Config) longestHop() (longest units.Time) {
	if c.Network == nil || c.Network.Router == nil {
		return 0
	}
	for _, l := range c.Network.Router.Graph().Links {
		longest = max(longest, l.Delay)
	}
	return longest.Add(c.RoutingDelay)
}

func star(nodes int) *Network {
	n := &Network{Names: make([]string, 0, nodes), Cables: make([]Cable, 0, nodes)}
	for i := range nodes {
		name := "node" + strconv.Itoa(i+1)
		n.Names = append(n.Names, name)
		n.Cables = append(n.Cables, Cable{Name: name + "-network", A: fabric.End{Device: name}, B: fabric.End{Device: "network", Port: i}})
	}
	return n
}

// Reroute says that the Network's routes have changed. Messages under way take the new ones.
func (m *Machine) Reroute() {
	if m.flows != nil {
		m.flows.changed()
	}
}

// Name is the machine's name in reports.
func (m *Machine) Name() string { return m.name }

// World is the world that the machine is in.
func (m *Machine) World() *sim.World { return m.world }

// Nodes lists the nodes.
func (m *Machine) Nodes() []*fabric.Node { return m.nodes }

// Links lists the cables.
func (m *Machine) Links() []fabric.Link { return m.links }

// Segments returns the machine's costs, with StreamBandwidth filled in.
func (m *Machine) Segments() []Segment {
	segments := slices.Clone(m.config.Profile.Segments)
	for i := range segments {
		segments[i].StreamBandwidth = segments[i].streamRate()
	}
	return segments
}

// Channel makes a channel, whose acknowledgement costs latency alone.
func (m *Machine) Channel(from, to *fabric.Node) (fabric.Channel, error) {
	return fabric.NewChannel(m, from, to)
}

// Counters counts each message, acknowledgement and retransmission as one packet.
func (m *Machine) Counters() fabric.Counters {
	counts := m.counts
	counts.Drops = maps.Clone(counts.Drops)
	return counts
}

// Check names a cable that is out of order. Messages here never hold up the cable behind them, so there are no cycles to find.
func (m *Machine) Check() error {
	for i := 0; i < len(m.lanes); i += 2 {
		if l := m.lanes[i].link; l.stops(frameBytes) {
			return fmt.Errorf("%s %s, so not every message can cross it", l.Name(), l.fault())
		}
	}
	return nil
}

// Latency sums the latency of the messages received.
func (m *Machine) Latency() probe.Latency { return m.latency }

// Usage reports the processors, the inboxes and each direction of each cable.
func (m *Machine) Usage() []probe.Usage {
	var usage []probe.Usage
	for _, node := range m.nodes {
		usage = m.interior.AppendUsage(usage, node)
	}
	for _, l := range m.lanes {
		usage = append(usage, l.usage(m.world.Now()))
	}
	return usage
}

func (m *Machine) diagnose() []string {
	var lines []string
	waiting := map[*link]int{}
	if m.flows != nil {
		m.flows.countHeld(waiting)
	}
	for i := 0; i < len(m.lanes); i += 2 {
		if l := m.lanes[i].link; len(l.held)+waiting[l] > 0 {
			lines = append(lines, fmt.Sprintf("messages waiting for %s, which %s: %d", l.Name(), l.fault(), len(l.held)+waiting[l]))
		}
	}
	return lines
}
