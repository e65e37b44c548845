package loggp

import (
	"weft/machine/fabric"
	"weft/machine/internal/phases"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// A port is a node's fabric.Transport, and a fabric.Poster.
type port struct {
	machine *Machine
	jitter  *sim.Stream
	pairs   map[pairKey]*pair
}

// A pairKey has the receiver's ID, and a strand. Without a Network there is one strand, since interfaces serve whole messages in turn.
type pairKey struct{ node, strand int32 }

// A pair is what one node has on its way to another.
type pair struct {
	// order holds the unfinished messages, so that none overtakes another.
	order sim.FIFO[*message]
	rails []*rail // on a Network
	turn  int     // the rail that wins a tie
}

func (p *port) Transmit(sender *sim.Process, t *fabric.Transfer) {
	costs := p.machine.config.Profile.Price(t.Message.Size(), false)
	t.ChargeSender(sender, costs.SendOverhead)
	p.launch(sender, t, costs)
}

func (p *port) Overheads(size units.Size) (send, receive units.Time) {
	costs := p.machine.config.Profile.Price(size, true)
	return costs.SendOverhead, costs.RecvOverhead
}

func (p *port) Post(t *fabric.Transfer) error {
	p.launch(nil, t, p.machine.config.Profile.Price(t.Message.Size(), true))
	return nil
}

func (p *port) Latency() *probe.Latency { return &p.machine.latency }

func (p *port) launch(sender *sim.Process, t *fabric.Transfer, costs Segment) {
	m := p.machine.newMessage(t.From, t.To)
	m.transfer, m.size, m.costs, m.split = t, t.Message.Size(), costs, t.Split
	m.latency = costs.Latency.Add(p.extraDelay(sender, t))
	key := pairKey{node: int32(t.To.ID)}
	if p.machine.flows != nil {
		key.strand = int32(t.Strand)
	}
	if m.pair = p.pairs[key]; m.pair == nil {
		if p.pairs == nil {
			p.pairs = map[pairKey]*pair{}
		}
		m.pair = new(pair)
		p.pairs[key] = m.pair
	}
	m.pair.order.Push(m)
	m.send()
}

func (p *port) Receive(receiver *sim.Process, t *fabric.Transfer) {
	t.ChargeReceiver(receiver, p.machine.config.Profile.Segment(t.Message.Size()).RecvOverhead, &p.machine.latency)
}

// Acknowledge costs latency alone. It is never slower than a reply of the same size, so it adds nothing to a ping-pong.
func (p *port) Acknowledge(t *fabric.Transfer, arrived sim.Handler) {
	profile := &p.machine.config.Profile
	m := p.machine.newMessage(t.To, t.From)
	m.acknowledged, m.costs = arrived, profile.Segments[0]
	m.latency = min(m.costs.Latency, profile.Segment(t.Message.Size()).Latency)
	m.send()
}

// extraDelay is the message's jitter, and whatever a schedule search adds.
func (p *port) extraDelay(sender *sim.Process, t *fabric.Transfer) units.Time {
	w, config := p.machine.world, &p.machine.config
	var delay units.Time
	if config.Jitter > 0 {
		if p.jitter == nil {
			p.jitter = w.Random(t.From.Name + ".jitter")
		}
		delay = units.Time(p.jitter.Uint64N(uint64(config.Jitter) + 1))
	}
	step := min(max(config.Profile.Segment(0).fixedTime(), config.Jitter, units.Microsecond), units.Second)
	return delay.Add(t.ChooseDelay(sender, step))
}

// A message is a transfer or an acknowledgement in the network.
type message struct {
	machine        *Machine
	from, to       *fabric.Node
	transfer       *fabric.Transfer
	acknowledged   sim.Handler // set in place of transfer
	pair           *pair
	costs          Segment
	size           units.Size
	latency        units.Time
	since          units.Time // when it set off, was held or finished
	finished, lost bool
	split          probe.Split

	pieces int // those that have not arrived, on a Network
	queued     // without one
}

func (m *Machine) newMessage(from, to *fabric.Node) *message {
	fresh := reuse(&m.spare)
	*fresh = message{machine: m, from: from, to: to}
	return fresh
}

func reuse[T any](spare *[]*T) (item *T) {
	last := len(*spare) - 1
	if last < 0 {
		return new(T)
	}
	item, *spare = (*spare)[last], (*spare)[:last]
	return item
}

// countLost counts packets that end as soon as they begin.
func (m *Machine) countLost(where named, reason string, packets int64) {
	if packets > 0 {
		m.counts.Injected += packets
		m.countDropped(where, reason, packets)
	}
}

// named is a link, or the machine where no one link is to blame.
type named interface{ Name() string }

func (m *Machine) countDropped(where named, reason string, packets int64) {
	m.counts.Dropped += packets
	if m.counts.Drops[reason] += packets; m.world.Heeded() {
		m.world.Tell(sim.Drop{Part: where.Name(), Reason: reason, Packets: packets})
	}
}

func (m *message) countInjected() {
	counts := &m.machine.counts
	counts.Injected++
	counts.InFlight++
	if m.transfer == nil {
		counts.Control++
	}
}

// countCutOff counts a packet that a failed link has ended.
func (m *Machine) countCutOff(where named) {
	m.counts.InFlight--
	m.countDropped(where, "link_failed", 1)
}

func (m *Machine) countDelivered() {
	m.counts.InFlight--
	m.counts.Delivered++
}

func (m *message) send() {
	if m.machine.flows != nil {
		m.machine.flows.send(m)
		return
	}
	if phases.Sizeable(m.size) {
		m.posted = m.machine.world.Now()
		m.lag = m.machine.ledger.Begin(m.from.ID - 1)
	}
	m.event.Init(0, m)
	m.launch()
}

// finish hands over a message that is all there, or lost, once those before it have been.
func (m *message) finish() {
	machine := m.machine
	if m.transfer == nil {
		if machine.spare = append(machine.spare, m); m.lost {
			fabric.DropAcknowledgement(m.acknowledged)
		} else {
			m.acknowledged.Fire()
		}
		return
	}
	now, order := machine.world.Now(), &m.pair.order
	m.finished, m.since = true, now
	for order.Len() > 0 && (*order.At(0)).finished {
		first := order.Pop()
		first.split.Blocked += now - first.since
		first.transfer.Split = first.split
		if machine.spare = append(machine.spare, first); first.lost {
			first.transfer.Drop()
		} else {
			first.transfer.Arrive()
		}
	}
}
