package sim

import "math/bits"

const (
	slotBits   = 8
	slotCount  = 1 << slotBits
	levelCount = 64 / slotBits
	// A slot whose events fit in one bundle is sorted whole instead of being spread over a finer level.
	bundleSize = 14
	// The heap gives events back to the wheel when it grows past this.
	spillAbove = 48
)

// eventQueue is a small heap of the events before horizon, fed from a hierarchical timing wheel
// of the later ones. An event's level is the highest byte in which its time differs from base,
// so the wheel fits any time scale without tuning.
type eventQueue struct {
	near          []entry
	horizon, base Time
	inWheel       int
	levels        uint
	occupied      [levelCount][slotCount / 64]uint64
	slots         [levelCount * slotCount]*bundle
	spare         *bundle
}

// bundle holds some of a slot's events, in no order. Only a slot's first bundle has room.
// Emptying a slot overlaps its cache misses, as walking a list of events could not.
type bundle struct {
	count  int
	next   *bundle
	events [bundleSize]*Event
}

// entry is stale once its event has another key: cancelling never searches the heap.
type entry struct {
	at    Time
	key   uint64
	event *Event
}

func (a entry) before(b entry) bool { return a.at < b.at || a.at == b.at && a.key < b.key }

func (q *eventQueue) push(e *Event, now Time) {
	if e.at >= q.horizon {
		q.pushWheel(e)
		return
	}
	q.pushNear(e)
	if len(q.near) > spillAbove && q.horizon > max(q.base, now+1) {
		q.spill(max(q.base, now+1))
	}
}

func (q *eventQueue) remove(e *Event) {
	e.key = 0
	if e.slot < 0 {
		return
	}
	first := q.slots[e.slot]
	first.count--
	moved := first.events[first.count]
	e.bundle.events[e.place], moved.bundle, moved.place = moved, e.bundle, e.place
	if first.count == 0 {
		if q.slots[e.slot] = q.recycle(first); q.slots[e.slot] == nil {
			q.markEmpty(uint(e.slot))
		}
	}
	q.inWheel--
}

// peek returns the next event, or nil if there is none.
func (q *eventQueue) peek() *Event {
	for {
		for len(q.near) > 0 {
			if first := &q.near[0]; first.event.key == first.key {
				return first.event
			}
			q.pop()
		}
		if q.inWheel == 0 {
			q.horizon = Never // a quiet world never touches the wheel
			return nil
		}
		q.refill()
	}
}

func (q *eventQueue) pushNear(e *Event) {
	e.slot = -1
	added := entry{e.at, e.key, e}
	q.near = append(q.near, added)
	heap := q.near
	i := len(heap) - 1
	for ; i > 0 && added.before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = added
}

// pop removes the entry that peek found.
func (q *eventQueue) pop() {
	n := len(q.near) - 1
	last, heap := q.near[n], q.near[:n]
	q.near = q.near[:n]
	if n == 0 {
		return
	}
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(last) {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i] = last
}

func (q *eventQueue) pushWheel(e *Event) {
	level := uint(bits.Len64(uint64(e.at^q.base)|1)-1) / slotBits
	index := uint(e.at>>(level*slotBits)) % slotCount
	slot := level*slotCount + index
	b := q.slots[slot]
	if b == nil || b.count == bundleSize {
		if q.spare == nil {
			q.spare = &bundle{}
		}
		full := b
		b, q.spare = q.spare, q.spare.next
		b.count, b.next, q.slots[slot] = 0, full, b
		q.occupied[level][index/64] |= 1 << (index % 64)
		q.levels |= 1 << level
	}
	e.slot, e.bundle, e.place = int16(slot), b, uint8(b.count)
	b.events[b.count] = e
	b.count++
	q.inWheel++
}

// recycle keeps b for later, and returns the bundle that followed it.
func (q *eventQueue) recycle(b *bundle) (next *bundle) {
	next, b.next, q.spare = b.next, q.spare, b
	return next
}

func (q *eventQueue) markEmpty(slot uint) {
	level, index := slot/slotCount, slot%slotCount
	words := &q.occupied[level]
	words[index/64] &^= 1 << (index % 64)
	if words[0]|words[1]|words[2]|words[3] == 0 {
		q.levels &^= 1 << level
	}
}

// refill empties the earliest slot, into the heap if it is small and into finer levels if not.
func (q *eventQueue) refill() {
	level, word := uint(bits.TrailingZeros(q.levels)), uint(0)
	for q.occupied[level][word] == 0 {
		word++
	}
	slot := level*slotCount + word*64 + uint(bits.TrailingZeros64(q.occupied[level][word]))
	b := q.slots[slot]
	q.slots[slot] = nil
	q.markEmpty(slot)

	width := Time(1) << (level * slotBits)
	q.base = b.events[0].at &^ (width - 1)
	q.horizon = q.base
	if b.next == nil || level == 0 {
		q.horizon = q.base.Add(width)
	}
	for ; b != nil; b = q.recycle(b) {
		if q.inWheel >= crowd {
			b.prefetch()
		}
		q.inWheel -= b.count
		for _, e := range b.events[:b.count] {
			if e.at < q.horizon {
				q.pushNear(e)
			} else {
				q.pushWheel(e)
			}
		}
	}
}

func (q *eventQueue) spill(horizon Time) {
	held := q.near
	q.near, q.horizon = q.near[:0], horizon
	for _, candidate := range held { // pushNear writes only at or before the entry being read
		switch e := candidate.event; {
		case e.key != candidate.key:
		case e.at < horizon:
			q.pushNear(e)
		default:
			q.pushWheel(e)
		}
	}
}
