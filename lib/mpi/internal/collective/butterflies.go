package collective

import "math/bits"

// These stages pair members whose numbers differ in one bit, so their teams are powers of two.
// Any other team first folds: its first members pair up, and one of each pair sits out. Here root is the parity of the other.

// foldIn reduces each pair's data at the member that goes on.
func foldIn(s *schedule, k int) bool {
	switch {
	case k > 0 || s.me >= 2*s.surplus():
		return false
	case s.me%2 == s.root:
		s.recv(s.me^1, s.whole, s.inOrder(s.me^1))
	default:
		s.send(s.me^1, s.whole)
	}
	return true
}

// foldOut gives the result to the members that sat out: the whole of it, or in foldOutShare their own shares.
func foldOut(s *schedule, k int) bool { return k == 0 && s.unfold(s.whole) }
func foldOutShare(s *schedule, k int) bool {
	return k == 0 && s.me < 2*s.surplus() && s.unfold(s.shares(s.me&^1+1-s.root, 1))
}

func (s *schedule) unfold(data span) bool {
	switch {
	case s.me >= 2*s.surplus():
	case s.me%2 == s.root:
		s.send(s.me^1, data)
	default:
		s.recv(s.me^1, data, replace)
	}
	return true
}

// doubleWhole swaps and reduces the whole, at distances 1, 2, 4 and so on.
func doubleWhole(s *schedule, k int) bool {
	peer := s.me ^ 1<<k
	if peer < s.size {
		s.swap(peer, s.whole, s.whole, s.inOrder(peer))
	}
	return peer < s.size
}

// row is the shares of the aligned row of members, of a power of two, in which a member lies.
func (s *schedule) row(member, length int) span { return s.shares(member&^(length-1), length) }

// doubleShares swaps all the shares that each member has so far, at distances 1, 2, 4 and so on.
func doubleShares(s *schedule, k int) bool {
	peer := s.me ^ 1<<k
	if peer < s.size {
		s.swap(peer, s.row(s.me, 1<<k), s.row(peer, 1<<k), replace)
	}
	return peer < s.size
}

// halveShares leaves each member with its own share reduced. It sends half the data to the furthest member, then a quarter, and so on.
func halveShares(s *schedule, k int) bool {
	distance := s.size >> (k + 1)
	if distance > 0 {
		peer := s.me ^ distance
		s.swap(peer, s.row(peer, distance), s.row(s.me, distance), after)
	}
	return distance > 0
}

// doubleOthers does the same in the order of ranks, at the price of sending every share but those of a member's own row.
func doubleOthers(s *schedule, k int) bool {
	length := 1 << k
	others := func(member int) span { return s.shares(s.wrap(member&^(length-1)+length), s.size-length) }
	peer := s.me ^ length
	if peer < s.size {
		s.swap(peer, others(s.me), others(peer), s.inOrder(peer))
	}
	return peer < s.size
}

// kept is the data that a member still answers for after some rounds of halveNearFirst.
func (s *schedule) kept(member, rounds int) span {
	mirrored := int(bits.Reverse(uint(member)) >> (bits.UintSize - floorLog(s.size)))
	return s.row(mirrored, s.size>>rounds)
}

// halveNearFirst is the first half of Rabenseifner's algorithm. The largest pieces go to the nearest members.
func halveNearFirst(s *schedule, k int) bool {
	peer := s.me ^ 1<<k
	if peer < s.size {
		s.swap(peer, s.kept(peer, k+1), s.kept(s.me, k+1), s.inOrder(peer))
	}
	return peer < s.size
}

// doubleNearLast retraces halveNearFirst, so that every member has every piece.
func doubleNearLast(s *schedule, k int) bool {
	level := floorLog(s.size) - k
	if level > 0 {
		peer := s.me ^ 1<<(level-1)
		s.swap(peer, s.kept(s.me, level), s.kept(peer, level), replace)
	}
	return level > 0
}

// collectNearLast retraces halveNearFirst towards the root alone.
func collectNearLast(s *schedule, k int) bool {
	level := floorLog(s.size) - k
	if level == 0 || (s.me^s.root)>>level != 0 {
		return false
	}
	if peer := s.me ^ 1<<(level-1); (s.me^s.root)>>(level-1) == 0 {
		s.recv(peer, s.kept(peer, level), replace)
	} else {
		s.send(peer, s.kept(s.me, level))
	}
	return true
}
