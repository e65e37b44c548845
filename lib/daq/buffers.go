package daq

import (
	"fmt"
	"math"
	"math/rand/v2"

	"weft/machine/fabric"
)

// buffers are the sources' memories. The sizes of the next message are drawn beforehand, so that room for it is exact.
type buffers struct {
	bytes  float64
	depth  int
	filled []float64
	held   []int
	next   []float64
	// short counts the sources that lack room for their next message.
	short int
	peak  float64
}

func newBuffers(o Options, sources int) buffers {
	b := buffers{bytes: math.Inf(1), depth: math.MaxInt, filled: make([]float64, sources), held: make([]int, sources)}
	if o.Buffer != nil {
		b.bytes = float64(*o.Buffer)
	}
	if o.Depth > 0 {
		b.depth = o.Depth
	}
	return b
}

func (b *buffers) isShort(source int) bool {
	return b.held[source] >= b.depth || b.held[source] > 0 && b.filled[source]+b.next[source] > b.bytes
}

func (b *buffers) drawNext(sizes Sizes, random *rand.Rand, events int) error {
	b.next, b.short = make([]float64, len(b.held)), 0
	sizes(random, events, b.next)
	for source, size := range b.next {
		switch {
		case size > b.bytes && events == 1:
			return fmt.Errorf("a fragment of %.0f bytes does not fit a buffer of %.0f", size, b.bytes)
		case size > b.bytes:
			return fmt.Errorf("a message of %d events and %.0f bytes does not fit a buffer of %.0f", events, size, b.bytes)
		case size > float64(fabric.MaxMessage):
			return fmt.Errorf("a message of %.6g bytes is more than the largest, %v", size, fabric.MaxMessage)
		case b.isShort(source):
			b.short++
		}
	}
	return nil
}

// store puts the next message in every buffer. It returns the most messages that one then holds.
func (b *buffers) store() (backlog int) {
	for source, size := range b.next {
		b.held[source]++
		backlog = max(backlog, b.held[source])
		b.filled[source] += size
		b.peak = max(b.peak, b.filled[source])
	}
	return backlog
}

// release reports whether it has made room in the last source that lacked it.
func (b *buffers) release(source int, size float64) bool {
	wasShort := b.isShort(source)
	b.held[source]--
	b.filled[source] -= size
	if !wasShort || b.isShort(source) {
		return false
	}
	b.short--
	return b.short == 0
}
