package rtikit

import (
	"slices"

	"weft/bindings/internal/api"
	"weft/lib/mcast"
	"weft/machine/fabric"
)

// everywhere reports whether every process of a live run is making this call, as part of the main script.
func everywhere(c api.Call) bool { return c.Host().Live != nil && !c.Host().Live.Alone() }

// onlyOnNode refuses the main script of a live run a call whose result is a handle, which only one process could hold.
func onlyOnNode(c api.Call, node *fabric.Node) {
	if everywhere(c) {
		c.Raise("in a live run, only a process on %s can make this call; use spmd or node:spawn", node.Name)
	}
}

// kitOf returns the kit that a method's receiver is a part of.
func kitOf(c api.Call) *rtiKit {
	world := api.PerWorld[rtiWorld](c.Host())
	switch self, _ := api.Held[any](c.Value(1)); self := self.(type) {
	case *rtiKit:
		return self
	case *rtiFM:
		return world.kits[self.endpoint.Node()]
	case *rtiTM:
		return world.kits[self.endpoint.Node()]
	case *mcast.Kit:
		return world.byMcast[self]
	}
	return nil
}

// forLiveRuns adapts the methods of a part of a kit to a kit that the main script has set up in every process.
// Those named in setUp are made everywhere. Those in handles are refused to the main script. The node's own process makes the rest.
func forLiveRuns(class api.Class, setUp, handles []string) api.Class {
	for i, method := range class.Methods {
		if slices.Contains(setUp, method.Name) {
			continue
		}
		class.Methods[i].Call = func(c api.Call) int {
			if c.Host().Live == nil || kitOf(c) == nil {
				return method.Call(c)
			}
			kit := kitOf(c)
			act := func() int {
				if kit.endpoint.Node().Remote {
					c.Check(kit.endpoint.Check(c.Process()))
				}
				return method.Call(c)
			}
			if !kit.everywhere {
				return act()
			} else if slices.Contains(handles, method.Name) {
				onlyOnNode(c, kit.endpoint.Node())
			}
			return c.As(kit.endpoint.Node(), act)
		}
	}
	return class
}
