package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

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
	w := &world{Problem: Problem{Axes: []Axis{{Size: 17}, {Size: 3}}, Columns: []Column{{}, {Limit: limit}}, Seeds: 100, Confidence: 0.95}}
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

func (w *world) withMargin() *world { return w.apart(1.5) }

// apart leaves no design within a factor of the limit.
func (w *world) apart(factor float64) *world {
	for d, loss := range w.loss {
		if w.loss[d] = loss * factor; loss < limit {
			w.loss[d] = loss / factor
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

// lognormal has a spread of its logarithm, so that from 1 on a few runs make up much of the mean.
func lognormal(spread float64) func(float64, *rand.Rand) float64 {
	return func(mean float64, random *rand.Rand) float64 {
		return mean * math.Exp(spread*random.NormFloat64()-spread*spread/2)
	}
}

// pareto has a tail so heavy that its variance is infinite.
func pareto(mean float64, random *rand.Rand) float64 { return mean / 2 / math.Sqrt(1-random.Float64()) }

// scrambled puts the losses in a random order, over so many designs, of which about a fifth pass.
func (w *world) scrambled(designs int, random *rand.Rand) *world {
	w.Axes, w.cost, w.loss = []Axis{{Size: designs}}, nil, nil
	for range designs {
		w.cost, w.loss = append(w.cost, random.Float64()), append(w.loss, limit*math.Exp(5*random.Float64()-1))
	}
	return w
}

// withSecondLimit rules out a third of the designs by a column that must be high.
func (w *world) withSecondLimit(random *rand.Rand) *world {
	loss := slices.Clone(w.loss)
	w.Columns = append(w.Columns, Column{Higher: true, Limit: 50, OrEqual: true})
	var rate []float64
	for d := range loss {
		if rate = append(rate, 40+30*random.Float64()); rate[d] < 50 {
			w.loss[d] = 1
		}
	}
	w.draw = func(d int, random *rand.Rand) Run {
		return Run{Values: []float64{w.cost[d], normal(loss[d], random), rate[d] + 3*random.NormFloat64()}}
	}
	return w
}

// bestOf has no limit, and an objective that is drawn about a mean. The true costs are the other way up if it is to be high.
func (w *world) bestOf(higher bool, mean func(d int) float64, draw func(float64, *rand.Rand) float64) *world {
	w.Columns = []Column{{Higher: higher}}
	means := make([]float64, len(w.cost))
	for d := range means {
		means[d] = mean(d)
	}
	for d := range means {
		w.cost[d], w.loss[d] = w.Columns[0].orient(means[d]), 0
	}
	w.draw = func(d int, random *rand.Rand) Run { return Run{Values: []float64{draw(means[d], random)}} }
	return w
}

// inBursts is 0, or a calm level if that is given, but for bursts of a size.
func inBursts(calm, size float64) func(float64, *rand.Rand) float64 {
	return func(mean float64, random *rand.Rand) float64 {
		calm := min(calm, mean)
		return normal(calm, random) + size*distuv.Poisson{Lambda: (mean - calm) / size, Src: random}.Rand()
	}
}
