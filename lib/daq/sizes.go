package daq

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"weft/lib/stats"
)

// Sizes draws, for each source, the bytes of its fragments of so many events together. Into starts as zeros.
type Sizes func(random *rand.Rand, events int, into []float64)

// GammaSizes gives each source fragments of its own mean, whose standard deviation is spread times that mean.
// A sum of gamma variables is one itself, so a message takes one draw.
func GammaSizes(means []float64, spread float64) Sizes {
	const steadiest = 1e15
	return func(random *rand.Rand, events int, into []float64) {
		for source, mean := range means {
			size := mean * float64(events)
			if spread > 0 {
				size = stats.Gamma(random, size, min(float64(events)/(spread*spread), steadiest))
			}
			into[source] = math.Round(size)
		}
	}
}

// eventSizes draws whole events, each a row with a size for every source, so the sources' sizes rise and fall together as the rows' do.
func eventSizes(rows [][]float64) Sizes {
	times := make([]float64, len(rows))
	var drawn []int
	return func(random *rand.Rand, events int, into []float64) {
		drawn = drawn[:0]
		for range events {
			row := random.IntN(len(rows))
			if times[row]++; times[row] == 1 {
				drawn = append(drawn, row)
			}
		}
		for _, row := range drawn {
			for source, size := range rows[row] {
				into[source] += float64(times[row] * size)
			}
			times[row] = 0
		}
	}
}

// sampleSizes draws each source's sizes from a sample of its own.
func sampleSizes(samples []*sample) Sizes {
	return func(random *rand.Rand, events int, into []float64) {
		for source, s := range samples {
			into[source] = s.sum(random, events)
		}
	}
}

// A bin is a size, and how often it was seen.
type bin struct{ size, weight float64 }

// A sample is a measured distribution of sizes.
type sample struct {
	bins []bin // in order of size
	// upTo has the share of the weight in each bin and those before it.
	upTo []float64
	// body describes the sizes below the tail, for the last tail that was asked for.
	body struct{ tail, mean, variance float64 }
}

// newSample needs some weight in the bins.
func newSample(bins []bin) *sample {
	s := &sample{bins: slices.DeleteFunc(bins, func(b bin) bool { return b.weight == 0 })}
	slices.SortStableFunc(s.bins, func(a, b bin) int { return cmp.Compare(a.size, b.size) })
	total := 0.0
	for _, b := range s.bins {
		total += b.weight
		s.upTo = append(s.upTo, total)
	}
	for i := range s.upTo {
		s.upTo[i] /= total
	}
	return s
}

func (s *sample) quantile(share float64) float64 {
	return s.bins[min(sort.SearchFloat64s(s.upTo, share), len(s.bins)-1)].size
}

// sum adds up so many independent draws. Of a great many it draws only the largest, about 16, since those give the sum its shape.
// The rest come from the normal distribution with their exact mean and variance.
func (s *sample) sum(random *rand.Rand, draws int) (total float64) {
	const largest = 16
	if draws <= 2*largest {
		for range draws {
			total += s.quantile(random.Float64())
		}
		return total
	}
	tail, rest := largest/float64(draws), float64(draws)
	if s.body.tail != tail {
		s.describeBody(tail)
	}
	decay := -math.Log1p(-tail)
	for passed := 0.0; ; rest-- {
		if passed += math.Floor(random.ExpFloat64()/decay) + 1; passed > float64(draws) {
			break
		}
		total += s.quantile(1 - float64(tail*random.Float64()))
	}
	body := float64(rest*s.body.mean) + float64(math.Sqrt(rest*s.body.variance)*random.NormFloat64())
	return total + math.Round(max(body, 0))
}

func (s *sample) describeBody(tail float64) {
	average := func(of func(size float64) float64) (sum float64) {
		below := 0.0
		for i, b := range s.bins {
			upTo := min(s.upTo[i], 1-tail)
			sum, below = sum+float64((upTo-below)*of(b.size)), upTo
		}
		return sum / (1 - tail)
	}
	s.body.tail, s.body.mean = tail, average(func(size float64) float64 { return size })
	s.body.variance = average(func(size float64) float64 { return (size - s.body.mean) * (size - s.body.mean) })
}
