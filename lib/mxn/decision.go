package mxn

import (
	"cmp"
	"errors"
	"slices"
)

// A decision works out the order for one motion.
type decision struct {
	order
	chair     *chair
	motion    *motion
	standings [2][]standing // none if the ranks were not polled
	firstOpen int           // the first transfer that no rank has begun
}

func newDecision(c *chair, m *motion, standings []standing) *decision {
	d := &decision{chair: c, motion: m, firstOpen: 1}
	d.order = order{Number: c.orders + 1, Terms: c.terms, Running: c.running, Posted: c.posted, Locks: c.locks}
	for _, st := range standings {
		if st.Rank < len(c.course().routes[st.Side]) {
			d.standings[st.Side] = append(d.standings[st.Side], st)
			c.cued[st.Side] = max(c.cued[st.Side], st.Progress.Last.Number)
			d.firstOpen = max(d.firstOpen, st.Progress.Last.Number+1)
		}
	}
	if c.course().active == 0 { // with nothing to move, a transfer ends as soon as it is posted
		c.cued = [2]int{max(c.cued[0], c.posted), max(c.cued[1], c.posted)}
		d.firstOpen = max(d.firstOpen, c.posted+1)
	}
	for s, own := range d.standings {
		if len(own) > 0 {
			d.Served[s] = min(slowest(own).Through.Number, d.firstOpen-1, c.cued[s])
		}
	}
	return d
}

// next is the cue of the first transfer that has none fixed on one side.
func (d *decision) next(s side) cue { return d.chair.cue(s, d.chair.cued[s]+1) }

func (d *decision) calledBy(s side) bool {
	by := d.motion.By
	return by != nil && by.Object == d.chair.course().objects[s].id
}

// active lists the standings of one side's ranks that have anything to exchange.
func (d *decision) active(s side) []standing {
	return slices.DeleteFunc(slices.Clone(d.standings[s]), func(st standing) bool { return d.chair.course().idle(s, st.Rank) })
}

// earliest is the first iteration in which the call may take effect on one
// side: the caller's own in a collective call, and under Synch one that no rank has passed.
func (d *decision) earliest(s side, apart bool) int {
	iteration := 0
	if d.calledBy(s) {
		iteration = d.motion.By.Iteration
	}
	if d.Locks[s].ID == 0 {
		return iteration
	}
	for _, st := range d.active(s) {
		next := st.Upcoming
		if st.Progress.Iteration == next && (apart || st.Closing) {
			next++
		}
		iteration = max(iteration, next, d.Locks[s].From)
	}
	return iteration
}

func (d *decision) restart(s side, apart bool, notBefore int) {
	q := d.next(s)
	q.Restart, q.Apart, q.NotBefore = true, apart, notBefore
	d.Cues[s] = []cue{q}
}

// request returns the number of the transfer that it posts.
func (d *decision) request() int {
	c := d.chair
	if d.Terms.Paces[source].Every != 0 {
		first := min(c.cued[source], c.cued[destination]) + 1
		d.Running, d.Posted = true, max(d.Posted, first)
		for _, s := range bothSides() {
			// A side that already waits in the first transfer counts from there.
			if c.cued[s] < first {
				d.restart(s, true, d.earliest(s, true))
			}
		}
		return first
	}
	apart := false
	for _, s := range bothSides() {
		// Requests from different iterations are served in different iterations, however far ahead the caller runs.
		if d.calledBy(s) {
			apart = c.asked[s] != d.motion.By.Iteration
		}
	}
	d.Posted++
	for _, s := range bothSides() {
		if d.calledBy(s) {
			c.asked[s] = d.motion.By.Iteration
		}
		d.restart(s, apart, d.earliest(s, false))
		c.cued[s] = d.Posted
	}
	return d.Posted
}

