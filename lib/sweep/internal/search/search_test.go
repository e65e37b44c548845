package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"weft/lib/stats"
)

// world is a problem whose answer is known: 17 by 3 designs, of which the cheapest with a mean loss under 0.1 is wanted.
type world struct {
	Problem
	cost, loss []float64
	// draw gives a run of a design.
	draw func(d int, random *rand.Rand) Run
	// common gives every design the same random numbers, as a script's streams often do.
	common bool
}

const limit = 0.1

// newWorld has a loss that falls by a random factor with each step of each axis, and crosses the limit anywhere.
func newWorld(random *rand.Rand) *world {
	w := &world{Problem: Problem{Axes: []Axis{{Size: 17}, {Size: 3}}, Columns: []Column{{}, {Limit: limit}}, Seeds: 30, Confidence: 0.95}}
	crossing, fall, price := 3+12*random.Float64(), 0.4+0.6*random.Float64(), 50+200*random.Float64()
	for d := range 51 {
		uplinks, buffer := float64(d/3), float64(d%3)
		w.cost = append(w.cost, 1000+100*uplinks+price*buffer)
		w.loss = append(w.loss, min(40, limit*math.Exp(fall*(crossing-uplinks-1.3*buffer))))
	}
	w.common = random.IntN(2) == 0
	return w.noisy(normal)
}

func normal(mean float64, random *rand.Rand) float64 { return mean * (1 + 0.25*random.NormFloat64()) }

// withMargin leaves no design within a factor of 1.5 of the limit.
func (w *world) withMargin() *world {
	for d, loss := range w.loss {
		if w.loss[d] = loss * 1.5; loss < limit {
			w.loss[d] = loss / 1.5
		}
	}
	return w
}

func (w *world) noisy(loss func(mean float64, random *rand.Rand) float64) *world {
	w.draw = func(d int, random *rand.Rand) Run { return Run{Values: []float64{w.cost[d], loss(w.loss[d], random)}} }
	return w
}

// counted loses some of 100,000 events in bursts of a mean size, and gives the counts or only the percentage.
func (w *world) counted(size float64, counts bool) *world {
	w.draw = func(d int, random *rand.Rand) Run {
		lost := distuv.Poisson{Lambda: w.loss[d] * 1000 / size, Src: random}.Rand()
		if size > 1 && lost > 0 {
			lost = math.Ceil(distuv.Gamma{Alpha: lost, Beta: 1 / size, Src: random}.Rand())
		}
		run := Run{Values: []float64{w.cost[d], lost / 1000}}
		if counts {
			run.Shares = []stats.Share{{}, {Count: lost, Total: 1e5, Scale: 100}}
		}
		return run
	}
	return w
}

// cliff has one design with a given loss between those that clearly fail and those that clearly pass.
func (w *world) cliff(loss float64) *world {
	for d := range w.loss {
		w.cost[d], w.loss[d] = float64(d), []float64{2, loss, 0.01}[1+cmp.Compare(d, 20)]
	}
	return w
}

func (w *world) monotonic() *world {
	for i, axis := range w.Axes {
		for value := range axis.Size {
			w.Axes[i].Safer = append(w.Axes[i].Safer, value)
		}
	}
	return w
}

// best is the true answer, or none.
func (w *world) best() int {
	best := none
	for d, loss := range w.loss {
		if loss < limit && (best == none || w.cost[d] < w.cost[best]) {
			best = d
		}
	}
	return best
}

func (w *world) right(d int) bool {
	best := w.best()
	return d == best || d != none && best != none && w.loss[d] < limit && w.cost[d] == w.cost[best]
}

