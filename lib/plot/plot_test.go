package plot

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"weft/lib/table"
)

func rowsOf(columns string, rows ...[]any) *table.Table {
	return &table.Table{Columns: strings.Fields(columns), Rows: rows}
}

func figure(t *testing.T, s Spec, rows *table.Table) *Figure {
	t.Helper()
	f, err := s.Figure(rows)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func everyKind(log bool) []Spec {
	return []Spec{
		{Kind: Lines, X: "x", Y: []string{"y"}, Error: []string{"z"}, LogX: log, LogY: log},
		{Kind: Histogram, X: "x", By: []string{"z"}, LogX: log, LogY: log},
		{Kind: HeatMap, X: "x", Y: []string{"y"}, Z: "z", LogZ: log},
	}
}

// wordsOf parses a picture as XML, and returns its text.
func wordsOf(t *testing.T, svg string) string {
	t.Helper()
	var words strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return words.String()
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok {
			words.Write(text)
		}
	}
}

func TestEveryFormatGivesTheSameBytesTwice(t *testing.T) {
	rows := rowsOf("x y z", []any{1.0, 2.0, 0.5}, []any{10.0, 30.0, 2.0}, []any{100.0, 4.0, 0.5})
	for _, spec := range everyKind(true) {
		spec.Title = "µs, Ω, 漢 and 🙂"
		for extension, start := range map[string]string{"svg": "<svg", "png": "\x89PNG", "pdf": "%PDF-", "txt": "µs"} {
			fsys, saved := afero.NewMemMapFs(), [2][]byte{}
			for i := range saved {
				if err := figure(t, spec, rows).Save(fsys, "a."+extension); err != nil {
					t.Fatal(err)
				}
				saved[i], _ = afero.ReadFile(fsys, "a."+extension)
			}
			if !bytes.Equal(saved[0], saved[1]) || !bytes.HasPrefix(saved[0], []byte(start)) {
				t.Errorf("%s as %s: the files differ, or do not start with %q", spec.Kind, extension, start)
			}
			if _, err := png.DecodeConfig(bytes.NewReader(saved[0])); extension == "png" && err != nil {
				t.Error(err)
			}
			if extension == "pdf" && !bytes.Contains(saved[0], []byte("/CreationDate (D:1970")) {
				t.Error("the PDF holds the time at which it was made")
			}
		}
	}
}

func TestReplicationsBecomeAMeanAndItsInterval(t *testing.T) {
	rows := rowsOf("x y saturated", []any{2.0, 9.0, true}, []any{1.0, 1.0}, []any{1.0, 2.0}, []any{1.0, 3.0}, []any{3.0})
	points := figure(t, Spec{Kind: Lines, X: "x", Y: []string{"y"}}, rows).lines[0].points
	// Student's t for two degrees of freedom is 4.303.
	if len(points) != 2 || points[0].y != 2 || math.Abs(points[0].above-4.303/math.Sqrt(3)) > 1e-3 || points[1] != (point{x: 2, y: 9, saturated: true}) {
		t.Errorf("%+v", points)
	}
}

func TestALongLineKeepsItsSpikes(t *testing.T) {
	rows := rowsOf("x y")
	for i := range 20000 {
		rows.Rows = append(rows.Rows, []any{float64(i), float64(i % 7)})
	}
	rows.Rows[12345][1] = 100.0
	points := figure(t, Spec{Kind: Lines, X: "x", Y: []string{"y"}}, rows).lines[0].points
	if len(points) > 2000 || !slices.Contains(points, point{x: 12345, y: 100}) {
		t.Errorf("%d points are left, or the spike is gone", len(points))
	}
}

