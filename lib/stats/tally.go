package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Interval is a mean with its confidence interval.
type Interval struct {
	Mean      float64 `doc:"The estimate."`
	HalfWidth float64 `doc:"The distance from the mean to either end."`
	Low       float64 `doc:"The lower end."`
	High      float64 `doc:"The upper end."`
	Count     int64   `doc:"How many samples or runs the mean is of."`
}

// Within reports whether the half width is at most a share precision of the mean.
func (i Interval) Within(precision float64) bool { return i.HalfWidth <= precision*math.Abs(i.Mean) }

func around(mean, halfWidth float64, count int64) Interval {
	return Interval{mean, halfWidth, mean - halfWidth, mean + halfWidth, count}
}

// Tally keeps the moments and extremes of samples in constant memory, by Welford's method, which
// stays accurate when the spread is tiny beside the mean. The zero value is empty and ready to use.
type Tally struct {
	count                   int64
	mean, squares, min, max float64
}

// Add counts one sample, which must be finite.
func (t *Tally) Add(x float64) {
	if t.count++; t.count == 1 {
		t.min, t.max = x, x
	}
	t.min, t.max = min(t.min, x), max(t.max, x)
	step := x - t.mean
	t.mean += step / float64(t.count)
	t.squares += float64(step * (x - t.mean))
}

// Count returns the number of samples.
func (t *Tally) Count() int64 { return t.count }

// Mean returns the mean of the samples, or 0 if there is none.
func (t *Tally) Mean() float64 { return t.mean }

// Min returns the smallest sample, or 0 if there is none.
func (t *Tally) Min() float64 { return t.min }

// Max returns the largest sample, or 0 if there is none.
func (t *Tally) Max() float64 { return t.max }

// StdDev returns the sample standard deviation, or 0 if there are under two samples.
func (t *Tally) StdDev() float64 { return math.Sqrt(t.squares / float64(max(t.count-1, 1))) }

// Interval returns Student's interval for the mean, at a level between 0 and 1 such as 0.95. It
// holds for independent samples, such as one from each seed, and needs at least two.
func (t *Tally) Interval(level float64) (Interval, bool) {
	if t.count < 2 {
		return Interval{Mean: t.mean, Count: t.count}, false
	}
	return around(t.mean, studentQuantile(t.count, level)*t.standardError(), t.count), true
}

func (t *Tally) standardError() float64 { return t.StdDev() / math.Sqrt(float64(t.count)) }

func studentQuantile(samples int64, level float64) float64 {
	// Beyond a million degrees of freedom the quantile no longer moves.
	return distuv.StudentsT{Sigma: 1, Nu: min(float64(samples-1), 1e6)}.Quantile((1 + level) / 2)
}