func (w *world) solve(seed uint64) (answer Answer, runs int) {
	s := New(w.Problem)
	for requests := s.Next(); len(requests) > 0; requests = s.Next() {
		for _, r := range requests {
			for ; s.Runs(r.Design) < r.Runs; runs++ {
				stream := uint64(s.Runs(r.Design))
				if !w.common {
					stream += uint64(r.Design+1) << 32
				}
				s.Add(r.Design, w.draw(r.Design, rand.New(rand.NewPCG(rand.NewPCG(seed, stream).Uint64(), seed^stream<<8))))
			}
		}
	}
	return s.Answer(), runs
}

type family struct {
	name string
	make func(*world, *rand.Rand) *world
	// settles is the least share of the problems that must be settled, and runs the most of a full sweep that they may take.
	settles, runs float64
}

func exponential(mean float64, random *rand.Rand) float64 { return mean * random.ExpFloat64() }

// withOneCheap gives one of the cheapest designs a mean loss that all comes in some share of its runs.
func (w *world) withOneCheap(loss, share float64, random *rand.Rand) *world {
	w.loss[random.IntN(9)] = loss
	return w.noisy(func(mean float64, random *rand.Rand) float64 {
		if mean != loss {
			return normal(mean, random)
		} else if random.Float64() < share {
			return mean / share * (1 + 0.01*random.NormFloat64())
		}
		return 0
	})
}

func (w *world) noisyCost(spread func(d int) float64) *world {
	w.draw = func(d int, random *rand.Rand) Run {
		return Run{Values: []float64{w.cost[d] + spread(d)*random.NormFloat64(), normal(w.loss[d], random)}}
	}
	return w
}

var families = []family{
	{"a clear margin", func(w *world, _ *rand.Rand) *world { return w.withMargin() }, 0.95, 0.1},
	{"a clear margin, and 10 seeds", func(w *world, _ *rand.Rand) *world {
		w.Seeds = 10
		return w.withMargin()
	}, 0.8, 0.25},
	{"a clear margin, monotonic and told so", func(w *world, _ *rand.Rand) *world { return w.withMargin().monotonic() }, 0.95, 0.06},
	{"a dip among the cheap designs", func(w *world, random *rand.Rand) *world { return w.withOneCheap(0.05, 1, random) }, 0.85, 0.1},
	{"ties in cost", func(w *world, _ *rand.Rand) *world {
		for d := range w.cost {
			w.cost[d] = float64(d / 9)
		}
		return w.withMargin()
	}, 0.95, 0.1},
	{"a noisy cost", func(w *world, _ *rand.Rand) *world { return w.withMargin().noisyCost(func(int) float64 { return 40 }) }, 0.6, 0.2},
	{"a cost that is noisy for one kind alone", func(w *world, _ *rand.Rand) *world {
		for d := range w.loss {
			w.cost[d], w.loss[d] = 1000+100*float64(d/3)-[]float64{0, -50, 60}[d%3], 0.01
		}
		return w.noisyCost(func(d int) float64 { return 60 * float64(d%3/2) })
	}, 0.9, 0.25},
	{"none passes", func(w *world, _ *rand.Rand) *world {
		for d := range w.loss {
			w.loss[d] += 0.2
		}
		return w
	}, 0.95, 0.2},
	{"any margin", func(w *world, _ *rand.Rand) *world { return w }, 0.35, 0.12},
	{"any margin, counts", func(w *world, _ *rand.Rand) *world { return w.counted(1, true) }, 0.6, 0.12},
	{"any margin, counts in bursts of 20", func(w *world, _ *rand.Rand) *world { return w.counted(20, true) }, 0.05, 0.15},
	{"a cheap design fails, in one run of five", func(w *world, random *rand.Rand) *world {
		return w.withMargin().withOneCheap(1.5, 0.2, random)
	}, 0.7, 0.12},
	{"the best passes, though not in three runs of ten", func(w *world, random *rand.Rand) *world {
		return w.withMargin().withOneCheap(0.09, 0.3, random)
	}, 0, 0.12},
	{"the best only just passes", func(w *world, _ *rand.Rand) *world { return w.cliff(0.0999) }, 0, 0.12},
	{"a cheaper one only just fails", func(w *world, _ *rand.Rand) *world { return w.cliff(0.1001) }, 0, 0.12},
	{"the same, with exponential noise", func(w *world, _ *rand.Rand) *world { return w.cliff(0.1001).noisy(exponential) }, 0, 0.15},
	{"the same, in bursts of 200 and with no counts", func(w *world, _ *rand.Rand) *world { return w.cliff(0.1001).counted(200, false) }, 0, 0.15},
	{"the best two cost nearly the same", func(w *world, _ *rand.Rand) *world {
		w.cost[0], w.cost[1], w.loss[0], w.loss[1], w.common = 900, 900.1, 0.01, 0.01, false
		return w.noisyCost(func(int) float64 { return 40 })
	}, 0, 0.25},
	{"thirty cheaper ones fail by under 40%", func(w *world, random *rand.Rand) *world {
		over := limit * (1 + 0.4*random.Float64())
		for d := range w.loss {
			if w.loss[d], w.common = 0.03, false; d < 30 {
				w.loss[d] = over
			}
		}
		return w
	}, 0.2, 0.45},
}