func TestAHistogramCountsEverySample(t *testing.T) {
	rows := rowsOf("x n", []any{1.0, 5.0}, []any{2.0, 1.0}, []any{4.0, 2.0}, []any{4.0, 1.0})
	got := fmt.Sprint(figure(t, Spec{Kind: Histogram, X: "x", Y: []string{"n"}}, rows).lines[0].points)
	if want := "[{0.5 5 0 0 false false} {1.5 1 0 0 false false} {2.5 0 0 0 false false} {3.5 3 0 0 false false} {4.5 0 0 0 false false}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMistakesNameTheColumn(t *testing.T) {
	rows := rowsOf("size latency_us name", []any{0.0, 2.0, "a"})
	for want, spec := range map[string]Spec{
		`"latency_us"`:      {Kind: Lines, X: "size", Y: []string{"latency_su"}},
		`"name" holds text`: {Kind: Histogram, X: "name"},
		"no row has values": {Kind: Lines, X: "size", Y: []string{"latency_us"}, LogX: true},
	} {
		if _, err := spec.Figure(rows); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const name = `</text><b>&amp; "$x^2$"`
	f := figure(t, Spec{Kind: Lines, X: "x", Y: []string{"y"}, By: []string{"z"}, Title: "a\x00\x1b[31m\xff"}, rowsOf("x y z", []any{1.0, 1.0, name}))
	if !strings.Contains(wordsOf(t, f.SVG()), name) || strings.Contains(f.String(), "\x1b") {
		t.Error(f.SVG())
	}
}

func FuzzAnyNumbersCanBeDrawn(f *testing.F) {
	odd := []float64{0, -1, 1, 1 + 1e-15, 1 + 2e-9, 5e-324, 1e-150, 1e150, -1e150, math.MaxFloat64, math.Inf(1), math.NaN()}
	for i, a := range odd {
		f.Add(a, a, odd[(i+1)%len(odd)])
		f.Add(a, odd[(i+5)%len(odd)], 1.0)
	}
	f.Fuzz(func(t *testing.T, a, b, c float64) {
		for _, spec := range append(everyKind(false), everyKind(true)...) {
			figure, err := spec.Figure(rowsOf("x y z", []any{a, b, c}, []any{b, c, a}, []any{a, a, b}))
			if errors.Is(err, ErrNoData) {
				continue
			}
			svg := figure.SVG()
			if words := wordsOf(t, svg); strings.Count(svg, "NaN") > strings.Count(words, "NaN") || figure.String() == "" {
				t.Errorf("%+v draws at no place", spec)
			}
		}
	})
}

func Example() {
	rows := &table.Table{Columns: []string{"nodes", "size_bytes", "mb_per_s"}, Rows: [][]any{
		{2.0, 32.0, 1.0}, {4.0, 32.0, 3.0}, {2.0, 64.0, 6.0}, {4.0, 64.0, 10.0},
	}}
	figure, err := Spec{Kind: HeatMap, X: "nodes", Y: []string{"size_bytes"}, Z: "mb_per_s"}.Figure(rows)
	if err != nil {
		panic(err)
	}
	fmt.Print(figure)
	// Output:
	// MB/s by nodes and size (bytes)
	// size (bytes)
	// 64 ┤▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒███████████████████████████████
	// 32 ┤································░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░
	//    └────────────────┬──────────────────────────────┬────────────────
	//                     2                              4
	//                                  nodes
	// MB/s:  · from 0  ░ from 2.05  ▒ from 4.11  ▓ from 6.16  █ from 8.22
}

func TestTheLegendHasRoomForAWiderFont(t *testing.T) {
	const name = "myrinet, butterfly, fanout = 2"
	const inDejaVuSans = 139 // points at size 9; in the font that weft measures, it is 116
	svg := figure(t, Spec{Kind: Lines, X: "x", Y: []string{"y"}, By: []string{"by"}}, rowsOf("x y by", []any{1.0, 2.0, name})).SVG()
	before, _, _ := strings.Cut(svg, name)
	var left float64
	if _, err := fmt.Sscanf(before[strings.LastIndex(before, "<text"):], `<text x="%f"`, &left); err != nil || left+inDejaVuSans > width {
		t.Errorf("the name starts at %v of %v points: %v", left, width, err)
	}
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	rows := &table.Table{Columns: []string{"x", "y", "error", "kind", "empty", "close", "sparse"}, Rows: [][]any{
		{1.0, 1.0, 0.5, "a", nil, 1.0000001, 1.0}, {2.0, 0.0, 0.5, "a", nil, 1.0000002, nil}, {3.0, nil, nil, "b", nil, nil, 3.0},
	}}
	y := []string{"y"}
	for want, spec := range map[string]Spec{
		"": {Kind: Lines, X: "x", Y: y, Error: []string{"error"}},
		"Values left out because they do not fit the axes: 1.":       {Kind: Lines, X: "x", Y: y, LogY: true},
		"Values left out because their rows have no sparse: 1.":      {Kind: Lines, X: "sparse", Y: y},
		"Values left out because their rows have no x or sparse: 1.": {Kind: HeatMap, X: "x", Y: []string{"sparse"}, Z: "y"},
		"No row has empty.":                                   {Kind: Lines, X: "x", Y: []string{"y", "empty"}},
		"Nothing to draw for b.":                              {Kind: Lines, X: "x", Y: y, By: []string{"kind"}},
		"Nothing to draw for x = 3.":                          {Kind: Histogram, X: "y", By: []string{"x"}},
		"log_x is not used, since kind holds text.":           {Kind: Lines, X: "kind", Y: y, LogX: true},
		"The error column is not used where rows share an x.": {Kind: Lines, X: "kind", Y: y, Error: []string{"error"}},
	} {
		figure, err := spec.Figure(rows)
		if err != nil || strings.Join(figure.Omissions(), " ") != want || !strings.Contains(figure.String(), want) {
			t.Errorf("want %q, got %v\n%v", want, err, figure)
		}
	}
	figure, err := Spec{Kind: Lines, X: "x", Y: y, By: []string{"close"}}.Figure(rows)
	if err != nil || len(figure.lines) != 2 {
		t.Errorf("groups that round alike share a line: %v\n%v", err, figure)
	}
}
