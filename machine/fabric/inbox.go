package fabric

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"sort"

	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// Inbox holds the messages that have reached one port of a node. It is a sim.Input.
type Inbox struct {
	node     *Node
	port     Port
	arrived  sim.FIFO[*Transfer]
	arrivals uint64
	readers  sim.Waiters
	bySender map[*Node]*flow
	// oversized lists the flows whose next message is waiting for a reader.
	oversized []*flow
	peak      int
	fullSince units.Time
	// fullFlows counts the senders that the window holds up, and full the time that there was one.
	fullFlows int
	full      units.Time
	// shutWindows counts those with no room for their sender's smallest message, and shut the time that there was one.
	shutWindows      int
	shutSince, shut  units.Time
	offered, refused int64
	tap              *probe.Tap
	openBulk         func(from *Node, label Encoded, size int) io.Writer
}

// Inbox returns the node's inbox for a port.
func (n *Node) Inbox(port Port) *Inbox {
	if port < numberedPorts && n.inboxes[port] != nil {
		return n.inboxes[port]
	}
	return n.findOrAddInbox(port)
}

func (n *Node) findOrAddInbox(port Port) *Inbox {
	place := 0
	for ; place < len(n.namedInboxes) && n.namedInboxes[place].port <= port; place++ {
		if b := n.namedInboxes[place]; b.port == port {
			return b
		}
	}
	b := &Inbox{node: n, port: port, bySender: map[*Node]*flow{}}
	if n.Machine != nil {
		b.tap = n.Machine.World().NewTap("messages")
	}
	if port < numberedPorts {
		n.inboxes[port] = b
	} else {
		n.namedInboxes = slices.Insert(n.namedInboxes, place, b)
	}
	return b
}

// Name is the inbox's name in reports.
func (b *Inbox) Name() string {
	if b.port == ScriptPort {
		return b.node.Name + ".inbox"
	}
	return fmt.Sprintf("%s.inbox (%s)", b.node.Name, b.port)
}

// Ready reports whether a message has arrived. Finding none lets the oversized ones set off.
func (b *Inbox) Ready() bool {
	if b.arrived.Len() > 0 {
		return true
	}
	b.node.refuseRemote()
	for _, f := range b.oversized {
		f.invite()
	}
	b.oversized = b.oversized[:0]
	return false
}

// Readers is the queue of processes that wait for a message.
func (b *Inbox) Readers() *sim.Waiters { return &b.readers }

// WaitingFor makes the inbox the reason for its readers' waits.
func (b *Inbox) WaitingFor() string { return "a message in " + b.Name() }

// InboxUsage reports each of the node's inboxes. One is busy while a sender is held up because
// it is full of messages that nobody has received, which is how a slow receiver shows.
func (n *Node) InboxUsage() []probe.Usage {
	var usage []probe.Usage
	for _, b := range n.allInboxes() {
		usage = append(usage, probe.Usage{
			Name: b.Name(), Kind: probe.Buffer, Role: probe.Receiving, Owner: n.Name, Group: "inboxes",
			Busy: b.fullTime(), PeakQueue: b.peak, Full: b.shutTime(), Offered: b.offered, Refused: b.refused, Tap: b.tap,
		})
	}
	return usage
}

// Unread yields the eager messages that have arrived and that nobody has received, port by port, oldest first.
func (n *Node) Unread() iter.Seq[Transfer] {
	return func(yield func(Transfer) bool) {
		for _, b := range n.allInboxes() {
			for i := range b.arrived.Len() {
				if !yield(**b.arrived.At(i)) {
					return
				}
			}
		}
	}
}

func (n *Node) allInboxes() []*Inbox {
	return slices.DeleteFunc(slices.Concat(n.inboxes[:], n.namedInboxes), func(b *Inbox) bool { return b == nil })
}

func (b *Inbox) fullTime() units.Time {
	if b.fullFlows > 0 && (b.arrived.Len() > 0 || len(b.oversized) > 0) {
		return b.full + b.node.Machine.World().Now() - b.fullSince
	}
	return b.full
}

func (b *Inbox) shutTime() units.Time {
	if b.shutWindows > 0 {
		return b.shut + b.node.Machine.World().Now() - b.shutSince
	}
	return b.shut
}

// Tap tells of the messages that have arrived as its Level, and of its Refusals, which are the sends that timed out.
func (b *Inbox) Tap() *probe.Tap {
	if b.tap == nil {
		b.tap = probe.NewTap("messages", false)
		b.tap.Set(probe.Level, b.node.Machine.World().Now(), float64(b.arrived.Len()))
	}
	return b.tap
}

func (b *Inbox) refuse() {
	if b.refused++; b.tap != nil {
		b.tap.Add(probe.Refusals, b.node.Machine.World().Now(), 1)
	}
}

// account must come before each change to fullFlows or arrived.
func (b *Inbox) account() { b.full, b.fullSince = b.fullTime(), b.node.Machine.World().Now() }

func (b *Inbox) add(t *Transfer) {
	b.account()
	b.arrivals++
	t.serial = b.arrivals
	b.arrived.Push(t)
	b.offer()
}

// putBack undoes the taking of a message, by a reader that was killed before it saw it.
func (b *Inbox) putBack(t *Transfer) {
	b.account()
	t.flow.occupy(t.Message.Size())
	insertInOrder(&b.arrived, t)
	b.offer()
}

func insertInOrder(queue *sim.FIFO[*Transfer], t *Transfer) {
	queue.Insert(sort.Search(queue.Len(), func(i int) bool { return (*queue.At(i)).serial > t.serial }), t)
}

func (b *Inbox) offer() {
	b.peak = max(b.peak, b.arrived.Len())
	b.reportLevel()
	b.readers.Offer()
}

func (b *Inbox) take(p *sim.Process, deadline units.Time) *Transfer {
	for again := false; !b.Ready(); again = true {
		if !b.readers.Compete(p, b, deadline, again) {
			return nil
		}
	}
	b.account()
	t := b.arrived.Pop()
	b.reportLevel()
	return t
}

func (b *Inbox) reportLevel() {
	w := b.node.Machine.World()
	if b.tap != nil {
		b.tap.Set(probe.Level, w.Now(), float64(b.arrived.Len()))
	}
	if watcher := w.Watcher(); watcher != nil {
		watcher.Level(b.node.CPU.Track(b.Name()), w.Now(), int64(b.arrived.Len()))
	}
}

func (b *Inbox) flowFrom(sender *Node) *flow {
	f := b.bySender[sender]
	if f == nil {
		f = &flow{inbox: b, window: b.node.Window, smallest: vacant}
		if f.window == 0 {
			f.window = DefaultWindow
		}
		b.bySender[sender] = f
	}
	return f
}
