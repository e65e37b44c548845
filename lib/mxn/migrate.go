package mxn

import "slices"

// What each node does with the elements of a rebalanced object, and with the transfers that its peers had begun.

func (d *Data) routingFrom(old *Data) (*routing, error) {
	if d.moving == nil {
		plan, err := planFor(nil, old, d)
		if err != nil {
			return nil, err
		}
		d.moving = newRouting(plan, Staggered)
	}
	return d.moving, nil
}

// An arrival is the elements of a rebalanced object on their way to one node.
type arrival struct {
	object  *Data // nil until the keeper's word has come
	early   []envelope
	missing map[[2]int]pair
	reply   func(*answer)
}

func (s *station) arrival(object id) *arrival {
	if s.arrivals[object] == nil {
		s.arrivals[object] = &arrival{missing: map[[2]int]pair{}}
	}
	return s.arrivals[object]
}

// adopt sends the elements of the old ranks here, and makes the new ranks ready for theirs.
func (s *station) adopt(e envelope) error {
	objects, err := s.port.pairOf(e.Adopt.Objects[:])
	if err != nil {
		return err
	}
	old, next, from := objects[0], objects[1], e.Adopt.Clock
	r, err := next.routingFrom(old)
	if err != nil {
		return err
	}
	if old.spec.Type != next.spec.Type || old.spec.SizesOnly != next.spec.SizesOnly || !r.plan.layouts[source].equal(old.spec.Layout) {
		return errMalformed
	}
	in := s.arrival(next.id)
	in.object, in.reply = next, s.replyTo(e)
	for _, part := range next.ranks().partsOn[s.id] {
		part.iteration, part.time, part.lastTime, part.timed = from.Iteration, from.Time, from.Time, from.Timed
		if next.spec.InPlace {
			part.allocate()
		}
		for _, q := range r.routes[destination][part.Rank()].legs {
			in.missing[q.ends] = q
		}
	}
	for _, part := range old.ranks().partsOn[s.id] {
		if err := part.checkStorage(); err != nil {
			return err
		}
		part.leaving = true
		route := &r.routes[source][part.Rank()]
		for turn := range route.legs {
			q := route.inTurn(turn)
			s.send(next.spec.Nodes[q.ends[destination]].ID,
				envelope{message: &message{Load: &load{next.id, q.ends}}, data: part.pack(r.plan, q), size: part.bytesOf(q)})
		}
	}
	for _, early := range in.early {
		s.port.soon.Push(posting{s.id, early})
	}
	in.early = nil
	s.checkArrival(in)
	return nil
}

func (s *station) unload(e envelope) error {
	in := s.arrival(e.Load.Successor)
	if in.object == nil {
		in.early = append(in.early, e)
		return nil
	}
	q, awaited := in.missing[e.Load.Ranks]
	if !awaited {
		return errMalformed
	}
	if err := new(intake).unpack(in.object.parts[q.ends[destination]], in.object.moving.plan, q, e.data); err != nil {
		return err
	}
	delete(in.missing, q.ends)
	s.checkArrival(in)
	return nil
}

func (s *station) checkArrival(in *arrival) {
	if len(in.missing) == 0 {
		delete(s.arrivals, in.object.id)
		in.reply(&answer{})
	}
}

// followCourse starts a job again if its peers have been rebalanced, or have changed its schedule. They had not begun it, so nothing has been exchanged.
func (m *member) followCourse() {
	j := m.job
	if j == nil || j.course == m.site.courseOf(j.round.Number) {
		return
	}
	held := m.part
	if m.side == source && !held.data.spec.SizesOnly {
		// The part may have been written since it became ready, but the payloads have what it held then.
		held = &Part{data: held.data, view: held.view}
		held.store = m.part.cells().(rewinder).rewound(j.course.plan, j.route, j.payloads)
	}
	m.begin(j.cue, held)
}

type rewinder interface {
	rewound(p *plan, r *route, payloads []payload) store
}

// rewound returns a copy of the cells, with the elements that were packed from them put back.
func (c cells[T]) rewound(p *plan, r *route, payloads []payload) store {
	old := slices.Clone(c)
	for turn, payload := range payloads {
		q := r.inTurn(turn)
		buffer := make(cells[T], q.size)
		if copy(buffer.bytes(), payload.text); payload.bulk != nil {
			buffer = payload.bulk.(cells[T])
		}
		for _, forward := range p.programs(q, source) {
			forward.stretches(0, forward.to, forward.from, func(to, from, n int) { copy(old[from:from+n], buffer[to:]) })
		}
	}
	return old
}
