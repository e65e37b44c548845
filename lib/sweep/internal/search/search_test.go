package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"os"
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
	return w.noisy(func(mean float64, random *rand.Rand) float64 { return mean * (1 + 0.25*random.NormFloat64()) })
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

var families = []family{
	{"normal noise", func(w *world, _ *rand.Rand) *world { return w }, 0.6, 0.2},
	{"a dip among the cheap designs", func(w *world, random *rand.Rand) *world {
		w.loss[random.IntN(9)] = 0.05
		return w
	}, 0.85, 0.15},
	{"exponential noise", func(w *world, _ *rand.Rand) *world {
		return w.noisy(func(mean float64, random *rand.Rand) float64 { return mean * random.ExpFloat64() })
	}, 0.1, 0.3},
	{"counts", func(w *world, _ *rand.Rand) *world { return w.counted(1, true) }, 0.7, 0.2},
	{"counts in bursts", func(w *world, _ *rand.Rand) *world { return w.counted(20, true) }, 0.25, 0.25},
	{"bursts as plain numbers", func(w *world, _ *rand.Rand) *world { return w.counted(20, false) }, 0.25, 0.25},
	{"a cheap design that bursts in one run of five", func(w *world, random *rand.Rand) *world {
		w.loss[random.IntN(9)] = 1.5
		return w.noisy(func(mean float64, random *rand.Rand) float64 {
			if mean == 1.5 {
				return 5 * mean * float64(random.IntN(5)/4)
			}
			return mean * (1 + 0.25*random.NormFloat64())
		})
	}, 0.2, 0.2},
	{"a best design that bursts", func(w *world, random *rand.Rand) *world {
		w.loss[random.IntN(9)] = 0.09
		return w.noisy(func(mean float64, random *rand.Rand) float64 {
			if mean == 0.09 {
				return mean / 0.3 * float64(random.IntN(10)/7) * (1 + 0.01*random.NormFloat64())
			}
			return mean * (1 + 0.25*random.NormFloat64())
		})
	}, 0, 0.2},
	{"ties in cost", func(w *world, _ *rand.Rand) *world {
		for d := range w.cost {
			w.cost[d] = float64(d / 9)
		}
		return w
	}, 0.7, 0.2},
	{"a noisy cost", func(w *world, _ *rand.Rand) *world {
		w.draw = func(d int, random *rand.Rand) Run {
			return Run{Values: []float64{w.cost[d] + 40*random.NormFloat64(), w.loss[d] * (1 + 0.25*random.NormFloat64())}}
		}
		return w
	}, 0.5, 0.28},
	{"the best two within the cost's noise", func(w *world, random *rand.Rand) *world {
		w.cost[0], w.cost[1], w.common = 900, 900+20*random.Float64(), false
		clear(w.loss)
		w.draw = func(d int, random *rand.Rand) Run {
			return Run{Values: []float64{w.cost[d] + 40*random.NormFloat64(), 0}}
		}
		return w
	}, 0, 0.25},
	{"thirty cheap designs just over the limit", func(w *world, random *rand.Rand) *world {
		over := limit * (1 + 0.4*random.Float64())
		for d := range w.loss {
			if w.loss[d], w.common = 0.03, false; d < 30 {
				w.loss[d] = over
			}
		}
		return w
	}, 0.2, 0.5},
	{"the best only just passes", func(w *world, _ *rand.Rand) *world { return w.cliff(0.0999) }, 0, 0.1},
	{"a cheaper one only just fails", func(w *world, _ *rand.Rand) *world { return w.cliff(0.1001) }, 0, 0.1},
	{"the same, in bursts", func(w *world, _ *rand.Rand) *world { return w.cliff(0.1001).counted(200, true) }, 0, 0.15},
	{"the same, in bursts as plain numbers", func(w *world, _ *rand.Rand) *world { return w.cliff(0.1001).counted(200, false) }, 0, 0.15},
	{"just passes, counts", func(w *world, _ *rand.Rand) *world { return w.cliff(0.0999).counted(3, false) }, 0, 0.15},
	{"a cost that is noisy for one kind alone", func(w *world, _ *rand.Rand) *world {
		for d := range w.loss {
			w.cost[d], w.loss[d] = 1000+100*float64(d/3)-[]float64{0, -50, 60}[d%3], 0.01
		}
		w.draw = func(d int, random *rand.Rand) Run {
			return Run{Values: []float64{w.cost[d] + 60*float64(d%3/2)*random.NormFloat64(), 0.01}}
		}
		return w
	}, 0.8, 0.28},
	{"none passes", func(w *world, _ *rand.Rand) *world {
		for d := range w.loss {
			w.loss[d] += 0.2
		}
		return w
	}, 0.95, 0.2},
	{"monotonic, and told so", func(w *world, _ *rand.Rand) *world { return w.monotonic() }, 0.6, 0.1},
}

func TestAnswersAreRightAsOftenAsTheyClaim(t *testing.T) {
	problems := 60
	if os.Getenv("WEFT_LONG") != "" {
		problems = 1000
	}
	for _, f := range families {
		var settled, wrong, first, hedged, hedgedWrong, allowed, share float64
		for seed := range uint64(problems) {
			random := rand.New(rand.NewPCG(seed, 7))
			w := f.make(newWorld(random), random)
			answer, runs := w.solve(random.Uint64())
			miss := 1.0
			if share += float64(runs) / float64(len(w.cost)*w.Seeds*problems); w.right(answer.Best) {
				miss, first = 0, first+1
			}
			if answer.Settled {
				settled, wrong = settled+1, wrong+miss
			} else if answer.Confidence > 0 {
				hedged, hedgedWrong, allowed = hedged+1, hedgedWrong+miss, allowed+1-answer.Confidence
			}
		}
		n := float64(problems)
		t.Logf("%-46s settled %5.1f%%, settled and wrong %4.2f%%, first row right %5.1f%%, runs %4.1f%%; %.0f of %.0f less sure answers wrong",
			f.name, 100*settled/n, 100*wrong/n, 100*first/n, 100*share, hedgedWrong, hedged)
		if wrong > 0.05*n || settled < f.settles*n || share > f.runs {
			t.Errorf("%s: too many are wrong, too few are settled, or they take too many runs", f.name)
		}
	}
}
