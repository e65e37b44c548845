package stats

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/stat"
)

// The reasons why a Series has no steady-state mean.
var (
	ErrSaturated = errors.New("saturated")
	ErrTooShort  = errors.New("too short")
)

const (
	maxCells = 4096
	// Correlation is measured between this many short batches, which are then joined into the long ones.
	shortBatches = 80
	// Above the first correlation there are ten long batches in place of twenty; above the second even those are not independent.
	someCorrelation, tooCorrelated = 0.2, 0.6
	trendBatches                   = 20
	// A saturated run's batch means correlate this well with time: over all of it, and still over its second half.
	steadyRise, stillRising = 0.9, 0.6
)

// Series estimates the steady-state mean of one run's samples, which may be correlated, as the
// latencies of successive messages are. It keeps at most 4,096 partial means, each of a number of
// samples that doubles as needed. The zero value is empty and ready to use.
type Series struct {
	cells     []float64
	doublings int
	open      Tally
	count     int64
}

// SteadyState is the mean of a Series after its warm-up.
type SteadyState struct {
	Interval
	Warmup int64 `doc:"How many samples were left out at the start."`
}

// Add appends one sample, which must be finite.
func (s *Series) Add(x float64) {
	s.count++
	if s.open.Add(x); s.open.Count() < 1<<s.doublings {
		return
	}
	s.cells, s.open = append(s.cells, s.open.Mean()), Tally{}
	if len(s.cells) == maxCells {
		for i := range maxCells / 2 {
			s.cells[i] = s.cells[2*i]/2 + s.cells[2*i+1]/2
		}
		s.cells = s.cells[:maxCells/2]
		s.doublings++
	}
}

// Count returns the number of samples.
func (s *Series) Count() int64 { return s.count }

// Warmup returns how many samples to leave out at the start, by White's marginal standard error
// rule (MSER): the cut, within the first half, that makes the standard error of the rest least.
func (s *Series) Warmup() int64 { return int64(s.warmupCells()) << s.doublings }

func (s *Series) warmupCells() int {
	var rest Tally
	best, least := 0, 0.0
	for cut := len(s.cells) - 1; cut >= 0; cut-- {
		rest.Add(s.cells[cut])
		n := float64(rest.count)
		if score := rest.squares / (n * n); cut >= len(s.cells)/2 || score <= least {
			best, least = cut, score
		}
	}
	return best
}

// settled shortens a cut to where the run first crosses the mean of what follows the cut. MSER
// alone also drops any long queue in the first half, which makes the mean of a busy queue too low.
func (s *Series) settled(cut int) int {
	if cut == 0 {
		return 0
	}
	mean, length := stat.Mean(s.cells[cut:], nil), max(len(s.cells)/shortBatches, 1)
	above := func(start int) bool { return stat.Mean(s.cells[start:start+length], nil) > mean }
	for start := length; start < cut; start += length {
		if above(start) != above(0) {
			return start
		}
	}
	return cut
}

// Saturated reports whether the samples rise from the start of the run to its end, as the wait in
// a queue does when more is offered than it can serve.
func (s *Series) Saturated() bool {
	if len(s.cells) < shortBatches {
		return false
	}
	means := batchMeans(s.cells, trendBatches)
	return rise(means) > steadyRise && rise(means[trendBatches/2:]) > stillRising
}

func rise(means []float64) float64 {
	places := make([]float64, len(means))
	for i := range places {
		places[i] = float64(i)
	}
	return correlation(places, means)
}

// varies is false for means that differ only by rounding, as the times of an unloaded machine do.
func varies(means []float64) bool {
	const rounding = 1e-9
	mean, spread := stat.MeanStdDev(means, nil)
	return spread > rounding*math.Abs(mean)
}

func correlation(a, b []float64) float64 {
	if !varies(a) || !varies(b) {
		return 0
	}
	return stat.Correlation(a, b, nil)
}

// batchMeans divides cells into batches whose lengths differ by at most one.
func batchMeans(cells []float64, batches int) []float64 {
	means := make([]float64, batches)
	for i := range means {
		means[i] = stat.Mean(cells[i*len(cells)/batches:(i+1)*len(cells)/batches], nil)
	}
	return means
}

// SteadyState drops the warm-up and gives an interval by batch means. It returns ErrSaturated
// for a run that has no steady state, and ErrTooShort if batches cannot yet be independent.
func (s *Series) SteadyState(level float64) (SteadyState, error) {
	if s.Saturated() {
		return SteadyState{}, ErrSaturated
	}
	cut := s.settled(s.warmupCells())
	cells := s.cells[cut:]
	if len(cells) < shortBatches {
		return SteadyState{}, ErrTooShort
	}
	short, batches := batchMeans(cells, shortBatches), 20
	switch neighbours := correlation(short[1:], short[:shortBatches-1]); {
	case neighbours > tooCorrelated:
		return SteadyState{}, ErrTooShort
	case neighbours > someCorrelation:
		batches = 10
	}
	var means Tally
	for _, mean := range batchMeans(cells, batches) {
		means.Add(mean)
	}
	// Waits are skewed, so a run whose mean is low also looks steadier than it is. Student's
	// quantile is widened by the first term of its Cornish-Fisher expansion.
	t := studentQuantile(int64(batches), level)
	if varies(short) {
		t += float64(math.Abs(stat.Skew(short, nil)) / (6 * math.Sqrt(shortBatches)) * (2*t*t + 1))
	}
	interval := around(stat.Mean(cells, nil), t*means.standardError(), int64(len(cells))<<s.doublings)
	return SteadyState{interval, int64(cut) << s.doublings}, nil
}
