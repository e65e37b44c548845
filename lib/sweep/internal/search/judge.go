package search

import (
	"cmp"
	"math"
	"slices"
)

// Verdict is what is known of a design.
type Verdict int

// Worse and Ties compare the objective with the leader's. Passes says that every limit is shown to be met.
const (
	Undecided Verdict = iota
	Passes
	Ties
	Worse
	Fails
	Broken
)

// Finding is a verdict with its grounds.
type Finding struct {
	Verdict Verdict
	// Column is the limit that is broken or most in doubt, or 0 if the objective decides or is in doubt.
	Column int
	// By is the design whose runs gave the verdict. It is another if the monotonic order did the rest.
	By int
}

// judgement is all that the runs so far show. Each is made afresh, so a design that was ruled
// out comes back if other runs undo the grounds for it.
type judgement struct {
	*Search
	risk     float64
	habits   []*habits
	findings []Finding
	// ordered says which columns are taken to follow the monotonic order.
	ordered        []bool
	contradictions []Contradiction
	// hopefuls are the designs whose means meet every limit, from the best. The first is the leader.
	hopefuls []int
	leader   int
	// tried counts the designs that have been run.
	tried int
}

// The parts of the risk add up to more than all of it, because a design that comes near to one kind of error is nearly
// always left undecided, and then nothing is claimed.
const (
	passRisk    = 0.8
	failRisk    = 0.7
	compareRisk = 1.0
)

func (s *Search) judge() *judgement {
	j := &judgement{Search: s, risk: 1 - s.Confidence, findings: make([]Finding, len(s.designs)), leader: none}
	for c := range s.Columns {
		h := s.habitsOf(c)
		found, contradicted := s.contradiction(c, h, j.risk)
		if contradicted {
			j.contradictions = append(j.contradictions, found)
		}
		j.habits, j.ordered = append(j.habits, h), append(j.ordered, s.order.rising != nil && !contradicted)
		j.ordered[c] = j.ordered[c] && j.ordered[0] // if the objective runs the other way, so may everything
	}
	for d := range s.designs {
		j.tried += min(s.designs[d].runs, 1)
	}
	j.ruleOut()
	j.rank()
	return j
}

func (j *judgement) sample(design, column int) *sample { return &j.designs[design].samples[column] }

// brokenLimit is the first limit that a design is shown to break, or 0.
func (j *judgement) brokenLimit(d int, risk float64, counts func(column int) bool) int {
	for c := 1; c < len(j.Columns); c++ {
		if counts(c) && j.fails(j.sample(d, c), j.habits[c], risk/float64(len(j.Columns)-1)) {
			return c
		}
	}
	return 0
}

// hopeful reports whether a design has been run, and its means meet every limit.
func (j *judgement) hopeful(d int) bool {
	for c := 1; c < len(j.Columns); c++ {
		if !j.habits[c].meets(j.sample(d, c).mean) {
			return false
		}
	}
	return j.designs[d].runs > 0 && !j.designs[d].lost && !j.designs[d].broken
}

func (j *judgement) ruleOut() {
	forOthers := make([]int, len(j.designs))
	for d := range j.designs {
		c := j.brokenLimit(d, failRisk*j.risk, func(int) bool { return true })
		switch j.findings[d] = (Finding{Column: c, By: d}); {
		case j.designs[d].broken:
			j.findings[d].Verdict = Broken
		case c > 0:
			j.findings[d].Verdict = Fails
			// Any design that has been run might rule out the best one from above.
			forOthers[d] = j.brokenLimit(d, failRisk*j.risk/float64(max(j.tried, 1)), func(c int) bool { return j.ordered[c] })
		}
	}
	for d, by := range j.order.above(func(d int) bool { return forOthers[d] > 0 }) {
		if by != none && j.findings[d].Verdict == Undecided && !j.hopeful(d) {
			j.findings[d] = Finding{Fails, forOthers[by], by}
		}
	}
}

// slack is how far inside its tightest limit a design's means are, as a share of the limit. It also gives that limit's column.
func (j *judgement) slack(d int) (least float64, column int) {
	least = math.Inf(1)
	for c := 1; c < len(j.Columns); c++ {
		x, h := j.sample(d, c), j.habits[c]
		if slack := (h.limit - x.mean) / cmp.Or(math.Abs(h.limit), 1); slack < least && (!x.exact && !h.steady || !h.meets(x.mean)) {
			least, column = slack, c
		}
	}
	return least, column
}

// byObjective orders designs from the best. Of two that tie, the one that is further inside the limits is the quicker to prove.
func (j *judgement) byObjective(a, b int) int {
	if x, y := j.sample(a, 0).mean, j.sample(b, 0).mean; !same(x, y) {
		return cmp.Compare(x, y)
	}
	x, _ := j.slack(a)
	y, _ := j.slack(b)
	return cmp.Compare(y, x)
}

