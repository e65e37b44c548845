package sweep

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"weft/lib/stats"
)

// lossesAt sweeps one point for each list of counts, which are out of a million.
func lossesAt(column string, shares bool, points ...[]float64) *Results {
	f := newFolder(nil, "")
	f.manifest.Grid = Grid{Axes: []Axis{{"load", "number", strings.Fields("1 2 3 4")[:len(points)]}}, FirstSeed: 1, Seeds: len(points[0])}
	for n, count := range slices.Concat(points...) {
		share := stats.Share{Count: count, Total: 1e6, Scale: 100}
		record := &Record{Run: f.manifest.run(n), Outcome: OK, Columns: []string{column}, Rows: []row{{share.Value()}}}
		if shares {
			record.Shares = []map[string]stats.Share{{column: share}}
		}
		f.keep(record)
	}
	return f.Results()
}

func TestLossesAreBoundedOrNamed(t *testing.T) {
	none, once, steady := []float64{0, 0, 0, 0}, []float64{0, 0, 1, 0}, []float64{100, 101, 99, 100}
	for name, c := range map[string]struct {
		results     *Results
		cells, note string
	}{
		// With none in 4 million, Poisson's bound is 3.69 of them. With one, it is 0.025 to 5.57.
		"none seen":              {lossesAt("x", true, none), "1,4,< 0.000092\n", "in bursts of N it is N times as high"},
		"none missed":            {lossesAt("x", true, []float64{1e6, 1e6, 1e6, 1e6}), "1,4,100.000000 (99.999908 to", "in bursts of N"},
		"none missed in one run": {lossesAt("x", true, []float64{1e6}), "1,1,100.00000 (99.99963 to", "in bursts of N"},
		"singles at other loads": {lossesAt("x", true, none, once), "1,4,< 0.000092\n2,4,0.00003 (0.00000 to 0.00014)\n", ""},
		"bursts at other loads":  {lossesAt("x", true, none, []float64{0, 0, 100, 0}), "1,4,< 0.0092\n", ""},
		"an overload is no burst": {
			lossesAt("x", true, none, steady, steady, []float64{1e5, 2e5, 3e5, 4e5}), "1,4,< 0.000092\n", "",
		},
		"a plain 0":             {lossesAt("dropped_percent", false, none), "1,4,0\n", "its 0 means only that none was seen;"},
		"a plain rare number":   {lossesAt("x", false, once), "1,4,0.000025 ± 0.000080\n", "reaches below 0"},
		"a plain 0 beside one":  {lossesAt("x", false, none, once), "1,4,0\n", "none was seen, and an interval"},
		"a 0 that is no loss":   {lossesAt("glossy", false, none, steady), "1,4,0\n", ""},
		"a common plain loss":   {lossesAt("lost", false, steady), "1,4,0.01000 ± 0.00013\n", ""},
		"a number of each sign": {lossesAt("x", false, once, []float64{-1, 0, 0, 1}), "", ""},
	} {
		notes := strings.Join(c.results.Notes, "\n")
		if got := csvOf(t, c.results.Readable()); !strings.Contains(got, c.cells) || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: got\n%s%s", name, got, notes)
		}
	}
}

func TestPlotsShowThePooledBounds(t *testing.T) {
	figures, err := lossesAt("x", true, []float64{0, 0}, []float64{0, 0}).Plots()
	if err != nil || !strings.Contains(figures[0].String(), "Bars are 95% confidence intervals") {
		t.Errorf("got %v, %v", figures, err)
	}
}

// Bursts of about 100 come at four loads. At the lowest, most sweeps see none, and only the other loads can show their size.
func TestSweepsCoverRareBursts(t *testing.T) {
	const size, seeds, sweeps = 100, 10, 400
	rates, covered := []float64{0.05, 0.2, 1, 20}, make([]float64, 4)
	random := rand.New(rand.NewPCG(3, 4))
	for range sweeps {
		points := make([][]float64, len(rates))
		for i, rate := range rates {
			for range seeds {
				count := 0.0
				for range int(distuv.Poisson{Lambda: rate, Src: random}.Rand()) {
					count += math.Ceil(random.ExpFloat64() / -math.Log(1-1.0/size))
				}
				points[i] = append(points[i], count)
			}
		}
		summary := lossesAt("x", true, points...).Summary()
		low := slices.Index(summary.Columns, "x_low")
		for i, rate := range rates {
			if truth := rate * size / 1e4; summary.At(i, low).(float64) <= truth && truth <= summary.At(i, low+1).(float64) {
				covered[i] += 100.0 / sweeps
			}
		}
	}
	if t.Logf("covered %.1f%%", covered); slices.Min(covered) < 93 {
		t.Error("too few are covered")
	}
}
