package search

import (
	"cmp"
	"math"
	"slices"
)

// Answer is what a search has found.
type Answer struct {
	// Best is the best design whose means meet the limits, or -1. Settled says that it is shown to be the best, or that none passes.
	Best    int
	Settled bool
	// Confidence is 0 if the answer is not settled, 1 if nothing was random, and otherwise the problem's.
	Confidence float64
	Findings   []Finding
	// Ranking has the designs that were run: the best, and then its rivals from the nearest.
	Ranking        []int
	Contradictions []Contradiction
	// Beyond has, for each design that fails by its own runs, the furthest limit that they would still be shown to break.
	Beyond map[int]float64
	// Quiet is a column whose runs of the best design all agreed, though it is not known to be exact, or -1.
	Quiet int
	// Jump is set if the best design has had too few runs to rule out bursts like those of other designs.
	Jump Jump
}

// Jump is the mean size of the bursts in a column, and about how many runs would rule them out.
type Jump struct {
	Column     int
	Size, Runs float64
}

// Answer judges the runs so far.
func (s *Search) Answer() Answer {
	j := s.judge()
	a := Answer{Best: j.leader, Settled: j.settled(), Findings: j.findings, Ranking: j.ranking(), Contradictions: j.contradictions}
	a.Beyond = map[int]float64{}
	for d, f := range j.findings {
		if f.Verdict == Fails && f.By == d {
			a.Beyond[d] = j.furthestBroken(d, f.Column)
		}
	}
	if a.Quiet = none; a.Best != none {
		a.Quiet = j.quietColumn(a.Best)
		c := j.findings[a.Best].Column
		x, h := j.sample(a.Best, c), j.habits[c]
		if runs := h.runsToMeetJumps(x, j.risk/4); c > 0 && runs > float64(x.count()) {
			a.Jump = Jump{c, h.jumpsLike(x).Mean(), runs}
		}
	}
	switch {
	case a.Settled && !slices.ContainsFunc(s.designs, func(d design) bool { return d.runs > 0 && !d.seedless && !d.broken }):
		a.Confidence = 1
	case a.Settled:
		a.Confidence = s.Confidence
	}
	return a
}

// furthestBroken bisects between a limit that a design is shown to break and its mean.
func (j *judgement) furthestBroken(d, c int) float64 {
	x, moved := j.sample(d, c), *j.habits[c]
	broken, met := moved.limit, x.mean
	for range 20 {
		if moved.limit = (broken + met) / 2; j.fails(x, &moved, failRisk*j.risk/float64(len(j.Columns)-1)) {
			broken = moved.limit
		} else {
			met = moved.limit
		}
	}
	return moved.orient(broken)
}

// quietColumn is the last column in which a design's runs all agree, though they need not, or none.
func (j *judgement) quietColumn(d int) int {
	for c, h := range slices.Backward(j.habits) {
		if x := j.sample(d, c); x.quiet() && (c > 0 || !h.steady) || !x.exact && x.agrees() && h.varies {
			return c
		}
	}
	return none
}

func (j *judgement) ranking() []int {
	var ranking []int
	for d := range j.designs {
		if j.designs[d].runs > 0 {
			ranking = append(ranking, d)
		}
	}
	miss := j.nearestMiss()
	class := func(d int) int {
		return slices.Index([]bool{
			d == j.leader, j.findings[d].Verdict == Passes, j.findings[d].Verdict == Undecided, d == miss, j.sample(d, 0).count() > 0, true,
		}, true)
	}
	distance := func(d int) float64 {
		if j.leader == none {
			slack, _ := j.slack(d)
			return -slack
		}
		return math.Abs(j.sample(d, 0).mean - j.sample(j.leader, 0).mean)
	}
	slices.SortStableFunc(ranking, func(a, b int) int {
		return cmp.Or(cmp.Compare(class(a), class(b)), cmp.Compare(distance(a), distance(b)), j.byObjective(a, b))
	})
	return ranking
}
