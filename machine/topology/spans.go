package topology

import "slices"

// span is the half-open range from first up to below.
type span struct{ first, below int }

// spans is a set of numbers, as rising ranges that do not touch.
type spans []span

// with appends a range that starts no earlier than the last.
func (a spans) with(s span) spans {
	if n := len(a); n > 0 && s.first <= a[n-1].below {
		a[n-1].below = max(a[n-1].below, s.below)
		return a
	}
	if s.first >= s.below {
		return a
	}
	return append(a, s)
}

// union returns both sets together, and whether that is more than a. It
// changes neither.
func (a spans) union(b spans) (spans, bool) {
	if a.holds(b) {
		return a, false
	}
	both := make(spans, 0, len(a)+len(b))
	for len(a) > 0 || len(b) > 0 {
		if len(b) == 0 || len(a) > 0 && a[0].first <= b[0].first {
			both, a = both.with(a[0]), a[1:]
		} else {
			both, b = both.with(b[0]), b[1:]
		}
	}
	return both, true
}

func (a spans) holds(b spans) bool {
	for _, s := range b {
		for len(a) > 0 && a[0].below < s.below {
			a = a[1:]
		}
		if len(a) == 0 || a[0].first > s.first {
			return false
		}
	}
	return true
}

// without returns the set less some numbers.
func (a spans) without(numbers []int) spans {
	numbers = slices.Sorted(slices.Values(numbers))
	var rest spans
	for _, s := range a {
		for ; len(numbers) > 0 && numbers[0] < s.below; numbers = numbers[1:] {
			if numbers[0] >= s.first {
				rest = rest.with(span{s.first, numbers[0]})
				s.first = numbers[0] + 1
			}
		}
		rest = rest.with(s)
	}
	return rest
}
