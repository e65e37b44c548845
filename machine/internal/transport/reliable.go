package transport

import (
	"sort"

	"weft/machine/sim"
	"weft/machine/units"
)

// reliableSender is go-back-N.
type reliableSender struct {
	stream
	config   *Config
	limiter  *limiter // from the first notification on
	own      *own
	lineRate units.Rate

	next     int64 // the byte to send
	asked    int64 // the end of the last segment that asked for an acknowledgement
	recover  int64 // a NAK before this belongs to the last loss
	lastSent units.Time
	expiry   units.Time

	payload, overhead, lastSize int32
	timeouts                    uint8 // in a row, up to probeAfter
}

// probeAfter so many timeouts in a row, a sender has one packet out at a time until it makes progress. Resending
// the same burst for ever could lose the same packet for ever.
const probeAfter = 2

func newReliableSender(c *Config, path Path) *reliableSender {
	return &reliableSender{
		config: c, own: newOwn(c, path), lineRate: path.LineRate, expiry: units.Never,
		payload: int32(path.Payload), overhead: int32(path.Overhead),
	}
}

func (s *reliableSender) Push(now units.Time, size units.Size) {
	if s.own != nil && s.acked == s.end {
		s.own.wake(now)
	}
	s.push(size)
}

func (s *reliableSender) inFlight() int64 { return s.next - s.acked }

// fits reports whether the window has room for the next segment, which must exist.
func (s *reliableSender) fits() bool {
	if s.timeouts == probeAfter {
		return s.inFlight() == 0
	}
	if s.own == nil {
		return true
	}
	_, to := s.message(s.next)
	return s.own.fits(s.inFlight(), min(int64(s.payload), to-s.next))
}

func (s *reliableSender) ReadyAt() units.Time {
	// A window that has shrunk may hold only packets whose acknowledgement is being coalesced. One more asks for it.
	if s.next == s.end || !s.fits() && (s.asked > s.acked || s.config.Reliable.AckEvery == 1) {
		return units.Never
	}
	switch {
	case s.limiter != nil:
		return s.limiter.readyAt
	case s.own != nil:
		return s.own.readyAt()
	}
	return 0
}

func (s *reliableSender) Next(now units.Time) Segment {
	from, to := s.message(s.next)
	size := min(int64(s.payload), to-s.next)
	segment := Segment{Seq: s.next, Sent: now, Size: int32(size), First: s.next == from, Last: s.next+size == to, Resent: s.next < s.highest}
	s.next += size
	s.highest, s.lastSent, s.lastSize = max(s.highest, s.next), now, segment.Size
	if s.expiry == units.Never {
		s.expiry = now.Add(s.Timeout())
	}
	if segment.Last || !s.fits() {
		segment.AckRequest, s.asked = true, s.next
	}
	switch {
	case s.limiter != nil:
		s.limiter.sent(now, s.lastWire())
	case s.own != nil:
		s.own.sent(now, segment.Size)
	}
	return segment
}

func (s *reliableSender) lastWire() units.Size { return units.Size(s.lastSize + s.overhead) }

func (s *reliableSender) OnAck(now units.Time, ack *Ack) {
	if ack.Next < s.acked {
		if ack.Nak && s.inFlight() > 0 { // it was overtaken, but what the receiver discarded is still lost
			s.goBack(now, false)
		}
		return
	}
	bytes := ack.Next - s.acked
	if bytes > 0 {
		s.acknowledge(ack.Next)
		s.next, s.timeouts, s.expiry = max(s.next, ack.Next), 0, units.Never
		if s.inFlight() > 0 {
			s.expiry = now.Add(s.Timeout())
		}
	}
	if s.own != nil {
		s.own.acknowledged(now, ack, bytes, s.inFlight())
	}
	if ack.Nak && s.inFlight() > 0 {
		s.goBack(now, false)
	}
}

func (s *reliableSender) goBack(now units.Time, timeout bool) {
	if s.own != nil && (timeout || s.acked >= s.recover) {
		s.recover = s.highest
		s.own.lost(now, s.inFlight(), timeout)
	}
	s.next, s.asked, s.expiry = s.acked, s.acked, units.Never
}

func (s *reliableSender) OnNotify(now units.Time) {
	if s.config.Algorithm != DCQCN {
		return
	}
	if s.limiter == nil {
		s.limiter = newLimiter(&s.config.DCQCN, s.lineRate)
	}
	s.limiter.notified(now)
	s.limiter.pace(s.lastSent, s.lastWire())
}

func (s *reliableSender) ownDeadline() units.Time {
	if s.own == nil {
		return units.Never
	}
	return s.own.deadline(s.inFlight() > 0, s.next < s.end)
}

func (s *reliableSender) Deadline() units.Time { return min(s.expiry, s.ownDeadline()) }

