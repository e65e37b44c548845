package collective

// tree is a shape of tree over n members, numbered from its root.
type tree uint8

const (
	flatTree tree = iota
	chainTree
	// In a binomialTree each subtree is a row of members, and the first child is the nearest, with the smallest subtree.
	binomialTree
	// A doublingTree is binomial too, but its first child is the nearest and has the largest subtree.
	doublingTree
	// A binaryTree has the odd members in its left half, and the even ones in its right.
	binaryTree
	// An orderedTree is binary, and numbers the members back from the last. Each subtree is a row that ends with its root.
	orderedTree
	fourfoldTree
)

func (t tree) parent(v, n int) int {
	switch t {
	case chainTree:
		return v - 1
	case binomialTree:
		return v & (v - 1)
	case doublingTree:
		return v - floorPower(v)
	case binaryTree:
		above := floorPower(v+1) / 2
		return above - 1 + (v+1)%above
	case orderedTree:
		parent, _ := orderedPlace(v, n)
		return parent
	case fourfoldTree:
		return (v - 1) / 4
	}
	return 0
}

// child is member v's child i, or at least n if it has no such child.
func (t tree) child(v, n, i int) int {
	switch {
	case t == flatTree && v == 0, t == chainTree && i == 0:
		return v + i + 1
	case t == binomialTree && v&(2<<i-1) == 0:
		return v + 1<<i
	case t == doublingTree:
		return v + 1<<(ceilLog(v+1)+i)
	case t == binaryTree && i < 2:
		return v + (i+1)*floorPower(v+1)
	case t == fourfoldTree && i < 4:
		return 4*v + i + 1
	case t == orderedTree:
		_, size := orderedPlace(v, n)
		if i == 0 && size > 1 {
			return v + 1
		}
		if i == 1 && size > 2 {
			return v + size - size/2
		}
	}
	return n
}

func (t tree) children(v, n int) int {
	if t == flatTree && v == 0 {
		return n - 1
	}
	count := 0
	for t.child(v, n, count) < n {
		count++
	}
	return count
}

// orderedPlace finds a member of an orderedTree, and gives its parent and the size of its subtree.
func orderedPlace(v, n int) (parent, size int) {
	size = n
	for at := 0; at != v; {
		parent = at
		if far := at + size - size/2; v >= far {
			at, size = far, size/2
		} else {
			at, size = at+1, size-size/2-1
		}
	}
	return parent, size
}

// subtree is how many members lie under v, with itself, in a flatTree or a binomialTree.
func (t tree) subtree(v, n int) int {
	if t == flatTree {
		return 1
	}
	return min(v&-v, n-v)
}

// childDown is the child that data going down reaches i-th: the largest subtree has the furthest to go.
func (s *schedule) childDown(v, i, children int) int {
	if s.tree == binomialTree {
		i = children - 1 - i
	}
	return s.tree.child(v, s.size, i)
}

func (s *schedule) parentOf(v int) int { return s.toMember(s.tree.parent(v, s.size)) }

// spread sends the whole down a tree. A member passes one segment on while it receives the next.
func spread(s *schedule, k int) bool {
	v := s.fromRoot(s.me)
	children, segments := s.tree.children(v, s.size), s.segments(s.whole)
	if s.inTurn {
		data, turn := s.segmentOf(s.whole, k/(children+1)), k%(children+1)
		switch {
		case k >= segments*(children+1):
			return false
		case turn > 0:
			s.send(s.toMember(s.childDown(v, turn-1, children)), data)
		case v > 0:
			s.recv(s.parentOf(v), data, replace)
		}
		return true
	}
	s.relay(v, children, s.whole, k)
	return k <= segments
}

// relay is round k of a pipeline down a tree.
func (s *schedule) relay(v, children int, data span, k int) {
	segments := s.segments(data)
	if k > 0 && k <= segments {
		for i := range children {
			s.send(s.toMember(s.childDown(v, i, children)), s.segmentOf(data, k-1))
		}
	}
	if v > 0 && k < segments {
		s.recv(s.parentOf(v), s.segmentOf(data, k), replace)
	}
}

// half is the half of the whole that goes to v's side of a binaryTree.
func (s *schedule) half(v int) span {
	side := 1 - v%2
	return span{s.whole.cut(2, side), s.whole.cut(2, side+1)}
}

// spreadHalves sends one half of the whole down each side of a binaryTree.
func spreadHalves(s *schedule, k int) bool {
	if v := s.fromRoot(s.me); v > 0 {
		s.relay(v, s.tree.children(v, s.size), s.half(v), k)
		return k <= s.segments(s.half(v))
	}
	for child := 1; child < min(3, s.size); child++ {
		if k < s.segments(s.half(child)) {
			s.send(s.toMember(child), s.segmentOf(s.half(child), k))
		}
	}
	return k < s.segments(s.half(1))
}

