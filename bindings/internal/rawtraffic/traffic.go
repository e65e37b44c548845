// Package rawtraffic declares the module traffic.
package rawtraffic

import (
	"cmp"
	"fmt"

	"weft/bindings/internal/api"
	"weft/lib/traffic"
	"weft/machine/fabric"
)

type trafficOptions struct {
	Machine fabric.Machine `required:"true" doc:"A machine of DS links, SpaceWire, InfiniBand or Ethernet."`
	traffic.Options
	Sources      []*fabric.Node `doc:"The nodes that send. By default all do, or with pairs the first half."`
	Destinations []*fabric.Node `doc:"The nodes that receive. By default all do, or with pairs the second half."`
	Hot          *fabric.Node   `doc:"The hot node of the hotspot pattern; by default the first destination."`
}

// Module declares traffic.
func Module() api.Module {
	return api.Module{
		Name: "traffic",
		Doc:  "Loads that measure a network by itself: raw packets, with no processors and no acknowledgements, and whole transfers.",
		Funcs: []api.Func{{
			Name: "run", Sig: "(options: table): table", Options: trafficOptions{Options: traffic.Defaults()}, Record: traffic.Result{},
			Doc:  "Sends packets for a time and measures them. It blocks; from a process of its own, it is background load for the others.",
			Call: runTraffic,
		}, {
			Name: "flows", Sig: "(options: table): table[]", Options: flowOptions{}, Record: traffic.FlowResult{},
			Doc: "Runs transfers on any machine, and returns a record for each when all have finished or the duration is over. " +
				"On InfiniBand and Ethernet each has a connection of its own and uses no processor; elsewhere they are eager messages.",
			Call: runFlows,
		}},
	}
}

func runTraffic(c api.Call) int {
	options := api.Options[trafficOptions](c, 1)
	if options.Machine == nil {
		c.Raise("option \"machine\" is required")
	}
	m, ok := options.Machine.(fabric.RawNetwork)
	if !ok {
		c.Raise("%s has no packet network to carry raw traffic; use a machine such as machine.clos", options.Machine.Name())
	}
	indices := func(nodes []*fabric.Node) []int {
		if nodes == nil {
			return nil
		}
		list := make([]int, len(nodes))
		for i, node := range nodes {
			if node.Machine != options.Machine {
				c.Raise("%s belongs to another machine", node.Name)
			}
			list[i] = node.ID - 1
		}
		return list
	}
	nodes := traffic.Nodes{Sources: indices(options.Sources), Destinations: indices(options.Destinations)}
	if options.Hot != nil {
		nodes.Hot = indices([]*fabric.Node{options.Hot})
	}
	options.noteUnused(c, m)
	result, err := traffic.Drive(c.Process(), m, options.Options, nodes)
	c.Check(err)
	return c.Return(result)
}

func (o trafficOptions) noteUnused(c api.Call, m fabric.RawNetwork) {
	switch {
	case o.Pattern != "hotspot":
		c.NoEffect(c.Value(1), `without pattern = "hotspot"`, "hot_share")
	case o.HotShare == 0:
		c.NoEffect(c.Value(1), "with hot_share = 0", "hot")
	}
	sources := cmp.Or(len(o.Sources), m.Sources()-len(o.Destinations))
	if o.Pattern == "pairs" && sources > 0 && len(o.Destinations) > sources {
		c.NoEffect(c.Value(1), fmt.Sprintf("beyond entry %d, since each source has one partner", sources), "destinations")
	}
}
