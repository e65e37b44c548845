package mxn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"weft/machine/fabric"
	"weft/machine/sim"
)

// Rebalance moves the object to another layout of the same elements, on the given nodes or, with nil, on those that it has.
// It returns the object that takes this one's place, with its name, elements, iteration, time and connections. Ghost cells start at zero.
//
// Every rank calls it with its part, between two iterations and after the same transfers, and all wait until the elements
// have moved. A process on no node may call it for all of them, with a nil part. Nodes that join use [Data.Successor].
// An object in place arrives in cells of the port's, which [Part.Storage] returns until the caller sets its own.
func (d *Data) Rebalance(p *sim.Process, by *Part, layout *Layout, nodes []*fabric.Node) (*Data, error) {
	a, spec := d.port.actor(p, by), d.spec
	if spec.Layout = layout; nodes != nil {
		spec.Nodes = slices.Clone(nodes)
	}
	parts, err := d.rebalancers(a, by, spec)
	if err != nil {
		return nil, err
	}
	var next *Data
	switch {
	case a.leftOut():
		next = d.port.intern(a.newID(), spec, true)
		next.born = d.born
	case len(parts) == 0:
		next, err = d.Successor(p, sim.Never)
	default:
		next, err = d.move(a, parts, spec)
	}
	if err != nil {
		return nil, err
	}
	if a.scripted && by == nil {
		d.struck, d.lineage = rebalanced, cmp.Or(d.lineage, &lineage{})
		d.lineage.latest, next.lineage = next, d.lineage
	}
	a.remember(next)
	return next, nil
}

