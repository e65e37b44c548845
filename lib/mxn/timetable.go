package mxn

import (
	"cmp"
	"maps"
	"slices"
	"sort"
)

// A cue says when transfers fall due on one side, from the one numbered First until the next cue's.
type cue struct {
	First     int
	Pace      Pace
	Restart   bool // the first is due at the first chance, whatever the count since the last transfer
	Apart     bool // but not in the same iteration as that one
	NotBefore int  // an iteration
	Lock      int  // the lockstep under which all ranks begin together, or 0
}

// A lock is the terms of a lockstep.
type lock struct {
	ID   int // the order that began it, or 0 under NoSynch
	From int // the iteration from which it holds ranks back
	Base int // one that every rank had begun by then
}

// A course is the objects and the routing of the transfers from the one numbered first until the next course's.
type course struct {
	*routing
	epoch, first int // the epoch is the order that began it
	order        SendOrder
	objects      [2]*Data
	nodes        []int
	unheard      int // the nodes of this world that its order has yet to reach
}

func (c *course) nodeOf(s side, rank int) int { return c.objects[s].spec.Nodes[rank].ID }

// A timetable is what the orders of a connection have said so far. The chair and every node that has a rank each keep their own.
// Transfer n of the source always meets transfer n of the destination, so only the ranks of one side need agree on when it is due.
type timetable struct {
	orders  int
	terms   termsForm
	running bool // a periodic series is under way
	posted  int  // the transfers that have been asked for by number
	cues    [2][]cue
	locks   [2]lock
	courses []*course
	beats   map[int][2]*beat // by the first transfer of a course
}

// apply takes the order's course, which is nil if it has none.
func (t *timetable) apply(o *order, c *course) {
	t.orders, t.terms, t.running, t.posted, t.locks = o.Number, o.Terms, o.Running, o.Posted, o.Locks
	for s, cues := range o.Cues {
		if len(cues) > 0 {
			kept := sort.Search(len(t.cues[s]), func(i int) bool { return t.cues[s][i].First >= cues[0].First })
			t.cues[s] = append(t.cues[s][:kept], cues...)
		}
		t.cues[s] = t.cues[s][t.cueIndex(side(s), o.Served[s]+1):]
	}
	if c != nil {
		t.courses = append(slices.DeleteFunc(t.courses, func(old *course) bool { return old.first >= c.first }), c)
		delete(t.beats, c.first)
	}
	if news := o.Rejoining; news != nil {
		if t.beats == nil {
			t.beats = map[int][2]*beat{}
		}
		old := t.beats[news.First]
		t.beats[news.First] = [2]*beat{cmp.Or(news.Beats[source], old[source]), cmp.Or(news.Beats[destination], old[destination])}
	}
}

// forgetBefore lets go of the courses that end before a transfer, and with them of their layouts and plans.
func (t *timetable) forgetBefore(number int) {
	t.courses = slices.Delete(t.courses, 0, t.courseIndex(number))
	maps.DeleteFunc(t.beats, func(first int, _ [2]*beat) bool { return first < t.courses[0].first })
}

func (t *timetable) cueIndex(s side, number int) int {
	return max(0, sort.Search(len(t.cues[s]), func(i int) bool { return t.cues[s][i].First > number })-1)
}

// cue returns the cue of one transfer.
func (t *timetable) cue(s side, number int) (q cue) {
	if len(t.cues[s]) > 0 {
		q = t.cues[s][t.cueIndex(s, number)]
	}
	if number > q.First {
		q.Restart, q.Apart = false, false
	}
	q.First = number
	return q
}

func (t *timetable) courseIndex(number int) int {
	return max(0, sort.Search(len(t.courses), func(i int) bool { return t.courses[i].first > number })-1)
}

func (t *timetable) courseOf(number int) *course { return t.courses[t.courseIndex(number)] }

// course is the latest, or nil before the first.
func (t *timetable) course() *course {
	if len(t.courses) == 0 {
		return nil
	}
	return t.courses[len(t.courses)-1]
}

// nextFor is the first transfer after the given one in which a rank has anything to exchange, or never.
func (t *timetable) nextFor(s side, rank, after int) int {
	for _, c := range t.courses[t.courseIndex(after+1):] {
		if rank < len(c.routes[s]) && !c.idle(s, rank) {
			return max(after+1, c.first)
		}
	}
	return never
}
