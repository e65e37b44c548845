package calibrate

import (
	"cmp"
	"fmt"
	"slices"

	"weft/machine/fabric"
	"weft/machine/units"
)

// maxRanks bounds a collective that is simulated.
const maxRanks = 1 << 20

// A collective is the measurements of one operation on one number of ranks and nodes.
type collective struct {
	operation             string
	ranks, nodes, perNode int
	fitted                bool // it ran within a node, and may set costs
	points                []point
}

// placeCollectives works out where each collective ran, and joins the repeats of one.
func (c *calibration) placeCollectives(tables []Table) error {
	var repeats [][]Table
	fallback := cmp.Or(c.PerNode, insideRanks(tables))
	for _, t := range tables {
		if t.Kind != Collective {
			continue
		}
		run, err := c.place(t, tables, fallback)
		if err != nil {
			return fmt.Errorf("%s: %w", t.File, err)
		}
		if t.points = c.usable(t); run.ranks == 0 || len(t.points) == 0 {
			continue
		}
		i := slices.IndexFunc(c.collectives, func(other collective) bool {
			return other.operation == run.operation && other.ranks == run.ranks && other.nodes == run.nodes && other.fitted == run.fitted
		})
		if i < 0 {
			i, c.collectives, repeats = len(repeats), append(c.collectives, run), append(repeats, nil)
		}
		t.Kind, c.ranks = PingPong, max(c.ranks, run.perNode) // as which merge takes its times
		repeats[i] = append(repeats[i], t)
	}
	for i := range repeats {
		for _, column := range merge(repeats[i]) {
			c.collectives[i].points = append(c.collectives[i].points, point{column.size, column.time[PingPong]})
		}
	}
	return nil
}

// insideRanks is the size of the largest collective within a node.
func insideRanks(tables []Table) (most int) {
	for _, t := range tables {
		if t.Inside && t.Kind == Collective {
			most = max(most, t.ranks)
		}
	}
	return most
}

// place gives no ranks for a table that is passed over. Ranks fill one node before the next.
func (c *calibration) place(t Table, tables []Table, perNode int) (collective, error) {
	job, alone := 0, true // the ranks of the file's largest run, and whether it has nothing but collectives
	for _, other := range tables {
		if other.File == t.File {
			job, alone = max(job, other.ranks), alone && other.Kind == Collective
		}
	}
	ranks, missing := t.ranks, ""
	switch {
	case t.caveat != "":
		c.note("%s: %s is left out, since %s", t.File, t.Format, t.caveat)
		return collective{}, nil
	case t.Nodes < 0 || t.Nodes > fabric.MaxNodes:
		return collective{}, fmt.Errorf("a run has 1 to %d nodes, not %d", fabric.MaxNodes, t.Nodes)
	case t.Inside && c.PerNode > 0 && ranks > c.PerNode:
		return collective{}, fmt.Errorf("%s has %d ranks, so it did not run within one node of %d", t.Format, ranks, c.PerNode)
	case t.Inside:
		ranks = cmp.Or(ranks, perNode)
		perNode, missing = ranks, "how many ranks it ran on; give --per-node"
	case ranks == 0:
		ranks, missing = t.Nodes*perNode, "how many nodes and ranks it ran on; give --per-node, and --nodes or FILE@NODES"
	case t.Nodes > 0:
		if perNode = (job + t.Nodes - 1) / t.Nodes; c.PerNode > 0 && c.PerNode != perNode {
			return collective{}, fmt.Errorf("its %d ranks are not %d nodes of %d; FILE@NODES gives one file's nodes", job, t.Nodes, c.PerNode)
		}
	case perNode == 0:
		ranks, missing = 0, "how many ranks shared a node; give --per-node"
	case c.PerNode == 0:
		c.note("%s: its nodes are taken to have %d ranks each, as in the largest run within a node", t.File, perNode)
	}
	if ranks == 0 && alone {
		return collective{}, fmt.Errorf("%s does not say %s", t.Format, missing)
	} else if ranks == 0 {
		c.note("%s: %s is passed over, since it does not say %s", t.File, t.Format, missing)
		return collective{}, nil
	}
	run := collective{operation: t.operation, ranks: ranks, nodes: (ranks + perNode - 1) / perNode, perNode: min(perNode, ranks), fitted: t.Inside}
	if ranks < 2 {
		c.note("%s: %s on one rank is passed over, since it sends nothing", t.File, t.Format)
		return collective{}, nil
	}
	return run, run.check()
}

// usable leaves out the sizes that are not to be simulated.
func (c *calibration) usable(t Table) []point {
	return slices.DeleteFunc(slices.Clone(t.points), func(p point) bool {
		empty, large := p.size == 0 && t.operation != "barrier", c.UpTo > 0 && !t.Inside && p.size > float64(c.UpTo)
		if empty {
			c.note("collectives of 0 bytes are left out, since a library returns from them at once")
		} else if large {
			c.note("collectives of over %v are not predicted, as asked", c.UpTo)
		}
		return empty || large
	})
}

// compareCollectives simulates every collective on the finished profile.
func (c *calibration) compareCollectives() error {
	slices.SortStableFunc(c.collectives, func(a, b collective) int {
		return cmp.Or(cmp.Compare(a.operation, b.operation), cmp.Compare(a.ranks, b.ranks))
	})
	for _, run := range c.collectives {
		comparison := Comparison{Test: run.operation, Nodes: run.nodes, Ranks: run.ranks, Rows: make([]Row, len(run.points))}
		err := inParallel(len(run.points), func(i int) error {
			p := run.points[i]
			time, _, err := run.simulate(c.Profile, units.Size(p.size))
			if comparison.Rows[i] = (Row{Kind: Collective, Size: units.Size(p.size), Measured: p.time, Simulated: time}); !run.fitted {
				comparison.Rows[i].HeldOut = time
			}
			return err
		})
		if err != nil {
			return err
		}
		c.Comparisons = append(c.Comparisons, comparison)
	}
	return nil
}
