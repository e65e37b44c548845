package bindings

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/afero"
)

// finishes runs the workload roce.lua on a traffic matrix, or on its own permutation, and returns the median and the last in us.
func finishes(t *testing.T, matrix string, seed uint64) (median, last float64) {
	t.Helper()
	text, err := os.ReadFile("../testdata/bench/roce.lua")
	if err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	config := Config{FS: afero.NewMemMapFs(), Stdout: &printed, Stderr: &printed, Seed: seed}
	if matrix != "" {
		config.Arguments, err = []Argument{{Name: "matrix", Value: "flows.cm"}}, afero.WriteFile(config.FS, "flows.cm", []byte(matrix), 0o600)
	}
	s := New(config)
	if err := errors.Join(err, s.Run(Source{Name: "roce", Text: "result = function(row) print(row.median_us, row.last_us) end " + string(text)}), s.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := fmt.Sscan(printed.String(), &median, &last); err != nil {
		t.Fatal(printed.String(), err)
	}
	return median, last
}

// The figures are htsim's, by the method of docs/models/routing.md.
func TestRoCEAgreesWithHtsim(t *testing.T) {
	near := func(what string, got, want, tolerance float64) {
		if math.Abs(got/want-1) > tolerance {
			t.Errorf("%s takes %.1f us, and %.1f in htsim", what, got, want)
		}
	}
	flow := func(from int) string { return strconv.Itoa(from) + "->0 id 1 start 0 size 2000000\n" }
	_, last := finishes(t, flow(127), 1)
	near("one flow", last, 176.4, 0.03)
	incast := ""
	for from := 3; from < 128; from += 4 {
		incast += flow(from)
	}
	_, last = finishes(t, incast, 1)
	near("the incast", last, 5216, 0.03)
	const seeds = 6
	mean := 0.0
	for seed := range uint64(seeds) {
		median, _ := finishes(t, "", seed+1)
		mean += median / seeds
	}
	near("the permutation's median flow", mean, 431.6, 0.1)
}
