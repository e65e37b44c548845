package daq

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A trend finds a backlog that grows. It keeps batches of whole rounds, so that the rise and fall within a round is not growth.
type trend struct {
	span        int // the messages in a batch; it doubles as the run goes on
	count       int
	first, last int
	// means and least describe each batch, of which the last may be short.
	means, least []float64
}

// A trend is judged on at least so many batches, and keeps at most so many.
const fewestBatches, mostBatches = 4, 16

func (t *trend) add(backlog int) {
	if t.last = backlog; t.count == 0 {
		t.first = backlog
	}
	if t.count == mostBatches*t.span {
		for i := range mostBatches / 2 {
			t.means[i], t.least[i] = (t.means[2*i]+t.means[2*i+1])/2, min(t.least[2*i], t.least[2*i+1])
		}
		t.means, t.least, t.span = t.means[:mostBatches/2], t.least[:mostBatches/2], 2*t.span
	}
	batch := t.count / t.span
	if batch == len(t.means) {
		t.means, t.least = append(t.means, 0), append(t.least, math.Inf(1))
	}
	t.means[batch] += float64(backlog) / float64(t.span)
	t.least[batch] = min(t.least[batch], float64(backlog))
	t.count++
}

func (t *trend) isShort() bool { return t.count < fewestBatches*t.span }

// judge gives, in messages, the backlog's rise over the run, or 0 if chance could explain it; and how far else its level moved.
// A run that is too short has all of its rise counted, and could hide any loss. Where the buffers filled, the rise need not be steady.
func (t *trend) judge(filled bool) (growth, swing float64) {
	if t.isShort() {
		return float64(max(0, t.last-t.first)), float64(t.count)
	}
	n := t.count / t.span
	means, third := t.means[:n], (n+2)/3
	swing = slices.Max(means) - slices.Min(means)
	// A builder that keeps up comes back to the same level, however much it swings.
	if slices.Min(t.least[n-third:n]) <= slices.Min(t.least[:third]) || !filled && !rises(means) {
		return 0, swing
	}
	// Each mean stands for the middle of its batch, so the two ends of the run are reached by the slopes there.
	before, after := max(0, means[1]-means[0])/2, max(0, means[n-1]-means[n-2])*(float64(t.count)/float64(t.span)-float64(n)+0.5)
	growth = max(0, before+means[n-1]-means[0]+after)
	return growth, max(0, swing-growth)
}

// rises reports whether the slope of a line through the values is over three times its standard error.
func rises(values []float64) bool {
	places := make([]float64, len(values))
	for i := range places {
		places[i] = float64(i)
	}
	r := stat.Correlation(places, values, nil)
	return r > 0 && r*r*float64(len(values)-2) > 9*(1-float64(r*r))
}