func (d *decision) setTerms() {
	c := d.chair
	if d.Terms = *d.motion.Terms; d.Terms.Paces[source].Every == 0 {
		// The series ends, but what either side has begun was promised to the other.
		d.Running, d.Posted = false, max(d.Posted, c.cued[source], c.cued[destination])
		c.cued = [2]int{d.Posted, d.Posted}
	}
	for _, s := range bothSides() {
		q, pace := d.next(s), d.Terms.Paces[s]
		inStep := pace.inStep(c.course().objects[s])
		if inStep && d.Locks[s].ID == 0 || pace.Count != q.Pace.Count {
			q.Restart, q.Apart = true, true
		}
		if !inStep {
			d.Locks[s] = lock{}
		} else if d.Locks[s].ID == 0 {
			d.Locks[s] = d.newLock(s)
		}
		q.Pace, q.Lock, q.NotBefore = pace, d.Locks[s].ID, max(q.NotBefore, d.earliest(s, true))
		d.Cues[s] = []cue{q}
	}
}

func (d *decision) newLock(s side) lock {
	l := lock{ID: d.Number}
	for i, st := range d.standings[s] {
		if i == 0 || st.Iteration < l.Base {
			l.Base = st.Iteration
		}
	}
	for _, st := range d.active(s) {
		l.From = max(l.From, d.caughtUp(st))
	}
	return l
}

// caughtUp is an iteration before which a rank will have begun, at its
// own pace, every transfer that its side is already committed to.
func (d *decision) caughtUp(st standing) int {
	c, cues := d.chair, d.chair.cues[st.Side]
	iteration := max(st.Upcoming, st.Progress.Iteration+1)
	for number := max(st.Progress.Last.Number, min(st.Through.Number, c.cued[st.Side])) + 1; number <= c.cued[st.Side]; {
		q, last := c.cue(st.Side, number), c.cued[st.Side]
		if i := c.cueIndex(st.Side, number) + 1; i < len(cues) {
			last = max(number, min(last, cues[i].First-1))
		}
		gap, first := 1, 1
		if q.Pace.Count == Iterations {
			gap = int(q.Pace.Every)
		}
		if !q.Restart {
			first = gap
		}
		iteration, number = max(iteration+first, q.NotBefore+1)+(last-number)*gap, last+1
	}
	return iteration
}

// rebind hands the transfers that a rebalanced object has not begun to its successor. The new ranks get every cue that is still of use.
func (d *decision) rebind() error {
	c, from := d.chair, new([2]progress)
	first, moved := 0, func(s side) bool { return d.motion.course.objects[s] != c.course().objects[s] }
	for _, s := range bothSides() {
		if moved(s) {
			var err error
			if from[s], err = commonProgress(d.standings[s]); err != nil {
				return err
			}
			first = max(first, from[s].Last.Number+1)
		}
	}
	if c.course().active > 0 {
		d.firstOpen = max(first, 1)
	}
	d.Progress = from
	for _, s := range bothSides() {
		d.Cues[s] = slices.Clone(c.cues[s])
		if !moved(s) {
			continue
		}
		from[s].Last.Number = d.firstOpen - 1
		if old := d.Locks[s].ID; old != 0 {
			d.Locks[s].ID, d.Locks[s].Base = d.Number, 0
			for i, q := range d.Cues[s] {
				if q.Lock == old {
					d.Cues[s][i].Lock = d.Number
				}
			}
		}
	}
	return nil
}

// commonProgress returns the progress of a cohort whose ranks have all served the same transfers.
func commonProgress(standings []standing) (progress, error) {
	latest := latestProgress(standings)
	if len(standings) > 0 && slowest(standings).Through.before(latest.Last) {
		return latest, errUneven
	}
	return latest, nil
}

func latestProgress(standings []standing) (latest progress) {
	for _, st := range standings {
		if p := st.Progress; latest.Last.before(p.Last) || p.Last == latest.Last && p.Iteration > latest.Iteration {
			latest = p
		}
	}
	return latest
}

func bothSides() [2]side { return [2]side{source, destination} }

var errUneven = errors.New("its ranks have not all served the same transfers")

// slowest returns the standing that is furthest behind. There must be one.
func slowest(standings []standing) standing {
	return slices.MinFunc(standings, func(a, b standing) int {
		return cmp.Or(cmp.Compare(a.Through.Number, b.Through.Number), cmp.Compare(a.Through.Repeat, b.Through.Repeat))
	})
}
