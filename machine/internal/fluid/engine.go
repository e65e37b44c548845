// Package fluid carries the messages of an InfiniBand or Ethernet network as flows that share its links, with no packets.
// Where nothing contends it has the packet engine's timing, and where packets would tell another story it says so.
package fluid

import (
	"fmt"
	"maps"

	"weft/machine/fabric"
	"weft/machine/internal/carry"
	"weft/machine/internal/forward"
	"weft/machine/internal/phases"
	"weft/machine/internal/share"
	"weft/machine/sim"
	"weft/machine/topology"
)

// An engine is one network's links and hosts, and what flows through them.
type engine struct {
	carry.Hardware
	world  *sim.World
	router *forward.Router
	graph  *topology.Graph
	serial int
	solver *share.Solver
	jitter *sim.Stream

	links []link
	// lanes has both directions of each link, by hop number. If hosts have limits, each one's sending and receiving follow.
	lanes    []lane
	failed   []bool // by switch
	noisy    int    // counts the links with noise
	hadStorm bool
	tapped   bool // some lane has a tap
	survey   survey
	finder   finder
	uses     []share.Use

	// epoch counts the changes of links and routes. A route from an earlier one is found again.
	epoch  uint32
	review sim.Event
	// busy has the connections with messages that are not acknowledged.
	busy roll[*connection]
	// flowing says of each of those whether its flow runs, so that an audit need not load the others.
	flowing []bool
	// rested has the handles of those that have been without any, in order of the first time. Spare ones have no handle.
	rested sim.FIFO[*handle]
	spare  []*connection
	raw    rawTraffic

	counts     fabric.Counters
	congestion carry.Congestion
	auditor    auditor
	notes      notes
	ledger     *phases.Ledger
	// cyclesSought says that the present routes have been checked, which is slow.
	cyclesSought bool
	// fewCredits says that some link has had too few for its rate.
	fewCredits bool
}

// New makes the engine of a network.
func New(n carry.Network) (carry.Engine, error) {
	g := n.Router.Graph()
	e := &engine{Hardware: *n.Hardware, world: n.World, router: n.Router, graph: g, serial: n.Serial, epoch: 1}
	var classes []share.Class
	for _, class := range e.Classes {
		classes = append(classes, share.Class{Priority: class.Priority, Weight: class.Weight})
	}
	e.solver, e.jitter = share.New(e.world, classes), e.world.Random(fmt.Sprintf("network%d.jitter", e.serial))
	e.links, e.failed, e.counts.Drops = make([]link, len(g.Links)), make([]bool, len(g.Switches)), map[string]int64{}
	lanes := 2 * len(g.Links)
	if e.hostsHaveLimits() {
		lanes += 2 * len(g.Nodes)
	}
	e.lanes = make([]lane, lanes)
	for i := range e.lanes {
		l := &e.lanes[i]
		if l.ID, l.tap = i, e.world.NewTap(queueUnit); i >= 2*len(g.Links) {
			l.from = &g.Devices[g.Nodes[i/2-len(g.Links)]]
			l.to = l.from
			e.solver.SetCapacity(&l.Resource, 1) // a second each second
		}
	}
	e.tapped = len(e.lanes) > 0 && e.lanes[0].tap != nil
	e.finder.init(e)
	e.ledger = e.newLedger()
	e.auditor.engine, e.notes.tell = e, n.Note
	e.review.Init(0, sim.HandlerFunc(e.reviewAll))
	e.world.AddDiagnosis(e.diagnose)
	return e, nil
}

func (e *engine) hostsHaveLimits() bool { return e.BusRate > 0 || e.MessageRate > 0 }

// buses are the lanes by which one host sends, and another receives.
func (e *engine) buses(from, to int) (sending, receiving *lane) {
	return &e.lanes[2*(len(e.links)+from)], &e.lanes[2*(len(e.links)+to)+1]
}

func (e *engine) Reroute(int) error {
	e.cyclesSought = false
	e.changed()
	return nil
}

// changed follows a change of links or routes. All those of an instant are taken together.
func (e *engine) changed() {
	if e.epoch++; len(e.busy)+len(e.raw.flying)+len(e.raw.held) > 0 && !e.review.Pending() {
		e.world.Schedule(&e.review, e.world.Now())
	}
}

func (e *engine) reviewAll() {
	for _, c := range e.busy {
		c.interrupt()
	}
	for _, c := range e.busy {
		c.resume()
	}
	e.raw.review()
}

func (e *engine) Counters() fabric.Counters {
	counts := e.counts
	counts.Drops = maps.Clone(counts.Drops)
	return counts
}

func (e *engine) Congestion() carry.Congestion { return e.congestion }

// The counters take each message, and each acknowledgement, as one packet.

func (e *engine) countInjected(packets int64) {
	e.counts.Injected += packets
	e.counts.InFlight += packets
}

func (e *engine) countDelivered(packets int64) {
	e.counts.InFlight -= packets
	e.counts.Delivered += packets
}

func (e *engine) countDropped(where interface{ name() string }, reason string, packets int64) {
	if packets > 0 {
		e.counts.InFlight -= packets
		e.counts.Dropped += packets
		if e.counts.Drops[reason] += packets; e.world.Heeded() {
			e.world.Tell(sim.Drop{Part: where.name(), Reason: reason, Packets: packets})
		}
	}
}

// A roll is a list whose items know their places, from 1, so that any can leave at once.
type roll[T interface{ place() *int }] []T

func (r *roll[T]) add(item T) {
	if *item.place() == 0 {
		*r = append(*r, item)
		*item.place() = len(*r)
	}
}

func (r *roll[T]) remove(item T) {
	if at := *item.place(); at != 0 {
		last := (*r)[len(*r)-1]
		(*r)[at-1], *last.place() = last, at
		*r, *item.place() = (*r)[:len(*r)-1], 0
	}
}
