package sweep

import (
	"math"
	"strings"
	"testing"

	"weft/lib/plot"
	"weft/lib/table"
)

// oneRunEach is a sweep of the single point load=0.5, with one seed for each list of rows.
func oneRunEach(columns string, runs ...[]row) *Results {
	f := newFolder(nil, "")
	f.manifest.Grid = Grid{Axes: []Axis{{"load", "number", []string{"0.5"}}}, FirstSeed: 1, Seeds: len(runs)}
	for n, rows := range runs {
		f.keep(&Record{Run: f.manifest.run(n), Outcome: OK, Columns: strings.Fields(columns), Rows: rows})
	}
	return f.Results()
}

func csvOf(t *testing.T, rows *table.Table) string {
	t.Helper()
	var out strings.Builder
	if err := rows.Write(&out, table.CSV); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestIntervalIsStudents(t *testing.T) {
	summary := oneRunEach("x", []row{{1.0}}, []row{{2.0}}, []row{{3.0}}, []row{{4.0}}, []row{{5.0}}).Summary()
	const quantile = 2.776445 // of Student's t with 4 degrees of freedom, from tables
	if mean, half := summary.At(0, 3), summary.At(0, 4).(float64); mean != 3.0 || math.Abs(half-quantile*math.Sqrt(2.5/5)) > 1e-5 {
		t.Errorf("got %v ± %v", mean, half)
	}
}

func TestRowsOfDifferentSeedsAreMatched(t *testing.T) {
	for name, c := range map[string]struct {
		results *Results
		want    string
	}{
		"by label, in any order and with gaps": {
			oneRunEach("class x", []row{{"a", 1.0}, {"b", 5.0}}, []row{{"c", 9.0}, {"a", 1.0}}),
			"load,class,runs,x\n0.5,a,2,1\n0.5,b,1,5\n0.5,c,1,9\n",
		},
		"by two numeric labels": {
			oneRunEach("i j x", []row{{1.0, 1.0, 7.0}, {1.0, 2.0, 8.0}}, []row{{1.0, 2.0, 8.0}}),
			"load,i,j,runs,x\n0.5,1,1,1,7\n0.5,1,2,2,8\n",
		},
		"by place, when the first column is measured": {
			oneRunEach("x y", []row{{1.0, 0.0}, {10.0, 0.0}}, []row{{3.0, 0.0}, {10.0, 0.0}}),
			"load,row,runs,x,y\n0.5,1,2,2 ± 13,0\n0.5,2,2,10,0\n",
		},
		"one row is never a label": {
			oneRunEach("link saturated x", []row{{"a", true, nil}}, []row{{"b", false, 4.0}}),
			"load,runs,link,saturated,x\n0.5,2,(varies),true in 1 of 2,4 (1 of 2)\n",
		},
		"a column that repeats its parameter": {oneRunEach("load seed", []row{{0.5, 7.0}}), "load,runs,result_seed\n0.5,1,7\n"},
		"a column that differs from it":       {oneRunEach("load", []row{{0.4}}), "param_load,runs,load\n0.5,1,0.4\n"},
		"no rows":                             {oneRunEach("", nil, nil), "load,runs\n0.5,2\n"},
		"infinity":                            {oneRunEach("x", []row{{1.0}}, []row{{math.Inf(1)}}), "load,runs,x\n0.5,2,inf\n"},
	} {
		if got := csvOf(t, c.results.Readable()); got != c.want {
			t.Errorf("%s: got\n%swant\n%s", name, got, c.want)
		}
	}
}

func TestPlotsSplitWhenTheLinesWouldBeTooMany(t *testing.T) {
	f := newFolder(nil, "")
	f.manifest.Grid = Grid{FirstSeed: 1, Seeds: 1, Axes: []Axis{
		{"load", "number", strings.Fields("1 2 3 4")}, {"delay", "time", strings.Fields("1us 2us 3us")}, {"nodes", "integer", strings.Fields("2 4 8")},
	}}
	for n := range f.manifest.Size() {
		f.keep(&Record{Run: f.manifest.run(n), Outcome: OK, Columns: []string{"x", "note"}, Rows: []row{{float64(n), "text"}}})
	}
	figures, err := f.Results().Plots()
	if err != nil || len(figures) != 3 {
		t.Fatalf("got %d plots, %v", len(figures), err)
	}
	if last := figures[2]; last.Title != "x against load, nodes=8" || !strings.Contains(last.String(), "delay=2us") {
		t.Errorf("got %s\n%v", last.Title, last)
	}
}

func TestDeclaredPlotsAreUsedWhereTheySuit(t *testing.T) {
	lines := func(x, title string) plot.Spec {
		return plot.Spec{Kind: plot.Lines, X: x, Y: []string{"y"}, Title: title}
	}
	for name, c := range map[string]struct {
		spec           plot.Spec
		titles, legend string
	}{
		"x stands for a parameter": {lines("khz", "Mine"), "Mine; noisy against rate; nodes2 against rate", "nodes=8"},
		"x changes with the seed":  {lines("noisy", "Mine"), "kHz against rate; noisy against rate; nodes2 against rate; y against rate", "rate (kHz)"},
		"a column is missing":      {lines("absent", "Mine"), "kHz against rate; noisy against rate; nodes2 against rate; y against rate", ""},
		"lines of single points":   {lines("fixed", "Mine"), "kHz against rate; noisy against rate; nodes2 against rate; y against rate", ""},
		"the title changes":        {lines("nodes2", "With {nodes}"), "y against nodes2; kHz against rate; noisy against rate", "rate=3kHz"},
		"a heat map":               {plot.Spec{Kind: plot.HeatMap, X: "khz", Y: []string{"nodes2"}, Z: "y"}, "y by kHz and nodes2; noisy against rate", ""},
		"a histogram": {
			plot.Spec{Kind: plot.Histogram, X: "noisy"}, "distribution of noisy; kHz against rate; nodes2 against rate; y against rate", "rate=3kHz",
		},
	} {
		f := newFolder(nil, "")
		f.manifest.Grid = Grid{FirstSeed: 1, Seeds: 2, Axes: []Axis{
			{"rate", "frequency", strings.Fields("1kHz 2kHz 3kHz")}, {"nodes", "integer", strings.Fields("4 8")},
		}}
		for n := range f.manifest.Size() {
			spec, nodes := c.spec, f.manifest.point(n / 2)[1]
			spec.Title = strings.ReplaceAll(spec.Title, "{nodes}", nodes)
			f.keep(&Record{
				Run: f.manifest.run(n), Outcome: OK, Plots: []plot.Spec{spec}, Columns: strings.Fields("khz noisy nodes2 fixed y"),
				Rows: []row{{float64(n/4 + 1), float64(n), float64(n / 2 % 2), "same", float64(n * n)}},
			})
		}
		figures, err := f.Results().Plots()
		var titles []string
		for _, figure := range figures {
			titles = append(titles, figure.Title)
		}
		if got := strings.Join(titles, "; "); err != nil || got != c.titles || !strings.Contains(figures[0].String(), c.legend) {
			t.Errorf("%s: got %s, %v\n%v", name, got, err, figures[0])
		}
	}
}
