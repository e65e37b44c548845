package collective

// A scan's data is four blocks, each the size of the caller's value. A stage's whole is the block that gets its result.
const (
	resultBlock   = iota // begins as the caller's value, or in an exclusive scan as nothing
	totalBlock           // what a rank passes on; begins as the caller's value
	incomingBlock        // what has just come
	carryBlock           // the total of the nodes before
	scanBlocks
)

func (s *schedule) merge(from, onto span, how merging) { s.out.merge(s.part(from), s.part(onto), how) }

// exclusive says whether the stage's result leaves out the member's own value.
func (s *schedule) exclusive() bool { return s.call.Op == Exscan || s.whole == s.block(carryBlock) }

// scanChain passes the total so far from each member to the next.
func scanChain(s *schedule, k int) bool {
	last, total := s.me+1 == s.size, s.whole
	if s.exclusive() {
		total = s.block(totalBlock)
	}
	switch {
	case k == 0 && s.me > 0 && s.exclusive():
		s.recv(s.me-1, s.whole, replace)
	case k == 0 && s.me > 0:
		s.recv(s.me-1, s.whole, before)
	case k == 1 && s.me > 0 && s.exclusive() && !last:
		s.merge(s.whole, total, before)
	case k == 2 && !last:
		s.send(s.me+1, total)
	}
	return k <= 2
}

// scanDoubling swaps the totals of rows of 1, 2, 4 and so on, and adds to the result those of the rows before.
// It leaves member 0 with the total of the whole team.
func scanDoubling(s *schedule, k int) bool {
	distance := 1 << (k / 2)
	peer, total, incoming := s.me^distance, s.block(totalBlock), s.block(incomingBlock)
	switch {
	case peer >= s.size:
	case k%2 == 0:
		s.swap(peer, total, incoming, replace)
	default:
		s.merge(incoming, total, s.inOrder(peer))
		if peer < s.me && s.exclusive() && s.me&(distance-1) == 0 {
			s.merge(incoming, s.whole, replace)
		} else if peer < s.me {
			s.merge(incoming, s.whole, before)
		}
	}
	return distance < s.size
}

// scanCarry puts the total of the nodes before in front of a rank's result.
func scanCarry(s *schedule, k int) bool {
	if k == 0 && s.call.Op == Exscan && s.me == 0 {
		s.merge(s.block(carryBlock), s.whole, replace)
	} else if k == 0 {
		s.merge(s.block(carryBlock), s.whole, before)
	}
	return k == 0
}
