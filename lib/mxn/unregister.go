package mxn

import (
	"fmt"
	"slices"

	"weft/machine/sim"
)

// Unregister releases the object's connections and frees its name. A
// collective call does so when the last rank makes it. The parts keep their elements.
func (d *Data) Unregister(by *Part) error {
	p := d.port.world.Current()
	a := d.port.actor(p, by)
	if by != nil {
		if err := by.checkOwner(d); err != nil {
			return err
		}
		var q *query
		a.do(0, func() {
			q = by.join(0, &call{Verb: toUnregister, What: "unregister", Standings: by.standings()}, nil, nil)
		})
		_, err := a.await(q, d.keeperTo("unregister"), sim.Never)
		return err
	}
	if d.struck != "" || a.retired[d.id] != "" {
		return nil
	}
	news := &retirement{Object: d.id}
	if a.allSeeing() {
		for _, at := range d.port.stations[d.keeper()].sitesOf(d) {
			at.conn.releaseAtOnce(a)
		}
	}
	a.do(0, func() {
		if a.scripted && d.own {
			a.retire(d.id, news, true)
			a.tell(a.directoryNode(), message{Strike: &strike{Object: d.id}})
			return
		}
		for _, at := range a.sitesOf(d) {
			at.announceRelease(at.knownEnded(), false)
		}
		a.retire(d.id, news, false)
		a.announceRetirement(d, news, nil, func() {})
	})
	if a.scripted {
		d.struck = unregistered
	}
	return nil
}

func (d *Data) keeperTo(what string) string {
	return fmt.Sprintf("%s to answer the call to %s %q", d.port.nodeName(d.keeper()), what, d.spec.Name)
}

// sitesOf lists the station's connections from or to an object.
func (s *station) sitesOf(d *Data) (sites []*site) {
	if parts := d.ranks().partsOn[s.id]; parts != nil {
		for _, m := range parts[0].members {
			if !slices.Contains(sites, m.site) {
				sites = append(sites, m.site)
			}
		}
	}
	return sites
}

// announceRetirement tells all who may know an object that it is gone. It calls done when its nodes,
// those of its successor if it has one, and the directory have heard.
func (s *station) announceRetirement(d *Data, news *retirement, successor *Data, done func()) {
	hosts, struck := d.ranks().nodes, &strike{Object: d.id}
	if successor != nil {
		hosts, struck.Successor = union(hosts, successor.ranks().nodes), new(successor.form())
	}
	tellOthers := func() {
		if d.setUp && !s.port.instant {
			for _, node := range union(hosts, s.port.allNodes())[len(hosts):] {
				s.tell(node, message{Retire: &retirement{Object: d.id, Rebalanced: news.Rebalanced}})
			}
		}
	}
	if successor != nil { // nobody may find it before its ranks are connected
		s.askEach(hosts, message{Retire: news}, nil, func([]*answer) {
			tellOthers()
			s.enquire(message{Strike: struck}, func(*answer) { done() })
		})
		return
	}
	missing := 2
	heard := func() {
		if missing--; missing == 0 {
			done()
		}
	}
	s.enquire(message{Strike: struck}, func(*answer) { heard() })
	s.askEach(hosts, message{Retire: news}, nil, func([]*answer) { heard() })
	tellOthers()
}

// union lists the nodes of a, and then those of b that are new.
func union(a, b []int) []int {
	has := make(map[int]bool, len(a))
	for _, node := range a {
		has[node] = true
	}
	return append(slices.Clip(a), slices.DeleteFunc(slices.Clone(b), func(node int) bool { return has[node] })...)
}

func (s *station) hearRetirement(e envelope) {
	for _, m := range e.Retire.After {
		if at := s.site(m.Conn); !at.released && at.orders < m.Orders {
			at.park(e)
			return
		}
	}
	s.retire(e.Retire.Object, e.Retire, false)
	s.replyTo(e)(&answer{})
}

// retire ends an object on this node. alike says that every program's main script does the same.
func (s *station) retire(object id, news *retirement, alike bool) {
	if s.retired[object] != "" {
		return
	}
	port, fate := s.port, unregistered
	if news.Rebalanced {
		fate = rebalanced
	}
	if s.retired[object] = fate; !port.apart {
		port.self.retired[object] = fate
	}
	d := port.objects[object]
	if d == nil {
		return
	}
	for _, at := range s.sitesOf(d) {
		through := at.knownEnded()
		if i := slices.IndexFunc(news.Slowest, func(st standing) bool { return st.Conn == at.id }); i >= 0 {
			through = news.Slowest[i].Through
		}
		if s.id == d.keeper() {
			at.announceRelease(through, alike && at.conn.alike)
		}
		at.release(through)
	}
	for _, part := range d.partsOn[s.id] {
		part.interrupted = part.interrupted || part.served < part.wanted
		if part.review(); news.Rebalanced {
			part.content, part.vacated = content{}, true
		}
	}
	if s.objects[d.spec.Name] == d {
		delete(s.objects, d.spec.Name)
	}
	if d.partsOn[s.id] != nil {
		d.hosts--
	}
	if d.hosts == 0 {
		delete(port.objects, object)
		if port.known[d.spec.Name] == d {
			delete(port.known, d.spec.Name)
		}
	}
}
