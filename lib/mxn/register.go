package mxn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"weft/machine/sim"
)

var errOutside = errors.New("this program is not a node of the port's machine, so it cannot ask the others")

// Register adds a data object whose cells are all zero. Called on a node, it waits for the node that keeps the names.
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
	if port.checked.Layout == nil || !port.checked.equal(spec) {
		if err := port.check(spec); err != nil {
			return nil, fmt.Errorf("%q: %w", spec.Name, err)
		}
		port.checked = spec
	}
	if a.scripted && port.apart && (!spec.Collective || a.leftOut()) {
		return a.registerAlike(spec), nil
	}
	offered := port.intern(a.newID(), spec, a.scripted)
	var q *query
	a.do(0, func() { q = a.enquire(message{Enrol: new(offered.form())}, nil) })
	d, err := a.awaitObject(q, fmt.Sprintf("%s to register %q", port.directory.nodeName(), spec.Name), sim.Never)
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
	a.do(0, func() { a.enquire(message{Enrol: new(d.form())}, a.failOnError) })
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
			q = a.enquire(message{Lookup: &question}, func(*answer) { delete(a.seeking, question) })
			if question.Wait {
				a.seeking[question] = q
			}
		})
	}
	return q
}

// Find returns the data object with the given name, or nil. A node asks the one that keeps the names, and waits
// for the answer, unless it has registered a rank of the object itself or the main script has registered it.
func (port *Port) Find(name string) *Data {
	a := port.actor(port.world.Current(), nil)
	if d := a.find(name); d != nil {
		return d
	}
	d, err := a.awaitObject(a.consult(lookup{Name: name}), fmt.Sprintf("%s to look up %q", port.directory.nodeName(), name), sim.Never)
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
		q := a.consult(lookup{Name: name, Wait: true})
		what := fmt.Sprintf("an object named %q to be registered with the MxN port of %s", name, port.directory.nodeName())
		reply, err := a.await(q, what, deadline)
		if errors.Is(err, sim.ErrTimeout) && port.apart && a.firstEnquiry != q && a.firstEnquiry.answer == nil {
			port.note("mxn: %s", port.directory.missing())
		}
		if err != nil || len(reply.Objects) == 0 {
			return nil, cmp.Or(err, errMalformed)
		}
		found := reply.Objects[0]
		if a.retired[found.ID] == "" {
			if d, err := port.objectOf(found); !errors.Is(err, errGone) {
				return d, err
			}
		}
		// The directory has yet to hear that this one is gone.
		if _, err := a.await(a.consult(lookup{After: found.ID, Wait: true}), what, deadline); err != nil {
			return nil, err
		}
	}
}

// List returns the registered data objects, oldest first. A node asks the one that keeps the names, and waits for the answer.
func (port *Port) List() []*Data {
	a := port.actor(port.world.Current(), nil)
	if a.leftOut() {
		return slices.SortedFunc(maps.Values(port.known), func(a, b *Data) int { return a.born - b.born })
	}
	reply, err := a.await(a.consult(lookup{All: true}), port.directory.nodeName()+" to list the MxN objects", sim.Never)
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
