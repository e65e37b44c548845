package mxn

import "fmt"

// Copy applies a schedule to slices, with no simulation. Each side has one
// slice for each rank, of [Layout.Cells] cells. Ghosts and padding stay as they
// are, except the ghosts that a halo or a region names. It may be applied in place
// if it sums, or if it writes no cell that it reads, as a halo does.
func Copy[T any](s *Schedule, dst, src [][]T) error {
	p := s.plan
	if p == nil {
		return errFreed
	}
	for s, parts := range [2][][]T{src, dst} {
		l := p.layouts[s]
		if len(parts) != l.ranks {
			return fmt.Errorf("the %v has %d ranks, but %d parts were supplied", side(s), l.ranks, len(parts))
		}
		for rank, part := range parts {
			if err := p.checkCells(side(s), rank, len(part)); err != nil {
				return err
			}
		}
	}
	if p.sums() {
		return copyPacked(p, dst, src)
	}
	waiting := batches{byOuter: map[*pattern]int{}}
	for rank := range src {
		for q := range p.pairs(source, rank) {
			for _, m := range p.moves(q) {
				waiting.add(delivery{m.compile(), q.ends})
			}
		}
		if waiting.count >= maxWaiting || rank == len(src)-1 {
			for _, batch := range waiting.list {
				copyBatch(batch, dst, src)
			}
			waiting = batches{byOuter: map[*pattern]int{}}
		}
	}
	return nil
}

// copyPacked reads every element before it writes any, and unpacks in order of sender.
func copyPacked[T any](p *plan, dst, src [][]T) error {
	if err := checkSummable[T](p); err != nil {
		return err
	}
	arrived := make([][]T, len(dst))
	for rank := range src {
		for q := range p.pairs(source, rank) {
			arrived[q.ends[destination]] = appendPacked(arrived[q.ends[destination]], p, q, src[rank])
		}
	}
	for rank, buffer := range arrived {
		unpackAll(p, rank, dst[rank], buffer)
	}
	return nil
}

// maxWaiting keeps the programs that Copy holds at once within the processor's cache.
const maxWaiting = 1024

// A delivery is a program and the two ranks that it joins.
type delivery struct {
	program
	ends [2]int
}

// batches groups programs by their outermost loop. A batch runs row by row, so
// that a row passes through the cache once, however many ranks share it.
type batches struct {
	list    [][]delivery
	byOuter map[*pattern]int
	count   int
}

func (b *batches) add(d delivery) {
	b.count++
	if len(d.loops) > 1 && !d.transpose {
		if i, known := b.byOuter[d.loops[0].pattern]; known {
			b.list[i] = append(b.list[i], d)
			return
		}
		b.byOuter[d.loops[0].pattern] = len(b.list)
	}
	b.list = append(b.list, []delivery{d})
}

func copyBatch[T any](batch []delivery, dst, src [][]T) {
	if d := &batch[0]; len(batch) == 1 {
		execute(&d.program, dst[d.ends[destination]], src[d.ends[source]])
		return
	}
	for from, to := range batch[0].loops[0].positions {
		for i := range batch {
			d := &batch[i]
			outer := d.loops[0]
			nest(&d.program, 1, dst[d.ends[destination]], src[d.ends[source]], d.to+to*outer.toStride, d.from+from*outer.fromStride)
		}
	}
}

func execute[T any](p *program, dst, src []T) { nest(p, 0, dst, src, p.to, p.from) }

func executeAll[T any](steps []program, dst, src []T) {
	for i := range steps {
		if step := &steps[i]; step.adds {
			accumulator[T]()(step, dst, src)
		} else {
			execute(step, dst, src)
		}
	}
}

// accumulator returns the function that runs a program which adds, or nil if T is not a plain number.
func accumulator[T any]() func(p *program, dst, src []T) {
	for _, candidate := range []any{
		accumulate[float64], accumulate[float32], accumulate[complex128], accumulate[complex64],
		accumulate[int], accumulate[int64], accumulate[int32], accumulate[int16], accumulate[byte],
	} {
		if found, ok := candidate.(func(*program, []T, []T)); ok {
			return found
		}
	}
	return nil
}

func accumulate[T element | int](p *program, dst, src []T) {
	for from, to := range p.loops[0].positions {
		dst[p.to+to] += src[p.from+from]
	}
}

func nest[T any](p *program, depth int, dst, src []T, to, from int) {
	l := &p.loops[depth]
	switch left := len(p.loops) - depth; {
	case left == 1:
		for k := range l.repeats {
			copyRuns(l, l.runs, p.width, dst, src, to+k*l.toPeriod*l.toStride, from+k*l.fromPeriod*l.fromStride)
		}
		copyRuns(l, l.tail, p.width, dst, src, to, from)
	case left == 2 && p.transpose:
		transpose(l, &p.loops[depth+1], dst, src, to, from)
	default:
		for f, t := range l.positions {
			nest(p, depth+1, dst, src, to+t*l.toStride, from+f*l.fromStride)
		}
	}
}

func copyRuns[T any](l *loop, runs []run, width int, dst, src []T, to, from int) {
	dense := l.fromStride == width && l.toStride == width
	for i := range runs {
		r := &runs[i]
		t, f := to+r.to*l.toStride, from+r.from*l.fromStride
		toStep, fromStep := r.toStep*l.toStride, r.fromStep*l.fromStride
		if dense || r.length == 1 {
			copyStrided(dst, src, t, f, toStep, fromStep, r.count, r.length*width)
			continue
		}
		for k := range r.count {
			copyStrided(dst, src, t+k*toStep, f+k*fromStep, l.toStride, l.fromStride, r.length, width)
		}
	}
}

// copyStrided copies count stretches of length cells.
func copyStrided[T any](dst, src []T, to, from, toStep, fromStep, count, length int) {
	if length == 1 {
		for range count {
			dst[to] = src[from]
			to, from = to+toStep, from+fromStep
		}
		return
	}
	for range count {
		copy(dst[to:to+length], src[from:from+length])
		to, from = to+toStep, from+fromStep
	}
}

// squareSide is the side of the squares that a transpose works in, so that it uses whole cache lines.
const squareSide = 32

type cellPair struct{ from, to int }

// strips visits the cells of a loop, up to squareSide at a time.
func (l *loop) strips(buffer []cellPair, visit func([]cellPair)) {
	n := 0
	for from, to := range l.positions {
		buffer[n] = cellPair{from * l.fromStride, to * l.toStride}
		if n++; n == len(buffer) {
			visit(buffer)
			n = 0
		}
	}
	visit(buffer[:n])
}

func transpose[T any](outer, inner *loop, dst, src []T, to, from int) {
	var outerBuffer, innerBuffer [squareSide]cellPair
	outer.strips(outerBuffer[:], func(rows []cellPair) {
		inner.strips(innerBuffer[:], func(columns []cellPair) {
			for _, row := range rows {
				t, f := to+row.to, from+row.from
				for _, c := range columns {
					dst[t+c.to] = src[f+c.from]
				}
			}
		})
	})
}
