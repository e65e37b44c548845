package mxn

import (
	"errors"
	"fmt"
	"slices"

	"weft/machine/sim"
	"weft/machine/units"
)

// Connection carries transfers from one data object to another.
type Connection struct {
	port    *Port
	id      id
	name    string
	born    int
	objects [2]*Data // at first
	chair   int

	// What the nodes of one world need work out only once.
	plain   *plan
	offers  map[id]*offer
	courses map[int]*course          // the first, and those whose orders are on their way
	posted  map[meetingKey]*Transfer // so that the ranks of a collective request get one handle

	// What the main script has done.
	alike  bool // it made the connection, in every program
	terms  Terms
	struck bool

	// For notes and reports.
	requested, skewed, postponed bool
	lagging                      [2]laggardCache
}

// Counters say what a connection has cost so far. Messages within a node are not counted as messages.
type Counters struct {
	Transfers  int64      // that have ended on every rank
	Messages   int64      // of elements
	Bytes      units.Size // of elements in those messages
	LocalBytes units.Size // of elements that stayed on their node
	Control    int64      // messages of flow control, synchronisation and control calls
	Discarded  int64      // messages of elements that arrived after the release
}

// Name returns the connection's name in reports.
func (c *Connection) Name() string { return c.name }

// Counters returns what the connection has cost so far. On a live machine it blocks the current process until every program has answered.
func (c *Connection) Counters() Counters {
	sum, err := c.total(c.port.world.Current())
	if err != nil {
		panic(sim.Unwind{Err: err})
	}
	return sum.Counters
}

// Terms returns the present terms, with a nil Schedule. A node that has none of the connection's ranks asks for them, and waits.
func (c *Connection) Terms() Terms {
	a := c.port.actor(c.port.world.Current(), nil)
	switch at := a.site(c.id); {
	case at.intended != nil:
		return *at.intended
	case at.orders > 0 && at.hasRanks():
		return at.terms.terms()
	case !at.released && !c.setUpBy(a, nil):
		var q *query
		a.peek(func() {
			q = a.ask(c.chair, message{Conn: c.id, Watch: &round{}}, nil)
			q.void = at
		})
		if reply, _ := a.await(q, c.chairTo("give the terms of"), sim.Never); reply != nil && reply.Terms != nil {
			return reply.Terms.terms()
		}
	}
	return c.terms
}

func (c *Connection) errReleased() error {
	return fmt.Errorf("connection %q has been released", c.name)
}

func (c *Connection) chairTo(what string) string {
	return fmt.Sprintf("%s to %s connection %q", c.port.nodeName(c.chair), what, c.name)
}

// setUpBy says whether a call is one that every program's main script makes.
func (c *Connection) setUpBy(a actor, by *Part) bool { return c.alike && a.scripted && by == nil }

// begin checks the caller of a control call, and that a third party does not know of a release.
func (c *Connection) begin(p *sim.Process, by *Part) (actor, error) {
	a := c.port.actor(p, by)
	if by == nil {
		if c.struck || a.site(c.id).released {
			return a, c.errReleased()
		}
		return a, nil
	}
	objects := a.site(c.id).objects
	if objects == [2]id{} {
		objects = [2]id{c.objects[source].id, c.objects[destination].id}
	}
	return a, by.checkSide(a, objects)
}

// send sets a call on its way. Until it is in force, the caller's ranks do not pass the iteration that it belongs to.
func (c *Connection) send(a actor, by *Part, k *call, then func(*answer)) *query {
	at := a.site(c.id)
	members := at.everyMember()
	if by != nil {
		members = by.membersOf(at)
		// Flow control never holds back a rank that has nothing to exchange, so it would act too early.
		if len(members) > 0 && !slices.ContainsFunc(members, (*member).active) && at.course().active > 0 && !a.allSeeing() {
			k.By, members = &caller{Idle: true}, nil
		}
	}
	resume := holdBack(members)
	answered := func(reply *answer) {
		then(reply)
		resume(reply)
	}
	switch {
	case by != nil:
		return by.join(c.id, k, c, answered)
	case c.setUpBy(a, by):
		at.setUps++
		k.SetUp, k.Callers = at.setUps, scriptNodes(c.objects)
		at.unpark()
		return a.ask(c.chair, message{Conn: c.id, Free: true, Call: k}, answered)
	}
	return at.submitTo(c.chair, k, answered)
}

