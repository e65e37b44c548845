package topology

import (
	"fmt"
	"slices"
	"strings"
)

// An arc is an output in a dependency cycle, with the label of a packet that
// can hold it while waiting for the next.
type arc struct{ output, label int }

// findCycle searches the dependencies depth first. A group is one vertex,
// which keeps the search linear however wide the groups are.
func (c *checker) findCycle() []arc {
	const open, closed = 1, 2
	state := make([]byte, len(c.outputs))
	var path []arc
	var groups []int
	var visit func(group int) []arc
	visit = func(group int) []arc {
		switch state[group] {
		case open:
			return path[slices.Index(groups, group):]
		case closed:
			return nil
		}
		state[group] = open
		leader, depth := c.end(group), len(path)
		for _, port := range c.members(leader) {
			held := c.index(End{leader.Device, port})
			for _, w := range c.outputs[held].waits {
				path, groups = append(path[:depth], arc{held, int(w.label)}), append(groups[:depth], group)
				if cycle := visit(int(w.group)); cycle != nil {
					return cycle
				}
			}
		}
		state[group] = closed
		return nil
	}
	for _, out := range c.outputs {
		for _, w := range out.waits {
			path, groups = path[:0], groups[:0]
			if cycle := visit(int(w.group)); cycle != nil {
				return cycle
			}
		}
	}
	return nil
}

func (c *checker) describe(cycle []arc) string {
	const most = 64
	var text strings.Builder
	fmt.Fprintf(&text, "the routes can deadlock: %d links form a dependency cycle", len(cycle))
	for i, a := range cycle[:min(len(cycle), most)] {
		next := c.end(cycle[(i+1)%len(cycle)].output)
		fmt.Fprintf(&text, "\n  %s (%s): a packet for %s holds it and waits for %s",
			c.graph.PortName(c.end(a.output)), c.graph.LinkName(a.output/2), c.target(a.label), c.graph.PortName(next))
	}
	if len(cycle) > most {
		fmt.Fprintf(&text, "\n  and %d more", len(cycle)-most)
	}
	return text.String()
}
