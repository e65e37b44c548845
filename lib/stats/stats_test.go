package stats

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// queue gives successive customers' times in an M/M/1 system with a mean service of 1, by
// Lindley's recursion. Their steady-state mean is 1/(1-load).
func queue(seed uint64, load, backlog float64) func() float64 {
	random := rand.New(rand.NewPCG(seed, 7))
	return func() float64 {
		backlog = max(backlog-random.ExpFloat64()/load, 0) + random.ExpFloat64()
		return backlog
	}
}

func fill(s *Series, next func() float64, count int64) *Series {
	for s.Count() < count {
		s.Add(next())
	}
	return s
}

func TestIntervalsCoverTheMeanOfMM1(t *testing.T) {
	const trials, load, truth = 400, 0.7, 1 / (1 - 0.7)
	for _, method := range []struct {
		name     string
		estimate func(seed uint64) (Interval, error)
	}{
		{"batch means from a long backlog", func(seed uint64) (Interval, error) {
			state, err := fill(&Series{}, queue(seed, load, 200), 30000).SteadyState(0.95)
			return state.Interval, err
		}},
		{"replication", func(seed uint64) (Interval, error) {
			var runs Tally
			for run := range uint64(10) {
				next, samples := queue(10*seed+run, load, 0), Tally{}
				for i := range 2200 {
					if x := next(); i >= 200 {
						samples.Add(x)
					}
				}
				runs.Add(samples.Mean())
			}
			interval, _ := runs.Interval(0.95)
			return interval, nil
		}},
		{"until precise", func(seed uint64) (Interval, error) {
			s, next := &Series{}, queue(seed, load, 0)
			state, err := s.RunUntil(0.04, 0.95, 1e7, func(count int64) bool { fill(s, next, count); return true })
			return state.Interval, err
		}},
	} {
		covered := 0
		for seed := range uint64(trials) {
			if interval, err := method.estimate(seed); err == nil && interval.Low <= truth && truth <= interval.High {
				covered++
			}
		}
		t.Logf("%s: %d of %d", method.name, covered, trials)
		// Three standard deviations of a binomial count.
		if math.Abs(float64(covered)-0.95*trials) > 3*math.Sqrt(trials*0.95*0.05) {
			t.Errorf("%s: %d of %d intervals cover the mean", method.name, covered, trials)
		}
	}
}

func TestAnOverloadedQueueGetsNoInterval(t *testing.T) {
	for seed := range uint64(50) {
		if _, err := fill(&Series{}, queue(seed, 1.2, 0), 5000).SteadyState(0.95); !errors.Is(err, ErrSaturated) {
			t.Errorf("seed %d, load 1.2: %v", seed, err)
		}
		if state, err := fill(&Series{}, queue(seed, 1.01, 0), 5000).SteadyState(0.95); err == nil {
			t.Errorf("seed %d, load 1.01: %+v", seed, state)
		}
		if fill(&Series{}, queue(seed, 0.9, 0), 5000).Saturated() {
			t.Errorf("seed %d: load 0.9 is called saturated", seed)
		}
	}
	s, next := &Series{}, queue(1, 1.2, 0)
	if _, err := s.RunUntil(0.05, 0.95, 1e9, func(count int64) bool { fill(s, next, count); return true }); !errors.Is(err, ErrSaturated) || s.Count() > 1e5 {
		t.Errorf("%v after %d samples", err, s.Count())
	}
}

func TestWarmupEndsWhereTheBacklogHasDrained(t *testing.T) {
	// A backlog of 1,000 drains by 1 for each customer at half load.
	s := fill(&Series{}, queue(1, 0.5, 1000), 100_000)
	if cut := s.Warmup(); cut < 800 || cut > 1300 || cap(s.cells) > 2*maxCells {
		t.Errorf("the warm-up is %d samples, kept in %d cells", cut, cap(s.cells))
	}
	state, err := fill(&Series{}, func() float64 { return 0.1 }, 1000).SteadyState(0.95)
	if err != nil || state.Warmup != 0 || !state.Within(1e-12) {
		t.Errorf("equal samples give %+v, %v", state, err)
	}
}

func TestMaxRateBracketsTheLimit(t *testing.T) {
	below := func(limit float64) func(float64) bool { return func(rate float64) bool { return rate <= limit } }
	if good, bad, err := MaxRate(1, 1e9, 0.01, below(4321)); err != nil || good > 4321 || bad <= 4321 || bad > 1.01*good {
		t.Errorf("%v to %v, %v", good, bad, err)
	}
	if good, bad, _ := MaxRate(1, 10, 1e-300, below(20)); good != 10 || !math.IsInf(bad, 1) {
		t.Errorf("a range that is all sustained gives %v to %v", good, bad)
	}
	if _, _, err := MaxRate(1, 10, 0.01, below(0.5)); !errors.Is(err, ErrNotSustained) {
		t.Error(err)
	}
}

func ExampleTally_Interval() {
	var runs Tally
	for _, latency := range []float64{1e9 + 1, 1e9 + 2, 1e9 + 3, 1e9 + 4, 1e9 + 5} {
		runs.Add(latency)
	}
	interval, _ := runs.Interval(0.95)
	fmt.Printf("%.0f ± %.3f\n", interval.Mean, interval.HalfWidth)
	// Output: 1000000003 ± 1.963
}
