package collective

import "weft/machine/units"

// pick chooses, by where they are going, among the blocks of an all-to-all that a rank holds.
type pick uint8

const (
	pickOwn  pick = iota + 1 // the block that goes straight to or from rank lo
	pickAll                  // all but those that have arrived
	pickRank                 // those for rank lo
	pickNode                 // those for the node of rank lo
	pickBit                  // those whose distance still to go has the bit lo
)

func picked(how pick, argument int, size units.Size) part {
	return part{span: span{lo: argument}, size: size, pick: how}
}

// scatteredWindow is how many sends, and how many receives, MPICH keeps going at once.
const scatteredWindow = 32

// sendBlock and recvBlock move one block straight to its rank. With skip, an empty one that both ends know of is not sent.
func (s *schedule) sendBlock(to int, skip bool) {
	size := s.call.Size
	if s.call.Op == Alltoallv {
		size = s.call.Sizes[to]
	}
	if size > 0 || !skip || s.call.Receives == nil {
		s.out.send(to, picked(pickOwn, to, size))
	}
}

func (s *schedule) recvBlock(from int, skip bool) {
	size := s.call.Size
	if s.call.Receives != nil {
		size = s.call.Receives[from]
	}
	if size > 0 || !skip || s.call.Receives == nil {
		s.out.recv(from, picked(pickOwn, from, size), replace)
	}
}

// window gives the distances that round k serves, when a round serves segment of them. Distance 0 needs no message.
func (s *schedule) window(k int) (from, to int) {
	return max(k*s.segment, 1), min((k+1)*s.segment, s.size)
}

// exchangeWindows starts a window of receives from the ranks ahead, and then as many sends to those behind.
func exchangeWindows(s *schedule, k int) bool { return recvWindows(s, k) && sendWindows(s, k) }

func recvWindows(s *schedule, k int) bool {
	from, to := s.window(k)
	for distance := from; distance < to; distance++ {
		s.recvBlock(s.wrap(s.me+distance), true)
	}
	return from < to
}

func sendWindows(s *schedule, k int) bool {
	from, to := s.window(k)
	for distance := from; distance < to; distance++ {
		s.sendBlock(s.wrap(s.me-distance), true)
	}
	return from < to
}

// exchangeShifted sends to the rank 1, 2, 3 and so on ahead.
func exchangeShifted(s *schedule, k int) bool {
	if k+1 < s.size {
		s.recvBlock(s.wrap(s.me-k-1), false)
		s.sendBlock(s.wrap(s.me+k+1), false)
	}
	return k+1 < s.size
}

// exchangePaired swaps within pairs, in a team of a power of two.
func exchangePaired(s *schedule, k int) bool {
	if k+1 < s.size {
		s.recvBlock(s.me^(k+1), false)
		s.sendBlock(s.me^(k+1), false)
	}
	return k+1 < s.size
}

// exchangeBruck moves every block whose distance has bit k by that bit. The blocks are copied into order before and after,
// and each message is packed and unpacked.
func exchangeBruck(s *schedule, k int) bool {
	n, rounds := s.size, ceilLog(s.size)
	switch {
	case k == 0, k == rounds+1:
		s.out.shuffle(units.Size(n)*s.call.Size, n)
	case k <= rounds:
		bit := 1 << (k - 1)
		count := n/(2*bit)*bit + max(0, n%(2*bit)-bit)
		blocks := picked(pickBit, bit, units.Size(count)*s.call.Size)
		s.out.recv(s.wrap(s.me-bit), blocks, replace)
		s.out.send(s.wrap(s.me+bit), blocks)
		s.out.shuffle(2*blocks.size, 2*count)
	}
	return k <= rounds+1
}

// allBut is the size of a block for every rank but one.
func (s *schedule) allBut() units.Size { return units.Size(s.group.size-1) * s.call.Size }

// exchangeUp gives a node's leader all of its ranks' blocks.
func exchangeUp(s *schedule, k int) bool {
	if k == 0 && s.me > 0 {
		s.out.send(s.rank(0), picked(pickAll, 0, s.allBut()))
	}
	for member := 1; k == 0 && s.me == 0 && member < s.size; member++ {
		s.out.recv(s.rank(member), picked(pickAll, 0, s.allBut()), replace)
	}
	return k == 0
}

// exchangeAcross sends one message from each leader to each other, with all the blocks between their nodes.
func exchangeAcross(s *schedule, k int) bool {
	ranks := func(member int) units.Size { return units.Size(s.firstBlock(member+1) - s.firstBlock(member)) }
	from, to := s.window(k)
	for distance := from; distance < to; distance++ {
		source, target := s.wrap(s.me+distance), s.wrap(s.me-distance)
		s.out.recv(s.rank(source), picked(pickNode, s.self, ranks(source)*ranks(s.me)*s.call.Size), replace)
		s.out.send(s.rank(target), picked(pickNode, s.rank(target), ranks(target)*ranks(s.me)*s.call.Size))
	}
	return from < to
}

// exchangeDown has a leader give its ranks their blocks.
func exchangeDown(s *schedule, k int) bool {
	if k == 0 && s.me > 0 {
		s.out.recv(s.rank(0), picked(pickRank, s.self, s.allBut()), replace)
	}
	for member := 1; k == 0 && s.me == 0 && member < s.size; member++ {
		s.out.send(s.rank(member), picked(pickRank, s.rank(member), s.allBut()))
	}
	return k == 0
}