func (s *reliableSender) OnTimer(now units.Time) bool {
	if s.ownDeadline() <= now {
		s.own.tick(now, s.inFlight())
	}
	if now < s.expiry {
		return false
	}
	s.timeouts = min(s.timeouts+1, probeAfter)
	s.goBack(now, true)
	return true
}

func (s *reliableSender) Timeout() units.Time { return s.config.Reliable.AckTimeout }

// reliableReceiver takes packets in order, and keeps up to ReorderWindow that come early.
type reliableReceiver struct {
	config  *Config
	kept    *sim.FIFO[keptPacket] // in order of Seq; made when the first is
	payload int64

	delivered   int64
	echo        units.Time
	flushAt     units.Time // when a coalesced acknowledgement goes anyway
	quietUntil  units.Time // DCQCN sends no notification before this
	discardedTo int64      // the end of the furthest packet that was discarded
	// lostTail is when a packet left that may have none behind it, and drew no NAK since the gap had had one.
	// If it overtook the awaited packet, no later one will show what was discarded.
	lostTail units.Time

	pending int32 // delivered packets that are not acknowledged
	nak     bool  // the next acknowledgement is a NAK
	naked   bool  // this gap has had its NAK
	marked  bool
}

type keptPacket struct {
	seq  int64
	size int32
	asks bool
}

func newReliableReceiver(c *Config, path Path) *reliableReceiver {
	return &reliableReceiver{config: c, payload: int64(path.Payload), flushAt: units.Never}
}

func (r *reliableReceiver) OnData(now units.Time, segment *Segment, marked bool) (reply Reply) {
	if marked && r.config.Algorithm == DCQCN && now >= r.quietUntil {
		reply, r.quietUntil = SendNotify, now.Add(r.config.DCQCN.NotifyGap)
	}
	r.marked = r.marked || marked && r.config.Algorithm == Own
	r.echo = segment.Sent
	atOnce := true // a duplicate may mean that its acknowledgement was lost
	switch {
	case segment.Seq == r.delivered:
		if atOnce = r.deliver(segment); segment.Sent < r.lostTail {
			r.nak, r.naked, r.lostTail = true, true, 0
		}
	case segment.Seq < r.delivered:
	case r.keep(segment) && (!segment.AckRequest || r.discardedTo <= r.delivered):
		atOnce = false
	case !r.naked:
		r.nak, r.naked = true, true
	default:
		if atOnce = false; segment.AckRequest {
			r.lostTail = max(r.lostTail, segment.Sent)
		}
	}
	switch {
	case atOnce || r.nak || r.marked:
		r.pending, r.flushAt = 0, units.Never
		reply |= SendAck
	case r.pending > 0 && r.flushAt == units.Never:
		// The rest may be slow to come. The sender must hear well before it gives up.
		r.flushAt = now.Add(r.config.Reliable.AckTimeout / 4)
	}
	return reply
}

// deliver takes the awaited packet and the kept ones that follow it, and reports whether to acknowledge them at once.
func (r *reliableReceiver) deliver(segment *Segment) bool {
	asks := segment.AckRequest
	r.delivered += int64(segment.Size)
	r.pending++
	r.naked = false
	for r.kept != nil && r.kept.Len() > 0 && r.kept.At(0).seq == r.delivered {
		packet := r.kept.Pop()
		r.delivered += int64(packet.size)
		r.pending++
		asks = asks || packet.asks || segment.Resent // a sender that went back can skip these
	}
	return asks || int(r.pending) >= r.config.Reliable.AckEvery
}

// keep reports whether an early packet has a place.
func (r *reliableReceiver) keep(segment *Segment) (kept bool) {
	if kept = r.place(segment); !kept {
		r.discardedTo = max(r.discardedTo, segment.Seq+int64(segment.Size))
	}
	return kept
}

func (r *reliableReceiver) place(segment *Segment) bool {
	if segment.Seq-r.delivered > int64(r.config.Reliable.ReorderWindow)*r.payload {
		return false
	}
	if r.kept == nil {
		r.kept = new(sim.FIFO[keptPacket])
	}
	i := sort.Search(r.kept.Len(), func(i int) bool { return r.kept.At(i).seq >= segment.Seq })
	if i < r.kept.Len() && r.kept.At(i).seq == segment.Seq {
		return true
	}
	if r.kept.Len() >= r.config.Reliable.ReorderWindow {
		return false
	}
	r.kept.Insert(i, keptPacket{segment.Seq, segment.Size, segment.AckRequest})
	return true
}

func (r *reliableReceiver) Ack(ack *Ack) {
	*ack = Ack{Next: r.delivered, Echo: r.echo, Nak: r.nak, Marked: r.marked}
	r.nak, r.marked = false, false
}

func (r *reliableReceiver) Deadline() units.Time { return r.flushAt }

func (r *reliableReceiver) OnTimer(now units.Time) Reply {
	if now < r.flushAt {
		return 0
	}
	r.pending, r.flushAt = 0, units.Never
	return SendAck
}

func (r *reliableReceiver) Delivered() int64 { return r.delivered }
