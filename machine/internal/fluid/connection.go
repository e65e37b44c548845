package fluid

import (
	"math"

	"weft/machine/internal/carry"
	"weft/machine/internal/forward"
	"weft/machine/internal/phases"
	"weft/machine/internal/share"
	"weft/machine/internal/spread"
	"weft/machine/sim"
	"weft/machine/units"
)

// A connection sends its messages one after another, each as a flow.
type connection struct {
	identity
	engine *engine
	handle *handle
	stream

	// Of the messages, the first arrived are at the receiver, and the first sent have flowed.
	messages      sim.FIFO[message]
	arrived, sent int
	train         train      // of the next
	flowed        float64    // its bytes that went before the present flow
	flowing       units.Time // when that began
	unsent        float64    // the bytes on the wire of that message, and of all behind it
	injected      bool       // whether it is counted as in flight
	stopped       bool

	barred bool
	epoch  uint32
	// back is the time that an acknowledgement takes, and obstacle what keeps it or the data from getting through.
	back     units.Time
	trip     float64       // the seconds of a full packet's round trip on idle links
	answers  []spread.Part // the way of TCP's acknowledgements
	obstacle *lane

	owes              float64 // the seconds that the next message will take of the buses after it has arrived
	debt              *debt
	window            window
	pace, arrive, ack sim.Event
	progress          carry.Progress
	harmed            float64 // the fraction of a packet that noise has destroyed, and that is not yet counted
	busyPlace         int
	legs              phases.Trip
	shadow            shadow
}

type message struct {
	*carry.Message
	wire float64 // its bytes there
	// It was posted, began to flow, had flowed, and so arrives; and then is acknowledged.
	posted, began, drained, arrives units.Time
	// alone is what it would have taken from began to arrives.
	alone    units.Time
	heldAt   *lane
	atSource bool // it was its sender's own link or bus that held it
	passage  phases.Message
}

type (
	paceEnd  connection
	arrival  connection
	ackReply connection
)

func (c *connection) place() *int { return &c.busyPlace }

func (c *connection) send(m *carry.Message) {
	e := c.engine
	e.auditor.catchUp()
	wire := float64(e.Wire(m.Size))
	if e.Transport.TCP != nil && c.sent < c.messages.Len() { // it shares segments with its neighbours in the stream
		wire = e.inFullPackets(m.Size)
	}
	c.messages.Push(message{Message: m, wire: wire, posted: e.world.Now(), began: -1})
	if m.InPhases() {
		c.messages.At(c.messages.Len() - 1).passage.Lag = e.ledger.Begin(c.from)
	}
	if c.busyPlace == 0 {
		c.shadow.wake(e.world.Now())
		c.unsent, e.flowing = 0, append(e.flowing, false)
	}
	c.unsent += wire
	e.auditor.posted(c)
	if e.busy.add(c); c.sent == c.messages.Len()-1 {
		c.proceed()
	}
}

// findRoute looks for the ways there and back.
func (c *connection) findRoute(size units.Size) {
	e, f := c.engine, &c.engine.finder
	way, found := f.wayOf(c.from, c.to, c.way)
	known := c.epoch == e.epoch && !c.barred
	if c.epoch, c.barred, c.obstacle = e.epoch, true, nil; !found {
		return
	}
	f.find(&c.route, sender{c.from, c.to, c.class, way, forward.Flow(c.from, c.to, c.serial), e.Frame(min(size, e.Payload()), true)})
	c.prefetchLanes()
	if !known {
		back, ack := f.mirror(&e.raw.trial, &c.route), float64(e.AckFrame(0)+e.Gap())
		if e.Transport.TCP != nil || back == nil {
			back = &e.raw.trial
			f.find(back, sender{c.to, c.from, c.class, e.router.Back(c.from, way), forward.Flow(c.to, c.from, c.serial), e.AckFrame(0)})
		}
		c.back = e.latency(back, &train{wire: ack, first: ack, last: ack}).Add(seconds(ack / back.speed))
		if known = c.passes(back); e.Transport.TCP != nil {
			c.answers = append(c.answers[:0], back.Parts...)
		}
	}
	if c.barred = !c.passes(&c.route) || !known; !c.barred {
		full := e.fullPacket()
		c.trip = e.latency(&c.route, &train{wire: full, first: full, last: full}).Add(c.back).Add(e.Jitter).Seconds() + full/c.route.speed
	}
}

