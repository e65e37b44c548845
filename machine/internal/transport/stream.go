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
	first   span            // the first message that is not wholly acknowledged, or an empty span at the end
	ends    sim.FIFO[int64] // of the later ones
}

func (s *stream) Acked() int64 { return s.acked }

func (s *stream) push(size units.Size) {
	if s.end += int64(size); s.first.from == s.first.to {
		s.first.to = s.end
	} else {
		s.ends.Push(s.end)
	}
}

func (s *stream) acknowledge(next int64) {
	s.acked = next
	for s.first.from < s.first.to && s.first.to <= next {
		if s.first.from = s.first.to; s.ends.Len() > 0 {
			s.first.to = s.ends.Pop()
		}
	}
}

// message returns the bounds of the one that has a byte which is not acknowledged.
func (s *stream) message(seq int64) (from, to int64) {
	if seq < s.first.to {
		return s.first.from, s.first.to
	}
	return s.laterMessage(seq)
}

func (s *stream) laterMessage(seq int64) (from, to int64) {
	i := sort.Search(s.ends.Len(), func(i int) bool { return *s.ends.At(i) > seq })
	if i == 0 {
		return s.first.to, *s.ends.At(0)
	}
	return *s.ends.At(i - 1), *s.ends.At(i)
}
