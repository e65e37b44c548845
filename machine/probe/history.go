package probe

import (
	"math"

	"weft/machine/units"
)

// History is a quantity over time, in a bounded number of buckets. When they run out, each two become one,
// so a long run loses detail and never a peak. It holds a level, given to Set, or a count, given to Add.
type History struct {
	start, width units.Time
	most         int
	counts       bool
	buckets      []bucket
	// The level has held since this time, which is in the last bucket.
	level float64
	since units.Time
}

// A bucket's sum is the count, or the level times picoseconds.
type bucket struct{ min, max, sum float64 }

// Bucket is a stretch of a History. That of a count has it as its Min, Mean and Max alike.
type Bucket struct {
	From, To       units.Time
	Min, Mean, Max float64
}

// NewHistory starts a level at an instant. It keeps at most so many buckets, and at least 2.
func NewHistory(start units.Time, level float64, buckets int) *History {
	return &History{start: start, since: start, level: level, width: 1, most: max(buckets, 2), buckets: []bucket{{level, level, 0}}}
}

// Set changes the level, at an instant that is no earlier than the last.
func (h *History) Set(at units.Time, level float64) {
	b := h.reach(at)
	if h.level = level; level > b.max {
		b.max = level
	} else if level < b.min {
		b.min = level
	}
}

// Add counts things that happen at an instant that is no earlier than the last.
func (h *History) Add(at units.Time, count float64) {
	h.counts = true
	h.reach(at).sum += count
}

// reach lets the level hold until an instant, and returns the bucket of that instant.
func (h *History) reach(at units.Time) *bucket {
	if at-h.start-units.Time(len(h.buckets)-1)*h.width >= h.width {
		h.extend(at)
	}
	return h.hold(at)
}

func (h *History) hold(until units.Time) *bucket {
	b := &h.buckets[len(h.buckets)-1]
	if until > h.since {
		b.sum, h.since = b.sum+float64(h.level*float64(until-h.since)), until
	}
	return b
}

func (h *History) extend(at units.Time) {
	for (at-h.start)/h.width >= units.Time(h.most) {
		h.halve()
	}
	for last := int((at - h.start) / h.width); len(h.buckets) <= last; {
		h.hold(h.start + units.Time(len(h.buckets))*h.width)
		h.buckets = append(h.buckets, bucket{h.level, h.level, 0})
	}
}

func (h *History) halve() {
	for i, b := range h.buckets {
		if first := h.buckets[i/2]; i%2 == 1 {
			b = bucket{math.Min(first.min, b.min), math.Max(first.max, b.max), first.sum + b.sum}
		}
		h.buckets[i/2] = b
	}
	h.buckets, h.width = h.buckets[:(len(h.buckets)+1)/2], 2*h.width
}

// Buckets lists the stretches from the start until now, which is no earlier than the last change. All but the last have one width.
func (h *History) Buckets(now units.Time) []Bucket {
	ahead := *h
	ahead.buckets = append([]bucket(nil), h.buckets...)
	ahead.reach(now)
	all := make([]Bucket, len(ahead.buckets))
	for i, b := range ahead.buckets {
		from := ahead.start + units.Time(i)*ahead.width
		all[i] = Bucket{From: from, To: from + min(ahead.width, now-from), Min: b.min, Mean: h.level, Max: b.max}
		if length := all[i].To - from; h.counts {
			all[i].Min, all[i].Mean, all[i].Max = b.sum, b.sum, b.sum
		} else if length > 0 {
			all[i].Mean = min(max(b.sum/float64(length), b.min), b.max) // in spite of rounding
		}
	}
	return all
}
