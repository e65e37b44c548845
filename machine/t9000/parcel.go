package t9000

import (
	"fmt"

	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// A parcel is the VCP's record of one packet, from its making to its last use.
type parcel struct {
	event  sim.Event
	stream *stream
	// serial is the stream's when the packet was made. Packets of an abandoned message are ignored.
	serial                  uint32
	acknowledge, last, high bool
	corrupted               bool
	offset, size            units.Size
	queuedAt                units.Time

	// The hop that it takes next. With no port it is a final acknowledge, on its way through the sender's VCP.
	port   *port
	labels []int32
	next   *Node

	forwarded *[]byte // the data, while a node on the way holds it
}

func (s *stream) newParcel() *parcel {
	c := s.from.cluster
	var k *parcel
	if last := len(c.spare) - 1; last >= 0 {
		k, c.spare = c.spare[last], c.spare[:last]
	} else {
		k = new(parcel)
		k.event.Init(0, k)
	}
	k.stream, k.serial = s, s.serial
	return k
}

// hold keeps a packet's data until a node on the way sends it on.
func (k *parcel) hold(data []byte) {
	if k.forwarded == nil {
		k.forwarded = new([]byte)
	}
	*k.forwarded = append((*k.forwarded)[:0], data...)
}

// Describe names the packet in a schedule's decisions.
func (k *parcel) Describe() string {
	if k.acknowledge {
		return "an acknowledge from " + k.stream.to.node.Name
	}
	return "a packet from " + k.stream.from.node.Name + k.stream.origin
}

func (k *parcel) release() {
	c := k.stream.from.cluster
	k.stream = nil
	c.spare = append(c.spare, k)
}

func (k *parcel) stale() bool { return k.serial != k.stream.serial }

func (k *parcel) destination() *Node {
	if k.acknowledge {
		return k.stream.from
	}
	return k.stream.to
}

// leave queues the packet for the first link of its way from a node, at the given instant.
func (k *parcel) leave(from *Node, at units.Time) {
	c, s := from.cluster, k.stream
	switch direct := s.hop.Node == s.to.index; {
	case direct && k.acknowledge:
		k.port, k.labels, k.next = from.ports[s.hop.NodePort], s.hop.Back, s.from
	case direct:
		k.port, k.labels, k.next = from.ports[s.hop.Port], s.hop.Header, s.to
	default:
		hop, ok := c.routes.Hop(from.index, k.destination().index, s.choice)
		if !ok {
			k.port, k.next = nil, nil
			break
		}
		k.port, k.labels, k.next = from.ports[hop.Port], hop.Header, c.nodes[hop.Node]
	}
	c.world.Schedule(&k.event, at)
}

// Fire is the end of the packet's time in the VCP's pipeline.
func (k *parcel) Fire() {
	switch s := k.stream; {
	case k.stale():
		k.release()
	case k.next == nil:
		k.discard("no_route", fmt.Sprintf("no working links lead to %s", k.destination().node.Name))
	case k.port == nil:
		k.release()
		s.confirm()
	default:
		k.charge(&s.split.Processor)
		k.port.enqueue(k)
	}
}

// discard loses a packet in a node, where the network cannot count it.
func (k *parcel) discard(reason, cause string) {
	if c := k.stream.from.cluster; !k.stale() {
		if c.machine.Network().CountLost(reason); k.acknowledge {
			c.acknowledges++
		}
	}
	k.lose(cause)
}

func (k *parcel) lose(cause string) {
	s, stale := k.stream, k.stale()
	what := fmt.Sprintf("the packet at byte %d", k.offset)
	if k.acknowledge {
		what = "the acknowledge of " + what
	}
	if k.release(); !stale {
		s.fail(fmt.Sprintf("%s was lost at %v (%s)", what, s.from.cluster.world.Now(), cause))
	}
}

// timed reports whether the message's arrival waits for this packet. The final acknowledge comes after it.
func (k *parcel) timed() bool { return !k.acknowledge || !k.last }

// charge puts the time since the message's last step down to one part of its latency.
func (k *parcel) charge(part *units.Time) {
	if k.timed() {
		k.stream.chargeUntil(part, k.stream.from.cluster.world.Now())
	}
}

// crossed adds the network's account of the packet to the message's.
func (k *parcel) crossed(delay *probe.Split) {
	if s := k.stream; k.timed() {
		s.split.Wire += delay.Wire
		s.split.Switching += delay.Switching
		s.split.Blocked += delay.Blocked
		s.split.Receiver += delay.Receiver
		s.accounted = s.from.cluster.world.Now()
	}
}
