package search

import (
	"cmp"
	"slices"
)

// order is what the monotonic axes say of the designs.
type order struct {
	// rising lists the designs so that each comes after all that are less safe. It is nil if no axis is monotonic.
	rising []int
	// safer lists each design's neighbours that are one step safer.
	safer [][]int
	// lines runs along the longest monotonic axis, from the least safe end.
	lines [][]int
}

func newOrder(axes []Axis, size int) order {
	var o order
	height, stride := make([]int, size), size
	for _, axis := range axes {
		if stride /= axis.Size; len(axis.Safer) < 2 {
			continue
		}
		if o.safer == nil {
			o.safer = make([][]int, size)
		}
		var lines [][]int
		for start := range size {
			if start/stride%axis.Size != 0 {
				continue
			}
			line := make([]int, axis.Size)
			for step, value := range axis.Safer {
				line[step] = start + value*stride
				if height[line[step]] += step; step > 0 {
					o.safer[line[step-1]] = append(o.safer[line[step-1]], line[step])
				}
			}
			lines = append(lines, line)
		}
		if o.lines == nil || len(lines) < len(o.lines) {
			o.lines = lines
		}
	}
	for d := range o.safer {
		o.rising = append(o.rising, d)
	}
	slices.SortStableFunc(o.rising, func(a, b int) int { return cmp.Compare(height[a], height[b]) })
	return o
}

// none stands in place of a design.
const none = -1

// above gives for each design one of the safest above it that has a property, or none. It is nil if there is no order.
func (o order) above(has func(design int) bool) []int {
	found := slices.Repeat([]int{none}, len(o.rising))
	for _, d := range slices.Backward(o.rising) {
		for _, next := range o.safer[d] {
			if found[next] != none {
				found[d] = found[next]
				break
			} else if has(next) {
				found[d] = next
			}
		}
	}
	return found
}

// highestBelow gives for each design the one below it with the highest value, or none.
func (o order) highestBelow(value func(design int) (float64, bool)) []int {
	found, highest := slices.Repeat([]int{none}, len(o.rising)), make([]float64, len(o.rising))
	for _, d := range o.rising {
		from, most := found[d], highest[d]
		if x, ok := value(d); ok && (from == none || x > most) {
			from, most = d, x
		}
		for _, next := range o.safer[d] {
			if from != none && (found[next] == none || most > highest[next]) {
				found[next], highest[next] = from, most
			}
		}
	}
	return found
}

// Contradiction is two designs whose runs show that a column does not follow the order. It is then not assumed to.
type Contradiction struct{ Column, Design, Safer int }

// contradiction looks only at values that are exact, that differ by far more than their noise, or that a limit is shown to part.
func (s *Search) contradiction(c int, h *habits, risk float64) (Contradiction, bool) {
	rises := 1.0
	if c > 0 {
		rises = -1
	}
	end := func(d int, side float64) (float64, bool) {
		x := &s.designs[d].samples[c]
		return float64(rises*x.mean) + float64(side*5*x.tally.StdDev()), x.exact || x.count() > 0 && h.steady || x.count() > 3
	}
	for d, from := range s.order.highestBelow(func(d int) (float64, bool) { return end(d, -1) }) {
		if high, ok := end(d, 1); ok && from != none {
			if low, _ := end(from, -1); high < low && !same(high, low) {
				return Contradiction{c, from, d}, true
			}
		}
	}
	for d, failing := range s.order.above(func(d int) bool { return c > 0 && s.fails(&s.designs[d].samples[c], h, risk) }) {
		if x := &s.designs[d].samples[c]; failing != none && x.count() > 3 && s.passes(x, h, risk, 1) {
			return Contradiction{c, d, failing}, true
		}
	}
	return Contradiction{}, false
}

// bisect picks the middle of the open designs on some lines. What those show then shortens the others.
func (o order) bisect(open func(design int) bool) []int {
	var middles []int
	for _, line := range o.lines {
		if left := slices.DeleteFunc(slices.Clone(line), func(d int) bool { return !open(d) }); len(left) > 0 {
			middles = append(middles, left[len(left)/2])
		}
	}
	picks := make([]int, min(len(middles), max(2, len(middles)/4)))
	for i := range picks {
		picks[i] = middles[(2*i+1)*len(middles)/(2*len(picks))]
	}
	return picks
}
