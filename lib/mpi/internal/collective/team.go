package collective

import "math/bits"

// nodes says which ranks of a communicator share a node. Nodes count in the order of their lowest ranks, which lead them.
type nodes struct {
	order   []int32 // the ranks, node by node
	place   []int32 // each rank's index in order
	of      []int32 // each rank's node
	first   []int32 // each node's first index in order, and then the number of ranks
	leaders []int32
	// consecutive says that order is 0, 1, 2 and so on.
	consecutive bool
}

func findNodes(ranks int, nodeOf func(rank int) int) *nodes {
	n := &nodes{order: make([]int32, ranks), place: make([]int32, ranks), of: make([]int32, ranks), first: []int32{0}, consecutive: true}
	index := map[int]int32{}
	for rank := range ranks {
		node, known := index[nodeOf(rank)]
		if !known {
			node = int32(len(n.leaders))
			index[nodeOf(rank)] = node
			n.leaders, n.first = append(n.leaders, int32(rank)), append(n.first, 0)
		}
		n.of[rank], n.place[rank] = node, n.first[node+1]
		n.first[node+1]++
	}
	for node := range n.leaders {
		n.first[node+1] += n.first[node]
	}
	for rank := range ranks {
		n.place[rank] += n.first[n.of[rank]]
		n.order[n.place[rank]] = int32(rank)
		n.consecutive = n.consecutive && int(n.place[rank]) == rank
	}
	return n
}

// within is the team of the ranks on a rank's node.
func (n *nodes) within(rank int) team {
	from, to := n.first[n.of[rank]], n.first[n.of[rank]+1]
	return team{size: int(to - from), me: int(n.place[rank] - from), ranks: n.order[from:to], base: int(from)}
}

// between is the team of the nodes' leaders, as a rank sees it.
func (n *nodes) between(rank int) team {
	t := team{size: len(n.leaders), me: int(n.of[rank]), ranks: n.leaders, starts: n.first}
	if int(n.leaders[t.me]) != rank {
		t.me = outsider
	}
	return t
}

const outsider = -1

// team is the ranks that take part in one stage of an algorithm. Its members count from 0.
type team struct {
	size  int
	me    int     // or outsider
	ranks []int32 // each member's rank; nil if that is its own number
	// A member stands for the blocks from starts[member] to starts[member+1], or without starts for the block base+member.
	starts []int32
	base   int
	// A folded team has one member for each of the first pairs of the team that it came from: the one of this parity.
	pairs, parity int
}

func (t *team) rank(member int) int {
	if member < t.pairs {
		member = 2*member + t.parity
	} else {
		member += t.pairs
	}
	if t.ranks == nil {
		return member
	}
	return int(t.ranks[member])
}

// firstBlock takes a member from 0 to size.
func (t *team) firstBlock(member int) int {
	member += min(member, t.pairs)
	if t.starts == nil {
		return t.base + member
	}
	return int(t.starts[member])
}

// surplus is how many members there are beyond a power of two.
func (t *team) surplus() int { return t.size - floorPower(t.size) }

// folded is the team of a power of two that is left once the first members have paired up.
func (t team) folded(parity int) team {
	t.pairs, t.parity = t.surplus(), parity
	t.size -= t.pairs
	if t.me != outsider {
		t.me = t.afterFolding(t.me)
	}
	return t
}

// afterFolding is the number in this folded team of a member of the team that it came from.
func (t *team) afterFolding(member int) int {
	switch {
	case member >= 2*t.pairs:
		return member - t.pairs
	case member%2 == t.parity:
		return member / 2
	}
	return outsider
}

// wrap brings a number within one turn of the team's members into their range.
func (t *team) wrap(member int) int {
	if member < 0 {
		return member + t.size
	}
	if member >= t.size {
		return member - t.size
	}
	return member
}

func floorPower(n int) int { return 1 << floorLog(n) }
func floorLog(n int) int   { return bits.Len(uint(n)) - 1 }
func ceilLog(n int) int    { return bits.Len(uint(n - 1)) }
func isPower(n int) bool   { return n&(n-1) == 0 }
