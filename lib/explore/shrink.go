package explore

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"weft/machine/sim"
)

// maxShrinkRuns bounds the cost of shrinking a long schedule.
const maxShrinkRuns = 2000

var digits = regexp.MustCompile(`[\d.]+ ?(ps|ns|us|ms|s)\b|\d+`)

// symptom tells one failure from another, whatever times and values it mentions.
func symptom(err error) string {
	headline, _, _ := strings.Cut(err.Error(), "\n")
	if _, after, inProcess := strings.Cut(headline, " failed at "); inProcess {
		headline = after
	}
	return digits.ReplaceAllString(headline, "")
}

// shrink looks for the same failure with fewer decisions.
func (s *search) shrink(failed *trial) *trial {
	want := symptom(failed.err)
	same := func(t *trial) bool { return s.abandoned(t) || t.err != nil && symptom(t.err) == want }
	byDecisions := func(t *trial) *trial {
		return reduce(s, t, t.decisions, follow, same, func(t *trial, _ []decision) []decision { return t.decisions })
	}
	failed = byDecisions(failed)
	if s.abandoned(failed) || len(failed.decisions) < 2 {
		return failed
	}
	// Undoing an early change of order renumbers the options of later ones, so try again by who runs when.
	turns, others := s.turnsOf(failed), follow(failed.decisions)
	inTurn := func(kept []turn) policy { return followTurns(kept, others) }
	shorter := reduce(s, failed, turns, inTurn, same, func(_ *trial, kept []turn) []turn { return kept })
	if !s.abandoned(shorter) && shorter != failed {
		shorter = byDecisions(shorter)
	}
	if s.abandoned(shorter) || len(shorter.decisions) < len(failed.decisions) {
		return shorter
	}
	return failed
}

// reduce drops ever smaller groups of steps for as long as the same failure remains. Used says which of the kept steps a trial needed.
func reduce[Step any](s *search, failed *trial, steps []Step, policyOf func([]Step) policy, same func(*trial) bool, used func(*trial, []Step) []Step) *trial {
	for size, runs := len(steps), 0; size > 0 && runs < maxShrinkRuns && !s.abandoned(failed); {
		var candidates []*trial
		var kept [][]Step
		// From the end, since undoing a late step cannot disturb an earlier one.
		for end := len(steps); end > 0 && runs+len(candidates) < maxShrinkRuns; end -= size {
			kept = append(kept, slices.Delete(slices.Clone(steps), max(end-size, 0), end))
			candidates = append(candidates, &trial{policy: policyOf(kept[len(kept)-1])})
		}
		i := s.firstWhere(candidates, same)
		if i < 0 {
			runs, size = runs+len(candidates), size/2
			continue
		}
		failed, steps, runs = candidates[i], used(candidates[i], kept[i]), runs+i+1
		size = min(size, len(steps))
	}
	return failed
}

// turn is a process that ran ahead of its rivals at an instant.
type turn struct {
	at      sim.Time
	process int
}

func turnOf(p *sim.Process) turn { return turn{p.World().Now(), p.ID()} }

// turnsOf lists every choice of order in a run, the ordinary ones too. A long run has none worth trying.
func (s *search) turnsOf(t *trial) (turns []turn) {
	if t.counts[processOrder] > maxShrinkRuns {
		return nil
	}
	again := &trial{policy: follow(t.decisions), observe: func(_ *sim.World, at place, choice sim.Choice, option int) {
		if at.kind == processOrder {
			turns = append(turns, turnOf(choice.Processes[option]))
		}
	}}
	again.run(s.model)
	return turns
}

// followTurns runs the ready process that has the earliest unused turn, and leaves other kinds of choice to others.
func followTurns(turns []turn, others policy) policy {
	unused := slices.Clone(turns)
	return func(at place, choice sim.Choice) int {
		if at.kind != processOrder {
			return others(at, choice)
		}
		for i, next := range unused {
			if option := slices.IndexFunc(choice.Processes, func(p *sim.Process) bool { return turnOf(p) == next }); option >= 0 {
				unused = slices.Delete(unused, i, i+1)
				return option
			}
		}
		return 0
	}
}

// describe replays the failure once more, to put its decisions in words.
func (s *search) describe(failed *trial) (Result, error) {
	failure := &Failure{}
	again := &trial{policy: follow(failed.decisions), observe: func(w *sim.World, _ place, choice sim.Choice, option int) {
		if option == 0 {
			return
		}
		text := fmt.Sprintf("%s takes option %d of %d", choice.Kind, option+1, choice.Options)
		if choice.Describe != nil {
			text = choice.Describe(option)
		}
		if choice.Describe != nil && choice.Kind != sim.Delay {
			text += "; ordinarily " + choice.Describe(0)
		}
		failure.Decisions = append(failure.Decisions, fmt.Sprintf("at %v, %s", w.Now(), text))
	}}
	switch again.run(s.model); {
	case again.err == nil:
		return s.result, errUnrepeatable
	case s.abandoned(again):
		return s.result, again.err
	}
	failure.Err, failure.Token = again.err, token{checksum(s.Script), again.fit, again.decisions}.String()
	s.result.Failure = failure
	return s.result, nil
}