// swapHalves pairs the two sides of the tree. The root serves the member that has no partner.
func swapHalves(s *schedule, k int) bool {
	v, last := s.fromRoot(s.me), s.size-1
	switch {
	case k > 0:
		return false
	case v == 0 && last%2 == 1:
		s.send(s.toMember(last), s.half(2))
	case v == last && last%2 == 1:
		s.recv(s.root, s.half(2), replace)
	case v > 0:
		partner := v - 1 + 2*(v%2)
		s.swap(s.toMember(partner), s.half(v), s.half(partner), replace)
	}
	return true
}

// combine reduces the whole up a tree, child by child. A member passes one segment on while it receives the next.
func combine(s *schedule, k int) bool {
	v := s.fromRoot(s.me)
	children, segments := s.tree.children(v, s.size), s.segments(s.whole)
	turns := max(children, 1)
	if k > segments*turns {
		return false
	}
	segment, turn := k/turns, k%turns
	if v > 0 && turn == 0 && segment > 0 {
		s.send(s.parentOf(v), s.segmentOf(s.whole, segment-1))
	}
	if turn < children && segment < segments {
		s.recv(s.toMember(s.tree.child(v, s.size, turn)), s.segmentOf(s.whole, segment), either(s.tree == orderedTree, before, after))
	}
	return true
}

// combineAtRoot has the root reduce each member's whole in turn, outwards from itself so as to keep their order.
func combineAtRoot(s *schedule, k int) bool {
	if s.me != s.root {
		if k == 0 {
			s.send(s.root, s.whole)
		}
		return k == 0
	}
	from := s.root + 1 + k
	if from >= s.size {
		from = s.size - 2 - k
	}
	if from >= 0 {
		s.recv(from, s.whole, s.inOrder(from))
	}
	return from >= 0
}

// under is the shares of v's subtree.
func (s *schedule) under(v int) span { return s.shares(s.toMember(v), s.tree.subtree(v, s.size)) }

// turn gives the children that round k serves, of those from 0 to children, and how many rounds serve them all.
func (s *schedule) turn(k, children int) (from, to, rounds int) {
	if s.inTurn {
		return k, min(k+1, children), children
	}
	return k * children, children, 1
}

// collect gathers the members' shares up a tree.
func collect(s *schedule, k int) bool {
	v := s.fromRoot(s.me)
	from, to, rounds := s.turn(k, s.tree.children(v, s.size))
	for i := from; i < to; i++ {
		if child := s.tree.child(v, s.size, i); s.moves(s.under(child)) {
			s.recv(s.toMember(child), s.under(child), replace)
		}
	}
	if k == rounds && v > 0 && s.moves(s.under(v)) {
		s.send(s.parentOf(v), s.under(v))
	}
	return k <= rounds
}

// deal scatters the members' shares down a tree.
func deal(s *schedule, k int) bool {
	v := s.fromRoot(s.me)
	if k == 0 {
		if v > 0 && s.moves(s.under(v)) {
			s.recv(s.parentOf(v), s.under(v), replace)
		}
		return true
	}
	children := s.tree.children(v, s.size)
	from, to, rounds := s.turn(k-1, children)
	for i := from; i < to; i++ {
		if child := s.childDown(v, i, children); s.moves(s.under(child)) {
			s.send(s.toMember(child), s.under(child))
		}
	}
	return k <= rounds
}

// moves says whether a message is sent for the data. Libraries skip an empty block, of which both ends know.
// With values only one end knows, and the message is how the other learns.
func (s *schedule) moves(data span) bool { return s.call.HasValues || s.part(data).size > 0 }

// collectOnRequest has the root ask each member in turn for its share, and go on to the next once a first segment has come.
func collectOnRequest(s *schedule, k int) bool {
	pieces := func(member int) (first, rest span) {
		share := s.shares(member, 1)
		first = s.segmentOf(share, 0)
		return first, span{first.hi, share.hi}
	}
	if s.me != s.root {
		first, rest := pieces(s.me)
		switch k {
		case 0:
			s.recv(s.root, span{}, replace)
		case 1:
			s.send(s.root, first)
		case 2:
			s.send(s.root, rest)
		}
		return k <= 2
	}
	if k > 0 && k < s.size {
		_, rest := pieces(s.toMember(k))
		s.recv(s.toMember(k), rest, replace)
	}
	if k+1 < s.size {
		first, _ := pieces(s.toMember(k + 1))
		s.swap(s.toMember(k+1), span{}, first, replace)
	}
	return k < s.size
}

// handOver sends the whole from member 0 to the root, handBack from the last member, and handIn from the root to member 0.
func handOver(s *schedule, k int) bool { return k == 0 && s.pass(0, s.root) }
func handBack(s *schedule, k int) bool { return k == 0 && s.pass(s.size-1, s.root) }
func handIn(s *schedule, k int) bool   { return k == 0 && s.pass(s.root, 0) }

func (s *schedule) pass(from, to int) bool {
	switch {
	case from == to:
	case s.me == from:
		s.send(to, s.whole)
	case s.me == to:
		s.recv(from, s.whole, replace)
	}
	return true
}
