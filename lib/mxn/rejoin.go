package mxn

import "math"

// A rank that has nothing to exchange takes no part in a series, so it loses the count and nothing holds it back.
// When a new schedule needs it, the chair tells it when its transfer is due, and chooses one that it has not passed.

// A beat is when a transfer is due on one side: at an iteration or at a time, whichever the side counts.
type beat struct {
	Iteration int
	Time      float64
}

// A rejoining is when the first transfer of a course is due. A side's beat is nil if the chair has no news of it.
type rejoining struct {
	First int
	Beats [2]*beat
}

// skips says whether the rank sits out the transfer after its last.
func (st standing) skips() bool { return st.Through.Number > st.Progress.Last.Number }

// rejoinsAt returns when the member's next transfer is due, if it has sat out the one before.
func (m *member) rejoinsAt(q cue) *beat {
	if q.Restart || q.First == m.Last.Number+1 || !m.site.running {
		return nil
	}
	return m.site.beats[q.First][m.side]
}

// cueOf is the cue of a transfer once the order is in force.
func (d *decision) cueOf(s side, number int) cue {
	t := timetable{cues: d.chair.cues}
	if len(d.Cues[s]) > 0 && d.Cues[s][0].First <= number {
		t.cues = d.Cues
	}
	return t.cue(s, number)
}

// foresee counts on from the side's latest transfer to the given one. It returns nil where it cannot tell.
func (d *decision) foresee(s side, number int) *beat {
	last := latestProgress(d.standings[s])
	if number < last.Last.Number {
		return nil
	} else if number == last.Last.Number {
		return &beat{last.Iteration, last.Time}
	}
	q, upcoming := d.cueOf(s, last.Last.Number+1), 0
	for _, st := range d.standings[s] {
		if !st.skips() && st.Progress.Last.Number == last.Last.Number {
			upcoming = max(upcoming, st.Upcoming)
		}
	}
	pace := q.Pace
	next := beat{max(q.NotBefore, upcoming, last.Iteration+1), last.Time + pace.Every}
	switch waitsForStart := pace.Start != nil && last.Iteration == 0; {
	case !q.Restart && last.Iteration > 0:
		next.Iteration = max(next.Iteration, last.Iteration+int(pace.Every))
	case pace.Count == OwnTime && waitsForStart:
		next.Time = *pace.Start
	case pace.Count == OwnTime || waitsForStart || upcoming == 0:
		return nil // it depends on times that no rank has been given yet
	}
	periods := float64(number-q.First) * pace.Every
	return &beat{next.Iteration + int(min(periods, 1<<53)), next.Time + periods}
}

// missed counts the transfers, from the given one on, that a rank has passed while it had nothing to exchange.
func (d *decision) missed(st standing, number int) int {
	due, pace := d.foresee(st.Side, number), d.Terms.Paces[st.Side]
	switch {
	case due == nil:
		return 0
	case pace.Count == OwnTime:
		return int(min(max(0, math.Floor((st.Passed-due.Time)/pace.Every+slop)+1), 1<<40))
	}
	return int(max(0, math.Ceil(float64(st.Upcoming-due.Iteration)/pace.Every)))
}

// placeSchedule chooses the first transfer of a new schedule.
func (d *decision) placeSchedule() {
	next, conn := d.motion.course, d.chair.site.conn
	// A collective call belongs to its callers' iteration, even if the other side already waits in that transfer.
	if d.chair.course().active > 0 && d.calledBy(source) != d.calledBy(destination) {
		s := source
		if d.calledBy(destination) {
			s = destination
		}
		d.firstOpen = latestProgress(d.standings[s]).Last.Number + 1
	}
	if !d.Running {
		return
	}
	ahead := ""
	// The first round may only pass the transfer that one side has begun, from which a new frequency does not count.
	for range 2 {
		for _, s := range bothSides() {
			if st, found := d.furthestNewcomer(s); found && d.missed(st, d.firstOpen) > 0 {
				d.firstOpen, ahead = d.firstOpen+d.missed(st, d.firstOpen), ranksText([]int{st.Rank}, next.objects[s].spec.Name)
			}
		}
	}
	if ahead != "" && !conn.postponed {
		conn.postponed = true
		conn.port.note("mxn connection %q gets its new schedule only at transfer %d, because %s had nothing to exchange and ran ahead; "+
			"that cannot happen if that object's ranks make the call", conn.name, d.firstOpen, ahead)
	}
}

// furthestNewcomer finds the rank that is furthest ahead, of those that sit out now and that the new schedule needs.
func (d *decision) furthestNewcomer(s side) (furthest standing, found bool) {
	byTime := d.Terms.Paces[s].Count == OwnTime
	for _, st := range d.standings[s] {
		ahead := !found || byTime && st.Passed > furthest.Passed || !byTime && st.Upcoming > furthest.Upcoming
		if ahead && st.skips() && st.Upcoming > 1 && !d.motion.course.idle(s, st.Rank) {
			furthest, found = st, true
		}
	}
	return furthest, found
}

// announceBeats keeps the nodes up to date on when the latest course begins, for as long as it has not.
func (d *decision) announceBeats(c *course) {
	if !d.Running || c.epoch == 0 || len(d.standings[source]) == 0 {
		return
	}
	d.Rejoining = &rejoining{c.first, [2]*beat{d.foresee(source, c.first), d.foresee(destination, c.first)}}
}
