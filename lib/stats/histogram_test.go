package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestHistogramAgainstSortedSamples(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var h Histogram
	samples := make([]float64, 20000)
	for i := range samples {
		samples[i] = math.Exp(3*random.NormFloat64()) * float64(random.IntN(5)-1)
		h.Add(samples[i])
	}
	slices.Sort(samples)
	for _, q := range []float64{0, 0.001, 0.1, 0.3, 0.5, 0.99, 0.9999, 1} {
		want := samples[max(int(math.Ceil(q*float64(len(samples))))-1, 0)]
		if got := h.Quantile(q); math.Abs(got-want) > 0.002*math.Abs(want) {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
	if allocations := testing.AllocsPerRun(1000, func() { h.Add(1 + random.Float64()) }); allocations != 0 {
		t.Errorf("a sample within the range seen allocates %v times", allocations)
	}
}

func TestHistogramOfEqualSamplesIsExact(t *testing.T) {
	var h Histogram
	for range 1000 {
		h.Add(0.1)
	}
	if h.Mean() != 0.1 || h.Quantile(0.5) != 0.1 || h.Count() != 1000 {
		t.Errorf("mean %v, median %v, count %d", h.Mean(), h.Quantile(0.5), h.Count())
	}
}
