package explore

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"weft/machine/sim"
)

// Options say how to search.
type Options struct {
	// Runs bounds the schedules tried, the ordinary one included.
	Runs int
	// Jobs is how many run at once. It does not change the result.
	Jobs int
	// Exhaustive tries every schedule, those with fewest decisions first, instead of random ones.
	Exhaustive bool
	// Script identifies the script and its inputs, so that a token can tell when they have changed.
	Script string
	// Abandon, if set, says of a run's error that it ends the search, and is no finding.
	Abandon func(error) bool
	// Progress, if set, hears the number of runs so far.
	Progress func(runs int)
}

// Result is the outcome of a search.
type Result struct {
	// Runs counts the schedules tried, up to and including one that failed.
	Runs int
	// Choices counts the choices in the ordinary run.
	Choices int
	// Complete says that there is no schedule that was not tried.
	Complete bool
	// Failure is nil if every schedule passed.
	Failure *Failure
}

// Failure is a shrunk schedule under which the model fails.
type Failure struct {
	Err error
	// Decisions say where the schedule leaves the ordinary one. There are none if that fails.
	Decisions []string
	Token     string
}

type search struct {
	Options
	model  Model
	result Result
}

// Search looks for a schedule under which the model fails. The error is one that Abandon picked out.
func Search(model Model, options Options) (Result, error) {
	s := &search{Options: options, model: model}
	s.Jobs = max(s.Jobs, 1)
	find := s.atRandom
	if s.Exhaustive {
		find = s.exhaustively
	}
	failed := find()
	if failed != nil && !s.abandoned(failed) {
		failed = s.shrink(failed)
	}
	switch {
	case failed == nil:
		return s.result, nil
	case s.abandoned(failed):
		return s.result, failed.err
	}
	return s.describe(failed)
}

func (s *search) abandoned(t *trial) bool {
	return t.err != nil && s.Abandon != nil && s.Abandon(t.err)
}

// firstWhere runs trials on all jobs, and returns the index of the first that is wanted, or -1.
func (s *search) firstWhere(trials []*trial, wanted func(*trial) bool) int {
	var next atomic.Int64
	var found atomic.Bool
	var workers sync.WaitGroup
	for range min(s.Jobs, len(trials)) {
		workers.Go(func() {
			for !found.Load() { // every trial before a wanted one has been taken already
				i := int(next.Add(1) - 1)
				if i >= len(trials) {
					return
				}
				if wanted(trials[i].run(s.model)) {
					found.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return slices.IndexFunc(trials, wanted)
}

// try runs a batch as part of the search, and returns its first failure.
func (s *search) try(trials ...*trial) *trial {
	if i := s.firstWhere(trials, func(t *trial) bool { return t.err != nil }); i >= 0 {
		s.result.Runs += i + 1
		return trials[i]
	}
	if s.result.Runs += len(trials); s.Progress != nil {
		s.Progress(s.result.Runs)
	}
	return nil
}

func (s *search) batchSize() int { return min(8*s.Jobs, s.Runs-s.result.Runs) }

func (s *search) atRandom() *trial {
	ordinary := &trial{policy: follow(nil)}
	if failed := s.try(ordinary); failed != nil {
		return failed
	}
	for _, count := range ordinary.counts {
		s.result.Choices += count
	}
	s.result.Complete = s.result.Choices == 0
	for !s.result.Complete && s.batchSize() > 0 {
		batch := make([]*trial, s.batchSize())
		for i := range batch {
			batch[i] = &trial{policy: randomPolicy(uint64(s.result.Runs+i), ordinary.counts)}
		}
		if failed := s.try(batch...); failed != nil {
			return failed
		}
	}
	return nil
}

// randomPolicy orders processes by PCT (Burckhardt and others, A Randomized Scheduler with
// Probabilistic Guarantees of Finding Bugs, 2010): random priorities, and a few random steps at
// which the running process drops below all others. Each other kind of choice goes astray at a
// rate drawn for the run, from about once to half the time.
func randomPolicy(run uint64, counts [kindCount]int) policy {
	random := rand.New(rand.NewPCG(run, 0))
	var rates [kindCount]float64
	for kind, count := range counts {
		once := 1 / float64(count+1)
		rates[kind] = [...]float64{once, 3 * once, 0.1, 0.5}[random.IntN(4)]
	}
	demotions := make([]int, random.IntN(4))
	for i := range demotions {
		demotions[i] = random.IntN(counts[processOrder] + 1)
	}
	// One run in four treats the order of processes like any other choice, and so stays near the ordinary schedule.
	byPriority, priorities := run%4 != 1, map[int]float64{}
	return func(at place, choice sim.Choice) int {
		if at.kind != processOrder || !byPriority {
			if random.Float64() >= rates[at.kind] {
				return 0
			}
			return 1 + random.IntN(choice.Options-1)
		}
		best := 0
		for i, p := range choice.Processes {
			if _, known := priorities[p.ID()]; !known {
				priorities[p.ID()] = random.Float64()
			}
			if priorities[p.ID()] > priorities[choice.Processes[best].ID()] {
				best = i
			}
		}
		if slices.Contains(demotions, at.n) {
			priorities[choice.Processes[best].ID()] = -float64(at.n + 1)
		}
		return best
	}
}

// exhaustively walks the tree in which a schedule's children add one decision after its last.
func (s *search) exhaustively() *trial {
	queue, cut := [][]decision{nil}, false
	for len(queue) > 0 && s.batchSize() > 0 {
		batch := make([]*trial, min(len(queue), s.batchSize()))
		later := make([][]decision, len(batch))
		for i := range batch {
			batch[i] = withAlternatives(queue[i], &later[i], s.Runs)
		}
		if failed := s.try(batch...); failed != nil {
			return failed
		}
		for i := range batch {
			for _, alternative := range later[i] {
				if len(queue) > s.Runs {
					cut = true
					break
				}
				queue = append(queue, append(slices.Clip(queue[i]), alternative))
			}
		}
		if len(queue[0]) == 0 {
			for _, count := range batch[0].counts {
				s.result.Choices += count
			}
		}
		queue = queue[len(batch):]
	}
	s.result.Complete = len(queue) == 0 && !cut
	return nil
}

// withAlternatives follows the decisions, and then collects every option that it passes over, to just past limit.
func withAlternatives(decisions []decision, alternatives *[]decision, limit int) *trial {
	t := &trial{policy: follow(decisions)}
	t.observe = func(_ *sim.World, at place, choice sim.Choice, taken int) {
		for option := 1; option < choice.Options && taken == 0 && len(t.decisions) == len(decisions) && len(*alternatives) <= limit; option++ {
			*alternatives = append(*alternatives, decision{at, option})
		}
	}
	return t
}

var errUnrepeatable = errors.New("a schedule failed once and then passed, so the script depends on something outside the simulation")
