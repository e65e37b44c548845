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
	perNode := cmp.Or(c.PerNode, insideRanks(tables), c.ranks)
	for _, t := range tables {
		if t.Kind != Collective {
			continue
		}
		run, err := c.place(t, jobRanks(tables, t.File), perNode)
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

// place gives no ranks for a table that is passed over. The ranks of its file's job fill one node before the next.
func (c *calibration) place(t Table, job, perNode int) (collective, error) {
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
	}
	if ranks == 0 {
		say := c.note
		if t.Inside { // the profile is the worse for it
			say = c.warn
		}
		say("%s: %s is passed over, since it does not say %s", t.File, t.Format, missing)
		return collective{}, nil
	}
	if c.PerNode == 0 && (t.ranks == 0 || !t.Inside && t.Nodes == 0) {
		c.note("the collectives are taken to have had %d ranks on a node, the most that any file shows there; --per-node gives another number", perNode)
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
	c.warnIfSlow()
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
		if c.Comparisons = append(c.Comparisons, comparison); run.fitted {
			c.warnOfMisses(comparison)
		}
	}
	return nil
}

// warnIfSlow counts the messages of the collectives that have one for every pair of ranks.
func (c *calibration) warnIfSlow() {
	const many = 5e6                  // which take about ten seconds
	const shortBlock, long = 256, 8e3 // about where the libraries leave their algorithms of few steps
	var messages float64
	for _, run := range c.collectives {
		for _, p := range run.points {
			ranks := float64(run.ranks)
			switch op := run.operation; {
			case op == "alltoall" && p.size > shortBlock, op == "allgather" && p.size*ranks > 8*long:
				messages += ranks * ranks
			case op == "allreduce" && p.size > long && c.Profile.Software.Library == "openmpi":
				messages += 4 * ranks * ranks // twice round a ring, in each of two calls
			}
		}
	}
	if messages > many && c.Slow != nil {
		c.Slow(fmt.Sprintf("predicting the collectives takes about %.0f million messages, and some seconds for each million; --up-to 256 leaves most of them out", messages/1e6))
	}
}

// warnOfMisses names the sizes at which the profile is far from a collective that it was fitted to.
func (c *calibration) warnOfMisses(comparison Comparison) {
	var sizes []string
	for _, row := range comparison.Rows {
		if row.errorOf(row.Simulated) > 2*poorFit {
			sizes = append(sizes, fmt.Sprintf("%v by %+.0f%%", row.Size, 100*(row.Simulated/row.Measured-1)))
		}
	}
	if len(sizes) > 0 {
		c.warn("The profile misses the %s on %d ranks of one node at %s. Expect such errors on more nodes too.", comparison.Test, comparison.Ranks, few(sizes))
	}
}
