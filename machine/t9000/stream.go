package t9000

import (
	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/topology"
	"weft/machine/units"
	"weft/machine/wormhole"
)

// A stream is one virtual channel, with the state of both its ends. It carries one message at a time.
// Here and in the package's other records, what every packet touches comes first, to fill few cache lines.
type stream struct {
	from, to *Node
	user     user
	serial   uint32
	transfer
	choice         int    // which of the sender's links it takes
	origin         string // of its message, while schedules are being explored
	assembled      []byte
	source, target array
}

// A transfer is the state of a stream's present message.
type transfer struct {
	high, sourceExternal, targetExternal bool
	// The final packet has been acknowledged; all of the message is in; the sender has heard so.
	sealed, delivered, confirmed bool

	// The packet whose header came last: whether it still awaits its acknowledge, and when it came.
	unanswered           bool
	cameAt               units.Time
	cameOffset, cameSize units.Size
	storeAt              units.Time // when the receiver's memory can take it

	launched units.Size
	flying   int // data packets that have not landed
	loss     string

	// split accounts for the time from the message's start until accounted.
	split     probe.Split
	accounted units.Time

	hop     topology.Hop
	message fabric.Message
}

// size is that of the present message. It saves the copy that Message.Size makes.
func (t *transfer) size() units.Size { return units.Size(len(t.message.Data)) + t.message.Pad }

// A user is what a stream carries messages for.
type user interface {
	// input reports whether the receiver has asked for a message, and with which priority.
	input() (posted, high bool)
	// offered says that a packet is waiting for the receiver to ask.
	offered()
	// delivered hands over a message that will be in the receiver's memory at the given instant.
	delivered(message fabric.Message, split probe.Split, at units.Time)
	// finished says that the sender has its final acknowledge, or that a packet is lost and it never will.
	finished()
}

// start sends a message after a delay. The split covers its life so far.
func (s *stream) start(message fabric.Message, high bool, split probe.Split, delay units.Time) {
	c := s.from.cluster
	now := c.world.Now()
	s.abandon()
	s.message, s.high, s.split, s.accounted = message, high, split, now
	hop, ok := c.routes.Hop(s.from.index, s.to.index, s.choice)
	if s.hop = hop; !ok {
		s.hop.Node = -1 // the first packet will find that there is no route
	}
	if size := len(message.Data); cap(s.assembled) < size {
		s.assembled = make([]byte, size)
	} else {
		s.assembled = s.assembled[:size]
	}
	s.sourceExternal = s.from.fetch(&s.source, message.Size(), s.from.design.home)
	s.launch(1, delay)
}

// abandon forgets the present message. Its packets are ignored wherever they turn up.
func (s *stream) abandon() {
	const keptBuffer = 4 << 10
	s.serial++
	s.transfer = transfer{}
	if cap(s.assembled) > keptBuffer {
		s.assembled = nil
	}
}

// extraDelay lets a search hold back a message that p sends, as other traffic through the VCP and the network could.
func (s *stream) extraDelay(p *sim.Process) units.Time {
	if !p.World().Exploring() {
		return 0
	}
	t, d := fabric.Transfer{From: s.from.node, To: s.to.node}, s.from.design
	return t.ChooseDelay(p, 2*d.engineTime(d.packetSize))
}

func originOf(p *sim.Process) string {
	if !p.World().Exploring() {
		return ""
	}
	return p.Origin()
}

// launch makes the next data packet. Steps is 2 if the VCP must first deal with an acknowledge.
func (s *stream) launch(steps, delay units.Time) {
	n, d := s.from, s.from.design
	k := s.newParcel()
	k.acknowledge, k.high = false, s.high
	k.offset, k.size = s.launched, min(d.packetSize, s.size()-s.launched)
	s.launched += k.size
	s.flying++
	k.last = s.launched == s.size()
	start := n.work(steps, k, s.sourceExternal).Add(delay)
	s.chargeUntil(&s.split.SourceQueue, start)
	k.leave(n, start.Add(steps*d.latency))
}

