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

// entryHeap is a binary heap with the earliest entry first.
type entryHeap []entry

func (h *entryHeap) push(added entry) {
	*h = append(*h, added)
	heap := *h
	i := len(heap) - 1
	for ; i > 0 && added.before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = added
}

func (h *entryHeap) pop() {
	heap, n := *h, len(*h)-1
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
	heap[i], *h = last, heap[:n]
}
