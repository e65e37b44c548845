package collective

import "weft/machine/units"

// sharedCell is the piece in which MPICH passes data through a node's shared memory.
const sharedCell = 8 * kib

// planner goes through the stages of a rank's algorithm and keeps one, so that a schedule need not hold them all.
type planner struct {
	s      *schedule
	skip   int
	wanted stage
}

// plan gives stage i of those in which the rank takes part, and counts those from there on.
func plan(s *schedule, i int) (_ stage, left int) {
	p := planner{s: s, skip: i}
	everyone := stage{team: team{size: s.group.size, me: s.self}, root: s.call.Root, whole: span{0, s.elements()}}
	switch s.call.Op {
	case Barrier:
		everyone.whole = span{}
		p.barrier(everyone, s.choice)
	case Bcast:
		p.bcast(everyone, s.choice)
	case Reduce:
		p.reduce(everyone, s.choice)
	case Allreduce:
		p.allreduce(everyone, s.choice)
	case Gather, Gatherv:
		p.gather(everyone, s.choice)
	case Scatter, Scatterv:
		p.scatter(everyone, s.choice)
	case Allgather, Allgatherv:
		p.allgather(everyone, s.choice)
	case ReduceScatterBlock, ReduceScatter:
		p.reduceScatter(everyone, s.choice)
	case Scan, Exscan:
		everyone.whole = s.block(resultBlock)
		p.scan(everyone, s.choice)
	case Alltoall, Alltoallv:
		p.alltoall(everyone, s.choice)
	}
	return p.wanted, max(-p.skip, 0)
}

func (p *planner) add(round func(*schedule, int) bool, st stage) {
	if st.me == outsider {
		return
	}
	if p.skip == 0 {
		p.wanted, p.wanted.round = st, round
	}
	p.skip--
}

func (st stage) on(t tree) stage     { st.tree = t; return st }
func (st stage) at(root int) stage   { st.root = root; return st }
func (st stage) oneByOne() stage     { st.inTurn = true; return st }
func (st stage) cutEvenly() stage    { st.even = true; return st }
func (st stage) among(t team) stage  { st.team, st.root = t, 0; return st }
func (st stage) fold(kept int) stage { return st.among(st.folded(kept)) }

func (p *planner) inSegments(st stage, size units.Size) stage {
	if st.segment = 0; size > 0 && !p.s.call.ragged() {
		st.segment = int(max(1, size/p.s.unit))
	}
	return st
}

// node and leaders are the two levels of a node-aware algorithm. The leaders' root is the one on the root's node.
func (p *planner) node(st stage) stage { return st.among(p.s.group.nodes().within(p.s.self)) }

func (p *planner) leaders(st stage) stage {
	n := p.s.group.nodes()
	return st.among(n.between(p.s.self)).at(int(n.of[st.root]))
}

// rootsNode is the root's node with the root, of which the ranks of other nodes are outsiders.
func (p *planner) rootsNode(st stage) stage {
	n := p.s.group.nodes()
	there := n.within(st.root)
	root := there.me
	if there.me = outsider; n.of[st.root] == n.of[p.s.self] {
		there = n.within(p.s.self)
	}
	return st.among(there).at(root)
}

// upNode reduces to a node's leader.
func (p *planner) upNode(st stage) { p.add(combine, p.inSharedMemory(st).on(fourfoldTree)) }

// downNode broadcasts from a node's leader. In measured steps all the ranks read its copy at once.
func (p *planner) downNode(st stage) {
	st = p.inSharedMemory(st)
	p.add(spread, st.on(either(st.shared, flatTree, binomialTree)))
}

// inSharedMemory goes by the node's measured steps where it has them. Those hold all the cells of a vector, and its reduction.
func (p *planner) inSharedMemory(st stage) stage {
	if op := p.s.call.Op; (op == Allreduce || op == Barrier) && p.s.group.sharedSteps {
		st.shared = true
		return p.node(st)
	}
	return p.inSegments(p.node(st), sharedCell)
}

