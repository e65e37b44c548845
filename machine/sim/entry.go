package sim

import "math/bits"

// entry is an event's place in the queue. It is stale once its event has another key, so cancelling
// never searches. Entries are moved and sorted without a look at their events, which may be far
// from the processor's cache.
type entry struct {
	at    Time
	key   uint64
	event *Event
}

// before compares time and key as one number, so that ties cost no branch of their own.
func (a entry) before(b entry) bool {
	_, borrow := bits.Sub64(a.key, b.key, 0)
	_, borrow = bits.Sub64(uint64(a.at), uint64(b.at), borrow)
	return borrow != 0
}

func (a entry) stale() bool { return a.event.key != a.key }

// entryHeap is a binary heap with the earliest entry first. A sorted list is such a heap, so for as
// long as entries come in order, as a crowd's do at one instant, it works as a plain queue.
type entryHeap struct {
	entries []entry // a part of room
	room    []entry
	jumbled bool
}

func (h *entryHeap) empty() bool { return len(h.entries) == 0 }

func (h *entryHeap) clear() { h.entries, h.jumbled = h.room[:0], false }

func (h *entryHeap) push(added entry) {
	i := len(h.entries)
	if i == cap(h.entries) {
		if len(h.room) <= 2*i {
			h.room = make([]entry, 3*i+reach)
		}
		h.entries = append(h.room[:0], h.entries...)
	}
	h.entries = h.entries[:i+1]
	heap := h.entries
	h.jumbled = h.jumbled || i > 0 && added.before(heap[i-1])
	for ; i > 0 && added.before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = added
}

func (h *entryHeap) pop() {
	heap, n := h.entries, len(h.entries)-1
	if n == 0 {
		h.clear()
		return
	}
	if !h.jumbled {
		h.entries = heap[1:]
		return
	}
	last, i := heap[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(last) {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], h.entries = last, heap[:n]
}
