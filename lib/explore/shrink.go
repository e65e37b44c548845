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

// shrink undoes ever smaller groups of decisions for as long as the same failure remains.
func (s *search) shrink(failed *trial) *trial {
	want, runs := symptom(failed.err), 0
	for size := len(failed.decisions); size > 0 && runs < maxShrinkRuns; {
		var candidates []*trial
		// From the end, since undoing a late decision cannot disturb an earlier one.
		for end := len(failed.decisions); end > 0; end -= size {
			kept := slices.Delete(slices.Clone(failed.decisions), max(end-size, 0), end)
			if candidates = append(candidates, &trial{policy: follow(kept)}); runs+len(candidates) >= maxShrinkRuns {
				break
			}
		}
		i := s.firstWhere(candidates, func(t *trial) bool { return s.abandoned(t) || t.err != nil && symptom(t.err) == want })
		if i < 0 {
			runs, size = runs+len(candidates), size/2
			continue
		}
		if failed, runs = candidates[i], runs+i+1; s.abandoned(failed) {
			break
		}
		size = min(size, len(failed.decisions))
	}
	return failed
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