// inner is the library's choice for an operation on the stage's data, as a part of a larger algorithm.
func (p *planner) inner(op Op, st stage) Choice {
	q := p.s.question()
	q.op, q.ranks, q.nodes, q.count = op, st.size, nil, st.whole.hi-st.whole.lo
	return q.answer(p.s.call.Library)
}

func (p *planner) barrier(st stage, c Choice) {
	switch c.Algorithm {
	case linear:
		p.add(combine, st)
		p.add(spread, st)
	case binomial:
		p.add(combine, st.on(binomialTree))
		p.add(spread, st.on(binomialTree))
	case recursiveDoubling:
		p.allreduce(st, c)
	case dissemination:
		p.add(disseminate, st)
	case nodeAware:
		p.upNode(st)
		p.add(disseminate, p.leaders(st))
		p.downNode(st)
	}
}

func (p *planner) bcast(st stage, c Choice) {
	cut := p.inSegments(st, c.Segment)
	switch c.Algorithm {
	case linear:
		p.add(spread, st)
	case binomial:
		p.add(spread, cut.on(binomialTree).oneByOne())
	case binomialDoubling:
		p.add(spread, cut.on(doublingTree))
	case binary:
		p.add(spread, cut.on(binaryTree))
	case pipeline:
		p.add(spread, cut.on(chainTree))
	case splitBinary:
		p.add(spreadHalves, cut.on(binaryTree))
		p.add(swapHalves, st)
	case scatterDoubling, scatterRing:
		p.add(deal, st.cutEvenly().on(binomialTree).oneByOne())
		switch {
		case c.Algorithm == scatterRing:
			p.add(ringShares, st.cutEvenly())
		case isPower(st.size):
			p.add(doubleShares, st.cutEvenly())
		default:
			p.add(bruckShares, st.cutEvenly())
		}
	case nodeAware:
		p.add(handIn, p.rootsNode(st))
		p.bcast(p.leaders(st), p.inner(Bcast, p.leaders(st)))
		p.downNode(st)
	}
}

func (p *planner) reduce(st stage, c Choice) {
	cut := p.inSegments(st, c.Segment)
	switch c.Algorithm {
	case linear:
		p.add(combineAtRoot, st)
	case binomial:
		if p.s.call.Reduction.commutes() {
			p.add(combine, cut.on(binomialTree))
			return
		}
		p.add(combine, cut.on(binomialTree).at(0))
		p.add(handOver, st)
	case inOrderBinary:
		p.add(combine, cut.on(orderedTree))
		p.add(handBack, st)
	case binary:
		p.add(combine, cut.on(binaryTree))
	case pipeline:
		p.add(combine, cut.on(chainTree))
	case rabenseifner:
		kept := st.root % 2
		folded := st.fold(kept).cutEvenly()
		p.add(foldIn, st.at(kept))
		p.add(halveNearFirst, folded)
		p.add(collectNearLast, folded.at(folded.afterFolding(st.root)))
	case nodeAware:
		p.upNode(st)
		p.reduce(p.leaders(st), p.inner(Reduce, p.leaders(st)))
		p.add(handOver, p.rootsNode(st))
	}
}

func (p *planner) allreduce(st stage, c Choice) {
	switch c.Algorithm {
	case recursiveDoubling:
		if isPower(st.size) { // nobody has to fold
			p.add(doubleWhole, st)
			return
		}
		p.add(foldIn, st.at(1))
		p.add(doubleWhole, st.fold(1))
		p.add(foldOut, st.at(1))
	case rabenseifner:
		p.add(foldIn, st.at(1))
		p.add(halveNearFirst, st.fold(1).cutEvenly())
		p.add(doubleNearLast, st.fold(1).cutEvenly())
		p.add(foldOut, st.at(1))
	case ring, segmentedRing:
		p.add(ringReduce, p.inSegments(st, c.Segment).cutEvenly())
		p.add(ringShares, st.cutEvenly())
	case reduceBcast:
		p.reduce(st, p.inner(Reduce, st))
		p.bcast(st, p.inner(Bcast, st))
	case nodeAware:
		p.upNode(st)
		p.allreduce(p.leaders(st), p.inner(Allreduce, p.leaders(st)))
		p.downNode(st)
	}
}

