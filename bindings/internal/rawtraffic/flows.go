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
	var starved []int
	for i, r := range results {
		if r.Finish == nil && r.Rate == 0 && r.Start < c.World().Now() {
			starved = append(starved, i+1)
		}
	}
	if starved != nil {
		c.Note("%d of the %d flows, such as flows[%d], delivered nothing while rates were measured: the duration may be shorter than their latency or a timeout, or their way may be blocked; --explain tells more",
			len(starved), len(results), starved[0])
	}
}
