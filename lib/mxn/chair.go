package mxn

import (
	"fmt"
	"maps"
	"slices"

	"weft/machine/sim"
)

// pollEvery bounds the orders between two polls, which also tell the nodes which cues they can forget.
const pollEvery = 64

// A chair puts the control calls of one connection in order, and turns each into an order for its nodes.
// Where the order depends on how far the ranks have come, it first polls them. It stays on the node of the destination's first rank.
type chair struct {
	site *site
	name string
	timetable
	maker   maker
	cued    [2]int // the last transfer whose cue is fixed
	asked   [2]int // the iteration of each side's last collective request
	motions sim.FIFO[*motion]
	polling []*query
	watches map[int]*watch
}

// A motion is a call that waits for its turn.
type motion struct {
	*call
	free   bool
	reply  func(*answer)
	course *course // the one that it leads to, once it is known
}

// A watch is the question whether a transfer has ended, as the chair puts it to the destination's nodes.
type watch struct {
	free    bool
	replies []func(*answer)
}

func (at *site) submit(e envelope) error {
	reply := at.station.replyTo(e)
	switch {
	case e.Call != nil && e.Call.SetUp > 0:
		at.station.meetSetUp(at, e)
	case e.Watch != nil && e.Watch.Number > 0 && e.Watch.Number <= at.ended:
		reply(&answer{Number: min(at.ended, e.Watch.Number)})
	case at.released:
		reply(&answer{Released: true})
	case at.chair == nil && (e.Call == nil || e.Call.Verb != toConnect):
		at.park(e) // some program's main script has yet to make the connection
	case e.Watch != nil:
		at.chair.watch(e.Watch.Number, e.Free, reply)
	default:
		at.move(&motion{call: e.Call, free: e.Free, reply: reply})
	}
	return nil
}

func (at *site) move(m *motion) {
	if at.released {
		m.reply(&answer{Released: true})
		return
	}
	if (m.Verb == toConnect) != (at.chair == nil) {
		m.reply(refusal(errMalformed))
		return
	}
	if m.Verb == toConnect {
		if err := at.takeChair(m); err != nil {
			m.reply(refusal(err))
			at.release(round{})
			return
		}
		at.unpark()
	}
	at.chair.motions.Push(m)
	at.chair.proceed()
}

func (at *site) takeChair(m *motion) error {
	s := at.station
	objects, err := s.port.pairOf(m.Objects)
	if err != nil {
		return err
	}
	if at.conn, err = s.port.connectionOf(at.id, objects, s.id); err != nil {
		return err
	}
	first, err := at.conn.courseOf(&courseForm{First: 1, Plan: *m.Plan, Order: m.Terms.Order}, objects)
	if err != nil {
		return err
	}
	name, err := s.nameFor(m.call, first)
	if err != nil {
		return err
	}
	at.conn.christen(name)
	at.chair = &chair{site: at, name: name, maker: *m.Maker, timetable: timetable{terms: *m.Terms, courses: []*course{first}}, watches: map[int]*watch{}}
	s.chaired[name] = at.chair
	return nil
}

func (s *station) nameFor(k *call, c *course) (string, error) {
	if k.Name != "" {
		if s.chaired[k.Name] != nil && k.SetUp == 0 {
			return "", errNamed(k.Name)
		}
		return k.Name, nil
	}
	plain := plainName(c.objects)
	if old := s.chaired[plain]; old != nil && old.maker != *k.Maker && slices.Contains(c.nodes, k.Maker.Node) && slices.Contains(c.nodes, old.maker.Node) {
		return "", fmt.Errorf("%s has already made %q; if every rank connects, say by which part; for a second connection, give a name", old.maker.Name, plain)
	}
	return freeName(plain, s.chaired), nil
}

func errNamed(name string) error { return fmt.Errorf("there is already a connection named %q", name) }

func plainName(objects [2]*Data) string {
	return objects[source].spec.Name + "->" + objects[destination].spec.Name
}

func freeName[T any](plain string, taken map[string]*T) string {
	name := plain
	for n := 2; taken[name] != nil; n++ {
		name = fmt.Sprintf("%s#%d", plain, n)
	}
	return name
}

// proceed takes the motions one at a time.
func (c *chair) proceed() {
	for c.polling == nil && c.motions.Len() > 0 {
		m := *c.motions.At(0)
		var err error
		if m.course, err = c.courseAfter(m.call); err != nil {
			c.motions.Pop().reply(refusal(err))
		} else if m.Verb == toRequest && !c.running && c.locks == [2]lock{} && c.orders%pollEvery != 0 {
			c.decide(nil)
		} else {
			c.poll(m)
		}
	}
}

