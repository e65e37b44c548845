package forward

import (
	"slices"

	"weft/machine/topology"
)

// A subnet is a set of switches that working links of one network join, with their routes.
type subnet struct {
	graph     *topology.Graph
	vertices  []*vertex
	endpoints []*endpoint

	byDestination, hashed bool
	grid                  *grid      // if set, it gives the routes by itself
	pods                  *pods      // if set, it stands for the columns
	columns               [][]uint16 // for each vertex with nodes, the group by which every vertex leads to it
	detours               *detours
	climbs                climbs
	table                 [][]uint16 // if set, for each endpoint the output that every vertex takes

	lanes    int
	mayCycle bool // the lanes do not rule out a cycle
}

const noOutput = 1<<16 - 1

func (n *subnet) route(config *Config) error {
	n.byDestination, n.hashed = config.Routing == topology.Deterministic, config.Routing == ECMP
	dragonfly := n.graph.GroupSize > 0
	if n.byDestination {
		n.weighBundles()
	}
	n.findLevels()
	needed := 1
	if n.grid = newGrid(n); n.grid != nil {
		needed = n.grid.planLanes()
	} else if n.pods = n.findPods(); n.pods != nil {
		if n.byDestination {
			n.spreadDestinations()
		}
		if config.Lossless || config.BreakCycles {
			n.rankBy(heightInTree)
		}
	} else {
		search := newSearch(n)
		if err := search.fillColumns(); err != nil {
			return err
		}
		if n.byDestination {
			n.spreadDestinations()
		}
		if dragonfly && config.Routing == topology.Adaptive {
			n.detours = newDetours(n, search)
		}
		if config.Lossless || config.BreakCycles {
			needed = n.rankForFewestLanes(search.twins)
		}
	}
	if config.BreakCycles || dragonfly && config.Lossless {
		n.lanes = needed
	}
	n.mayCycle = n.lanes < needed
	return nil
}

func (n *subnet) rate(link int) float64 { return max(1, float64(n.graph.Links[link].Rate)) }

// towards is the outputs of a vertex that start a shortest way to another, which has nodes.
func (n *subnet) towards(v, target *vertex) *group {
	if n.pods != nil {
		return n.pods.towards(v, target)
	}
	return &v.groups[n.columns[target.index][v.index]]
}

// choose is the one output of a vertex for an endpoint on another. Only a file's table can have none.
func (n *subnet) choose(v *vertex, to *endpoint) *output {
	if n.table == nil {
		return n.byFormula(v, to)
	}
	if index := n.table[to.place][v.index]; index != noOutput {
		return &v.outputs[index]
	}
	return nil
}

// laneUp is a packet's lane on an output that leads up: the next, if it came down.
func (n *subnet) laneUp(in *input, lane uint8) uint8 {
	if in.fromAbove && int(lane)+1 < n.lanes {
		return lane + 1
	}
	return lane
}

func (n *subnet) leave(hops []Hop, in *input, out *output, lane uint8) []Hop {
	if out.up {
		lane = n.laneUp(in, lane)
	}
	return append(hops, Hop{out.port, State{Lane: lane}, 1})
}

func (n *subnet) leaveByAny(hops []Hop, in *input, outputs []output, state State, cost uint8) []Hop {
	first, upLane := len(hops), n.laneUp(in, state.Lane)
	hops = slices.Grow(hops, len(outputs))[:first+len(outputs)]
	for i := range outputs {
		hop := &hops[first+i] // filled in place, which is several times as fast as appending
		if hop.Port, hop.Via, hop.Lane, hop.Cost = outputs[i].port, state.Via, state.Lane, cost; outputs[i].up {
			hop.Lane = upLane
		}
	}
	return hops
}
