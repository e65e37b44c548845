// Package statistics declares the module stats.
package statistics

import (
	"reflect"

	"weft/bindings/internal/api"
	"weft/bindings/internal/pause"
	"weft/lib/stats"
	"weft/machine/sim"
)

type levelOption struct {
	Level float64 `min:"0.5" max:"0.999999" doc:"The confidence level."`
}

const usualLevel = 0.95

// largestSample keeps sums of squares finite.
const largestSample = 1e140

// timeAverage reads the clock of the world that it was made in.
type timeAverage struct {
	*stats.TimeAverage
	world *sim.World
}

type collector interface {
	Add(x float64)
	Count() int64
}

// summariser is a collector that knows its samples' mean and extremes.
type summariser interface {
	collector
	Mean() float64
	Min() float64
	Max() float64
}

// Module declares stats.
func Module(runs *pause.Runs) api.Module {
	return api.Module{
		Name: "stats",
		Doc:  "Summaries of samples, confidence intervals, and runs that go on until the answer is known.",
		Funcs: append([]api.Func{
			collectorFunc[stats.Tally]("tally", "Makes a tally: the count, mean, spread and extremes of samples, in constant memory."),
			collectorFunc[stats.Histogram]("histogram", "Makes a histogram, whose percentiles are within 0.2%. Its memory does not grow with the number of samples."),
			collectorFunc[stats.Series]("series", "Makes a series: one run's samples in order, which may be correlated, in bounded memory."),
			{
				Name: "time_average", Sig: "(value?: number): time_average",
				Doc: "Starts to follow a level, such as a queue's length, from this value or 0. Its mean weights each value by how long it stood.",
				Call: func(c api.Call) int {
					value := 0.0
					if c.Given(1) {
						value = sampleArg(c, 1)
					}
					return c.Return(&timeAverage{stats.NewTimeAverage(c.World().Now(), value), c.World()})
				},
			},
			shareFunc("percent", 100), shareFunc("fraction", 1),
		}, statsRunFuncs(runs)...),
		Classes: []api.Class{tallyClass(), histogramClass(), seriesClass(), timeAverageClass(), shareClass()},
	}
}

func checkSample(c api.Call, x float64) float64 {
	if max(x, -x) > largestSample {
		c.Raise("a sample must be between -%g and %g, got %g", largestSample, largestSample, x)
	}
	return x
}

func sampleArg(c api.Call, i int) float64 { return checkSample(c, c.Number(i)) }

func collectorFunc[T any, P interface {
	*T
	collector
}](name, doc string) api.Func {
	return api.Func{Name: name, Sig: "(samples?: number[]): " + name, Doc: doc, Call: func(c api.Call) int {
		made := P(new(T))
		for _, x := range api.Opt[[]float64](c, 1, nil) {
			made.Add(checkSample(c, x))
		}
		return c.Return(made)
	}}
}

// collectorClass has what all collectors share. They outlive sim.reset, so that one can gather from many worlds.
func collectorClass[T collector](name, doc string, fields []api.Field, methods ...api.Func) api.Class {
	count := api.Getter("count", "integer", "How many samples were added.", func(t T) any { return t.Count() })
	add := api.Func{Name: "add", Sig: "(sample: number)", Doc: "Adds a sample.", Call: func(c api.Call) int {
		api.Self[T](c).Add(sampleArg(c, 2))
		return 0
	}}
	return api.Class{
		Name: name, Doc: doc, Type: reflect.TypeFor[T](), Timeless: true,
		Fields: append([]api.Field{count}, fields...), Methods: append([]api.Func{add}, methods...),
	}
}

// statistic declares a field that is nil until there are enough samples.
func statistic[T collector](name, doc string, needed int64, get func(T) float64) api.Field {
	return api.Getter(name, "number?", doc, func(t T) any {
		if t.Count() < needed {
			return nil
		}
		return get(t)
	})
}

func summaryFields[T summariser](more ...api.Field) []api.Field {
	return append([]api.Field{
		statistic("mean", "The mean, or nil if there are no samples.", 1, T.Mean),
		statistic("min", "The least sample.", 1, T.Min),
		statistic("max", "The greatest sample.", 1, T.Max),
	}, more...)
}

