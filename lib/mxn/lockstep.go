package mxn

// fanOut is the number of children of a rank in a lockstep's tree.
const fanOut = 4

// A lockstep keeps a cohort loosely in step. The lowest iteration of each
// subtree goes up a tree of ranks by messages, and the lowest of all comes down.
type lockstep struct {
	members []*member
	ranks   []step
	from    int // the iteration from which it holds ranks back
}

// A step is what one rank knows.
type step struct {
	children [fanOut]int // the lowest iteration under each child
	reported int         // the lowest at or under this rank, as last sent up
	floor    int         // the lowest in the cohort
}

func newLockstep(members []*member) *lockstep {
	l := &lockstep{members: members, ranks: make([]step, len(members))}
	for rank := len(members) - 1; rank >= 0; rank-- {
		m := members[rank]
		l.ranks[rank].reported = l.lowest(rank)
		if rank > 0 {
			l.ranks[(rank-1)/fanOut].children[(rank-1)%fanOut] = l.ranks[rank].reported
		}
		if !m.idle(m.conn.routing) {
			l.from = max(l.from, m.caughtUp())
		}
	}
	for rank := range l.ranks {
		l.ranks[rank].floor = l.ranks[0].reported
	}
	return l
}

// caughtUp is an iteration before which the member will have begun, at its
// own pace, every transfer that its side is already committed to.
func (m *member) caughtUp() int {
	iteration := max(m.part.upcoming(), m.iteration+1)
	for number := max(m.last+1, m.conn.firstRound); number <= m.end().cued; number++ {
		q, gap := m.conn.round(number).cues[m.side], 1
		if q.Count == Iterations && !q.restart {
			gap = int(q.Every)
		}
		iteration = max(iteration+gap, q.notBefore+1)
	}
	return iteration
}

func (l *lockstep) children(rank int) []*member {
	first := min(rank*fanOut+1, len(l.members))
	return l.members[first:min(first+fanOut, len(l.members))]
}

func (l *lockstep) lowest(rank int) int {
	lowest := l.members[rank].part.iteration
	for i := range l.children(rank) {
		lowest = min(lowest, l.ranks[rank].children[i])
	}
	return lowest
}

func (l *lockstep) post(from, to *member, arrive func()) {
	if !from.conn.released && from.end().lockstep == l {
		from.conn.post(from.site.station, to.site.station, arrive)
	}
}

// report passes on a rise in the lowest iteration at or under a rank.
func (l *lockstep) report(rank int) {
	lowest := l.lowest(rank)
	if lowest <= l.ranks[rank].reported {
		return
	}
	l.ranks[rank].reported = lowest
	if rank == 0 {
		l.raise(0, lowest)
		return
	}
	parent := (rank - 1) / fanOut
	l.post(l.members[rank], l.members[parent], func() {
		l.ranks[parent].children[(rank-1)%fanOut] = lowest
		l.report(parent)
	})
}

func (l *lockstep) raise(rank, floor int) {
	m := l.members[rank]
	l.ranks[rank].floor = floor
	for _, child := range l.children(rank) {
		l.post(m, child, func() { l.raise(child.part.view.rank, floor) })
	}
	m.proceed()
	m.part.review()
}
