package daq

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"weft/machine/units"
)

// arrivals returns the instant of each trigger in turn.
type arrivals func() units.Time

func newArrivals(o Options, random *rand.Rand, start units.Time) (arrivals, error) {
	if o.Arrivals == "bunches" {
		return bunchArrivals(o, random, start)
	}
	last, mean, periodic := start, 1/float64(o.Rate), o.Arrivals == "periodic"
	return func() units.Time {
		gap := mean
		if !periodic {
			gap *= random.ExpFloat64()
		}
		last = last.Add(picoseconds(gap * float64(units.Second)))
		return last
	}, nil
}

func picoseconds(n float64) units.Time {
	if n >= float64(units.Never) {
		return units.Never
	}
	return units.Time(math.Round(n))
}

// bunchArrivals draws how many filled crossings pass before the next trigger, so that one without a trigger costs nothing.
func bunchArrivals(o Options, random *rand.Rand, start units.Time) (arrivals, error) {
	pattern := o.Bunches
	if pattern == nil {
		pattern = lhcBunches()
	}
	const longestOrbit = 1_000_000
	var filled []int
	orbit := 0
	for i, count := range pattern {
		if orbit+count > longestOrbit {
			return nil, errors.New("bunches: an orbit has at most a million crossings")
		}
		for k := 0; k < count && i%2 == 0; k++ {
			filled = append(filled, orbit+k)
		}
		orbit += count
	}
	if len(filled) == 0 {
		return nil, errors.New("bunches: no crossing is filled")
	}
	most := units.Frequency(float64(len(filled)) / (float64(orbit) * o.Crossing.Seconds()))
	chance := float64(o.Rate / most)
	if chance > 1+1e-9 {
		return nil, fmt.Errorf("rate: %v is more than a trigger in every filled crossing, which is %.6g MHz", o.Rate, float64(most/units.MHz))
	}
	decay := -math.Log1p(-min(chance, 1))
	var passed int64 // filled crossings
	return func() units.Time {
		skipped := random.ExpFloat64() / decay
		if skipped+float64(passed) > 1<<62 {
			return units.Never
		}
		passed += int64(skipped) + 1
		turns, place := (passed-1)/int64(len(filled)), filled[(passed-1)%int64(len(filled))]
		if float64(turns+1)*float64(orbit)*float64(o.Crossing) >= float64(units.Never) {
			return units.Never
		}
		return start.Add(units.Time(turns*int64(orbit)+int64(place)+1) * o.Crossing)
	}, nil
}

// lhcBunches is the LHC's nominal filling. Trains come in batches of 2, 3 or 4, and the last gap is for the beam dump.
func lhcBunches() []int {
	const train, gap, batchGap, abortGap = 72, 8, 38, 119
	var pattern []int
	for i, trains := range []int{2, 3, 4, 3, 3, 4, 3, 3, 4, 3, 3, 4} {
		pattern = append(pattern, slices.Repeat([]int{train, gap}, trains)...)
		pattern[len(pattern)-1] = batchGap + i%3/2
	}
	pattern[len(pattern)-1] = abortGap
	return pattern
}