// work takes the VCP's core for some steps and the memory for a packet's data, and returns when both are free to begin.
func (n *Node) work(steps units.Time, k *parcel, external bool) units.Time {
	d, now := n.design, n.cluster.world.Now()
	stolen := d.moveTime(k.size, external, false)
	start := max(n.core.reserve(now, steps*d.core), n.memory.reserve(now, stolen))
	if k.offset > 0 {
		stolen += d.stolen
	}
	n.cpu.Steal(stolen)
	return start
}

// begin is the arrival of a data packet's header.
func (s *stream) begin(k *parcel, delay *probe.Split) {
	if !k.last {
		k.crossed(delay) // the message waits for the whole of its last packet, but only the headers of the others
	}
	s.unanswered, s.cameAt, s.cameOffset, s.cameSize = true, s.to.cluster.world.Now(), k.offset, k.size
	if s.answer(); s.unanswered {
		s.user.offered()
	}
}

// answer acknowledges the waiting packet, if there is one and the receiver has asked for a message.
func (s *stream) answer() {
	if !s.unanswered || s.loss != "" {
		return
	}
	posted, high := s.user.input()
	if !posted {
		return
	}
	n, d := s.to, s.to.design
	k := s.newParcel()
	k.acknowledge, k.high, k.offset, k.size = true, high, s.cameOffset, s.cameSize
	k.last = k.offset+k.size == s.size()
	if k.offset == 0 {
		s.targetExternal = n.fetch(&s.target, s.size(), d.home)
	}
	s.unanswered, s.sealed, s.storeAt = false, k.last, n.work(2, k, s.targetExternal)
	if !k.last {
		s.chargeUntil(&s.split.Receiver, s.storeAt)
	}
	// A packet that has waited has already come through the first half of the pipeline.
	k.leave(n, s.storeAt.Add(max(d.latency, s.cameAt+2*d.latency-n.cluster.world.Now())))
	if s.sealed {
		s.deliver()
	}
}

// land is the arrival of a data packet's end.
func (s *stream) land(k *parcel, packet *wormhole.Packet) {
	if len(packet.Data) > 0 {
		data := s.assembled[k.offset:][:len(packet.Data)]
		if copy(data, packet.Data); k.corrupted {
			s.to.corrupt(data)
		}
	}
	if k.last {
		k.crossed(&packet.Delay)
	}
	k.release()
	if s.flying--; s.sealed {
		s.deliver()
	}
}

// whole reports whether the last packet has both landed and been accepted, and is yet to be handed over.
func (s *stream) whole() bool { return s.sealed && s.flying == 0 && !s.delivered && s.loss == "" }

// needsReceiver reports whether the message can get no further until the receiver asks for it.
func (s *stream) needsReceiver() bool { return s.unanswered || s.whole() }

// deliver hands a whole message to a receiver that is waiting for it.
func (s *stream) deliver() {
	if !s.whole() {
		return
	}
	if posted, _ := s.user.input(); !posted { // the receiver gave up while the last packet came in
		s.user.offered()
		return
	}
	d := s.to.design
	start := max(s.storeAt, s.to.cluster.world.Now())
	s.chargeUntil(&s.split.Receiver, start)
	done := start.Add(d.moveTime(s.cameSize, false, s.targetExternal) + d.latency)
	s.chargeUntil(&s.split.Processor, done)
	message := s.message
	message.Data = string(s.assembled)
	s.delivered = true
	if s.user.delivered(message, s.split, done); s.confirmed {
		s.user.finished()
	}
}

// acknowledged is the arrival of an acknowledge at the sender.
func (s *stream) acknowledged(k *parcel) {
	n, w := s.from, s.from.cluster.world
	if !k.last {
		if k.release(); s.loss == "" {
			s.launch(2, 0)
		}
		return
	}
	if n.design.doubleScheduling {
		n.checkScheduling(s)
	}
	k.port = nil
	w.Schedule(&k.event, n.core.reserve(w.Now(), n.design.core).Add(n.design.latency))
}

func (s *stream) confirm() {
	if s.confirmed = true; s.delivered {
		s.user.finished()
	}
}

// fail records a lost packet. The VCP has no way to send one again.
func (s *stream) fail(loss string) {
	if s.loss == "" {
		s.loss, s.unanswered = loss, false
		s.user.finished()
	}
}

func (s *stream) chargeUntil(part *units.Time, at units.Time) {
	*part += at - s.accounted
	s.accounted = at
}