// courseAfter returns the present course, or a new one whose first transfer is still open.
func (c *chair) courseAfter(k *call) (*course, error) {
	conn, now := c.site.conn, c.course()
	objects, schedule, order := now.objects, &Schedule{now.plan}, now.order
	var err error
	switch k.Verb {
	case toModify:
		if order = k.Terms.Order; k.Plan != nil {
			schedule.plan, err = conn.planOf(*k.Plan)
		}
	case toRebind:
		var change [2]*Data
		if change, err = conn.port.pairOf(k.Objects); err == nil {
			objects, schedule, err = now.rebound(change[0].id, change[1])
		}
	default:
		return now, nil
	}
	if err != nil {
		return nil, err
	}
	plan, err := refit(schedule, objects)
	if err != nil {
		return now, err
	}
	if plan.encode() == now.plan.encode() {
		plan = now.plan
	}
	if plan == now.plan && order == now.order && objects == now.objects {
		return now, nil
	}
	return newCourse(c.orders+1, 0, plan, order, objects), nil
}

func (c *chair) form(of *course) *courseForm {
	return &courseForm{
		Name: c.name, Epoch: of.epoch, First: of.first, Order: of.order, Plan: c.site.station.port.refer(of.plan),
		Objects: [2]objectForm{of.objects[source].form(), of.objects[destination].form()},
	}
}

func (c *chair) poll(m *motion) {
	question := &poll{}
	for s, d := range c.course().objects {
		question.Synch[s] = c.locks[s].ID != 0 || m.Terms != nil && m.Terms.Paces[s].inStep(d)
	}
	if m.Verb == toConnect {
		question.Course = c.form(m.course)
	}
	at := c.site
	c.polling = at.station.askEach(c.course().nodes, message{Conn: at.id, Free: m.free, Poll: question}, at, func(answers []*answer) {
		if at.released {
			return
		}
		var standings []standing
		for _, a := range answers {
			// A node that has heard of a release or lost an object cannot go on, so nobody can.
			if a.err() != nil {
				c.motions.Pop().reply(a)
				at.announceRelease(round{}, false)
				at.release(round{})
				return
			}
			standings = append(standings, a.Standings...)
		}
		c.polling = nil
		c.decide(standings)
		c.proceed()
	})
}

// decide sends the order for the first motion, and answers it.
func (c *chair) decide(standings []standing) {
	m, before := c.motions.Pop(), c.course()
	d := newDecision(c, m, standings)
	reply := &answer{Orders: d.Number, Name: c.name}
	switch m.Verb {
	case toRequest:
		reply.Number = d.request()
	case toRebind:
		if err := d.rebind(); err != nil {
			reply, m.course = refusal(err), before
		}
	default:
		if d.setTerms(); m.course.plan != before.plan {
			d.placeSchedule()
		}
	}
	nodes, changed := before.nodes, (*course)(nil)
	if m.course != before {
		changed, nodes = m.course, union(nodes, m.course.nodes)
		changed.first = d.firstOpen
		d.Course = c.form(changed)
		c.site.conn.share(changed, nodes)
		if m.Verb == toRebind {
			c.site.station.port.letGo(m.Objects[0].ID)
		}
	}
	d.announceBeats(m.course)
	c.apply(&d.order, changed)
	c.forgetBefore(never)
	for _, node := range nodes {
		c.site.tell(node, message{Free: m.free, Order: &d.order})
	}
	m.reply(reply)
	if changed != nil {
		for _, number := range slices.Sorted(maps.Keys(c.watches)) {
			c.probe(number)
		}
	}
}

// watch answers when a transfer has ended. For transfer 0 it answers at once, with the present terms.
func (c *chair) watch(number int, free bool, reply func(*answer)) {
	if number <= 0 {
		reply(&answer{Terms: new(c.terms)})
		return
	}
	if c.watches[number] == nil {
		c.watches[number] = &watch{free: free}
		c.probe(number)
	}
	c.watches[number].replies = append(c.watches[number].replies, reply)
}

func (c *chair) probe(number int) {
	at, asked := c.site, c.course()
	question := message{Conn: at.id, Free: c.watches[number].free, Probe: &round{Number: number}}
	at.station.askEach(asked.objects[destination].ranks().nodes, question, at, func(answers []*answer) {
		w := c.watches[number]
		if w == nil || asked != c.course() {
			return
		}
		outcome := &answer{Released: slices.ContainsFunc(answers, func(a *answer) bool { return a.Released })}
		if delete(c.watches, number); !outcome.Released {
			outcome.Number = number
			at.learn(number)
		}
		for _, reply := range w.replies {
			reply(outcome)
		}
	})
}

// adjourn answers all that is open, at the release.
func (c *chair) adjourn() {
	for c.motions.Len() > 0 {
		c.motions.Pop().reply(&answer{Released: true})
	}
	for _, number := range slices.Sorted(maps.Keys(c.watches)) {
		for _, reply := range c.watches[number].replies {
			reply(&answer{Released: number > c.site.ended, Number: min(number, c.site.ended)})
		}
	}
	clear(c.watches)
	if s := c.site.station; s.chaired[c.name] == c {
		delete(s.chaired, c.name)
	}
}
