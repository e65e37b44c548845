package collective

import "weft/machine/units"

const (
	kib units.Size = 1 << 10
	mib units.Size = 1 << 20
)

// Choice is an algorithm, with the size of its segments, or 0 if it has none.
type Choice struct {
	Algorithm Algorithm
	Segment   units.Size
}

// question is what a library looks at when it chooses.
type question struct {
	op    Op
	ranks int
	// nodes is nil within a node-aware algorithm, whose parts are flat.
	nodes *group
	// block is one rank's data, and total all the ranks' where the operation deals or collects. count is total's elements.
	block, total                  units.Size
	count                         int
	commutes, custom, nonblocking bool
}

func (s *schedule) question() question {
	data := span{0, s.elements()}
	if s.call.Op == Scan || s.call.Op == Exscan {
		data = s.block(resultBlock)
	}
	return question{op: s.call.Op, ranks: s.group.size, nodes: s.group, block: s.blockSize, total: s.part(data).size, count: data.hi,
		commutes: s.call.Reduction.commutes(), custom: s.call.Reduction.isCustom(), nonblocking: s.call.Nonblocking}
}

// sharesNodes says whether some node has more than one of the ranks.
func (q *question) sharesNodes() bool {
	return q.nodes != nil && len(q.nodes.nodes().leaders) < q.ranks
}

func (q *question) answer(library Library) Choice {
	switch {
	case library == MPICH:
		return q.feasible(Choice{Algorithm: q.askMPICH()})
	case library == Cray:
		return q.feasible(Choice{Algorithm: q.askCray()})
	case q.nonblocking:
		return q.feasible(q.askOpenMPINonblocking())
	}
	return q.feasible(q.askOpenMPI())
}

// feasible replaces an algorithm that these ranks cannot follow with its nearest relative, as the libraries do.
func (q *question) feasible(c Choice) Choice {
	switch a := c.Algorithm; {
	case a == recursiveDoubling && q.op.Collects() && !isPower(q.ranks):
		c.Algorithm = bruck
	case a == neighborExchange && q.ranks%2 == 1:
		c.Algorithm = ring
	case a == pairwiseXor && !isPower(q.ranks):
		c.Algorithm = pairwise
	case a == nodeAware && (q.op == Scan || q.op == Exscan) && !q.nodes.nodes().consecutive:
		c.Algorithm = recursiveDoubling
	}
	return c
}

func (s *schedule) choose() Choice {
	q, c := s.question(), Choice{s.call.Algorithm, s.call.Segment}
	switch {
	case c.Algorithm == Automatic:
		c = q.answer(s.call.Library)
	case c.Segment > 0:
	case c.Algorithm == pipeline:
		c.Segment = 64 * kib
	case c.Algorithm == segmentedRing:
		c.Segment = mib
	case c.Algorithm == linearSync:
		c.Segment = kib
	}
	return q.feasible(c)
}

// begin lays out the call's data, and chooses the algorithm.
func (s *schedule) begin() {
	c := &s.call
	s.layout = layout{blocks: 1, per: 1, unit: c.Unit, blockSize: c.Size}
	if c.Op.Deals() || c.Op.Collects() {
		s.blocks = s.group.size
	} else if c.Op == Scan || c.Op == Exscan {
		s.blocks = scanBlocks
	}
	if !c.ragged() {
		s.per = int(max(1, (c.Size+c.Unit-1)/c.Unit))
	}
	s.stage, s.stages, s.rounds, s.last = stage{}, 0, 0, false
	if c.Sizes == nil || c.Op == Alltoallv {
		s.choice = s.choose()
		return
	}
	s.offsets = make([]units.Size, s.blocks+1)
	for _, size := range c.Sizes {
		s.offsets[s.blocks] += size
	}
	s.choice = s.choose()
	for rank, size := range c.Sizes {
		s.offsets[s.blockOf(rank)+1] = size
	}
	for i := range s.blocks {
		s.offsets[i+1] += s.offsets[i]
	}
}

// blockOf is where a rank's block lies. A node-aware algorithm keeps each node's blocks together.
func (s *schedule) blockOf(rank int) int {
	if s.choice.Algorithm == nodeAware {
		return int(s.group.nodes().place[rank])
	}
	return rank
}