// rootedTree is the tree along which one of the flat algorithms gathers or scatters.
func rootedTree(st stage, a Algorithm) stage {
	if st.inTurn = a != linearNonblocking; a == binomial {
		st.tree = binomialTree
	}
	return st
}

func (p *planner) gather(st stage, c Choice) {
	switch c.Algorithm {
	case linearSync:
		p.add(collectOnRequest, p.inSegments(st, c.Segment))
	case nodeAware:
		p.add(collect, p.node(st))
		p.add(collect, rootedTree(p.leaders(st), binomial))
		p.add(handOver, p.rootsNode(st))
	default:
		p.add(collect, rootedTree(st, c.Algorithm))
	}
}

func (p *planner) scatter(st stage, c Choice) {
	if c.Algorithm != nodeAware {
		p.add(deal, rootedTree(st, c.Algorithm))
		return
	}
	p.add(handIn, p.rootsNode(st))
	p.add(deal, rootedTree(p.leaders(st), binomial))
	p.add(deal, p.node(st))
}

func (p *planner) allgather(st stage, c Choice) {
	switch c.Algorithm {
	case linear:
		p.add(directShares, st)
	case recursiveDoubling:
		p.add(doubleShares, st)
	case bruck:
		p.add(bruckShares, st)
	case ring:
		p.add(ringShares, st)
	case neighborExchange:
		p.add(neighborShares, st)
	case nodeAware:
		p.add(collect, p.node(st))
		p.allgather(p.leaders(st), p.inner(Allgatherv, p.leaders(st)))
		p.downNode(st)
	}
}

func (p *planner) reduceScatter(st stage, c Choice) {
	switch c.Algorithm {
	case recursiveHalving, recursiveDoubling:
		p.add(foldIn, st.at(1))
		if c.Algorithm == recursiveHalving {
			p.add(halveShares, st.fold(1))
		} else {
			p.add(doubleOthers, st.fold(1))
		}
		p.add(foldOutShare, st.at(1))
	case pairwise:
		p.add(pairwiseReduce, st)
	case ring:
		p.add(ringReduce, st)
	case reduceThenScatter:
		p.reduce(st, p.inner(Reduce, st))
		if p.s.call.Op.Uneven() {
			p.scatter(st, p.inner(Scatterv, st))
		} else {
			p.scatter(st, p.inner(Scatter, st))
		}
	case nodeAware:
		p.upNode(st)
		p.reduceScatter(p.leaders(st), p.inner(ReduceScatter, p.leaders(st)))
		p.add(deal, p.node(st))
	}
}

func (p *planner) scan(st stage, c Choice) {
	switch c.Algorithm {
	case linear:
		p.add(scanChain, st)
	case recursiveDoubling:
		p.add(scanDoubling, st)
	case nodeAware:
		carry := st
		carry.whole = p.s.block(carryBlock)
		p.add(scanDoubling, p.node(st))
		p.add(scanDoubling, p.leaders(carry))
		if p.s.group.nodes().of[p.s.self] > 0 {
			p.downNode(carry)
			p.add(scanCarry, p.node(st))
		}
	}
}

func (p *planner) alltoall(st stage, c Choice) {
	st.segment = scatteredWindow
	switch c.Algorithm {
	case linear:
		if p.s.eager { // it takes the same time as starting them all at once, and far less memory
			p.add(sendWindows, st)
			p.add(recvWindows, st)
			return
		}
		st.segment = st.size
		p.add(exchangeWindows, st)
	case scattered:
		p.add(exchangeWindows, st)
	case pairwise:
		p.add(exchangeShifted, st)
	case pairwiseXor:
		p.add(exchangePaired, st)
	case bruck:
		p.add(exchangeBruck, st)
	case nodeAware:
		p.add(exchangeUp, p.node(st))
		p.add(exchangeAcross, p.leaders(st))
		p.add(exchangeDown, p.node(st))
	}
}
