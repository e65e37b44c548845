package tm

import (
	"fmt"
	"math"
)

// checker sees every node. It knows nothing of tags, counts or trees: it
// records the order of answers, sends and receipts, and then works out from
// the specification what each result must have been.
type checker struct {
	nodes    int
	topology bool
	clock    int
	cuts     map[[2]int]cut       // by transaction and node
	results  map[[2]int][]float64 // likewise
	letters  []*letter
}

type cut struct {
	at      int
	minimum float64
	roles   []role // by channel
}

// role is a node's part in a channel. Infinite times mean "not at all".
type role struct {
	subscribes                  bool
	asOf, lookahead, connection float64
}

// letter is a time-stamped message to one destination.
type letter struct {
	from, to       int
	stamp          float64
	sent, received int
	tag            Tag
}

func (c *checker) now() int { c.clock++; return c.clock }

func (c *checker) verify() error {
	for id := 0; id*c.nodes < len(c.cuts); id++ {
		for node := range c.nodes {
			if n := len(c.results[[2]int{id, node}]); n != 1 {
				return fmt.Errorf("transaction %d reached node %d %d times", id, node, n)
			}
		}
		if err := c.safe(id); err != nil {
			return err
		}
		for node, want := range c.expected(id) {
			if got := c.results[[2]int{id, node}][0]; got != want {
				return fmt.Errorf("transaction %d gave node %d %v, but the specification gives %v", id, node, got, want)
			}
		}
	}
	if len(c.results) != len(c.cuts) {
		return fmt.Errorf("%d results for %d answers", len(c.results), len(c.cuts))
	}
	return nil
}

// safe checks that nothing a node received after answering lies below its result.
func (c *checker) safe(id int) error {
	for _, l := range c.letters {
		key := [2]int{id, l.to}
		if bound := c.results[key][0]; l.received > c.cuts[key].at && l.stamp < bound {
			return fmt.Errorf("unsafe: node %d got stamp %v after transaction %d promised %v", l.to, l.stamp, id, bound)
		}
	}
	return nil
}

func (c *checker) expected(id int) []float64 {
	bounds, global := make([]float64, c.nodes), math.Inf(1)
	for node := range bounds {
		bounds[node] = math.Inf(1)
		global = min(global, c.cuts[[2]int{id, node}].minimum)
	}
	for _, l := range c.letters {
		if l.sent < c.cuts[[2]int{id, l.from}].at && l.received > c.cuts[[2]int{id, l.to}].at {
			bounds[l.to] = min(bounds[l.to], l.stamp)
			global = min(global, l.stamp)
		}
	}
	if c.topology {
		for c.relax(id, bounds) {
		}
		return bounds
	}
	for node := range bounds {
		bounds[node] = global
	}
	return bounds
}

// relax lowers bounds over every pair of nodes, and reports whether any fell.
func (c *checker) relax(id int, bounds []float64) (fell bool) {
	for from := range bounds {
		sender := c.cuts[[2]int{id, from}]
		acts := min(sender.minimum, bounds[from])
		for to := range bounds {
			for channel, listener := range c.cuts[[2]int{id, to}].roles {
				r := sender.roles[channel]
				stamp := min(max(acts, r.asOf), acts+r.connection) + r.lookahead
				if listener.subscribes && stamp < bounds[to] {
					bounds[to], fell = stamp, true
				}
			}
		}
	}
	return fell
}
