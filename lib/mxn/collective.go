package mxn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A meeting gathers those who make the same call: the ranks of an object at its keeper, or every program's main script at a chair.
type meeting struct {
	first    *call
	from     int          // the node of the first
	callers  map[int]bool // ranks, or nodes
	expected int

	standings []standing
	clock     clock
	acted     bool
	answer    *answer
	waiting   []func(*answer)
}

type meetingKey struct {
	of    id // an object or a connection
	index int
}

// join sends the part's next collective call to its keeper. c is nil for a call on the object itself.
func (part *Part) join(conn id, k *call, c *Connection, then func(*answer)) *query {
	d, index := part.data, part.calls
	by := &caller{Object: d.id, Name: d.spec.Name, Rank: part.Rank(), Ranks: len(d.parts), Index: index, Iteration: part.upcoming()}
	if k.By != nil {
		by.Idle = k.By.Idle
	}
	if c != nil {
		by.Chair = c.chair
	}
	k.By = by
	part.calls++
	return part.station.ask(d.keeper(), message{Conn: conn, Join: k}, func(a *answer) {
		if a.Differs && part.calls == index+1 {
			part.calls--
		}
		if then != nil {
			then(a)
		}
	})
}

func (s *station) meeting(key meetingKey, e envelope, k *call, expected int) *meeting {
	if s.meetings[key] == nil {
		s.meetings[key] = &meeting{first: k, from: e.from, callers: map[int]bool{}, expected: expected}
	}
	return s.meetings[key]
}

// attend counts a caller, and drops the meeting with the last.
func (s *station) attend(key meetingKey, m *meeting, who int) (complete bool) {
	if m.callers[who] = true; len(m.callers) >= m.expected {
		delete(s.meetings, key)
		return true
	}
	return false
}

func (m *meeting) await(reply func(*answer)) {
	if m.answer != nil {
		reply(m.answer)
	} else {
		m.waiting = append(m.waiting, reply)
	}
}

func (m *meeting) conclude(a *answer) {
	m.answer = a
	for _, reply := range m.waiting {
		reply(a)
	}
	m.waiting = nil
}

// dissent says how a call differs from the first, or returns "".
func (s *station) dissent(first, k *call, who, firstWho string) string {
	switch {
	case k.Verb != first.Verb || k.What != first.What:
		return fmt.Sprintf("%s calls to %s, where %s called to %s", who, k.What, firstWho, first.What)
	case k.Plan != nil && first.Plan != nil && k.Plan.ID != first.Plan.ID && (k.OwnPlan || k.SetUp > 0):
		return fmt.Sprintf("%s gives another schedule than %s did", who, firstWho)
	case k.Verb == toRebalance:
		if difference := s.port.successorsDiffer(first, k); difference != "" {
			return fmt.Sprintf("%s and %s rebalance to different %s", who, firstWho, difference)
		}
	}
	return ""
}

// meet takes one rank's share of a collective call. The first rank that is not idle acts for the cohort,
// except in the calls that end something, which wait for the last.
func (s *station) meet(e envelope) error {
	k, by, reply := e.Join, e.Join.By, s.replyTo(e)
	if k.Verb <= toModify && !s.port.hasNode(by.Chair) {
		return errMalformed
	}
	key := meetingKey{by.Object, by.Index}
	m := s.meeting(key, e, k, by.Ranks)
	if m.first.By == nil {
		return errMalformed
	}
	if why := s.dissent(m.first, k, fmt.Sprintf("rank %d of %q", by.Rank+1, by.Name), fmt.Sprint("rank ", m.first.By.Rank+1)); why != "" {
		reply(&answer{Error: "collective calls differ: " + why, Differs: true})
		return nil
	}
	complete := s.attend(key, m, by.Rank)
	m.standings = append(m.standings, k.Standings...)
	switch k.Verb {
	case toRelease:
		if at := s.site(e.Conn); complete && at.conn != nil && len(m.standings) > 0 {
			at.announceRelease(slowest(m.standings).Through, false)
			at.release(slowest(m.standings).Through)
		}
		reply(&answer{})
	case toUnregister:
		if d := s.port.objects[by.Object]; complete && d != nil && s.retired[d.id] == "" {
			news := &retirement{Object: d.id}
			for _, own := range byConnection(m.standings) {
				news.Slowest = append(news.Slowest, slowest(own))
			}
			s.announceRetirement(d, news, nil, func() { reply(&answer{}) })
		} else {
			reply(&answer{})
		}
	case toRebalance:
		if m.await(reply); len(m.callers) == 1 || k.Clock.Iteration > m.clock.Iteration {
			m.clock = *k.Clock
		}
		if complete {
			s.rebalance(m)
		}
	default:
		if m.await(reply); !m.acted && (complete || !by.Idle) {
			m.acted = true
			s.site(e.Conn).submitTo(by.Chair, k, m.conclude)
		}
	}
	return nil
}

