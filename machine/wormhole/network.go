// Package wormhole simulates networks of DS links and wormhole switches, such
// as the C104 and SpaceWire routers, with the timing of every token but at most
// two events for each packet on each link, unless its two rates are far apart.
//
// Only arbitration needs events. Once a packet has been granted a wire, the
// times of its tokens follow from the credit that comes back, so they are
// worked out ahead of the clock, in runs. Only a link whose two rates differ widely
// needs an event for each token. docs/models/c104.md has the rules.
package wormhole

import (
	"fmt"
	"maps"

	"weft/machine/dslink"
	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// MaxPacket is the largest payload of one packet.
const MaxPacket = 1 << 28

const (
	maxLinks  = 500_000
	maxPorts  = 1 << 16
	maxBuffer = 1 << 24
	maxDelay  = units.Second
	// A smaller buffer could withhold the credit for the rest of a header.
	minBuffer = 2 * dslink.CreditTokens
	// maxLookahead is the tokens of a packet that are sure to fit in any buffer.
	maxLookahead = dslink.CreditTokens

	never = units.Never
)

// At one instant wires are released first, then packets end, then headers are
// routed, each in order of channel. A channel's number is added to these.
const (
	releaseRank sim.Rank = 1 + iota<<20
	finishRank
	requestRank
)

// Network is a set of switches and terminals and the links between them.
type Network struct {
	world    *sim.World
	serial   int // of its machine
	links    []*Link
	slab     [][2]channel // not yet given to links
	types    []*channelType
	packets  []*Packet // every one ever made, for counting
	spare    []*Packet
	spareHop *hop
	epoch    uint64 // marks the channels that one search has seen

	injected, delivered int64
	drops               map[string]int64
	latency             probe.Latency
	onDrop              []func(*Packet, Drop)
	onBlock             func(Block)
	// tapped says that some channel has a tap.
	tapped bool
}

// New returns an empty network in the world.
func New(world *sim.World) *Network {
	n := &Network{world: world, serial: world.Machines(), drops: map[string]int64{}}
	world.AddDiagnosis(n.diagnose)
	return n
}

// World is the world that the network lives in.
func (n *Network) World() *sim.World { return n.world }

// Counters accounts for every packet sent so far.
func (n *Network) Counters() fabric.Counters {
	counters := fabric.Counters{Injected: n.injected, Delivered: n.delivered, Drops: maps.Clone(n.drops)}
	for _, count := range n.drops {
		counters.Dropped += count
	}
	for _, p := range n.packets {
		if p.inFlight {
			counters.InFlight++
		}
	}
	return counters
}

// CountLost counts a packet that a node has lost before it could send it, or send it on, as injected and dropped.
func (n *Network) CountLost(reason string) {
	n.injected++
	n.countDrop(Drop{reason, "a node"})
}

func (n *Network) countDrop(drop Drop) {
	if n.drops[drop.Reason]++; n.world.Heeded() {
		n.world.Tell(sim.Drop{Part: drop.Where, Reason: drop.Reason, Packets: 1})
	}
}

// Latency sums the delays of the delivered packets that had a Sink of their
// own. Those that went to a Receiver are parts of messages, which it measures.
func (n *Network) Latency() probe.Latency { return n.latency }

// Port is a socket of a switch or a terminal.
type Port struct {
	device   string
	number   int
	buffer   int
	router   *Switch
	terminal *Terminal
	in, out  *channel
}

// Link is the cable plugged into the port, or nil.
func (p *Port) Link() *Link {
	if p.out == nil {
		return nil
	}
	return p.out.link
}

func (p *Port) String() string { return fmt.Sprintf("%s port %d", p.device, p.number) }

func checkBuffer(tokens int) error {
	if tokens < minBuffer || tokens > maxBuffer || tokens%dslink.CreditTokens != 0 {
		return fmt.Errorf("a buffer must be a multiple of %d tokens from %d to %d, got %d",
			dslink.CreditTokens, minBuffer, maxBuffer, tokens)
	}
	return nil
}

func checkDelays(delays ...units.Time) error {
	for _, delay := range delays {
		if delay < 0 || delay > maxDelay {
			return fmt.Errorf("a delay must be from 0 to %v, got %v", maxDelay, delay)
		}
	}
	return nil
}