func tallyClass() api.Class {
	return collectorClass[*stats.Tally]("tally", "The moments of samples.",
		summaryFields[*stats.Tally](statistic("std_dev", "The sample standard deviation, or nil if there are under two samples.", 2, (*stats.Tally).StdDev)),
		api.Func{
			Name: "interval", Sig: "(options?: table): table?, string?", Options: levelOption{usualLevel}, Record: stats.Interval{},
			Doc: "The mean with its confidence interval, if the samples are independent, such as one from each seed. " +
				"With under two, returns nil and \"too_short\".",
			Call: func(c api.Call) int {
				interval, ok := api.Self[*stats.Tally](c).Interval(api.Options[levelOption](c, 2).Level)
				if !ok {
					return c.Fail(api.Reason(stats.ErrTooShort))
				}
				return c.Return(interval)
			},
		})
}

func histogramClass() api.Class {
	quantile := func(name, doc string, q float64) api.Field {
		return statistic(name, doc, 1, func(h *stats.Histogram) float64 { return h.Quantile(q) })
	}
	return collectorClass[*stats.Histogram]("histogram", "The distribution of samples. plot.histogram draws it.",
		summaryFields[*stats.Histogram](quantile("p50", "The median.", 0.5), quantile("p99", "The 99th percentile.", 0.99)),
		api.Func{
			Name: "percentile", Sig: "(percent: number): number?",
			Doc: "The least value that this percentage of the samples do not exceed, or nil if there are none.",
			Call: func(c api.Call) int {
				h, percent := api.Self[*stats.Histogram](c), c.Number(2)
				if percent < 0 || percent > 100 {
					c.Raise("percent: must be from 0 to 100, got %g", percent)
				}
				if h.Count() == 0 {
					return c.Return(nil)
				}
				return c.Return(h.Quantile(percent / 100))
			},
		})
}

func seriesClass() api.Class {
	return collectorClass[*stats.Series]("series", "One run's samples in order, such as the latency of each message.",
		[]api.Field{
			api.Getter("warmup", "integer", "How many samples to leave out at the start, by the MSER rule.", func(s *stats.Series) any { return s.Warmup() }),
			api.Getter("saturated", "boolean", "Whether the samples rise from the start to the end, so that there is no steady state.",
				func(s *stats.Series) any { return s.Saturated() }),
		},
		api.Func{
			Name: "interval", Sig: "(options?: table): table?, string?", Options: levelOption{usualLevel}, Record: stats.SteadyState{},
			Doc: "The steady-state mean, after the warm-up, with a confidence interval by batch means. " +
				"Returns nil and \"saturated\", or nil and \"too_short\" if batches would not be independent.",
			Call: func(c api.Call) int {
				state, err := api.Self[*stats.Series](c).SteadyState(api.Options[levelOption](c, 2).Level)
				if err != nil {
					return c.Fail(api.Reason(err))
				}
				return c.Return(state)
			},
		})
}

func timeAverageClass() api.Class {
	change := func(name, argument, doc string, next func(a *timeAverage, given float64) float64) api.Func {
		return api.Func{Name: name, Sig: "(" + argument + ": number)", Doc: doc, Call: func(c api.Call) int {
			a := api.Self[*timeAverage](c)
			a.Set(a.world.Now(), next(a, sampleArg(c, 2)))
			return 0
		}}
	}
	return api.Class{
		Name: "time_average", Doc: "A level that changes in simulated time.", Type: reflect.TypeFor[*timeAverage](),
		Fields: []api.Field{
			api.Getter("value", "number", "The present value.", func(a *timeAverage) any { return a.Value() }),
			api.Getter("mean", "number", "The time-weighted average until now.", func(a *timeAverage) any { return a.Mean(a.world.Now()) }),
			api.Getter("max", "number", "The highest value.", func(a *timeAverage) any { return a.Max() }),
		},
		Methods: []api.Func{
			change("set", "value", "Gives the level a new value from now on.", func(_ *timeAverage, value float64) float64 { return value }),
			change("add", "change", "Raises the level, or lowers it by a negative change.", func(a *timeAverage, by float64) float64 { return a.Value() + by }),
			api.Action("restart", "Forgets the past, such as a warm-up, and keeps the present value.", func(a *timeAverage) {
				a.TimeAverage = stats.NewTimeAverage(a.world.Now(), a.Value())
			}),
		},
	}
}
