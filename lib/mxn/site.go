package mxn

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"weft/machine/sim"
)

// A site is what one node knows of one connection, and its ranks there.
type site struct {
	station *station
	id      id
	conn    *Connection // nil until the node has a part in it, and after the release
	timetable
	objects [2]id
	members [2][]*member // in order of rank
	chair   *chair

	polled  *poll      // its ranks stand still until the next order
	parked  []envelope // messages that overtook an order
	probes  []envelope
	watched map[int]bool
	ended   int // the transfers that it knows to have ended
	waiters sim.Waiters

	setUps    int    // the calls that this program's main script has made
	intended  *Terms // by the node's own calls that are still on their way
	modifying int

	counters Counters
	released bool
	final    *tally // at the release
}

func (at *site) hasRanks() bool { return len(at.members[source])+len(at.members[destination]) > 0 }

// everyMember lists the sources first.
func (at *site) everyMember() []*member { return slices.Concat(at.members[:]...) }

func (at *site) member(s side, rank int) *member {
	own := at.members[s]
	if i := sort.Search(len(own), func(i int) bool { return own[i].rank() >= rank }); i < len(own) && own[i].rank() == rank {
		return own[i]
	}
	return nil
}

func (at *site) tell(to int, m message) {
	m.Conn = at.id
	at.station.tell(to, m)
}

func (at *site) park(e envelope) { at.parked = append(at.parked, e) }

// defers parks a message until the site has had so many orders, unless it gets none.
func (at *site) defers(e envelope, orders int) bool {
	early := at.orders < orders && at.hasRanks()
	if early {
		at.park(e)
	}
	return early
}

func (at *site) unpark() {
	for _, e := range at.parked {
		at.station.port.soon.Push(posting{at.station.id, e})
	}
	at.parked = nil
}

func (at *site) receive(e envelope) error {
	if at.station.port.instant && (e.Poll != nil || e.Order != nil) {
		for _, m := range at.everyMember() {
			m.part.over = false // set-up takes no time, so it still reaches a rank that has been woken and has not run
		}
	}
	switch {
	case e.Call != nil || e.Watch != nil:
		return at.submit(e)
	case e.Probe != nil:
		at.probes = append(at.probes, e)
		at.answerProbes(false)
	case at.released:
		if e.Elements != nil && e.from != at.station.id {
			at.counters.Discarded++
		}
		at.station.replyTo(e)(&answer{Released: true})
	case e.Release != nil:
		at.hearRelease(e)
	case e.Poll != nil:
		at.answerPoll(e)
	case e.Order != nil:
		return at.obey(e)
	case at.orders < e.Orders:
		at.park(e)
	case e.Step != nil:
		if m := at.member(e.Step.Side, e.Step.To); m != nil {
			m.hearStep(e.Step)
		}
	default:
		return at.hearLeg(e)
	}
	return nil
}

// open makes the members of a new connection.
func (at *site) open(conn *Connection, c *course) {
	at.conn, at.courses = conn, []*course{c}
	at.seat(c, [2]progress{})
}

// seat replaces the members of each side whose object is new.
func (at *site) seat(c *course, from [2]progress) {
	for s, d := range c.objects {
		if at.objects[s] == d.id {
			continue
		}
		for _, m := range at.members[s] {
			m.unseat()
		}
		at.station.port.letGo(at.objects[s])
		at.objects[s], at.members[s] = d.id, nil
		for _, part := range d.ranks().partsOn[at.station.id] {
			m := &member{site: at, side: side(s), part: part, progress: from[s], done: from[s].Last}
			at.members[s], part.members = append(at.members[s], m), append(part.members, m)
		}
	}
}

func (at *site) courseFrom(form *courseForm, chair int) (*Connection, *course, error) {
	port := at.station.port
	objects, err := port.pairOf(form.Objects[:])
	if err != nil {
		return nil, nil, err
	}
	conn := at.conn
	if conn == nil {
		if conn, err = port.connectionOf(at.id, objects, chair); err != nil {
			return nil, nil, err
		}
		conn.christen(form.Name)
	}
	c, err := conn.courseOf(form, objects)
	return conn, c, err
}

