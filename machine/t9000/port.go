package t9000

import (
	"fmt"

	"weft/machine/dslink"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
	"weft/machine/wormhole"
)

// A port is the VCP's end of one physical link.
type port struct {
	node     *Node
	terminal *wormhole.Terminal
	// ending is the virtual link whose last packet is the latest to have been put on the wire.
	ending *stream
	queued int
	asleep bool // it waits for its engine or its wire
	// dataNext says, for each priority, that data goes before an acknowledge.
	dataNext [2]bool
	out, in  server // the engines

	number, peak int
	wake         sim.Event
	queues       [2]queuePair // high priority first
}

// A queuePair holds the packets of one priority.
type queuePair struct{ data, acknowledges sim.FIFO[*parcel] }

func (k *parcel) level() int {
	if k.high {
		return 0
	}
	return 1
}

// pop takes the packet whose turn it is. There must be one.
func (p *port) pop() *parcel {
	level := 0
	if q := &p.queues[0]; q.data.Len()+q.acknowledges.Len() == 0 {
		level = 1
	}
	p.queued--
	q := &p.queues[level]
	if q.data.Len() > 0 && (p.dataNext[level] || q.acknowledges.Len() == 0) {
		return q.data.Pop()
	}
	return q.acknowledges.Pop()
}

func newPort(n *Node, number int, terminal *wormhole.Terminal) *port {
	p := &port{node: n, number: number, terminal: terminal}
	p.wake.Init(sim.MaxRank, p)
	terminal.SetReceiver(p)
	return p
}

// Name is the name of the receiving engine, which is what holds the link up.
func (p *port) Name() string { return p.engineName("in") }

func (p *port) engineName(direction string) string {
	return fmt.Sprintf("%s.vcp.%s%d", p.node.node.Name, direction, p.number)
}

func (p *port) appendUsage(usage []probe.Usage, now units.Time) []probe.Usage {
	out := p.out.usage(now, p.node, p.engineName("out"), probe.VCP, "sending VCPs")
	out.PeakQueue = p.peak
	return append(usage, out, p.in.usage(now, p.node, p.Name(), probe.VCP, "receiving VCPs"))
}

func (p *port) enqueue(k *parcel) {
	k.queuedAt = p.node.cluster.world.Now()
	if p.queued == 0 && !p.asleep && p.out.freeAt <= k.queuedAt && p.terminal.Free() {
		p.transmit(k)
		return
	}
	if q := &p.queues[k.level()]; k.acknowledge {
		q.acknowledges.Push(k)
	} else {
		q.data.Push(k)
	}
	p.queued++
	if !p.asleep {
		p.pump()
	}
	if p.peak = max(p.peak, p.queued); p.queued > 0 {
		p.reportLevel()
	}
}

// Fire is the end of the sending engine's last packet.
func (p *port) Fire() { p.WireFree() }

// WireFree sends what has been waiting.
func (p *port) WireFree() {
	p.asleep = false
	p.pump()
	p.reportLevel()
}

func (p *port) reportLevel() {
	w := p.node.cluster.world
	if watcher := w.Watcher(); watcher != nil {
		watcher.Level(p.node.node.CPU.Track(p.engineName("out")), w.Now(), int64(p.queued))
	}
}

func (p *port) pump() {
	w := p.node.cluster.world
	for p.queued > 0 {
		if p.asleep = p.out.freeAt > w.Now(); p.asleep {
			w.Schedule(&p.wake, p.out.freeAt)
			return
		}
		if p.asleep = !p.terminal.Free(); p.asleep {
			p.terminal.WhenFree(p)
			return
		}
		p.transmit(p.pop())
	}
}

// transmit gives a packet its turn on the free wire.
func (p *port) transmit(k *parcel) {
	if p.dataNext[k.level()] = k.acknowledge; k.stale() {
		k.release()
		return
	}
	c, s := p.node.cluster, k.stream
	now := c.world.Now()
	packet := c.machine.Network().NewPacket()
	packet.Tag, packet.Header = k, c.machine.AppendHeader(packet.Header, k.labels)
	p.out.waited += float64(now - k.queuedAt)
	p.ending = nil
	switch {
	case k.acknowledge:
		c.acknowledges++
		k.charge(&s.split.Receiver)
	case p.node == s.from:
		if text := s.message.Data; k.offset < units.Size(len(text)) {
			packet.Data = append(packet.Data, text[k.offset:min(k.offset+k.size, units.Size(len(text)))]...)
		}
		k.charge(&s.split.SourceQueue)
	default:
		packet.Data = append(packet.Data, *k.forwarded...)
		k.charge(&s.split.Blocked)
	}
	if !k.acknowledge {
		packet.Size = int(k.size)
		p.out.reserve(now, p.node.design.engineTime(k.size))
		if k.last {
			packet.End, p.ending = dslink.EOM, s
		}
	}
	p.terminal.Send(packet)
}

// Header acknowledges a data packet as soon as it begins to arrive, and holds the input while the engine takes it in.
func (p *port) Header(packet *wormhole.Packet) units.Time {
	k, ours := packet.Tag.(*parcel)
	if !ours || k.acknowledge {
		return 0
	}
	n := p.node
	hold := n.design.engineTime(k.size)
	p.in.reserve(n.cluster.world.Now(), hold)
	p.in.waited += float64(packet.Delay.Receiver)
	if k.corrupted = false; n == k.next && n == k.stream.to && !k.stale() {
		k.corrupted = n.design.cacheCorruption && n.corrupts(p)
		k.stream.begin(k, &packet.Delay)
	}
	return hold
}

// Tail takes in a whole packet.
func (p *port) Tail(packet *wormhole.Packet) {
	k, ours := packet.Tag.(*parcel)
	if !ours {
		return
	}
	switch n, s := p.node, k.stream; {
	case k.stale():
		k.release()
	case n != k.next:
		k.discard("wrong_node", fmt.Sprintf("the switches' tables took it to %s", n.node.Name))
	case n != k.destination():
		k.crossed(&packet.Delay)
		k.hold(packet.Data)
		n.forward(k)
	case k.acknowledge:
		k.crossed(&packet.Delay)
		s.acknowledged(k)
	default:
		s.land(k, packet)
	}
}

func (c *cluster) dropped(packet *wormhole.Packet, drop wormhole.Drop) {
	k, ours := packet.Tag.(*parcel)
	if !ours {
		return
	}
	packet.Tag = nil // whatever is left of it is nobody's
	k.lose(drop.Reason + " at " + drop.Where)
}
