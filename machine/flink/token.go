package flink

import "weft/machine/units"

// The token is a one-word frame that follows the last packet round the ring. Its holder may send
// commands and one packet. On an empty ring it is parked, and its place worked out when next needed.
type token struct {
	frame    frame
	spent    bool // the holder has sent its packet
	parkedAt *Card
	since    units.Time
}

func (t *token) restart(r *Ring) {
	if r.params.Token {
		t.spent, t.parkedAt, t.since = false, r.cards[0], r.world.Now()
	}
}

// admits reports whether c, whose ring FIFO is not empty, may send a frame of its own.
func (t *token) admits(c *Card) bool {
	if c.pass.head().frame != &t.frame {
		return false
	}
	if t.spent || c.send.empty() {
		t.spent = false
		return false
	}
	t.spent = c.send.head().frame.header.Type.headsPacket()
	return true
}

// park stops the token at c if nothing is on the ring or waiting for it.
func (t *token) park(c *Card) bool {
	if c.ring.counts.InFlight > 0 {
		return false
	}
	for _, other := range c.ring.cards {
		if !other.send.empty() {
			return false
		}
	}
	c.pass.take(1)
	t.parkedAt, t.since = c, c.ring.world.Now()
	return true
}

// resume puts a parked token on the cable that it would have reached by now.
func (t *token) resume(r *Ring) {
	if t.parkedAt == nil || r.clearing {
		return
	}
	hop := r.params.PassThrough
	hops := (r.world.Now() - t.since + hop - 1) / hop
	next := r.cards[(t.parkedAt.node.ID-1+int(hops%units.Time(len(r.cards))))%len(r.cards)]
	t.parkedAt = nil
	next.in.launch(burst{piece: piece{frame: &t.frame, words: 1, last: true}, at: t.since.Add(hops * hop), into: &next.pass})
}
