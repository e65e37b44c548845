package bindings

import (
	"weft/bindings/internal/api"
	"weft/lib/flows"
	"weft/machine/fabric"
	"weft/machine/switched"
)

func flowsFunc() api.Func {
	return api.Func{
		Name: "flows", Sig: "(machine: switched_machine, flows: table[], options?: table): table[]", Options: flows.Options{Runs: 100}, Record: flows.Result{},
		Doc: "Checks the deadlines of periodic packets on the machine as it is now, by a bound and by a search over their phases. " +
			"Each flow is {flow = name, source = node, destination = node, bytes =, period =, deadline =}. Returns a record for each.",
		Call: func(c api.Call) int {
			m, ok := api.Arg[fabric.Machine](c, 1).(*switched.Machine)
			if !ok {
				c.Raise("flows are checked on SpaceWire: build the machine with profile = %q", spaceWireProfile)
			}
			results, err := flows.Check(m, api.Arg[[]flows.Flow](c, 2), api.Options[flows.Options](c, 3))
			c.Unwind(c.World().Interrupted())
			c.Check(err)
			return c.Return(results)
		},
	}
}
