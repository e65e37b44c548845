package mxn

import (
	"cmp"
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
	spec.Terms = spec.Terms.withDefaults()
	if err := cmp.Or(spec.Terms.check(), port.checkPair(spec.From, spec.To)); err != nil {
		return nil, err
	}
	k := &call{}
	if by != nil {
		err := by.checkCaller(p, spec.From, spec.To)
		if err != nil {
			return nil, err
		}
		if k, err = by.join(fmt.Sprintf("connect %q to %q %s", spec.From.spec.Name, spec.To.spec.Name, spec.Terms.text())); err != nil {
			return nil, err
		}
	}
	if !k.acted {
		k.acted = true
		k.connection, k.err = port.connect(p, spec)
	}
	if k.err != nil {
		return nil, k.err
	}
	c := k.connection
	if s := spec.Terms.Schedule; s != nil && s.plan != nil {
		if given, err := planFor(s, spec.From, spec.To); err != nil || !given.equal(c.firstPlan) {
			return nil, fmt.Errorf("collective calls differ: %v gives another schedule than rank %d did", by, k.first.view.rank+1)
		}
	}
	if err := c.awaitAnswers(p, deadline); err != nil {
		return nil, err
	}
	return c, nil
}

func (port *Port) connect(p *sim.Process, spec ConnectionSpec) (*Connection, error) {
	name, err := port.nameFor(p, spec)
	if err != nil {
		return nil, err
	}
	plan, err := planFor(spec.Terms.Schedule, spec.From, spec.To)
	if err != nil {
		return nil, err
	}
	c := &Connection{port: port, name: name, maker: p, firstPlan: plan, firstRound: 1}
	sites := map[*station]*site{}
	for s, d := range []*Data{spec.From, spec.To} {
		c.ends[s].data = d
		for _, part := range d.parts {
			at := sites[part.station]
			if at == nil {
				at = &site{station: part.station}
				sites[part.station], c.sites = at, append(c.sites, at)
			}
			m := &member{conn: c, side: side(s), part: part, site: at}
			c.ends[s].members, at.members, part.members = append(c.ends[s].members, m), append(at.members, m), append(part.members, m)
		}
	}
	port.connections, port.names[name] = append(port.connections, c), c
	c.setTerms(nil, spec.Terms, plan)
	answer := func() {
		if c.unanswered--; c.unanswered == 0 {
			c.makers.WakeAll()
		}
	}
	if c.announce(p, answer) {
		c.unanswered = len(c.sites)
	}
	c.advance()
	return c, nil
}

func (port *Port) nameFor(p *sim.Process, spec ConnectionSpec) (string, error) {
	if spec.Name != "" {
		if port.names[spec.Name] != nil {
			return "", fmt.Errorf("there is already a connection named %q", spec.Name)
		}
		return spec.Name, nil
	}
	plain := spec.From.spec.Name + "->" + spec.To.spec.Name
	if c := port.names[plain]; c != nil && c.maker != p && c.hosts(p) && c.hosts(c.maker) {
		return "", fmt.Errorf("%s has already made %q; if every rank connects, say by which part; for a second connection, give a name", c.maker.Name(), plain)
	}
	name := plain
	for n := 2; port.names[name] != nil; n++ {
		name = fmt.Sprintf("%s#%d", plain, n)
	}
	return name, nil
}

func (c *Connection) hosts(p *sim.Process) bool {
	return slices.ContainsFunc(c.sites, func(s *site) bool { return s.station.node.Hosts(p) })
}

func (c *Connection) awaitAnswers(p *sim.Process, deadline sim.Time) error {
	if c.unanswered == 0 {
		return nil
	}
	if !c.released && !c.makers.Wait(p, sim.Because(fmt.Sprintf("the nodes of connection %q to answer", c.name)), deadline) {
		c.release()
		return sim.ErrTimeout
	}
	if c.unanswered > 0 {
		return ErrReleased
	}
	return nil
}
