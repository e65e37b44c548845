package transport

import "weft/machine/units"

type tcpReceiver struct {
	config    *Config
	early     *early // from the first gap on
	delivered int64

	echo, lastData, ackAt units.Time

	pending int32 // segments that are not acknowledged
	quick   int32 // segments that are still to be acknowledged singly
	marked  bool  // whether the pending ones were
	// ack is the cumulative part of the acknowledgement that was asked for. DCTCP's may stop short of the latest segment.
	ack struct {
		next   int64
		echo   units.Time
		marked bool
	}
}

// early is what has arrived beyond a gap.
type early struct {
	spans
	latest [3]int64 // a byte of each span that was reported last, newest first
}

func newTCPReceiver(c *Config) *tcpReceiver {
	return &tcpReceiver{config: c, ackAt: units.Never, quick: int32(c.TCP.QuickAcks)}
}

func (r *tcpReceiver) OnData(now units.Time, segment *Segment, marked bool) Reply {
	p, end := r.config.TCP, segment.Seq+int64(segment.Size)
	marked = marked && r.config.Markable()
	inOrder := segment.Seq <= r.delivered && end > r.delivered && (r.early == nil || r.early.Len() == 0)
	if !inOrder || now-r.lastData >= p.MinRTO {
		r.quick = int32(p.QuickAcks)
	}
	r.lastData = now
	atOnce := !inOrder || segment.AckRequest || r.quick > 0

	if marked != r.marked && r.pending > 0 && !atOnce {
		// The sender counts marked bytes, so the earlier segments get an acknowledgement of their own (RFC 8257).
		r.prepareAck()
		r.delivered, r.echo, r.marked, r.pending, r.ackAt = end, segment.Sent, marked, 1, now
		return SendAck
	}
	atOnce = atOnce || marked != r.marked
	// The sender's timer must allow for the delay, so the oldest segment is timed (RFC 7323).
	if r.pending == 0 || segment.Seq > r.delivered || r.config.Algorithm == Own {
		r.echo = segment.Sent
	}
	r.marked = marked || r.marked && r.pending > 0
	r.take(segment.Seq, end)
	r.quick = max(r.quick-1, 0)
	if r.pending++; atOnce || int(r.pending) >= p.AckEvery {
		r.prepareAck()
		r.marked = marked
		return SendAck
	}
	r.ackAt = min(r.ackAt, now.Add(p.AckDelay))
	return 0
}

func (r *tcpReceiver) take(from, to int64) {
	if from <= r.delivered {
		if r.delivered = max(r.delivered, to); r.early != nil {
			r.delivered = r.early.dropBefore(r.delivered)
		}
		return
	}
	if r.early == nil {
		r.early = new(early)
	}
	e := r.early
	e.add(from, to)
	home, latest, n := *e.At(e.after(from)), [3]int64{from}, 1
	for _, seq := range e.latest {
		if n < len(latest) && (seq < home.from || seq >= home.to) {
			latest[n] = seq
			n++
		}
	}
	e.latest = latest
}

func (r *tcpReceiver) prepareAck() {
	r.ack.next, r.ack.echo, r.ack.marked = r.delivered, r.echo, r.marked
	r.pending, r.ackAt = 0, units.Never
}

func (r *tcpReceiver) Ack(ack *Ack) {
	*ack = Ack{Next: r.ack.next, Echo: r.ack.echo, Marked: r.ack.marked}
	if r.early == nil || !r.config.TCP.SACK {
		return
	}
	for _, seq := range r.early.latest {
		if seq > r.delivered {
			block := r.early.At(r.early.after(seq))
			ack.Blocks[ack.Sacks] = [2]int64{block.from, block.to}
			ack.Sacks++
		}
	}
}

func (r *tcpReceiver) Deadline() units.Time { return r.ackAt }

func (r *tcpReceiver) OnTimer(now units.Time) Reply {
	if now < r.ackAt {
		return 0
	}
	r.prepareAck()
	return SendAck
}

func (r *tcpReceiver) Delivered() int64 { return r.delivered }
