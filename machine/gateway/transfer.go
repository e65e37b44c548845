package gateway

import (
	"fmt"

	"weft/machine/dslink"
	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
	"weft/machine/wormhole"
)

// A transfer is one message on its way. It has one packet at a time: data, and then its acknowledge.
type transfer struct {
	channel    *channel
	message    fabric.Message
	forth, ack path

	offset, size  units.Size // of the present data packet
	acknowledging bool
	landed        bool // the data packet waits at the receiver
	assembled     []byte

	claimed   bool // it has the gateway's software, or is queuing for it
	claimedAt units.Time
	work      sim.Event
	worked    units.Time // when the software finished the last packet, or began the first

	delivered, ended bool
	loss             string

	// split accounts for the time from sent until accounted.
	split           probe.Split
	sent, accounted units.Time
}

func newTransfer(c *channel, message fabric.Message, sent units.Time) (t *transfer, err error) {
	t = &transfer{channel: c, message: message, sent: sent, accounted: sent, assembled: make([]byte, 0, len(message.Data))}
	if t.forth, t.ack, err = c.link.paths(); !c.inward {
		t.forth, t.ack = t.ack, t.forth
	}
	t.work.Init(0, t)
	t.charge(&t.split.SourceQueue)
	return t, err
}

func (t *transfer) gateway() *Gateway { return t.channel.link.gateway }
func (t *transfer) last() bool        { return t.offset+t.size == t.message.Size() }
func (t *transfer) queued() bool      { return t.claimed && t.gateway().serving != t }

func (t *transfer) beingRead() bool { return t.channel.inward && t.work.Pending() }

func (t *transfer) behind() string {
	return fmt.Sprintf(", but %s is busy with %s", t.gateway().Name(), t.gateway().serving.channel.name)
}

func (t *transfer) charge(part *units.Time) {
	now := t.gateway().now()
	*part, t.accounted = *part+now-t.accounted, now
}

// next starts the next data packet.
func (t *transfer) next() {
	t.offset += t.size
	t.size, t.acknowledging = min(packetSize, t.message.Size()-t.offset), false
	if t.channel.inward {
		t.WireFree()
	} else {
		t.ask()
	}
}

// ask has the gateway's software deal with the present packet.
func (t *transfer) ask() {
	if !t.claimed {
		t.gateway().claim(t)
	} else if !t.queued() && !t.work.Pending() {
		t.startWork()
	}
}

func (t *transfer) granted() {
	t.worked = t.gateway().now()
	t.startWork()
}

// startWork covers the software, and the OS link as far as the C100, which sends only whole packets.
func (t *transfer) startWork() {
	g, sending, data, waited := t.gateway(), t.forth, t.size, &t.split.SourceQueue
	if t.channel.inward {
		sending, data, waited = t.ack, 0, &t.split.Receiver
	}
	t.charge(waited)
	const lengthByte = 1
	bytes := lengthByte + units.Size(len(sending.labels)*g.labelBytes()) + data
	done := g.now().Add(g.params.PacketTime + g.osByteRate().TimeFor(bytes))
	if g.hostRate != 0 {
		done = max(done, t.worked.Add(g.hostRate.TimeFor(t.size)))
	}
	t.worked = done
	g.machine.World().Schedule(&t.work, done)
}

// Fire is the end of the software's work on a packet.
func (t *transfer) Fire() {
	switch t.charge(&t.split.Processor); {
	case !t.channel.inward:
		t.WireFree()
	case t.channel.wanted() || !t.last():
		t.accept()
	default: // the receiver has given up, and the next one will go on from here
		t.gateway().release(t)
		t.channel.readers.Offer()
	}
}

// WireFree sends the present packet, or waits until it can.
func (t *transfer) WireFree() {
	way, m := t.forth, t.gateway().machine
	if t.acknowledging {
		way = t.ack
	}
	if t.ended {
		return
	}
	if !way.terminal.Free() {
		way.terminal.WhenFree(t)
		return
	}
	t.charge(&t.split.Blocked)
	packet := m.Network().NewPacket()
	packet.Tag, packet.Header = t, m.AppendHeader(packet.Header, way.labels)
	if t.acknowledging == t.channel.inward {
		packet.Sink = t // it is for the T9000
	}
	if !t.acknowledging {
		text := t.message.Data
		text = text[min(t.offset, units.Size(len(text))):]
		packet.Data, packet.Size = append(packet.Data, text[:min(int(t.size), len(text))]...), int(t.size)
		if t.last() {
			packet.End = dslink.EOM
		}
	}
	way.terminal.Send(packet)
}

// Tail is the arrival of the present packet.
func (t *transfer) Tail(packet *wormhole.Packet) {
	if t.ended || packet.Damaged {
		return
	}
	t.split.Wire += packet.Delay.Wire
	t.split.Switching += packet.Delay.Switching
	t.split.Blocked += packet.Delay.Blocked
	t.split.Receiver += packet.Delay.Receiver
	switch t.accounted = t.gateway().now(); {
	case !t.acknowledging:
		t.assembled, t.landed = append(t.assembled, packet.Data...), true
		t.offer()
	case t.last():
		t.end()
		t.channel.sender.WakeAll()
	default:
		t.next()
	}
}

// offer takes a packet that has landed, if the receiver has asked for a message.
func (t *transfer) offer() {
	switch {
	case !t.landed:
	case !t.channel.wanted():
		if t.channel.inward && !t.work.Pending() {
			t.gateway().release(t)
		}
		t.channel.readers.Offer()
	case t.channel.inward:
		t.ask()
	default:
		t.charge(&t.split.Receiver)
		t.accept()
	}
}

func (t *transfer) accept() {
	t.landed, t.acknowledging = false, true
	if t.last() {
		t.deliver()
	}
	t.WireFree()
}

func (t *transfer) deliver() {
	c, g := t.channel, t.gateway()
	t.delivered, t.message.Data = true, string(t.assembled)
	g.latency.Add(g.now()-t.sent, t.split)
	if watcher := g.machine.World().Watcher(); watcher != nil {
		watcher.Message(c.from.Track(), c.to.Track(), t.sent, g.now(), t.message.Size())
	}
	if w := g.machine.World(); w.Heeded() {
		w.Tell(fabric.Delivery{From: c.from, To: c.to, Via: "channel", Message: t.message, Sent: t.sent})
	}
	if !c.loading {
		c.held.Push(t.message)
		c.readers.Offer()
	}
}

// end frees the gateway. Whatever packet is left of the message is ignored.
func (t *transfer) end() {
	t.ended, t.landed = true, false
	t.gateway().machine.World().Cancel(&t.work)
	t.gateway().release(t)
}

// lose records a lost packet. Neither end can send one again, so the gateway waits for ever too.
func (t *transfer) lose(cause string) {
	if t.ended {
		return
	}
	g := t.gateway()
	t.loss = fmt.Sprintf("a packet was lost at %v (%s)", g.now(), cause)
	if g.hostRate != 0 {
		g.machine.World().Fail(fmt.Errorf("the host link of %s has failed: %s", g.Name(), t.loss))
	}
}
