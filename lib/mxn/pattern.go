package mxn

// A run pairs count stretches of length positions on one axis, a step apart on each side.
type run struct{ from, to, length, count, fromStep, toStep int }

func (r run) swapped(swap bool) run {
	if swap {
		r.from, r.to, r.fromStep, r.toStep = r.to, r.from, r.toStep, r.fromStep
	}
	return r
}

// A pattern pairs positions of a sender with positions of a receiver on one
// axis: its runs come repeats times, a period apart, and then its tail once.
type pattern struct {
	runs, tail           []run
	repeats              int
	fromPeriod, toPeriod int
	size                 int
}

func stretch(from, to, length int) *pattern {
	p := &pattern{repeats: 1}
	p.add(run{from: from, to: to, length: length, count: 1})
	return p
}

func (p *pattern) add(r run) {
	p.size += p.repeats * r.length * r.count
	p.runs = appendRun(p.runs, r)
}

func (p *pattern) addTail(r run) {
	p.size += r.length * r.count
	p.tail = appendRun(p.tail, r)
}

// appendRun lengthens the last run where r continues it.
func appendRun(runs []run, r run) []run {
	if len(runs) == 0 || r.count > 1 {
		return append(runs, r)
	}
	last := &runs[len(runs)-1]
	from, to := r.from-last.from, r.to-last.to
	switch {
	case last.count == 1 && from == last.length && to == last.length:
		last.length += r.length
	case last.count == 1 && r.length == last.length:
		last.count, last.fromStep, last.toStep = 2, from, to
	case r.length == last.length && from == last.count*last.fromStep && to == last.count*last.toStep:
		last.count++
	default:
		return append(runs, r)
	}
	return runs
}

// fold turns the repeats of a single stretch into its count, which copies faster.
func (p *pattern) fold() {
	if len(p.runs) == 1 && p.runs[0].count == 1 && p.repeats > 1 {
		r := &p.runs[0]
		r.count, r.fromStep, r.toStep, p.repeats = p.repeats, p.fromPeriod, p.toPeriod, 1
	}
}

// positions yields each pair of positions.
func (p *pattern) positions(yield func(from, to int) bool) {
	p.each(func(from, to, length int) bool {
		for i := range length {
			if !yield(from+i, to+i) {
				return false
			}
		}
		return true
	})
}

// each visits each stretch, until visit returns false.
func (p *pattern) each(visit func(from, to, length int) bool) {
	each := func(runs []run, from, to int) bool {
		for _, r := range runs {
			for k := range r.count {
				if !visit(from+r.from+k*r.fromStep, to+r.to+k*r.toStep, r.length) {
					return false
				}
			}
		}
		return true
	}
	for k := range p.repeats {
		if !each(p.runs, k*p.fromPeriod, k*p.toPeriod) {
			return
		}
	}
	each(p.tail, 0, 0)
}

// stretches counts what each visits.
func (p *pattern) stretches() (n int) {
	for _, r := range p.runs {
		n += p.repeats * r.count
	}
	for _, r := range p.tail {
		n += r.count
	}
	return n
}

// packed returns the pattern with one side's positions replaced by 0, 1, 2 and so on.
func (p *pattern) packed(dense side) *pattern {
	q, at := *p, 0
	renumber := func(runs []run) []run {
		out := make([]run, len(runs))
		for i, r := range runs {
			r = r.swapped(dense == source)
			r.to, r.toStep = at, r.length
			at += r.length * r.count
			out[i] = r.swapped(dense == source)
		}
		return out
	}
	q.runs = renumber(p.runs)
	if dense == source {
		q.fromPeriod = at
	} else {
		q.toPeriod = at
	}
	at *= p.repeats
	q.tail = renumber(p.tail)
	return &q
}
