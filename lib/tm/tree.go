package tm

// freeUpdates is how many updates a node sends in a transaction before each must wait until the parent has
// had the one before. Those that wait merge. Otherwise the root would get one message for every transient one.
const freeUpdates = 4

func (p *protocol[T]) hasReported(t *transaction[T], child int) bool {
	return t.updates != nil && t.updates[child-p.place.First] > 0
}

// gather takes a child's report, or a later update to it.
func (p *protocol[T]) gather(from int, m *message[T]) error {
	t := p.transaction(m.transaction)
	t.sum.add(&p.times, m.sum)
	if t.updates == nil {
		t.updates = make([]int, p.place.Children())
	}
	if m.kind == kindReport {
		t.reports++
	}
	if t.updates[from-p.place.First]++; t.updates[from-p.place.First] > freeUpdates {
		p.emit(from, &message[T]{kind: kindMore, transaction: t.id})
	}
	if t.id >= p.heard {
		return p.hear(t.id, from) // an answer, now or later, reports upwards
	}
	p.reportUp(t)
	return nil
}

// reportUp passes the tally up once this node and all its children have answered,
// and again whenever a transient message changes it. Nothing is polled, so a
// transaction that cannot complete is silent.
func (p *protocol[T]) reportUp(t *transaction[T]) {
	if !p.subtreeAnswered(t) {
		return
	}
	if p.place.Parent < 0 {
		if t.sum.balance == 0 {
			p.broadcastDown(t, t.sum.bound, solve(&p.times, p.nodes, t.sum.entries))
		}
		return
	}
	if p.putOff != nil {
		p.putOff()
	} else {
		p.sendUp(t)
	}
}

func (p *protocol[T]) sendPutOff() {
	for _, t := range p.open {
		if p.subtreeAnswered(t) {
			p.sendUp(t)
		}
	}
}

func (p *protocol[T]) subtreeAnswered(t *transaction[T]) bool {
	return p.answered.answered(t.id) && t.reports == p.place.Children()
}

func (p *protocol[T]) sendUp(t *transaction[T]) {
	kind := kindReport
	if t.sent > 0 {
		if kind = kindUpdate; t.paused || t.sum.balance == 0 {
			return
		}
	}
	t.sent++
	t.paused = t.sent > freeUpdates
	p.emit(p.place.Parent, &message[T]{kind: kind, transaction: t.id, sum: t.sum})
	t.sum = tally[T]{bound: p.times.unbounded()}
}

// broadcastDown hands the result to the children and completes the transaction here.
// With a topology each node has its own result, and each child gets its subtree's.
func (p *protocol[T]) broadcastDown(t *transaction[T], bound Bound[T], results []result[T]) {
	down := make([]message[T], p.place.Children())
	for _, r := range results {
		if r.node == p.id {
			bound = r.bound
		} else {
			m := &down[p.place.Toward(r.node)-p.place.First]
			m.results = append(m.results, r)
		}
	}
	for i := range down {
		m := &down[i]
		m.kind, m.transaction, m.sum.bound = kindResult, t.id, bound
		if m.results != nil {
			m.sum.bound = m.results[0].bound
		}
		p.emit(p.place.First+i, m)
	}
	p.finish(t, bound)
}
