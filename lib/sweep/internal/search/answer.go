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
	// Confidence is the problem's if the answer is settled, or 1 if nothing was random. Otherwise it is a lower one at which
	// the answer would be settled, or 0.
	Confidence float64
	Findings   []Finding
	// Ranking has the designs that were run: the best, and then its rivals from the nearest.
	Ranking        []int
	Contradictions []Contradiction
	// Quiet is a limit's column whose runs of the best design all agreed, though it is not known to be exact, or 0.
	Quiet int
}

// Answer judges the runs so far.
func (s *Search) Answer() Answer {
	j := s.judge(s.Confidence)
	a := Answer{Best: j.leader, Settled: j.settled(), Findings: j.findings, Ranking: j.ranking(), Contradictions: j.contradictions}
	for c, h := range j.habits {
		if c > 0 && a.Best != none && !h.steady {
			if x := j.sample(a.Best, c); !x.exact && x.agrees() {
				a.Quiet = c
			}
		}
	}
	switch {
	case a.Settled && !slices.ContainsFunc(s.designs, func(d design) bool { return d.runs > 0 && !d.seedless && !d.broken }):
		a.Confidence = 1
	case a.Settled:
		a.Confidence = s.Confidence
	default:
		for _, lower := range []float64{0.99, 0.95, 0.9, 0.8, 0.7} {
			if j := s.judge(lower); lower < s.Confidence && j.leader == a.Best && j.settled() {
				a.Confidence = lower
				break
			}
		}
	}
	return a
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
