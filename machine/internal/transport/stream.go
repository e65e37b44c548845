package transport

import (
	"sort"

	"weft/machine/sim"
	"weft/machine/units"
)

// stream is a sender's bytes, and where its messages end.
type stream struct {
	acked   int64           // every byte before this is acknowledged
	highest int64           // every byte before this has been sent
	end     int64           // the length
	start   int64           // of the first message that is not wholly acknowledged
	ends    sim.FIFO[int64] // of that message and the later ones
}

func (s *stream) Acked() int64 { return s.acked }

func (s *stream) push(size units.Size) {
	s.end += int64(size)
	s.ends.Push(s.end)
}

func (s *stream) acknowledge(next int64) {
	s.acked = next
	for s.ends.Len() > 0 && *s.ends.At(0) <= next {
		s.start = s.ends.Pop()
	}
}

// message returns the bounds of the one that has a byte which is not acknowledged.
func (s *stream) message(seq int64) (from, to int64) {
	if to = *s.ends.At(0); seq < to {
		return s.start, to
	}
	i := sort.Search(s.ends.Len(), func(i int) bool { return *s.ends.At(i) > seq })
	return *s.ends.At(i - 1), *s.ends.At(i)
}
