package transport

import (
	"weft/machine/sim"
	"weft/machine/units"
)

// scoreboard is what a TCP sender knows of the bytes that are out, after RFC 6675. It keeps running totals,
// so no acknowledgement walks the window.
type scoreboard struct {
	sacked spans
	// Every byte before lostTo that is not sacked is lost. Those before resentTo have been sent again,
	// and waiting counts the others.
	lostTo, resentTo, waiting int64

	resends   sim.FIFO[resend] // in the order in which they left
	lostAgain sim.FIFO[span]
	againSize int64 // the bytes in lostAgain
}

type resend struct {
	span
	sent units.Time
}

// duplicateThreshold is how many later segments must arrive before one counts as lost.
const duplicateThreshold = 3

// gone counts the bytes that are sent and not acknowledged, but have left the network.
func (b *scoreboard) gone() int64 { return b.sacked.bytes + b.waiting + b.againSize }

// acknowledge takes a cumulative acknowledgement.
func (b *scoreboard) acknowledge(next int64) {
	b.waiting -= b.sacked.missing(b.resentTo, min(next, b.lostTo))
	b.sacked.dropBefore(next)
	b.resentTo, b.lostTo = max(b.resentTo, next), max(b.lostTo, next)
}

func (b *scoreboard) sack(from, to int64) {
	b.waiting -= b.sacked.missing(max(from, b.resentTo), min(to, b.lostTo))
	b.sacked.add(from, to)
}

// lose takes every byte before a place as lost, unless it is sacked.
func (b *scoreboard) lose(to int64) {
	b.waiting += b.sacked.missing(b.lostTo, to)
	b.lostTo = max(b.lostTo, to)
}

// loseOvertaken applies the RFC's IsLost.
func (b *scoreboard) loseOvertaken(mss int64) {
	var bytes int64
	for n := 1; n <= b.sacked.Len(); n++ {
		above := b.sacked.At(b.sacked.Len() - n)
		if bytes += above.to - above.from; n == duplicateThreshold || bytes > (duplicateThreshold-1)*mss {
			b.lose(above.from)
			return
		}
	}
}

// loseAll is for a timeout: what was sent again is lost too.
func (b *scoreboard) loseAll(acked, highest int64) {
	b.resentTo, b.lostTo, b.waiting = acked, highest, highest-acked-b.sacked.bytes
	b.resends, b.lostAgain, b.againSize = sim.FIFO[resend]{}, sim.FIFO[span]{}, 0
}

// loseResends takes as lost the resent segments that left before a time and have not arrived.
func (b *scoreboard) loseResends(acked int64, before units.Time) {
	for b.resends.Len() > 0 && b.resends.At(0).sent < before {
		if r := b.resends.Pop(); b.sacked.missing(max(r.from, acked), r.to) > 0 {
			b.lostAgain.Push(r.span)
			b.againSize += r.to - r.from
		}
	}
	b.dropArrived(acked)
}

func (b *scoreboard) dropArrived(acked int64) {
	for b.lostAgain.Len() > 0 && b.sacked.missing(max(b.lostAgain.At(0).from, acked), b.lostAgain.At(0).to) == 0 {
		b.popLostAgain()
	}
}

func (b *scoreboard) popLostAgain() span {
	first := b.lostAgain.Pop()
	b.againSize -= first.to - first.from
	return first
}

func (b *scoreboard) hasLost() bool { return b.waiting+b.againSize > 0 }

// takeLost returns the next segment to send again.
func (b *scoreboard) takeLost(acked, mss int64) span {
	if b.againSize > 0 {
		again := b.popLostAgain()
		b.dropArrived(acked)
		return span{max(again.from, acked), again.to}
	}
	hole := b.sacked.hole(b.resentTo, b.lostTo)
	hole.to = min(hole.to, hole.from+mss)
	b.resentTo = hole.to
	b.waiting -= hole.to - hole.from
	return hole
}
