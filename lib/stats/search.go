package stats

import (
	"errors"
	"math"
)

// The reasons why a search or a run to a given precision has no answer.
var (
	ErrImprecise    = errors.New("imprecise")
	ErrNotSustained = errors.New("not sustained")
)

const (
	firstLook = 1000
	// A slow warm-up also rises, so a run is given up only after it has risen while growing this many times longer.
	risingFor = 16
)

// RunUntil lengthens a run until the series' interval is within a share precision of its mean.
// Extend must add samples until the series has the given count, or return false if no more will
// come. Besides the errors of SteadyState there is ErrImprecise, which comes with the interval reached.
func (s *Series) RunUntil(precision, level float64, maxSamples int64, extend func(count int64) bool) (SteadyState, error) {
	risingSince := int64(0)
	for {
		more := extend(min(max(firstLook, s.count+s.count/2), maxSamples)) && s.count < maxSamples
		state, err := s.SteadyState(level)
		if !errors.Is(err, ErrSaturated) {
			risingSince = 0
		} else if risingSince == 0 {
			risingSince = s.count
		}
		switch {
		case err == nil && state.Within(precision):
			return state, nil
		case err == nil && !more:
			return state, ErrImprecise
		case !more, risingSince > 0 && s.count >= risingFor*risingSince:
			return state, err
		}
	}
}

// MaxRate finds by bisection the highest rate from low to high that is sustained, and the lowest
// that was seen to fail, which is within a share precision of it. If even high is sustained, the
// second is +Inf. Low and precision must be positive.
func MaxRate(low, high, precision float64, sustained func(rate float64) bool) (good, bad float64, err error) {
	if !sustained(low) {
		return 0, low, ErrNotSustained
	}
	good, bad = low, high
	for bad-good > precision*good {
		// The geometric middle needs as few trials for a range of many decades as for a narrow one.
		if middle := math.Sqrt(good) * math.Sqrt(bad); middle <= good || middle >= bad {
			break
		} else if sustained(middle) {
			good = middle
		} else {
			bad = middle
		}
	}
	// The top of the range is the costliest trial, so it is made only if nothing lower has failed.
	if bad == high && sustained(high) {
		return high, math.Inf(1), nil
	}
	return good, bad, nil
}