// passes reports whether a route arrives, and otherwise keeps what is in its way.
func (c *connection) passes(r *route) bool {
	e := c.engine
	if r.Blocked >= 0 {
		c.noteFault(&e.lanes[r.Blocked])
	}
	if len(r.Parts) == 0 && r.Blocked >= 0 {
		c.obstacle = &e.lanes[r.Blocked]
	}
	return len(r.Parts) > 0
}

// proceed starts the next message, or the next part of it, unless it has to wait.
func (c *connection) proceed() {
	e := c.engine
	if c.sent == c.messages.Len() || c.stopped || c.inDebt() {
		return
	}
	m, now := c.messages.At(c.sent), e.world.Now()
	if c.epoch != e.epoch || !c.barred && (e.adaptive() || e.noisy > 0) {
		c.findRoute(m.Size)
	}
	if c.barred {
		return
	}
	c.noteRoute()
	c.train = e.trainOf(m.Size, m.wire)
	bytes, wait := c.allowed(c.train.wire - c.flowed)
	if wait > now {
		e.world.Schedule(&c.pace, wait)
		return
	}
	if m.Size >= carry.Endless && bytes == c.train.wire-c.flowed {
		bytes = math.Inf(1)
	}
	if m.began < 0 {
		if m.began, c.shadow.ahead = now, (doubt{}); m.posted == now {
			c.shadow.ahead = e.auditor.waitAhead(c)
		}
	}
	if !c.injected {
		c.injected = true
		e.countInjected(1)
	}
	if c.flowing, c.owes = now, 0; c.sending != nil && c.sending.Flows()+c.receiving.Flows() == 0 && bytes == c.train.wire {
		c.owes = max(-e.latency(&c.route, &c.train), 0).Seconds()
		c.train.bus, c.train.lastBus = c.train.bus-c.owes, c.train.lastBus-c.owes
	}
	e.start(&c.stream, &c.train, c.route.Parts, bytes, c.costOfNoise())
	e.flowing[c.busyPlace-1] = true
	c.enterLanes(m)
}

func (p *paceEnd) Fire() { (*connection)(p).proceed() }

// costOfNoise is the bytes that are sent for each that arrives. Going back repeats a round trip's packets for each one lost.
func (c *connection) costOfNoise() float64 {
	survival, repeated := c.route.survival, 1.0
	if survival == 1 {
		return 1
	}
	if c.engine.Transport.TCP == nil {
		repeated = min(c.trip*c.route.speed/c.engine.fullPacket()+1, math.Ceil(c.train.wire/c.train.first))
	}
	return 1 + repeated*(1-survival)/survival
}

// halt stops the flow, and accounts for what it has done.
func (c *connection) halt() {
	e, narrowest := c.engine, c.engine.narrowest(&c.stream)
	done := e.stop(&c.stream, c.route.Parts)
	c.flowed, e.flowing[c.busyPlace-1] = c.flowed+done, false
	c.leaveLanes(done, narrowest)
	if e.Transport.TCP != nil {
		c.window.sent(float64(done*c.train.weight), e.world.Now())
	}
	if narrowest != nil {
		narrowest.waited += max((e.world.Now()-c.flowing).Seconds()-float64(done/c.train.wire*c.train.alone(&c.route)), 0)
		m := c.messages.At(c.sent)
		m.heldAt, m.atSource = narrowest, narrowest == c.sending || narrowest.ID == c.route.Parts[0].Hop
	}
	if s := c.route.survival; s < 1 {
		c.harmed += done / c.train.first * (1 - s) / s
		lost := int64(c.harmed)
		c.harmed -= float64(lost)
		e.countInjected(lost)
		e.countDropped(c, "bit_error", lost)
		c.progress.Retransmissions += lost
		e.congestion.Retransmissions += lost
	}
	if e.world.Watcher() != nil {
		e.reportFlow(c.route.Parts, "message of "+e.pairName(c.from, c.to))
	}
}

