package mxn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"weft/machine/sim"
)

var errOutside = errors.New("this program is not a node of the port's machine, so it cannot ask the others")

// Register adds a data object whose cells are all zero. Called on a node, it waits for the machine's first node, which keeps the names.
func (port *Port) Register(spec DataSpec) (*Data, error) {
	spec.Type, spec.Access, spec.Nodes = cmp.Or(spec.Type, Float64), cmp.Or(spec.Access, ReadWrite), slices.Clone(spec.Nodes)
	if spec.Name == "" || spec.Layout == nil {
		return nil, errors.New("a data object needs a name and a layout")
	}
	a := port.actor(port.world.Current(), nil)
	// The directory words a disagreement, since it knows who came first.
	if old := a.find(spec.Name); old != nil && (!spec.Collective || !old.spec.Collective) {
		return nil, errTaken(spec.Name)
	} else if old != nil && old.spec.equal(spec) {
		return old, nil
	}
	if err := port.check(spec); err != nil {
		return nil, fmt.Errorf("%q: %w", spec.Name, err)
	}
	if a.scripted && port.apart && (!spec.Collective || a.id == scriptID) {
		return a.registerAlike(spec), nil
	}
	offered := port.intern(a.newID(), spec, a.scripted)
	var q *query
	a.do(0, func() { q = a.ask(directoryID, message{Enrol: new(offered.form())}, nil) })
	d, err := a.awaitObject(q, fmt.Sprintf("%s to register %q", port.nodeName(directoryID), spec.Name), sim.Never)
	if d != offered {
		delete(port.objects, offered.id)
	}
	if err == nil {
		a.remember(d)
	}
	return d, err
}

func errTaken(name string) error {
	return fmt.Errorf("%q is already registered; if every rank registers it, make the call collective", name)
}

// registerAlike is for a main script that runs in every program. It does not wait, since that would start the script's processes.
func (a actor) registerAlike(spec DataSpec) *Data {
	port := a.port
	port.registrations[spec.Name]++
	d := port.intern(idOf("set-up", spec.Name, port.registrations[spec.Name], *spec.form(true)), spec, true)
	a.remember(d)
	a.do(0, func() { a.ask(directoryID, message{Enrol: new(d.form())}, a.failOnError) })
	return d
}

// failOnError takes the answer to a call that has long returned.
func (s *station) failOnError(a *answer) {
	if a.Error != "" {
		s.port.world.Fail(a.err())
	}
}

// remember keeps an object's name wherever the news of its end is sure to arrive.
func (a actor) remember(d *Data) {
	if a.scripted && d.setUp {
		d.own, a.port.known[d.spec.Name] = a.port.apart, d
	}
	if d.ranks().partsOn[a.id] != nil && a.retired[d.id] == "" {
		a.objects[d.spec.Name] = d
	}
}

// find looks a name up without asking.
func (a actor) find(name string) *Data {
	for _, d := range []*Data{a.objects[name], a.port.known[name]} {
		if d != nil && a.checkRegistered(d) == nil {
			return d
		}
	}
	return nil
}

// awaitObject returns the one object of an answer. The error is errGone if there is none.
func (a actor) awaitObject(q *query, what string, deadline sim.Time) (*Data, error) {
	reply, err := a.await(q, what, deadline)
	if err != nil {
		return nil, err
	}
	if len(reply.Objects) == 0 {
		return nil, errGone
	}
	return a.port.objectOf(reply.Objects[0])
}

func (a actor) consult(question lookup) *query {
	q := a.seeking[question]
	if q == nil {
		a.peek(func() {
			q = a.ask(directoryID, message{Lookup: &question}, func(*answer) { delete(a.seeking, question) })
			if question.Wait {
				a.seeking[question] = q
			}
		})
	}
	return q
}

// Find returns the data object with the given name, or nil. A node asks the machine's first node, and waits
// for the answer, unless it has registered a rank of the object itself or the main script has registered it.
func (port *Port) Find(name string) *Data {
	a := port.actor(port.world.Current(), nil)
	if d := a.find(name); d != nil {
		return d
	}
	d, err := a.awaitObject(a.consult(lookup{Name: name}), fmt.Sprintf("%s to look up %q", port.nodeName(directoryID), name), sim.Never)
	if err != nil && !errors.Is(err, errGone) && !errors.Is(err, errOutside) {
		panic(sim.Unwind{Err: err})
	}
	if d == nil || a.checkRegistered(d) != nil {
		return nil
	}
	return d
}

// Await blocks p, the current process, until an object has been registered with the given name. It may return sim.ErrTimeout.
func (port *Port) Await(p *sim.Process, name string, deadline sim.Time) (*Data, error) {
	a := port.actor(p, nil)
	if d := a.find(name); d != nil {
		return d, nil
	}
	for {
		what := fmt.Sprintf("an object named %q to be registered with the MxN port of %s", name, port.nodeName(directoryID))
		if d, err := a.awaitObject(a.consult(lookup{Name: name, Wait: true}), what, deadline); !errors.Is(err, errGone) {
			return d, err
		}
		if a.allSeeing() {
			port.overtake(func(conn id) bool { return conn == 0 })
		}
	}
}

// List returns the registered data objects, oldest first. A node asks the machine's first node, and waits for the answer.
func (port *Port) List() []*Data {
	a := port.actor(port.world.Current(), nil)
	reply, err := a.await(a.consult(lookup{All: true}), port.nodeName(directoryID)+" to list the MxN objects", sim.Never)
	if err != nil {
		panic(sim.Unwind{Err: err})
	}
	var list []*Data
	for _, form := range reply.Objects {
		if a.retired[form.ID] != "" {
			continue
		}
		if d, err := port.objectOf(form); err == nil {
			list = append(list, d)
		} else if !errors.Is(err, errGone) {
			panic(sim.Unwind{Err: err})
		}
	}
	return list
}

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
	if a.checkRegistered(d) != nil {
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
			a.tell(directoryID, message{Strike: &strike{Object: d.id}})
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
			s.ask(directoryID, message{Strike: struck}, func(*answer) { done() })
		})
		return
	}
	missing := 2
	heard := func() {
		if missing--; missing == 0 {
			done()
		}
	}
	s.ask(directoryID, message{Strike: struck}, func(*answer) { heard() })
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
		if port.known[d.spec.Name] == d && (alike || !d.own) {
			delete(port.known, d.spec.Name)
		}
	}
}
