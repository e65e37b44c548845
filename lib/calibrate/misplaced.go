package calibrate

import "math"

// warnOfMisplacedFiles looks for one that is taken to be from between nodes and may be from within one, or the reverse.
func (c *calibration) warnOfMisplacedFiles(tables []Table) {
	const slower = 1.5
	if !c.crowded {
		return
	}
	far := 0.0
	for _, t := range c.between.tables {
		far = max(far, t.quickestPingPong())
	}
	for _, t := range c.between.tables {
		if time := t.quickestPingPong(); time > 0 && time*slower < far {
			c.warn("%s is taken to be between nodes, yet is far quicker than another there. If it ran within one, give it to --inside.", t.File)
		}
		if t.idle && t.Kind == PingPong {
			c.warn("A ping-pong that is taken to be between nodes ran on the first two ranks of a larger job, which usually share a node.")
		}
	}
	for _, t := range c.inside.tables {
		if far > 0 && t.quickestPingPong() > slower*far {
			c.warn("%s is taken to be within a node, yet is far slower than the ping-pong between nodes.", t.File)
		}
	}
	for _, t := range tables {
		if ranks := jobRanks(tables, t.File); t.Inside && t.Kind == Collective && ranks > 0 && ranks < insideRanks(tables) && c.PerNode == 0 {
			c.warn("%s ran on %d ranks, and another file of --inside on %d, which is taken as a node's cores. Did that run on several nodes?",
				t.File, ranks, insideRanks(tables))
		}
	}
}

// quickestPingPong is the least time of a small message, or 0 if the table has none.
func (t Table) quickestPingPong() float64 {
	const small = 64
	least := math.Inf(1)
	for _, p := range t.points {
		if t.Kind == PingPong && p.size <= small {
			least = min(least, p.time)
		}
	}
	if math.IsInf(least, 1) {
		return 0
	}
	return least
}

// jobRanks is the size of a file's largest run, or 0 if it does not say.
func jobRanks(tables []Table, file string) (most int) {
	for _, t := range tables {
		if t.File == file {
			most = max(most, t.ranks)
		}
	}
	return most
}
