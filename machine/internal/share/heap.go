package share

// A heap keeps the least key first, and then the least tie. Each item knows its place, from 1, or 0 when it is out.
type heap[T any] []entry[T]

type entry[T any] struct {
	key   float64
	tie   uint64
	item  *T
	place *int32
}

func (e *entry[T]) before(other *entry[T]) bool {
	return e.key < other.key || e.key == other.key && e.tie < other.tie
}

// set adds an item, or moves it.
func (h *heap[T]) set(item *T, place *int32, key float64, tie uint64) {
	if *place == 0 {
		*h = append(*h, entry[T]{})
		*place = int32(len(*h))
	}
	h.sift(int(*place-1), entry[T]{key, tie, item, place})
}

func (h heap[T]) move(place int32, key float64, tie uint64) {
	e := h[place-1]
	e.key, e.tie = key, tie
	h.sift(int(place-1), e)
}

func (h *heap[T]) remove(place int32) {
	last := len(*h) - 1
	moved := (*h)[last]
	*(*h)[place-1].place = 0
	if *h = (*h)[:last]; int(place) <= last {
		h.sift(int(place-1), moved)
	}
}

// sift puts an entry into the hole at i, or as far up or down from there as it belongs.
func (h heap[T]) sift(i int, e entry[T]) {
	for i > 0 && e.before(&h[(i-1)/2]) {
		h[i] = h[(i-1)/2]
		*h[i].place, i = int32(i+1), (i-1)/2
	}
	for child := 2*i + 1; child < len(h); child = 2*i + 1 {
		if child+1 < len(h) && h[child+1].before(&h[child]) {
			child++
		}
		if !h[child].before(&e) {
			break
		}
		h[i] = h[child]
		*h[i].place, i = int32(i+1), child
	}
	h[i], *e.place = e, int32(i+1)
}
