package mxn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"weft/machine/sim"
)

// ConnectionSpec describes a connection.
type ConnectionSpec struct {
	Name     string // for reports; by default it is made from the objects' names
	From, To *Data  // the same object, for a halo
	Terms    Terms
}

// Connect makes a connection. It moves no data until a transfer is requested.
// Called on a node, it waits for an answer from every node of both cohorts; after
// sim.ErrTimeout or ErrReleased there is no connection.
func (port *Port) Connect(p *sim.Process, by *Part, spec ConnectionSpec, deadline sim.Time) (*Connection, error) {
	a, terms, objects := port.actor(p, by), spec.Terms.withDefaults(), [2]*Data{spec.From, spec.To}
	if err := cmp.Or(terms.check(), a.checkPair(spec.From, spec.To)); err != nil {
		return nil, err
	}
	k := &call{
		Verb: toConnect, What: fmt.Sprintf("connect %q to %q %s", spec.From.spec.Name, spec.To.spec.Name, terms.text()),
		Name: spec.Name, Terms: terms.form(), OwnPlan: terms.Schedule != nil,
		Objects: []objectForm{spec.From.form(), spec.To.form()}, Maker: &maker{Name: p.Name()},
	}
	if !a.allSeeing() {
		k.Maker.Node, k.Maker.Process = a.id, p.ID()
	}
	var name id
	alike := by == nil && a.scripted && port.apart
	switch {
	case by != nil:
		if err := by.checkSide(a, [2]id{spec.From.id, spec.To.id}); err != nil {
			return nil, err
		}
		name = idOf("collective", by.data.id, by.calls, k.What)
	case alike:
		name = idOf("set-up", spec.From.id, spec.To.id, port.scripted[[2]id{spec.From.id, spec.To.id}])
	default:
		name = a.newID()
	}
	c, plan, err := a.draft(name, spec)
	if err != nil {
		return nil, err
	}
	if k.Plan = new(c.offer(plan)); alike {
		return c, c.connectAlike(a, k)
	}
	var q *query
	at := a.site(c.id)
	a.do(c.id, func() {
		if by != nil {
			q = by.join(c.id, k, c, nil)
		} else {
			q = at.submitTo(c.chair, k, func(*answer) {})
		}
	})
	reply, err := a.await(q, fmt.Sprintf("the nodes of connection %q to answer", cmp.Or(c.name, spec.Name, plainName(objects))), deadline)
	if errors.Is(err, sim.ErrTimeout) {
		c.release(a)
	}
	if at.released && (port.apart || port.stations[c.chair].site(c.id).released) {
		defer c.forget()
	}
	if err != nil {
		return nil, err
	}
	c.christen(reply.Name)
	c.terms = terms.form().terms()
	return c, nil
}

// draft returns the handle and the plan of a connection that is about to be made.
func (a actor) draft(name id, spec ConnectionSpec) (*Connection, *plan, error) {
	port := a.port
	if old := port.names[cmp.Or(spec.Name, plainName([2]*Data{spec.From, spec.To}))]; old != nil && a.allSeeing() {
		port.overtake(func(conn id) bool { return conn == old.id }) // a node may have released it
	}
	c := port.connections[name]
	if old := port.names[spec.Name]; a.scripted && old != nil && old != c {
		return nil, nil, errNamed(spec.Name)
	}
	if c != nil && c.plain != nil && spec.Terms.Schedule == nil {
		return c, c.plain, nil
	}
	plan, err := planFor(spec.Terms.Schedule, spec.From, spec.To)
	if err != nil {
		return nil, nil, err
	}
	if c == nil {
		c = port.newConnection(name, [2]*Data{spec.From, spec.To}, spec.To.keeper())
	}
	if spec.Terms.Schedule == nil {
		c.plain = plan
	}
	return c, plan, nil
}