// submitTo sends a call to the connection's chair. A release answers it, whether or not the chair can.
func (at *site) submitTo(chair int, k *call, then func(*answer)) *query {
	if at.released {
		q := &query{answer: &answer{Released: true}}
		then(q.answer)
		return q
	}
	q := at.station.ask(chair, message{Conn: at.id, Call: k}, then)
	q.void = at
	return q
}

// byConnection groups standings, in order of each connection's first.
func byConnection(standings []standing) (groups [][]standing) {
	index := map[id]int{}
	for _, st := range standings {
		if _, known := index[st.Conn]; !known {
			index[st.Conn], groups = len(groups), append(groups, nil)
		}
		groups[index[st.Conn]] = append(groups[index[st.Conn]], st)
	}
	return groups
}

// meetSetUp takes a call of one program's main script. It is carried out once it has come from every node that runs the script and has ranks.
func (s *station) meetSetUp(at *site, e envelope) {
	k, key := e.Call, meetingKey{at.id, e.Call.SetUp}
	m, reply := s.meeting(key, e, k, len(s.port.machine.Nodes())), s.replyTo(e)
	if why := s.dissent(m.first, k, "the one on "+s.port.nodeName(e.from), "the one on "+s.port.nodeName(m.from)); why != "" {
		reply(&answer{Error: "the main script must make the same calls in every process, but " + why, Differs: true})
		return
	}
	s.attend(key, m, e.from)
	if m.await(reply); !m.acted && (at.released || len(m.absent()) == 0) {
		m.acted = true
		at.move(&motion{call: k, free: true, reply: m.conclude})
	}
}

// absent lists the nodes that a call of the main script still waits for.
func (m *meeting) absent() []int {
	return slices.DeleteFunc(slices.Clone(m.first.Callers), func(node int) bool { return m.callers[node] })
}

// openSetUps lists the calls of the main script on one connection that have not been carried out, oldest first.
func (s *station) openSetUps(at *site) (open []*meeting) {
	for _, key := range slices.SortedFunc(maps.Keys(s.meetings), func(a, b meetingKey) int { return cmp.Compare(a.index, b.index) }) {
		if m := s.meetings[key]; key.of == at.id && !m.acted {
			open = append(open, m)
		}
	}
	return open
}

func (s *station) adjournSetUps(at *site) {
	for _, m := range s.openSetUps(at) {
		m.acted = true
		m.conclude(&answer{Released: true})
	}
}

// checkCaller checks that p may act for the part.
func (part *Part) checkCaller(a actor) error {
	switch p := a.process; {
	case part.station == nil:
		return part.errRemote()
	case p.Host() != nil && !part.node.Hosts(p):
		return fmt.Errorf("%v is on %s, but %s runs on %s", part, part.node.Name, p.Name(), p.Host().Name())
	}
	return nil
}

func (part *Part) checkOwner(d *Data) error {
	switch {
	case part.data != d:
		return fmt.Errorf("%v is not a part of %q", part, d.spec.Name)
	case part.station == nil:
		return part.errRemote()
	}
	return nil
}

func (part *Part) checkSide(a actor, objects [2]id) error {
	if part.data.port != a.port || !slices.Contains(objects[:], part.data.id) {
		return fmt.Errorf("%v is on neither side of the connection", part)
	}
	return part.checkCaller(a)
}
