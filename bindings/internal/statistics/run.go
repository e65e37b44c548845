package statistics

import (
	"errors"
	"math"

	"weft/bindings/internal/api"
	"weft/bindings/internal/pause"
	"weft/lib/stats"
	"weft/machine/sim"
	"weft/machine/units"
)

type runUntilOptions struct {
	Precision  float64 `min:"1e-9" doc:"The half width wanted, as a share of the mean."`
	MaxSamples int64   `min:"1" doc:"Give up when the series has this many."`
	levelOption
}

type replicateOptions struct {
	Runs      int64   `min:"2" doc:"How many runs to make; with precision, the fewest."`
	Precision float64 `min:"1e-9" doc:"Go on until the half width is this share of the mean."`
	MaxRuns   int64   `min:"2" doc:"Give up on the precision after this many runs."`
	levelOption
}

type maxRateOptions struct {
	Low       anyQuantity `required:"true" type:"number|string" doc:"The lowest rate to try, above zero."`
	High      anyQuantity `required:"true" type:"number|string" doc:"The highest rate to try."`
	Precision float64     `min:"1e-9" doc:"How close the answer must be, as a share of it."`
}

func statsRunFuncs(runs *pause.Runs) []api.Func {
	usual := levelOption{usualLevel}
	return []api.Func{
		{
			Name: "run_until", Sig: "(series: series, options?: table): table?, string?, table?", Call: func(c api.Call) int { return runUntilPrecise(c, runs) },
			Options: runUntilOptions{Precision: 0.05, MaxSamples: 1e6, levelOption: usual}, Record: stats.SteadyState{},
			Doc: "Runs the world until the interval of a series, which its processes add to, is narrow enough, and returns it. If the " +
				"run ends or is given up first, returns nil and \"saturated\" or \"too_short\", or nil, \"imprecise\" and the interval reached.",
		},
		{
			Name: "replicate", Sig: "(fn: fun(run: integer): number?, options?: table): table?, string?, table?", Call: replicate,
			Options: replicateOptions{Runs: 10, MaxRuns: 1000, levelOption: usual}, Record: stats.Interval{},
			Doc: "Calls fn in fresh worlds with seeds of their own, and returns the mean of its results with a confidence interval. If fn " +
				"returns nil and a reason, so does this. If the precision is not reached, returns nil, \"imprecise\" and the interval. " +
				"It leaves a fresh world.",
		},
		{
			Name: "max_rate", Sig: "(sustains: fun(rate: number): boolean, options: table): number?, number|string", Call: maxRate,
			Options: maxRateOptions{Precision: 0.01},
			Doc: "Finds by bisection the highest rate at which sustains, called in a fresh world each time, returns true. Returns it and " +
				"the lowest rate that failed, which is math.huge if none did; or nil and \"not_sustained\" if the lowest rate fails. It leaves a fresh world.",
		},
	}
}

func runUntilPrecise(c api.Call, runs *pause.Runs) int {
	series, options := api.Arg[*stats.Series](c, 1), api.Options[runUntilOptions](c, 2)
	c.CheckOutsideWorld()
	state, err := series.RunUntil(options.Precision, options.Level, options.MaxSamples, func(count int64) bool {
		runs.Run(c, pause.Goal{Duration: sim.Never, Condition: func() bool { return series.Count() >= count }, Whole: true})
		return series.Count() >= count
	})
	switch {
	case errors.Is(err, stats.ErrImprecise):
		return c.Return(nil, err.Error(), state)
	case err != nil:
		return c.Fail(api.Reason(err))
	}
	return c.Return(state)
}

// inFreshWorld calls fn in a new world. A sim.reset inside it keeps the seed, or replications would all be alike.
func inFreshWorld(c api.Call, seed uint64, fn *api.Function, argument any) []api.Value {
	outer := c.Host().Seed
	defer func() { c.Host().Seed = outer }()
	c.Host().Seed = seed
	c.Host().Reset(seed)
	return c.Runtime().Callback(fn, argument)
}

var errNoResult = errors.New("the run returned nil and a reason")

func replicate(c api.Call) int {
	fn, options := api.Arg[*api.Function](c, 1), api.Options[replicateOptions](c, 2)
	c.CheckOutsideWorld()
	if options.Precision == 0 {
		c.NoEffect(c.Value(2), "without a precision", "max_runs")
	} else if options.MaxRuns < options.Runs {
		c.NoEffect(c.Value(2), "below runs", "max_runs")
	}
	// Every call draws the same seeds, so that two designs are compared on the same random numbers.
	c.Host().Reset(c.Host().Seed)
	seeds := c.World().Random("stats.replicate")
	plan := stats.Replication{Runs: options.Runs, Precision: options.Precision, MaxRuns: options.MaxRuns, Level: options.Level}
	var last []api.Value
	interval, err := plan.Replicate(func(run int64) (float64, error) {
		last = inFreshWorld(c, seeds.Uint64N(1<<53), fn, run)
		if api.IsNil(last[0]) && !api.IsNil(last[1]) {
			return 0, errNoResult
		}
		x, isNumber := api.AsNumber(last[0])
		if !isNumber || math.IsNaN(x) {
			c.Raise("run %d: %v", run, c.Runtime().Mismatch("a number from fn, or nil and a reason", last[0]))
		}
		return checkSample(c, x), nil
	})
	c.Host().Reset(c.Host().Seed) // what the script does next must not start at the last run's end
	switch {
	case errors.Is(err, errNoResult):
		return c.Push(last[:2]...)
	case err != nil:
		return c.Return(nil, err.Error(), interval)
	}
	return c.Return(interval)
}

func maxRate(c api.Call) int {
	fn, options := api.Arg[*api.Function](c, 1), api.Options[maxRateOptions](c, 2)
	c.CheckOutsideWorld()
	low, high := float64(options.Low), float64(options.High)
	if low <= 0 || high <= low {
		c.Raise("low must be above zero and high above low, got %g and %g", low, high)
	}
	good, bad, err := stats.MaxRate(low, high, options.Precision, func(rate float64) bool {
		verdict := inFreshWorld(c, c.Host().Seed, fn, rate)[0]
		sustained, ok := api.AsBool(verdict)
		if !ok {
			c.Check(c.Runtime().Mismatch("true or false from sustains", verdict))
		}
		return sustained
	})
	c.Host().Reset(c.Host().Seed)
	if err != nil {
		return c.Fail(api.Reason(err))
	}
	return c.Return(good, bad)
}

// anyQuantity is a number, or a string with a unit of any dimension.
type anyQuantity float64

func (q *anyQuantity) DecodeLua(r *api.Runtime, value api.Value) (err error) {
	if text, ok := api.AsString(value); ok {
		*(*float64)(q), _, err = units.Parse(text)
		return err
	}
	return r.Decode(value, (*float64)(q))
}
