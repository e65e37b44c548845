// Package search decides which runs are needed to find the best design that meets some limits, and what they show.
// It knows nothing of scripts, processes or files. What it asks for next depends only on the runs that it has been given.
//
// An answer is wrong only if its design breaks a limit, or if the one design that is truly best was ruled out. So a
// design is ruled out at a level that pays for the looks and the limits, but not for the other designs. It passes at a
// level that pays for every design that could have passed in its place.
package search

import (
	"slices"

	"weft/lib/stats"
)

// Problem is a grid of designs, numbered with the last axis changing fastest. Column 0 is the objective, and the others have limits.
type Problem struct {
	Axes    []Axis
	Columns []Column
	// Seeds is the most runs that a design may have. Every design has the same seeds, in the same order.
	Seeds      int
	Confidence float64
}

// Axis is a parameter.
type Axis struct {
	Size int
	// Safer, if set, lists the values in an order along which no limit gets harder to meet and the objective gets no better.
	Safer []int
}

// Column is a result whose mean matters.
type Column struct {
	// Higher says that higher values are better.
	Higher bool
	// Limit must be beaten, or with OrEqual reached.
	Limit   float64
	OrEqual bool
	// Given, if set, has each design's value, which is known without a run.
	Given []float64
}

// Run is what one design gave with its next seed.
type Run struct {
	// Values has a number for each column, and Shares may have the counts behind it, with a total above 0.
	Values []float64
	Shares []stats.Share
	// Seedless says that the run did not use its seed, so that every other would be the same.
	Seedless bool
	// Broken rules the design out. Lost says that the computer could not finish the run, which leaves the design unjudged.
	Broken, Lost bool
}

// Request asks for a design to have this many runs in all.
type Request struct{ Design, Runs int }

// Search is a problem with the runs so far.
type Search struct {
	Problem
	designs []design
	// looks are the numbers of runs at which a design is judged.
	looks []int
	order order
}

type design struct {
	runs                   int
	seedless, broken, lost bool
	samples                []sample
}

// New starts a search.
func New(p Problem) *Search {
	size := 1
	for _, axis := range p.Axes {
		size *= axis.Size
	}
	s := &Search{Problem: p, designs: make([]design, size), looks: looksUpTo(p.Seeds), order: newOrder(p.Axes, size)}
	for d := range s.designs {
		s.designs[d].samples = make([]sample, len(p.Columns))
		for c, column := range p.Columns {
			if column.Given != nil {
				s.designs[d].samples[c].fix(column.orient(column.Given[d]))
			}
		}
	}
	return s
}

// looksUpTo gives 1, 2, 3, 4, 6, 8, 12, 16 and so on. Few looks cost little confidence, and make few rounds.
func looksUpTo(seeds int) []int {
	var looks []int
	for n := 1; 7*n < 6*seeds; {
		if looks = append(looks, n); n < 4 {
			n++
		} else {
			n = 2 * looks[len(looks)-2]
		}
	}
	return append(looks, seeds)
}

// lookFrom is the first look that has at least these runs, or the last.
func (s *Search) lookFrom(runs int) int {
	i, _ := slices.BinarySearch(s.looks, runs)
	return s.looks[min(i, len(s.looks)-1)]
}

// orient makes lower values the better ones.
func (c Column) orient(x float64) float64 {
	if c.Higher {
		return -x
	}
	return x
}

// Runs is how many runs a design has had.
func (s *Search) Runs(design int) int { return s.designs[design].runs }

// Add takes a design's next run.
func (s *Search) Add(design int, run Run) {
	d := &s.designs[design]
	d.runs++
	if d.broken, d.lost = d.broken || run.Broken, d.lost || run.Lost; run.Broken || run.Lost {
		return
	}
	d.seedless = d.runs == 1 && run.Seedless
	for c, column := range s.Columns {
		switch x := column.orient(run.Values[c]); {
		case column.Given != nil:
		case d.seedless:
			d.samples[c].fix(x)
		case run.Shares != nil:
			d.samples[c].add(x, run.Shares[c])
		default:
			d.samples[c].add(x, stats.Share{})
		}
	}
}

// Spent reports whether more runs of a design could tell nothing, or are not allowed.
func (s *Search) Spent(design int) bool {
	d := &s.designs[design]
	return d.runs >= s.Seeds || d.seedless || d.broken || d.lost
}