// rebalancers checks a call to rebalance, and returns the parts that it is for.
func (d *Data) rebalancers(a actor, by *Part, spec DataSpec) ([]*Part, error) {
	parts := slices.DeleteFunc(slices.Clone(d.ranks().parts), func(part *Part) bool { return part.station == nil || by != nil && part != by })
	switch {
	case spec.Layout == nil:
		return nil, errors.New("rebalancing needs a layout")
	case by != nil:
		if err := cmp.Or(by.checkOwner(d), by.checkCaller(a)); err != nil {
			return nil, err
		}
	case !a.scripted:
		return nil, fmt.Errorf("every rank of %q must take part in rebalancing it; say by which part", d.spec.Name)
	}
	// A main script with no ranks here may come to the call after the others have finished it.
	if err := a.checkRegistered(d); err != nil && (len(parts) > 0 || d.struck != "") {
		return nil, err
	}
	if err := cmp.Or(d.port.check(spec), sameElements(d.spec.Layout, spec.Layout)); err != nil {
		return nil, fmt.Errorf("%q cannot be rebalanced: %w", d.spec.Name, err)
	}
	for _, part := range parts {
		if part.open {
			return nil, part.errOpen()
		} else if err := part.checkSettled(); err != nil {
			return nil, err
		} else if err := part.checkStorage(); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func (d *Data) move(a actor, parts []*Part, spec DataSpec) (*Data, error) {
	port := d.port
	if a.allSeeing() {
		port.overtake(func(id) bool { return true })
	}
	for _, part := range parts {
		for slices.ContainsFunc(part.members, func(m *member) bool { return m.calls > 0 }) {
			part.waiters.Wait(a.process, sim.Because(fmt.Sprintf("the control calls of %v to take effect", part)), sim.Never)
		}
	}
	offered := port.intern(a.newID(), spec, d.setUp && a.scripted)
	var q *query
	a.do(0, func() {
		for _, part := range parts {
			part.moving = true
			q = part.join(0, &call{
				Verb: toRebalance, What: "rebalance", Objects: []objectForm{d.form(), offered.form()},
				Clock: &clock{part.iteration, part.time, part.timed}, Standings: part.standings(),
			}, nil, func(*answer) { part.moving = false })
		}
	})
	next, err := a.awaitObject(q, fmt.Sprintf("every rank of %q to rebalance it", d.spec.Name), sim.Never)
	if next != offered {
		delete(port.objects, offered.id)
	}
	return next, err
}

// Successor blocks p, the current process, until the object has been rebalanced, and returns the one that took its place.
// It may return sim.ErrTimeout, or ErrReleased if the object was unregistered instead.
func (d *Data) Successor(p *sim.Process, deadline sim.Time) (*Data, error) {
	a, after := d.port.actor(p, nil), d.id
	for {
		reply, err := a.await(a.consult(lookup{After: after, Wait: true}), fmt.Sprintf("%q to be rebalanced", d.spec.Name), deadline)
		if err != nil {
			return nil, err
		} else if len(reply.Objects) == 0 {
			return nil, ErrReleased
		}
		next, err := d.port.objectOf(reply.Objects[0])
		if !errors.Is(err, errGone) {
			return next, err
		}
		after = reply.Objects[0].ID
	}
}

// A lineage joins the objects that the main script has rebalanced one into the next, without keeping those in between.
type lineage struct{ latest *Data }

func (d *Data) latest() *Data {
	if d.lineage != nil {
		return d.lineage.latest
	}
	return d
}

func (port *Port) successorsDiffer(first, k *call) string {
	if offered := k.Objects[1].ID; port.objects[offered] == nil && offered != first.Objects[1].ID {
		defer delete(port.objects, offered) // only the first caller's is used
	}
	objects, err := port.pairOf([]objectForm{first.Objects[1], k.Objects[1]})
	if err != nil {
		return "objects: " + err.Error()
	}
	return objects[0].spec.difference(objects[1].spec)
}

// rebound returns a course's objects and schedule with one object replaced.
func (c *course) rebound(old id, next *Data) (objects [2]*Data, s *Schedule, err error) {
	objects = c.objects
	var layouts [2]*Layout
	for i, d := range objects {
		if d.id == old {
			objects[i], layouts[i] = next, next.spec.Layout
			if c.plan.renumbers(side(i), next.spec.Layout) {
				return objects, nil, errRenumbered
			}
		}
	}
	s, err = (&Schedule{c.plan}).Extrapolate(layouts[source], layouts[destination])
	return objects, s, err
}

var errRenumbered = errors.New("elements are paired by their numbers, which the new layout would change; keep its order and its shape, or connect again afterwards")

// renumbers says whether the plan would pair other elements with the given layout on one side.
// A list goes by linear indices, which depend on the order, or by ids, whose meaning depends on there being a shape.
func (p *plan) renumbers(s side, next *Layout) bool {
	old, listed := p.layouts[s], p.coupling.From.IDs != nil || p.coupling.To.IDs != nil
	return listed && (old.shapeless() != next.shapeless() || len(old.shape) > 1 && old.order != next.order)
}

// rebalance is the keeper's share, once every rank has called. The elements move first, then each
// connection's chair puts the new ranks in the place of the old, and last the name passes on.
func (s *station) rebalance(m *meeting) {
	objects, err := s.port.pairOf(m.first.Objects)
	if err == nil {
		err = s.checkRebalance(objects[0], objects[1], m.standings)
	}
	if err != nil {
		m.conclude(refusal(fmt.Errorf("%q cannot be rebalanced: %w", m.first.By.Name, err)))
		return
	}
	old, next := objects[0], objects[1]
	news := &adoption{[2]objectForm(m.first.Objects), m.clock}
	s.askEach(union(old.ranks().nodes, next.ranks().nodes), message{Adopt: news}, nil, func([]*answer) {
		s.rebindEach(s.sitesOf(old), m.first.Objects, nil, func(marks []mark) {
			s.announceRetirement(old, &retirement{Object: old.id, Rebalanced: true, After: marks}, next, func() {
				m.conclude(&answer{Objects: m.first.Objects[1:]})
			})
		})
	})
}

func (s *station) checkRebalance(old, next *Data, standings []standing) error {
	if err := s.checkRegistered(old); err != nil {
		return err
	}
	if _, err := next.routingFrom(old); err != nil {
		return err
	}
	for _, at := range s.sitesOf(old) {
		objects, schedule, err := at.course().rebound(old.id, next)
		if err == nil {
			_, err = planFor(schedule, objects[source], objects[destination])
		}
		if err == nil {
			_, err = commonProgress(slices.DeleteFunc(slices.Clone(standings), func(st standing) bool { return st.Conn != at.id }))
		}
		if err != nil {
			return fmt.Errorf("on connection %q, %w", at.conn.name, err)
		}
	}
	return nil
}

func (s *station) rebindEach(sites []*site, change []objectForm, marks []mark, done func([]mark)) {
	if len(sites) == 0 {
		done(marks)
		return
	}
	at, next := sites[0], func(a *answer) {
		if s.failOnError(a); a.Orders > 0 {
			marks = append(marks, mark{sites[0].id, a.Orders})
		}
		s.rebindEach(sites[1:], change, marks, done)
	}
	if at.released {
		next(&answer{Released: true})
	} else {
		at.submitTo(at.conn.chair, &call{Verb: toRebind, Objects: change}, next)
	}
}
