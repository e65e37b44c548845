package collective

// These stages send to the member some distance on, round the team, and so suit a team of any size.

// shift receives from the member at a distance behind, and sends to the one as far ahead.
func (s *schedule) shift(distance int, out, in span, how merging) {
	s.recv(s.wrap(s.me-distance), in, how)
	s.send(s.wrap(s.me+distance), out)
}

// behind is the share of the member at a distance behind.
func (s *schedule) behind(distance int) span { return s.shares(s.wrap(s.me-distance), 1) }

// ringShares passes every share round the ring.
func ringShares(s *schedule, k int) bool {
	if k+1 < s.size {
		s.shift(1, s.behind(k), s.behind(k+1), replace)
	}
	return k+1 < s.size
}

// ringReduce passes each share round the ring to its owner, and each member adds to it.
// With segments it goes round once for each, and their number is rounded to the nearest.
func ringReduce(s *schedule, k int) bool {
	laps, hops := 1, s.size-1
	if lap := s.segment * s.size; lap > 0 {
		laps = max(1, (s.whole.hi-s.whole.lo+(lap-1)/2)/lap)
	}
	if k >= laps*hops {
		return false
	}
	piece := func(share span) span { return span{share.cut(laps, k/hops), share.cut(laps, k/hops+1)} }
	s.shift(1, piece(s.behind(k%hops+1)), piece(s.behind(k%hops+2)), before)
	return true
}

// pairwiseReduce sends each share straight to its owner, one in a round.
func pairwiseReduce(s *schedule, k int) bool {
	if k+1 < s.size {
		s.shift(k+1, s.behind(-k-1), s.behind(0), before)
	}
	return k+1 < s.size
}

// disseminate tells the members 1, 2, 4 and so on ahead that this one has arrived.
func disseminate(s *schedule, k int) bool {
	if 1<<k < s.size {
		s.shift(1<<k, span{}, span{}, replace)
	}
	return 1<<k < s.size
}

// bruckShares sends all the shares that a member has to the one 1, 2, 4 and so on behind.
// They pile up from its own onwards, so in the end it must turn them into place.
func bruckShares(s *schedule, k int) bool {
	distance, rounds := 1<<k, ceilLog(s.size)
	if k < rounds {
		count := min(distance, s.size-distance)
		s.shift(-distance, s.shares(s.me, count), s.shares(s.wrap(s.me+distance), count), replace)
	} else if k == rounds && s.me > 0 && s.call.Op == Allgather {
		s.out.shuffle(s.part(s.whole).size, 3)
	}
	return k <= rounds
}

// neighborShares swaps with the left and the right neighbour by turns, in a team of even size.
// After the first round, each passes on the pair of shares that came last.
func neighborShares(s *schedule, k int) bool {
	if k >= s.size/2 {
		return false
	}
	towards := func(round int) int { return 1 - 2*((s.me+round)%2) }
	pair := func(round int) span { return s.shares(s.wrap(s.me&^1+towards(round)*((round+1)&^1)), 2) }
	if peer := s.wrap(s.me + towards(k)); k == 0 {
		s.swap(peer, s.shares(s.me, 1), s.shares(peer, 1), replace)
	} else {
		s.swap(peer, pair(k-1), pair(k), replace)
	}
	return true
}

// directShares sends a member's share to every other at once.
func directShares(s *schedule, k int) bool {
	for distance := 1; k == 0 && distance < s.size; distance++ {
		s.shift(distance, s.behind(0), s.behind(distance), replace)
	}
	return k == 0
}