// outcome words the answer to a call that did not return before it.
func (c *Connection) outcome(_ *answer, err error) error {
	if errors.Is(err, ErrReleased) {
		return c.errReleased()
	}
	return err
}

// Request posts a transfer, which happens pair by pair as ranks become ready.
// On a periodic connection it starts the series, or resets its offset, and
// returns the first transfer of the series. It does not wait for the transfer.
//
// Nor does it wait to hear whether the other ranks of a collective call have made the same one.
// If they have not, the error comes from the transfer and from the part's next ReadyEnd.
func (c *Connection) Request(p *sim.Process, by *Part) (*Transfer, error) {
	a, err := c.begin(p, by)
	if err != nil {
		return nil, err
	}
	c.requested = true
	t, k, returned := c.transferFor(by), &call{Verb: toRequest, What: fmt.Sprintf("request a transfer on %q", c.name)}, false
	var q *query
	a.do(c.id, func() {
		q = c.send(a, by, k, func(reply *answer) {
			if t.take(reply); returned && by != nil && reply.Error != "" {
				by.failure = reply.err()
			} else if returned {
				a.failOnError(reply)
			}
			// A third party has no ranks of its own to tell it how far the transfer is.
			if by == nil && !a.scripted && t.number > 0 {
				t.watch(a)
			}
		})
	})
	if q.answer != nil || by != nil && (by.Len() == 0 && k.By.Idle || a.site(c.id).released) {
		if err := c.outcome(a.await(q, fmt.Sprintf("a rank that owns elements to %s", k.What), sim.Never)); err != nil {
			return nil, err
		}
	}
	returned = true
	return t, nil
}

// Modify changes the terms of the transfers that have not begun. Ranks that
// keep in step go on doing so. A connection that becomes periodic needs a request to start.
// A collective call waits until the change is in force, and so does a call on a node that gives a schedule.
func (c *Connection) Modify(p *sim.Process, by *Part, terms Terms) error {
	return c.modify(p, by, "modify", terms.withDefaults())
}

// ChangeFrequencies is Modify for the two frequencies alone.
func (c *Connection) ChangeFrequencies(p *sim.Process, by *Part, from, to float64) error {
	terms := c.Terms()
	terms.From.Every, terms.To.Every = from, to
	return c.modify(p, by, fmt.Sprintf("set frequencies of %g and %g on", from, to), terms)
}

func (c *Connection) modify(p *sim.Process, by *Part, what string, terms Terms) error {
	a, err := c.begin(p, by)
	if err != nil {
		return err
	}
	if err := terms.check(); err != nil {
		return err
	}
	k, setUp := &call{Verb: toModify, What: fmt.Sprintf("%s %q", what, c.name), Terms: terms.form()}, c.setUpBy(a, by)
	if s := terms.Schedule; s != nil {
		if s.plan == nil {
			return errFreed
		}
		if setUp { // it cannot wait for the chair to check
			if _, err := refit(s, [2]*Data{c.objects[source].latest(), c.objects[destination].latest()}); err != nil {
				return err
			}
		}
		k.Plan = new(c.offer(s.plan))
	}
	at, waits := a.site(c.id), !setUp && (by != nil || k.Plan != nil || a.scripted)
	at.modifying, at.intended = at.modifying+1, new(k.Terms.terms())
	var q *query
	a.do(c.id, func() {
		q = c.send(a, by, k, func(reply *answer) {
			if at.modifying--; at.modifying == 0 {
				at.intended = nil
			}
			if k.Plan != nil {
				c.withdraw(k.Plan.ID)
			}
			if !waits {
				a.failOnError(reply)
			}
		})
	})
	if waits {
		err = c.outcome(a.await(q, c.chairTo("answer the call to "+what), sim.Never))
	}
	if err == nil && a.scripted {
		c.terms = k.Terms.terms()
	}
	return err
}

// sites lists the connection's state on each node of this world. It is only for what stands outside the nodes.
func (c *Connection) sites() (sites []*site) {
	for _, s := range c.port.stations {
		if s != nil && s.sites[c.id] != nil {
			sites = append(sites, s.sites[c.id])
		}
	}
	return sites
}