// Drained is the end of a message's flow, or of as much as TCP's window allowed.
func (c *connection) Drained() {
	const crumb = 1e-3 // of a byte
	e := c.engine
	c.prefetch()
	if c.halt(); c.flowed < c.train.wire-crumb {
		c.proceed()
		return
	}
	m, latency := c.messages.At(c.sent), max(e.latency(&c.route, &c.train), 0).Add(c.chance())
	m.drained, m.arrives, m.alone = e.world.Now(), e.world.In(latency), latency.Add(seconds(c.train.alone(&c.route)))
	if m.InPhases() {
		c.describe(m)
	} else {
		c.legs.Take()
	}
	c.judgeMessage(m)
	if c.sent++; c.sent == c.arrived+1 {
		e.world.Schedule(&c.arrive, m.arrives)
	}
	c.unsent, c.flowed, c.injected = c.unsent-c.train.wire, 0, false
	if c.owes > 0 {
		c.payDebt()
	}
	c.proceed()
}

// A debt is what a message takes of the hosts' buses once it has arrived. Only one that finds them idle is let through first.
type debt struct {
	flow       share.Flow
	connection *connection
}

func (c *connection) inDebt() bool { return c.debt != nil && c.debt.flow.Running() }

func (c *connection) payDebt() {
	e := c.engine
	if c.debt == nil {
		c.debt = &debt{connection: c}
		c.debt.flow.Owner = c.debt
	}
	e.uses, c.debt.flow.Class = e.uses[:0], c.class
	e.use(c.sending, c.owes/c.train.wire)
	e.use(c.receiving, c.owes/c.train.wire)
	e.solver.Start(&c.debt.flow, c.train.wire, e.uses)
}

func (d *debt) Drained() {
	c := d.connection
	c.engine.auditor.catchUp()
	c.engine.solver.Stop(&d.flow)
	c.proceed()
}

// chance is what jitter adds to a message. It has arrived when the latest of its last few packets has.
func (c *connection) chance() (latest units.Time) {
	const mostDrawn = 16
	e, earlier := c.engine, units.Time(0)
	for i := 0.0; i < mostDrawn && i*c.train.first < c.train.wire && earlier < e.Jitter; i++ {
		latest = max(latest, units.Time(e.jitter.Uint64N(uint64(e.Jitter)+1))-earlier)
		earlier += seconds(c.train.first / c.route.speed)
	}
	return latest
}

func (a *arrival) Fire() {
	c := (*connection)(a)
	e, m := c.engine, c.messages.At(c.arrived)
	now := e.world.Now()
	m.arrives = now
	if c.divideLatency(m); m.InPhases() {
		e.ledger.End(&m.passage)
	}
	e.auditor.arrived(c)
	c.progress.Delivered += m.Size
	e.countDelivered(1)
	e.countInjected(1)
	e.counts.Control++
	if c.arrived++; c.arrived < c.sent {
		e.world.Schedule(&c.arrive, max(now, c.messages.At(c.arrived).arrives))
	}
	if c.arrived == 1 {
		e.world.Schedule(&c.ack, now.Add(c.back))
	}
	m.Listener.Arrived(m.Message)
}

func (c *connection) divideLatency(m *message) {
	e, split, taken := c.engine, &m.Split, m.arrives-m.began
	alone := min(m.alone, taken)
	hosts := min(e.HostDelay, alone)
	switching := min(units.Time(c.route.switches)*e.RoutingDelay, alone-hosts)
	split.SourceQueue += m.began - m.posted
	split.Processor += hosts
	split.Switching += switching
	split.Wire += alone - hosts - switching
	if m.atSource {
		split.SourceQueue += taken - alone
	} else {
		split.Blocked += taken - alone
	}
}

func (a *ackReply) Fire() {
	c := (*connection)(a)
	e, m := c.engine, c.messages.Pop()
	e.countDelivered(1)
	if c.arrived, c.sent = c.arrived-1, c.sent-1; c.arrived > 0 {
		e.world.Schedule(&c.ack, max(e.world.Now(), c.messages.At(0).arrives.Add(c.back)))
	}
	if c.messages.Len() == 0 {
		c.rest()
	} else {
		e.auditor.catchUp()
		e.auditor.weigh(c)
	}
	m.Listener.Acknowledged(m.Message)
}

func (c *connection) rest() {
	e := c.engine
	e.auditor.catchUp()
	if c.busyPlace != 0 {
		last := len(e.flowing) - 1
		e.flowing[c.busyPlace-1], e.flowing = e.flowing[last], e.flowing[:last]
		e.busy.remove(c)
		e.auditor.weigh(c)
	}
	if h := c.handle; !h.listed {
		h.listed = true
		e.rested.Push(h)
	}
}