// connectAlike is for a main script that runs in every program. Each makes its own share, and does not wait for the others.
func (c *Connection) connectAlike(a actor, k *call) error {
	first, err := c.courseOf(&courseForm{First: 1, Plan: *k.Plan, Order: k.Terms.Order}, c.objects)
	if err != nil {
		return err
	}
	c.port.scripted[[2]id{c.objects[source].id, c.objects[destination].id}]++
	c.alike, c.terms = true, k.Terms.terms()
	c.christen(cmp.Or(k.Name, freeName(plainName(c.objects), c.port.names)))
	k.Name = c.name
	a.do(c.id, func() {
		if at := a.site(c.id); !at.released && at.course() == nil && slices.Contains(first.nodes, a.id) {
			at.open(c, first)
		}
		c.send(a, nil, k, a.failOnError)
	})
	return nil
}

// scriptNodes lists the nodes of those of two objects that this program's main script has registered.
func scriptNodes(objects [2]*Data) (nodes []int) {
	for _, d := range objects {
		if d = d.latest(); d.own {
			nodes = union(nodes, d.ranks().nodes)
		}
	}
	return nodes
}

func (port *Port) newConnection(name id, objects [2]*Data, chair int) *Connection {
	port.born++
	c := &Connection{
		port: port, id: name, born: port.born, objects: objects, chair: chair,
		offers: map[id]*offer{}, courses: map[int]*course{},
	}
	port.connections[name] = c
	return c
}

// connectionOf returns the handle of a connection that a message names.
func (port *Port) connectionOf(name id, objects [2]*Data, chair int) (*Connection, error) {
	if c := port.connections[name]; c != nil {
		return c, nil
	} else if !port.apart {
		return nil, fmt.Errorf("connection %q %w", plainName(objects), errGone)
	}
	return port.newConnection(name, objects, chair), nil
}

func (c *Connection) christen(name string) {
	if c.name == "" {
		if c.name = name; c.port.names[name] == nil && c.port.connections[c.id] == c {
			c.port.names[name] = c
		}
	}
}

// forget lets go of a released connection.
func (c *Connection) forget() {
	if c.port.connections[c.id] == c {
		delete(c.port.connections, c.id)
	}
	if c.port.names[c.name] == c {
		delete(c.port.names, c.name)
	}
}

// refer names a plan for a message.
func (port *Port) refer(p *plan) planRef {
	ref := planRef{ID: p.id()}
	if port.apart {
		ref.Plan = p.encode()
	}
	return ref
}

// An offer is a plan that calls on their way to the chair have named.
type offer struct {
	plan  *plan
	calls int
}

// offer is refer for a call, whose plan the chair can find until it is withdrawn.
func (c *Connection) offer(p *plan) planRef {
	ref := c.port.refer(p)
	if c.offers[ref.ID] == nil {
		c.offers[ref.ID] = &offer{plan: p}
	}
	c.offers[ref.ID].calls++
	return ref
}

func (c *Connection) withdraw(name id) {
	if c.offers[name].calls--; c.offers[name].calls == 0 {
		delete(c.offers, name)
	}
}

func (c *Connection) planOf(ref planRef) (*plan, error) {
	if o := c.offers[ref.ID]; o != nil {
		return o.plan, nil
	}
	return decodePlan(ref.Plan)
}

func newCourse(epoch, first int, p *plan, order SendOrder, objects [2]*Data) *course {
	nodes := union(objects[source].ranks().nodes, objects[destination].ranks().nodes)
	return &course{routing: newRouting(p, order), epoch: epoch, first: first, order: order, objects: objects, nodes: nodes}
}

// share keeps a course for those of the nodes that are in this world, until they have had its order.
func (c *Connection) share(next *course, nodes []int) {
	for _, node := range nodes {
		if c.port.stations[node] != nil {
			c.courses[next.epoch] = next
			next.unheard++
		}
	}
}

// courseOf works a course out once for all the nodes of a world.
func (c *Connection) courseOf(form *courseForm, objects [2]*Data) (*course, error) {
	if c.courses[form.Epoch] == nil {
		p, err := c.planOf(form.Plan)
		if err == nil {
			p, err = planFor(&Schedule{p}, objects[source], objects[destination])
		}
		if err = cmp.Or(err, checkKinds(objects[source].spec, objects[destination].spec)); err != nil {
			return nil, err
		}
		c.courses[form.Epoch] = newCourse(form.Epoch, form.First, p, form.Order, objects)
	}
	return c.courses[form.Epoch], nil
}
