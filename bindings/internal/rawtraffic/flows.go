package rawtraffic

import (
	"slices"

	"weft/bindings/internal/api"
	"weft/lib/traffic"
	"weft/machine/fabric"
)

type flowOptions struct {
	Machine fabric.Machine `required:"true" doc:"Any machine."`
	traffic.FlowOptions
}

func runFlows(c api.Call) int {
	options := api.Options[flowOptions](c, 1)
	_, connected := options.Machine.(fabric.FlowNetwork)
	if !connected && slices.ContainsFunc(options.Flows, func(f traffic.Flow) bool { return f.Class > 1 }) {
		c.Note("class has no effect on a machine that is not InfiniBand or Ethernet")
	}
	late := func(f traffic.Flow) bool { return f.Start >= options.Warmup.Add(options.Duration) }
	if i := slices.IndexFunc(options.Flows, late); i >= 0 && options.Duration > 0 {
		c.Note("flows[%d] sends nothing: its start is not before the end of the duration", i+1)
	}
	const bytesForEachFlow = 2048
	c.Reserve(len(options.Flows) * bytesForEachFlow)
	results, err := traffic.RunFlows(c.Process(), options.Machine, options.FlowOptions)
	c.Check(err)
	noteStarved(c, results)
	return c.Return(results)
}

// noteStarved keeps a rate of 0 from passing for a measurement.
func noteStarved(c api.Call, results []traffic.FlowResult) {
	starved := func(r traffic.FlowResult) bool { return r.Finish == nil && r.Rate == 0 && r.Start < c.World().Now() }
	if i := slices.IndexFunc(results, starved); i >= 0 {
		count := len(slices.DeleteFunc(slices.Clone(results), func(r traffic.FlowResult) bool { return !starved(r) }))
		c.Note("%d of the %d flows, such as flows[%d], delivered nothing while rates were measured: the duration may be shorter than their latency or a timeout, or their way may be blocked; --explain tells more",
			count, len(results), i+1)
	}
}
