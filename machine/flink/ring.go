// Package flink models the FLink ring of the APEmille cluster: PCI cards joined by one-way
// 21-bit links, with finite FIFOs and back-pressure. A program can drive a [Card] directly,
// or use the nodes' messages and channels, which run on a driver that keeps the ring's rules.
package flink

import (
	"errors"
	"fmt"
	"maps"
	"strconv"

	"weft/machine/cpu"
	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// Mode is how the cards are wired and used.
type Mode string

// The modes.
const (
	RingMode     Mode = "ring"           // everyone may send to everyone
	MasterSlave  Mode = "master_slave"   // node 1 is the master, and the others send only to it
	PointToPoint Mode = "point_to_point" // two cards, with no addressing
	Loopback     Mode = "loopback"       // one card, cabled to itself
)

const (
	maxNodes = 256
	minFIFO  = 64
	maxFIFO  = 16 << 20
)

// Params describe a ring. Start from Defaults.
type Params struct {
	Nodes        int        `doc:"The number of PCs. It may be left out in loopback mode, which has 1, and in point_to_point mode, which has 2." min:"1" max:"256"`
	Mode         Mode       `doc:"How the cards are wired and used. Node 1 is the master." enum:"ring|master_slave|point_to_point|loopback"`
	Rate         units.Rate `name:"link_rate" doc:"The speed of each link. The redesign has 170 MB/s."`
	FIFO         units.Size `name:"fifo" doc:"The FIFO that holds traffic passing through a card. The redesign has 128 KiB." min:"64" max:"16MiB"`
	ExternalFIFO units.Size `name:"external_fifo" doc:"Each of a card's send and receive FIFOs." min:"64" max:"16MiB"`
	Token        bool       `doc:"Whether a card sends only while it holds a circulating token, as the redesign proposes."`
	PassThrough  units.Time `doc:"The latency of one hop." min:"1ns" max:"1s"`
	DMARate      units.Rate `name:"dma_rate" doc:"The speed of the DMA engine, which a card's two directions share."`
	DMASetup     units.Time `name:"dma_setup" doc:"The time to start a DMA transfer of one command or packet."`
	Overhead     units.Time `doc:"The processor time that the driver takes to send a message, and again to receive it."`
	Open         bool       `doc:"Whether every card starts open, and in every address table."`
	Window       units.Size `doc:"The bytes that one sender may have on their way to, or waiting at, one port of a node." min:"16"`
}

// Defaults describe the prototype.
func Defaults() Params {
	return Params{
		Mode: RingMode, Rate: 66 * units.MBPerSecond, FIFO: 1 << 10, ExternalFIFO: 16 << 10,
		PassThrough: 300 * units.Nanosecond, DMARate: 120 * units.MBPerSecond,
		DMASetup: units.Microsecond, Overhead: 2 * units.Microsecond, Open: true, Window: fabric.DefaultWindow,
	}
}

// addressed reports whether cards decode addresses. Otherwise each takes all that reaches it.
func (p *Params) addressed() bool { return p.Mode == RingMode || p.Mode == MasterSlave }

func (p *Params) check() error {
	fixed := map[Mode]int{Loopback: 1, PointToPoint: 2}[p.Mode]
	if p.Nodes == 0 {
		p.Nodes = fixed
	}
	switch {
	case !p.addressed() && fixed == 0:
		return fmt.Errorf("unknown mode %q", p.Mode)
	case fixed != 0 && p.Nodes != fixed:
		return fmt.Errorf("in %s mode nodes must be %d, not %d", p.Mode, fixed, p.Nodes)
	case fixed != 0 && p.Token:
		return fmt.Errorf("%s mode has no token", p.Mode)
	case p.Nodes < 1 || p.Nodes > maxNodes:
		return fmt.Errorf("nodes must be given, from 1 to %d, since an address has 8 bits", maxNodes)
	case min(p.FIFO, p.ExternalFIFO) < minFIFO || max(p.FIFO, p.ExternalFIFO) > maxFIFO || p.FIFO%wordBytes != 0 || p.ExternalFIFO%wordBytes != 0:
		return fmt.Errorf("a FIFO holds %v to %v, in whole 4-byte words", units.Size(minFIFO), units.Size(maxFIFO))
	case p.PassThrough <= 0 || p.PassThrough > units.Second:
		return errors.New("pass_through must be above 0 and at most 1 s")
	case p.DMASetup < 0 || p.Overhead < 0 || p.Window < 0:
		return errors.New("dma_setup, overhead and window cannot be negative")
	}
	return errors.Join(p.Rate.Check(), p.DMARate.Check())
}

// Ring is a set of PCs with FLink cards. It is a fabric.Machine, and each node's Model is its *Card.
type Ring struct {
	world  *sim.World
	name   string
	params Params
	nodes  []*fabric.Node
	cards  []*Card
	links  []fabric.Link

	clearing   bool
	clearCause string
	clears     int64
	release    sim.Event
	noisy      []*link
	// blockedCards counts those that LACK holds because the next card's ring FIFO is full.
	blockedCards int
	token        token
	drivers      driverState

	counts  fabric.Counters
	latency probe.Latency
}

// New builds a ring in w.
func New(w *sim.World, params Params) (*Ring, error) {
	if err := params.check(); err != nil {
		return nil, err
	}
	w.Serial("machine")
	r := &Ring{world: w, name: "flink" + strconv.Itoa(w.Serial("flink")), params: params}
	r.counts.Drops = map[string]int64{}
	r.release.Init(0, sim.HandlerFunc(r.endClear))
	for id := 1; id <= params.Nodes; id++ {
		name := "node" + strconv.Itoa(id)
		node := &fabric.Node{ID: id, Name: name, Machine: r, CPU: cpu.New(w, name, cpu.Costs{Timeslice: units.Millisecond}), Window: params.Window}
		card := newCard(r, node)
		node.Model, node.Transport = card, &card.driver
		r.nodes, r.cards = append(r.nodes, node), append(r.cards, card)
	}
	for i, card := range r.cards {
		card.cableTo(r.cards[(i+1)%len(r.cards)])
		r.links = append(r.links, &card.out)
	}
	for _, card := range r.cards {
		card.node.Links = []fabric.Link{&card.out}
		if card.in != &card.out {
			card.node.Links = append(card.node.Links, card.in)
		}
	}
	r.token.restart(r)
	w.AddSource(r)
	w.AddDiagnosis(r.diagnose)
	return r, nil
}

// Name is the machine's name in reports.
func (r *Ring) Name() string { return r.name }

// World is the world that the ring is in.
func (r *Ring) World() *sim.World { return r.world }

// Nodes lists the nodes in the direction of the ring.
func (r *Ring) Nodes() []*fabric.Node { return r.nodes }

// Links lists the cables. Link i leaves node i.
func (r *Ring) Links() []fabric.Link { return r.links }

// Clearing reports whether Ring_Clear is asserted.
func (r *Ring) Clearing() bool { return r.clearing }

// Clears counts the times that Ring_Clear has been asserted.
func (r *Ring) Clears() int64 { return r.clears }

// Channel makes a channel on the driver.
func (r *Ring) Channel(from, to *fabric.Node) (fabric.Channel, error) {
	return fabric.NewChannel(r, from, to)
}

// Counters counts packets and single commands alike. The commands, and the packets that acknowledge a channel's message, are Control.
func (r *Ring) Counters() fabric.Counters {
	counts := r.counts
	counts.Drops = maps.Clone(counts.Drops)
	return counts
}

// Check says why the ring cannot carry messages, if it cannot.
func (r *Ring) Check() error {
	if l := r.brokenLink(); l != nil {
		return fmt.Errorf("%s %s, which holds the whole ring in Ring_Clear", l.name, l.fault())
	}
	if r.blockedCards == len(r.cards) {
		return errors.New(r.describeBlocking())
	}
	return nil
}

// Latency sums the latency of the driver's messages.
func (r *Ring) Latency() probe.Latency { return r.latency }

// Usage reports each node's processor, inboxes, driver, DMA engine, FIFOs and outgoing link.
func (r *Ring) Usage() []probe.Usage {
	var usage []probe.Usage
	now := r.world.Now()
	for _, c := range r.cards {
		link, receive := c.out.usage(now), c.receive.usage()
		receive.Role, receive.Busy = probe.Receiving, c.in.heldUntil(now)[nextReader]
		usage = append(append(usage, c.node.CPU.Usage()), c.node.InboxUsage()...)
		usage = append(usage, link, c.driver.usage(now, link), c.dma.usage(now), c.send.usage(), c.pass.usage(), receive)
	}
	return usage
}

func (r *Ring) countInjected(f *frame) {
	r.counts.Injected++
	if !f.header.Type.headsPacket() || f.message != nil && f.message.acknowledged != nil {
		r.counts.Control++
	}
}

func (r *Ring) countDropped(reason string) {
	r.counts.Dropped++
	if r.counts.Drops[reason]++; r.world.Heeded() {
		r.world.Tell(sim.Drop{Part: r.name, Reason: reason, Packets: 1})
	}
}
