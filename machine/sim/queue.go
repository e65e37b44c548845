package sim

const (
	// An entry goes straight into the batch if its place is within reach of either end.
	reach = 16
	// A batch of several instants has a limit, which lies between these.
	leastLimit, mostLimit = 2 * reach, 2048
	// The queue is swept when its stale entries outnumber the pending events by this many.
	sweepAbove = 256
)

// eventQueue holds the events from horizon on in a timing wheel, in no order. They leave it in
// batches, each of which is sorted once. An event that is scheduled for before the horizon joins
// the batch, or if that would move too many others, a heap. Batches grow while such misses are rare.
type eventQueue struct {
	batch   []entry
	taken   int // from the batch
	ready   int // the batch's entries up to here come before all of the heap's
	fetched int // and those up to here have been prefetched
	pending int
	horizon Time
	heap    entryHeap
	misses  int // the pushes to a jumbled heap since the batch was made
	limit   int
	sorter  sorter
	wheel   wheel
}

// push adds an entry that is due before the horizon.
func (q *eventQueue) push(added entry, now Time) {
	batch, i := q.batch, q.taken
	if i == 0 || i+reach < len(batch) && batch[i+reach].before(added) {
		q.pushBehind(added, now)
		return
	}
	for q.taken--; i < len(batch) && batch[i].before(added); i++ {
		batch[i-1] = batch[i]
	}
	batch[i-1] = added
	if !q.heap.empty() {
		q.ready--
	}
}

// pushBehind adds one that has no place at the batch's front.
func (q *eventQueue) pushBehind(added entry, now Time) {
	if i := len(q.batch) - reach - 1; i >= q.taken && added.before(q.batch[i]) {
		q.miss(added, now)
		return
	}
	if len(q.batch) == cap(q.batch) {
		q.makeRoom()
	}
	q.batch = append(q.batch, added)
	batch, i := q.batch, len(q.batch)-1
	for ; i > q.taken && added.before(batch[i-1]); i-- {
		batch[i] = batch[i-1]
	}
	batch[i] = added
}

// makeRoom drops the entries that have been taken, and leaves room for half as many again as are left.
func (q *eventQueue) makeRoom() {
	left := q.batch[q.taken:]
	if wanted := len(left)*3/2 + leastLimit; wanted > cap(q.batch) {
		q.batch = make([]entry, 0, wanted*4/3)
	}
	q.batch, q.taken, q.ready, q.fetched = append(q.batch[:0], left...), 0, 0, 0
}

// miss puts an entry in the heap. Once the misses have cost as much as it would to bring the horizon
// back to the present, it does that. So a queue that has looked ahead to a far timer does not stay a heap.
func (q *eventQueue) miss(added entry, now Time) {
	if q.heap.push(added); q.heap.entries[0].key == added.key {
		q.ready = 0
	}
	if !q.heap.jumbled {
		return
	}
	work := q.held()
	if now >= q.wheel.base {
		work -= q.wheel.count
	}
	if q.misses++; q.misses > reach/2+work/2 {
		if now < q.wheel.base {
			q.wheel.rebuild(now)
		}
		q.limit /= 2
		q.regroup(min(q.horizon, now+1))
	}
}

// regroup makes one batch of what is outside the wheel and due before a new horizon, and gives the wheel the rest.
func (q *eventQueue) regroup(horizon Time) {
	q.batch = append(q.batch, q.heap.entries...)
	kept := q.batch[:0]
	for _, held := range q.batch[q.taken:] {
		switch {
		case held.stale():
		case held.at < horizon:
			kept = append(kept, held)
		default:
			q.wheel.push(held)
		}
	}
	q.heap.clear()
	q.sorter.sort(kept)
	q.begin(kept, horizon)
}

func (q *eventQueue) begin(batch []entry, horizon Time) {
	q.batch, q.horizon, q.taken, q.ready, q.fetched, q.misses = batch, horizon, 0, 0, 0, 0
}

func (q *eventQueue) remove(e *Event) {
	e.key = 0
	if q.pending--; q.held() > 2*q.pending+sweepAbove {
		q.wheel.rebuild(q.wheel.base)
		q.regroup(q.horizon)
	}
}

// held counts the entries, stale ones included.
func (q *eventQueue) held() int { return q.wheel.count + len(q.batch) - q.taken + len(q.heap.entries) }

// first is the usual case of peek, small enough to be inlined. It may return nil although there is an event.
func (q *eventQueue) first() *Event {
	if q.taken < q.ready {
		if first := &q.batch[q.taken]; !first.stale() {
			return first.event
		}
	}
	return nil
}

// peek returns the next event, or nil if there is none.
func (q *eventQueue) peek() *Event {
	for {
		switch {
		case q.taken < q.ready:
			if e := q.first(); e != nil {
				return e
			}
			q.taken++
		case q.taken < len(q.batch) && (q.heap.empty() || q.batch[q.taken].before(q.heap.entries[0])):
			q.makeReady()
		case !q.heap.empty():
			if first := &q.heap.entries[0]; !first.stale() {
				return first.event
			}
			q.heap.pop()
		case q.pending > 0:
			q.refill()
		default:
			if q.wheel.count > 0 {
				q.wheel.rebuild(q.wheel.base)
			}
			q.horizon = Never // a quiet world never touches the wheel
			return nil
		}
	}
}

// pop removes the entry that peek has just found.
func (q *eventQueue) pop() {
	if q.pending--; q.taken < q.ready {
		q.taken++
	} else {
		q.heap.pop()
	}
}

// makeReady moves ready past the batch's first entry, which is the next of all.
func (q *eventQueue) makeReady() {
	end := len(q.batch)
	if q.pending >= prefetchEventsFrom {
		if q.taken >= q.fetched {
			q.prefetch()
		}
		end = min(end, q.fetched)
	}
	if q.heap.empty() {
		q.ready = end
		return
	}
	for q.ready = q.taken + 1; q.ready < min(end, q.taken+reach) && q.batch[q.ready].before(q.heap.entries[0]); {
		q.ready++
	}
}

// refill makes a new batch of the wheel's earliest entries.
func (q *eventQueue) refill() {
	if q.misses > len(q.batch)/16 {
		q.limit = min(q.limit, len(q.batch)) / 2
	} else {
		q.limit += q.limit / 16
	}
	q.limit = max(leastLimit, min(q.limit, q.pending/4, mostLimit))
	batch, first, last := q.wheel.takeEarliest(q.batch[:0], q.limit)
	q.sorter.sortSpan(batch, first, last)
	if len(batch) > reach {
		q.begin(batch, last.Add(1))
	} else { // so few events are quicker without the wheel
		q.begin(batch, q.wheel.emptyUntil())
	}
}
