package transport

import (
	"sort"

	"weft/machine/sim"
)

// A span is the bytes from one place up to, and without, another.
type span struct{ from, to int64 }

// spans is a set of bytes, as spans in order that do not touch. A change near either end costs only its search.
type spans struct {
	sim.FIFO[span]
	bytes int64
}

// after finds the first span that ends after a byte: the one that has it, or else the next.
func (s *spans) after(seq int64) int {
	return sort.Search(s.Len(), func(i int) bool { return s.At(i).to > seq })
}

func (s *spans) add(from, to int64) {
	i := s.after(from - 1)
	if i == s.Len() || s.At(i).from > to {
		s.Insert(i, span{from, to})
		s.bytes += to - from
		return
	}
	for i+1 < s.Len() && s.At(i+1).from <= to {
		next := *s.At(i + 1)
		to = max(to, next.to)
		s.bytes -= next.to - next.from
		s.Remove(i + 1)
	}
	old := *s.At(i)
	grown := span{min(from, old.from), max(to, old.to)}
	*s.At(i) = grown
	s.bytes += grown.to - grown.from - (old.to - old.from)
}

// dropBefore forgets the spans that start at or before a byte, and returns the first byte from there on that was not in the set.
func (s *spans) dropBefore(seq int64) int64 {
	for s.Len() > 0 && s.At(0).from <= seq {
		first := s.Pop()
		s.bytes -= first.to - first.from
		seq = max(seq, first.to)
	}
	return seq
}

// missing counts the bytes of a range that are not in the set.
func (s *spans) missing(from, to int64) int64 {
	if to <= from {
		return 0
	}
	count := to - from
	for i := s.after(from); i < s.Len() && s.At(i).from < to; i++ {
		count -= min(s.At(i).to, to) - max(s.At(i).from, from)
	}
	return count
}

// hole returns the first run of bytes within a range that are not in the set. There must be one.
func (s *spans) hole(from, to int64) span {
	i := s.after(from)
	if i < s.Len() && s.At(i).from <= from {
		from = s.At(i).to
		i++
	}
	if i < s.Len() {
		to = min(to, s.At(i).from)
	}
	return span{from, to}
}
