package mxn

import (
	"fmt"
	"maps"
	"slices"

	"weft/machine/sim"
)

// Release ends the connection and frees every rank that waits on it, as the news reaches its node.
// In a collective call each rank leaves as it calls, and the connection ends with the last.
func (c *Connection) Release(p *sim.Process, by *Part) error {
	if by == nil {
		c.release(c.port.actor(p, nil))
		return nil
	}
	a, err := c.begin(p, by)
	if err != nil {
		return err
	}
	k := &call{Verb: toRelease, What: fmt.Sprintf("release %q", c.name)}
	var q *query
	a.do(c.id, func() {
		members := by.membersOf(a.site(c.id))
		for _, m := range members {
			m.left, k.Standings = true, append(k.Standings, m.standing())
		}
		q = by.join(c.id, k, c, func(reply *answer) {
			for _, m := range members {
				m.left = m.left && (!reply.Differs || m.site.released)
			}
		})
		by.advance()
	})
	_, err = a.await(q, fmt.Sprintf("%s to answer the call to %s", c.port.nodeName(by.data.keeper()), k.What), sim.Never)
	return err
}

func (c *Connection) release(a actor) {
	if a.allSeeing() {
		c.releaseAtOnce(a)
		return
	}
	a.do(c.id, func() {
		at := a.site(c.id)
		if at.released {
			return
		}
		at.conn = c
		at.announceRelease(at.knownEnded(), c.setUpBy(a, nil))
		at.release(round{})
	})
}

// releaseAtOnce is for the set-up of a simulation, which can see that a source lacks only acknowledgements.
func (c *Connection) releaseAtOnce(a actor) {
	a.do(c.id, func() {
		sites := c.sites()
		for _, at := range sites {
			for _, m := range at.members[source] {
				if m.job != nil {
					m.job.foreseeAcks()
				}
			}
		}
		ended := round{Number: sum(tallies(sites)).ended}
		for _, at := range sites {
			at.release(ended)
		}
		c.struck = true
		c.forget()
	})
}

// announceRelease goes straight to every node, so that it frees their ranks whichever others are down.
// A main script that several programs run tells only the nodes that do not run it.
func (at *site) announceRelease(through round, alike bool) {
	conn := at.conn
	objects := conn.objects
	if at.chair != nil {
		objects = at.chair.course().objects
	} else if at.hasRanks() {
		objects = at.course().objects
	}
	plain := &release{Through: through, Objects: [2]id{objects[source].id, objects[destination].id}}
	tell := func(nodes []int, news *release) {
		for _, node := range nodes {
			if node != at.station.id {
				at.tell(node, message{Release: news, Free: alike})
			}
		}
	}
	nodes := union(union(objects[source].ranks().nodes, objects[destination].ranks().nodes), []int{conn.chair})
	if !conn.alike {
		tell(nodes, plain)
		return
	}
	scripts := scriptNodes(conn.objects)
	strangers := union(scripts, nodes)[len(scripts):]
	if tell(strangers, plain); !alike {
		tell(union(strangers, at.station.port.allNodes())[len(strangers):], &release{Through: through, Objects: plain.Objects, SetUps: at.setUps})
	}
}

func (at *site) hearRelease(e envelope) {
	news := e.Release
	if at.setUps < news.SetUps { // the main script here has yet to make calls that came before
		at.park(e)
		return
	}
	if at.chair != nil {
		if objects := at.chair.course().objects; news.Objects != [2]id{objects[source].id, objects[destination].id} {
			at.announceRelease(news.Through, false) // the sender does not know of a rebalancing
		}
	}
	at.release(news.Through)
}

// release ends the connection on this node. It keeps only what totals and late messages need.
func (at *site) release(through round) {
	if at.released {
		return
	}
	if known := at.knownEnded(); through.before(known) {
		through = known
	}
	s, members, final := at.station, at.everyMember(), at.tally()
	at.released, at.final, at.members = true, &final, [2][]*member{}
	at.ended = max(at.ended, through.Number)
	for _, m := range members {
		m.dismiss(through)
	}
	for _, m := range members {
		m.part.advance()
	}
	if at.chair != nil {
		at.chair.adjourn()
	}
	for _, ticket := range slices.Sorted(maps.Keys(s.queries)) {
		if q := s.queries[ticket]; q != nil && q.void == at {
			s.resolve(ticket, &answer{Released: true})
		}
	}
	s.adjournSetUps(at)
	at.answerProbes(true)
	at.unpark()
	at.waiters.WakeAll()
	for _, l := range s.port.lookouts {
		l.released = l.released || l.transfer.conn.id == at.id
	}
	if at.conn != nil && (s.port.apart || at.conn.chair == s.id) {
		at.conn.forget()
	}
	at.conn, at.chair, at.polled, at.watched, at.timetable = nil, nil, nil, nil, timetable{terms: at.terms}
}