func (j *judgement) rank() {
	for d := range j.designs {
		if j.findings[d].Verdict == Undecided && j.hopeful(d) {
			j.hopefuls = append(j.hopefuls, d)
		}
	}
	slices.SortStableFunc(j.hopefuls, j.byObjective)
	if len(j.hopefuls) > 0 {
		j.leader = j.hopefuls[0]
		j.compareWithLeader()
		// If the leader has had all its runs and is still in doubt, another is proved: one that ties, or else one to fall back on.
		if d := j.candidate(); d != none && j.proved(d) {
			if j.findings[d].Verdict == Ties {
				j.findings[j.leader].Verdict, j.leader = Ties, d
			}
			j.findings[d] = Finding{Verdict: Passes, By: d}
		}
	}
	for d := range j.findings {
		if f := &j.findings[d]; f.Verdict == Undecided && j.designs[d].runs > 0 {
			f.Column = j.doubtfulLimit(d)
		} else if f.Verdict == Ties && j.designs[d].runs > 0 && !j.hopeful(d) {
			_, f.Column = j.slack(d)
		}
	}
}

func (j *judgement) compareWithLeader() {
	for d := range j.designs {
		if f := &j.findings[d]; f.Verdict == Undecided && d != j.leader {
			f.Verdict = j.compare(j.sample(d, 0), j.sample(j.leader, 0), j.habits[0], compareRisk*j.risk)
		}
	}
	if !j.ordered[0] {
		return
	}
	noBetter := func(d int) (float64, bool) {
		x := j.sample(d, 0)
		return x.mean, d == j.leader || j.findings[d].Verdict == Worse || j.findings[d].Verdict == Ties ||
			!j.habits[0].varies && x.count() > 0 && x.mean >= j.sample(j.leader, 0).mean
	}
	for d, by := range j.order.highestBelow(noBetter) {
		if by != none && j.findings[d].Verdict == Undecided && j.sample(d, 0).count() == 0 {
			j.findings[d] = Finding{Verdict: Worse, By: by}
		}
	}
}

// candidate is the best of the hopefuls that has been proved or still can be. Once one has had all its runs in vain, the
// next must be well further inside the limits.
func (j *judgement) candidate() int {
	needed, tries := math.Inf(-1), 0
	for _, d := range j.hopefuls {
		slack, _ := j.slack(d)
		switch {
		case slack <= needed:
		case !j.Spent(d) || j.proved(d):
			return d
		case j.habits[0].varies || tries == 2:
			return none
		default:
			needed, tries = 1.25*slack, tries+1
		}
	}
	return none
}

// enoughRuns is how many a design needs to pass, however good they look, because a burst that has not come leaves no trace in them.
func (j *judgement) enoughRuns(d int) int {
	runs := max(20, j.Seeds/4)
	for c, h := range j.habits {
		switch x := j.sample(d, c); {
		case c > 0 && h.allowsNone(x):
			runs = j.Seeds
		case !x.exact && !h.steady && x.repeats() && (c > 0 || h.varies || x.quiet()):
			runs = max(runs, 60, j.Seeds/2)
		}
	}
	return j.lookFrom(runs)
}

// proved reports whether a design is shown to meet every limit.
func (j *judgement) proved(d int) bool {
	return j.designs[d].seedless || j.designs[d].runs >= max(2, j.enoughRuns(d)) && j.doubtfulLimit(d) == 0
}

// doubtfulLimit is a limit that a design is not shown to meet, or 0.
func (j *judgement) doubtfulLimit(d int) int {
	if _, c := j.slack(d); c > 0 && !j.habits[c].meets(j.sample(d, c).mean) {
		return c
	}
	// Before the last look any design might pass by luck, and be taken for the answer. At the last, one that had less luck is
	// still undecided, so only those count.
	risk, designs := passRisk*j.risk, 0
	early := len(j.looks) - 1 - slices.Index(j.looks, j.enoughRuns(d))
	switch {
	case j.designs[d].runs < j.Seeds:
		risk, designs = risk/4/float64(max(early, 1)), len(j.designs)
	case early > 0:
		risk *= 0.75
		fallthrough
	default:
		for other, f := range j.findings {
			ahead := j.habits[0].varies && f.Verdict != Worse || j.sample(other, 0).mean <= j.sample(d, 0).mean
			if other == d || ahead && f.Verdict < Fails && j.designs[other].runs > 0 {
				designs++
			}
		}
	}
	for c := 1; c < len(j.Columns); c++ {
		if !j.passes(j.sample(d, c), j.habits[c], risk, designs) {
			return c
		}
	}
	return 0
}

// settled reports whether the leader is shown to be the best, or with no leader whether every design is ruled out.
func (j *judgement) settled() bool {
	return !slices.ContainsFunc(j.findings, func(f Finding) bool { return f.Verdict == Undecided })
}