func TestAnswersAreRightAsOftenAsTheyClaim(t *testing.T) {
	problems := 50.0
	if os.Getenv("WEFT_LONG") != "" {
		problems = 2000
	}
	for _, f := range families {
		var settled, wrong, first, share float64
		for seed := range uint64(problems) {
			random := rand.New(rand.NewPCG(seed, 7))
			w := f.make(newWorld(random), random)
			answer, runs := w.solve(random.Uint64())
			miss := 1.0
			if share += float64(runs) / float64(len(w.cost)*w.Seeds) / problems; w.right(answer.Best) {
				miss, first = 0, first+1
			}
			if answer.Settled {
				settled, wrong = settled+1, wrong+miss
			}
		}
		t.Logf("%-50s settled %5.1f%%, wrongly %3.1f%%, first row right %5.1f%%, runs %4.1f%%",
			f.name, 100*settled/problems, 100*wrong/problems, 100*first/problems, 100*share)
		if byLuck := 2 * math.Sqrt(0.05*problems); wrong > 0.05*problems+byLuck || settled < f.settles*problems || share > f.runs {
			t.Errorf("%s: too many are wrong, too few are settled, or they take too many runs", f.name)
		}
	}
}

// With no noise and no use of the seed, the answer is that of looking at every design, whatever the shape.
func TestExactProblemsAgreeWithAFullSweep(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 8))
		w := newWorld(random)
		ordered, given := seed%2 == 0, seed%3 == 0
		for d := range w.cost {
			if !ordered {
				w.cost[d], w.loss[d] = float64(random.IntN(20)), 2*random.Float64()
			}
		}
		if ordered {
			w.monotonic()
		}
		if given {
			w.Columns[0].Given = w.cost
		}
		w.draw = func(d int, _ *rand.Rand) Run { return Run{Values: []float64{w.cost[d], w.loss[d]}, Seedless: true} }
		answer, runs := w.solve(seed)
		if !answer.Settled || answer.Confidence != 1 || !w.right(answer.Best) || runs > len(w.cost) || ordered && runs > len(w.cost)/3 {
			t.Fatalf("seed %d: got %d in %d runs, want %d: %+v", seed, answer.Best, runs, w.best(), answer)
		}
	}
}

func TestAnOrderThatTheRunsContradictIsNotUsed(t *testing.T) {
	for seed := range uint64(50) {
		w := newWorld(rand.New(rand.NewPCG(seed, 9))).withMargin().monotonic()
		slices.Reverse(w.Axes[0].Safer)
		if answer, _ := w.solve(seed); len(answer.Contradictions) == 0 || !w.right(answer.Best) {
			t.Errorf("seed %d: got %d, want %d, with %v", seed, answer.Best, w.best(), answer.Contradictions)
		}
	}
}
