package mxn

import (
	"fmt"
	"slices"
)

// A directory is the names of a port's objects. The machine's first node keeps it.
type directory struct {
	station *station
	entries []*entry // oldest first
	byName  map[string]*entry
	struck  map[id]*objectForm // with the successors of those that were rebalanced
	waiting []envelope
}

type entry struct {
	object    *Data
	registrar int
}

func newDirectory(s *station) *directory {
	return &directory{station: s, byName: map[string]*entry{}, struck: map[id]*objectForm{}}
}

func (dir *directory) receive(e envelope) error {
	reply := dir.station.replyTo(e)
	switch {
	case e.Lookup != nil:
		if !dir.answer(e) {
			dir.waiting = append(dir.waiting, e)
		}
		return nil
	case e.Enrol != nil:
		if d, err := dir.enrol(*e.Enrol, e.from); err != nil {
			reply(refusal(err))
		} else {
			reply(&answer{Objects: []objectForm{d}})
		}
	default:
		if err := dir.strike(e.Strike, e.from); err != nil {
			return err
		}
		reply(&answer{})
	}
	dir.waiting = slices.DeleteFunc(dir.waiting, dir.answer)
	return nil
}

func (dir *directory) enrol(form objectForm, from int) (objectForm, error) {
	port, old := dir.station.port, dir.byName[form.Name]
	if _, gone := dir.struck[form.ID]; gone || old != nil && old.object.id == form.ID {
		return objectForm{ID: form.ID, Name: form.Name}, nil // another program's main script was here first
	}
	d, err := port.objectOf(form)
	if err != nil {
		return form, err
	}
	if old == nil {
		dir.byName[form.Name] = &entry{d, from}
		dir.entries = append(dir.entries, dir.byName[form.Name])
		return objectForm{ID: form.ID, Name: form.Name}, nil
	}
	if !d.own {
		delete(port.objects, d.id)
	}
	together, difference := d.spec.Collective && old.object.spec.Collective, old.object.spec.difference(d.spec)
	switch {
	case difference != "" && (together || port.apart && d.setUp && old.object.setUp):
		return form, fmt.Errorf("the ranks that register %q describe it differently: %s and %s give different %s",
			form.Name, port.nodeName(old.registrar), port.nodeName(from), difference)
	case !together:
		return form, errTaken(form.Name)
	}
	return old.object.form(), nil
}

func (dir *directory) strike(news *strike, from int) error {
	if _, gone := dir.struck[news.Object]; gone {
		return nil
	}
	dir.struck[news.Object] = news.Successor
	i := slices.IndexFunc(dir.entries, func(e *entry) bool { return e.object.id == news.Object })
	if i < 0 {
		return nil
	}
	if old := dir.entries[i]; news.Successor == nil {
		delete(dir.byName, old.object.spec.Name)
		dir.entries = slices.Delete(dir.entries, i, i+1)
		return nil
	}
	d, err := dir.station.port.objectOf(*news.Successor)
	if err == nil {
		*dir.entries[i] = entry{d, from}
	}
	return err
}

// answer reports false if the question must wait.
func (dir *directory) answer(e envelope) bool {
	question, reply := e.Lookup, &answer{}
	switch successor, gone := dir.struck[question.After]; {
	case question.All:
		for _, entry := range dir.entries {
			reply.Objects = append(reply.Objects, entry.object.form())
		}
	case question.After != 0 && !gone:
		return false
	case successor != nil:
		reply.Objects = []objectForm{*successor}
	case question.After != 0:
	case dir.byName[question.Name] != nil:
		reply.Objects = []objectForm{dir.byName[question.Name].object.form()}
	case question.Wait:
		return false
	}
	dir.station.replyTo(e)(reply)
	return true
}
