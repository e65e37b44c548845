package fabric

import (
	"fmt"

	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

const (
	// DefaultWindow is the buffering between one sender and one port of a node.
	DefaultWindow units.Size = 64 << 10
	// envelope is the least that a message takes of a window, so that empty ones are bounded too.
	envelope units.Size = 16
)

// Inbox holds the messages that have reached one port of a node. It is a sim.Input.
type Inbox struct {
	node     *Node
	port     Port
	arrived  sim.FIFO[*Transfer]
	readers  sim.Waiters
	bySender map[*Node]*flow
	// oversized lists the flows whose next message is waiting for a reader.
	oversized []*flow
	peak      int
	fullSince units.Time
	// fullFlows counts the senders that the window holds up, and full the time that there was one.
	fullFlows int
	full      units.Time
}

// Inbox returns the node's inbox for a port.
func (n *Node) Inbox(port Port) *Inbox {
	if n.inboxes[port] == nil {
		n.inboxes[port] = &Inbox{node: n, port: port, bySender: map[*Node]*flow{}}
	}
	return n.inboxes[port]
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
	for _, f := range b.oversized {
		f.invited, f.listed = f.senders.Len() > 0, false
		f.senders.WakeAll()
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
	for _, b := range n.inboxes {
		if b != nil {
			usage = append(usage, probe.Usage{Name: b.Name(), Kind: probe.Buffer, Group: "inboxes", Busy: b.fullTime(), PeakQueue: b.peak})
		}
	}
	return usage
}

func (b *Inbox) fullTime() units.Time {
	if b.fullFlows > 0 && (b.arrived.Len() > 0 || len(b.oversized) > 0) {
		return b.full + b.node.Machine.World().Now() - b.fullSince
	}
	return b.full
}

// account must come before each change to fullFlows or arrived.
func (b *Inbox) account() { b.full, b.fullSince = b.fullTime(), b.node.Machine.World().Now() }

func (b *Inbox) add(t *Transfer) {
	b.account()
	b.arrived.Push(t)
	b.peak = max(b.peak, b.arrived.Len())
	b.reportLevel()
	b.readers.WakeAll()
}

func (b *Inbox) take(p *sim.Process, deadline units.Time) *Transfer {
	for !b.Ready() {
		if !b.readers.Wait(p, b, deadline) {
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
	if watcher := w.Watcher(); watcher != nil {
		watcher.Level(probe.Track{Owner: b.node.Name, Name: b.Name()}, w.Now(), int64(b.arrived.Len()))
	}
}

func (b *Inbox) flowFrom(sender *Node) *flow {
	f := b.bySender[sender]
	if f == nil {
		f = &flow{inbox: b, from: sender, window: b.node.Window}
		if f.window == 0 {
			f.window = DefaultWindow
		}
		b.bySender[sender] = f
	}
	return f
}

// flow is one sender's window into an inbox. Freed room is known to the sender at once: the
// credit messages of a real library are not modelled.
type flow struct {
	inbox           *Inbox
	from            *Node
	window, used    units.Size
	senders, landed sim.Waiters
	streaming       *Transfer // an oversized message on the wire
	invited, listed bool
}

func (f *flow) hasRoom(size units.Size) bool {
	if size <= f.window {
		return f.used == 0 || f.used+max(size, envelope) <= f.window
	}
	readers := &f.inbox.readers
	return f.used == 0 && (f.invited || readers.Len() > 0 || readers.Watched())
}

func (f *flow) awaitRoom(p *sim.Process, size units.Size, deadline units.Time) bool {
	if f.hasRoom(size) {
		return true
	}
	b := f.inbox
	b.account()
	b.fullFlows++
	defer func() {
		b.account()
		b.fullFlows--
	}()
	for !f.hasRoom(size) {
		if size > f.window && f.used == 0 && !f.listed {
			b.account()
			f.listed, b.oversized = true, append(b.oversized, f)
		}
		if !f.senders.Wait(p, f, deadline) {
			return false
		}
	}
	return true
}

func (f *flow) take(t *Transfer) {
	f.used += max(t.Message.Size(), envelope)
	if t.Message.Size() > f.window {
		f.streaming, f.invited = t, false
	}
}

func (f *flow) land(t *Transfer) {
	if f.streaming == t {
		f.streaming = nil
		f.landed.WakeAll()
	}
}

func (f *flow) free(t *Transfer) {
	f.used -= max(t.Message.Size(), envelope)
	f.senders.WakeAll()
}

func (f *flow) WaitingFor() string {
	if f.used == 0 {
		return fmt.Sprintf("%s to receive a message too large for the %v buffer of %s, which it would leave full", f.inbox.node.Name, f.window, f.inbox.Name())
	}
	return fmt.Sprintf("room in the full buffer of %s (%v of %v)", f.inbox.Name(), f.used, f.window)
}

func (f *flow) Blockers() []*sim.Process { return f.inbox.node.Processes() }

type crossing flow

func (c *crossing) WaitingFor() string { return "its message to reach " + c.inbox.node.Name }
