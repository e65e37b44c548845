// Package stats summarises the samples that experiments collect.
package stats

import (
	"math"
	"slices"
)

// A bucket is the numbers that share an exponent and the leading bucketBits of
// the fraction, so it is at most 1/256 of its lower edge wide.
const (
	bucketBits  = 8
	bucketShift = 52 - bucketBits
)

// Histogram counts samples in buckets of constant relative width. Its memory
// grows with the samples' range, 2 KB for each doubling, and not with their
// number. The count, mean and extremes are exact, and quantiles are within
// 0.2%. The zero value is empty and ready to use.
type Histogram struct {
	positive, negative buckets
	zeros, count       int64
	sum, min, max      float64
}

// buckets counts magnitudes. counts[0] is bucket number first.
type buckets struct {
	first  int
	counts []int64
}

func (b *buckets) add(magnitude float64) {
	index := int(math.Float64bits(magnitude) >> bucketShift)
	if i := index - b.first; i < 0 || i >= len(b.counts) {
		b.cover(index)
	}
	b.counts[index-b.first]++
}

// cover grows by whole doublings, so that falling samples do not copy each time.
func (b *buckets) cover(index int) {
	const doubling = 1 << bucketBits
	start := index &^ (doubling - 1)
	if len(b.counts) == 0 {
		b.first = start
	}
	if start < b.first {
		b.counts = slices.Insert(b.counts, 0, make([]int64, b.first-start)...)
		b.first = start
		return
	}
	b.counts = append(b.counts, make([]int64, start+doubling-b.first-len(b.counts))...)
}

// middle returns the centre of the bucket that holds the sample of this rank,
// counted from 1 at the smallest magnitude.
func (b *buckets) middle(rank int64) float64 {
	i := 0
	for ; rank > b.counts[i]; i++ {
		rank -= b.counts[i]
	}
	return b.centre(i)
}

func (b *buckets) centre(i int) float64 {
	return math.Float64frombits(uint64(b.first+i)<<bucketShift | 1<<(bucketShift-1))
}

func (b *buckets) total() (n int64) {
	for _, count := range b.counts {
		n += count
	}
	return n
}

// Add counts one sample, which must be finite.
func (h *Histogram) Add(x float64) {
	if h.count == 0 || x < h.min {
		h.min = x
	}
	if h.count == 0 || x > h.max {
		h.max = x
	}
	h.count++
	h.sum += x
	switch {
	case x > 0:
		h.positive.add(x)
	case x < 0:
		h.negative.add(-x)
	default:
		h.zeros++
	}
}

// Count returns the number of samples.
func (h *Histogram) Count() int64 { return h.count }

// Min returns the smallest sample, or 0 if there is none.
func (h *Histogram) Min() float64 { return h.min }

// Max returns the largest sample, or 0 if there is none.
func (h *Histogram) Max() float64 { return h.max }

// Mean returns the mean of the samples, or 0 if there is none.
func (h *Histogram) Mean() float64 {
	if h.count == 0 {
		return 0
	}
	return h.clamp(h.sum / float64(h.count))
}

// Quantile returns the smallest value that a share q of the samples do not
// exceed, or 0 if there is none.
func (h *Histogram) Quantile(q float64) float64 {
	rank := int64(math.Ceil(q * float64(h.count)))
	negatives := h.negative.total()
	switch {
	case rank <= 1:
		return h.min
	case rank >= h.count:
		return h.max
	case rank <= negatives:
		return h.clamp(-h.negative.middle(negatives - rank + 1))
	case rank <= negatives+h.zeros:
		return 0
	}
	return h.clamp(h.positive.middle(rank - negatives - h.zeros))
}

// Buckets calls visit with the centre and the count of each bucket that holds samples, from the lowest.
func (h *Histogram) Buckets(visit func(centre float64, count int64)) {
	held := func(centre float64, count int64) {
		if count > 0 {
			visit(h.clamp(centre), count)
		}
	}
	for i, count := range slices.Backward(h.negative.counts) {
		held(-h.negative.centre(i), count)
	}
	held(0, h.zeros)
	for i, count := range h.positive.counts {
		held(h.positive.centre(i), count)
	}
}

func (h *Histogram) clamp(x float64) float64 { return min(max(x, h.min), h.max) }