func (at *site) answerPoll(e envelope) {
	reply := at.station.replyTo(e)
	if e.Poll.Course != nil && at.course() == nil {
		conn, c, err := at.courseFrom(e.Poll.Course, e.from)
		if err == nil {
			err = at.station.admit(c.objects)
		}
		if err != nil {
			reply(refusal(err))
			return
		}
		at.open(conn, c)
	}
	at.polled = e.Poll
	report := &answer{}
	for _, m := range at.everyMember() {
		m.part.review() // one that turns out to have nothing to exchange need not wait
		report.Standings = append(report.Standings, m.standing())
	}
	reply(report)
}

// admit checks that the node's ranks of two objects can join a connection.
func (s *station) admit(objects [2]*Data) error {
	for _, d := range objects {
		if err := s.checkRegistered(d); err != nil {
			return err
		}
		for _, part := range d.ranks().partsOn[s.id] {
			if part.leaving {
				return fmt.Errorf("%q is being rebalanced", d.spec.Name)
			}
		}
	}
	return nil
}

func (at *site) obey(e envelope) error {
	o, c := e.Order, (*course)(nil)
	if o.Course != nil {
		conn, next, err := at.courseFrom(o.Course, e.from)
		if errors.Is(err, errGone) { // so the release is on its way
			at.release(round{})
			return nil
		} else if err != nil {
			return err
		}
		at.conn, c = conn, next
		if c.unheard--; c.unheard <= 0 && c.epoch > 0 {
			delete(conn.courses, c.epoch)
		}
	}
	if o.Number <= at.orders || c == nil && at.course() == nil {
		return errMalformed
	}
	at.apply(o, c)
	at.polled = nil
	if c != nil {
		var from [2]progress
		if o.Progress != nil {
			from = *o.Progress
			at.learn(c.first - 1)
		}
		at.seat(c, from)
		at.answerProbes(true)
	}
	members := at.everyMember()
	for _, m := range members {
		m.followCourse()
		m.followLock()
	}
	for _, m := range members {
		m.reportStep()
		m.part.advance()
	}
	at.forgetBefore(at.oldestNeeded())
	at.unpark()
	at.progressed()
	return nil
}

// oldestNeeded is the first transfer that a rank here has yet to finish, or may repeat.
func (at *site) oldestNeeded() int {
	oldest := never
	for _, m := range at.everyMember() {
		if oldest = min(oldest, at.nextFor(m.side, m.rank(), m.done.Number)); m.Last.Number > 0 && m.Iteration == m.part.iteration {
			oldest = min(oldest, m.Last.Number)
		}
	}
	return oldest
}

// through is the last round up to which the ranks of one side here owe nothing.
func (at *site) through(s side) round {
	through := round{Number: never}
	for _, m := range at.members[s] {
		if r := m.through(); r.before(through) {
			through = r
		}
	}
	return through
}

// knownEnded adds to what the node has been told what it can see: a side that is all here speaks for the whole transfer.
func (at *site) knownEnded() round {
	known := round{Number: at.ended}
	for s, members := range at.members {
		if len(members) > 0 && len(members) == len(members[0].part.data.parts) {
			if r := at.through(side(s)); known.before(r) {
				known = r
			}
		}
	}
	return known
}

func (at *site) learn(ended int) {
	if ended > at.ended {
		at.ended = ended
		at.waiters.WakeAll()
	}
}

// progressed follows the end of a job, or an order.
func (at *site) progressed() {
	at.answerProbes(false)
	if at.waiters.Len() > 0 {
		if ended := at.knownEnded().Number; ended < never {
			at.learn(ended)
		}
	}
}

// answerProbes tells the chair of the transfers that have filled the ranks here. A new course makes it ask again, so all are answered.
func (at *site) answerProbes(all bool) {
	if len(at.probes) == 0 {
		return
	}
	filled := at.tally().Filled
	at.probes = slices.DeleteFunc(at.probes, func(e envelope) bool {
		over := all || at.released || e.Probe.Number <= filled
		if over {
			at.station.replyTo(e)(&answer{Released: at.released && e.Probe.Number > filled})
		}
		return over
	})
}
