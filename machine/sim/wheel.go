package sim

import (
	"math/bits"
	"slices"

	"weft/machine/internal/cache"
)

const (
	slotBits   = 8
	slotCount  = 1 << slotBits
	levelCount = 64 / slotBits
	chunkSize  = 32
	// A batch takes no further slot once it has this many entries.
	enoughEntries = 64
)

// wheel is a hierarchical timing wheel. An entry's level is the highest digit in which its time
// differs from base, so the wheel fits any time scale without tuning. A slot is spread over the
// finer levels only if it is too full to be a batch.
type wheel struct {
	base     Time
	count    int    // stale entries included
	words    uint64 // a bit for each word of occupied that is not 0
	spare    *chunk
	occupied [levelCount * slotCount / 64]uint64
	slots    [levelCount * slotCount]slot
}

// slot holds entries in the order of their coming, so most ties are in order already.
type slot struct {
	last  *chunk // of a ring, so its next is the first
	count uint
}

type chunk struct {
	next    *chunk
	entries [chunkSize]entry
}

func (w *wheel) push(added entry) {
	index := w.indexOf(added.at)
	if !w.hasRoom(index) {
		w.extend(index)
	}
	w.put(index, added)
}

func (w *wheel) indexOf(at Time) uint {
	level := uint(bits.Len64(uint64(at^w.base)|1)-1) / slotBits % levelCount
	return level*slotCount + uint(at>>(level*slotBits))%slotCount
}

// hasRoom tests last only to spare put the compiler's own test for nil, which would load a cold line of the chunk.
func (w *wheel) hasRoom(index uint) bool {
	s := &w.slots[index]
	return s.count%chunkSize != 0 && s.last != nil
}

func (w *wheel) put(index uint, added entry) {
	s := &w.slots[index]
	count := s.count
	s.last.entries[count%chunkSize], s.count = added, count+1
	w.count++
}

// extend gives a slot one more chunk.
func (w *wheel) extend(index uint) {
	c, s := w.spare, &w.slots[index]
	if c == nil {
		c = new(chunk)
	}
	w.spare = c.next
	if s.count == 0 {
		c.next = c
		w.occupied[index/64] |= 1 << (index % 64)
		w.words |= 1 << (index / 64 % 64)
	} else {
		c.next, s.last.next = s.last.next, c
	}
	s.last = c
}

// earliest finds the first slot that is not empty, and the times that it spans.
func (w *wheel) earliest() (index uint, start, width Time) {
	word := uint(bits.TrailingZeros64(w.words))
	index = word*64 + uint(bits.TrailingZeros64(w.occupied[word]))
	width = 1 << (index / slotCount * slotBits % 64)
	return index, w.slots[index].last.entries[0].at &^ (width - 1), width
}

// detach empties a slot and returns what it held.
func (w *wheel) detach(index uint) slot {
	s := w.slots[index]
	w.slots[index].count = 0
	w.count -= int(s.count)
	if w.occupied[index/64] &^= 1 << (index % 64); w.occupied[index/64] == 0 {
		w.words &^= 1 << (index / 64 % 64)
	}
	return s
}

// chunks yields the slot's entries, a chunk at a time. Each chunk may be reused once it has been yielded.
func (s slot) chunks(yield func(*chunk, []entry) bool) {
	for c, left := s.last.next, int(s.count); left > 0; left -= chunkSize {
		next := c.next
		if left > chunkSize {
			cache.Fetch(next)
		}
		if !yield(c, c.entries[:min(left, chunkSize)]) {
			return
		}
		c = next
	}
}

func (w *wheel) recycle(c *chunk) { c.next, w.spare = w.spare, c }

// takeEarliest appends the earliest entries to an empty batch, and returns a span of time that has them and no others.
// It takes more than limit only if they are all due at one instant.
func (w *wheel) takeEarliest(batch []entry, limit int) (_ []entry, first, last Time) {
	index, start, width := w.earliest()
	for int(w.slots[index].count) > limit {
		first, last = w.slots[index].span()
		if w.base = first; first == last {
			return w.take(index, batch), first, last
		}
		for c, entries := range w.detach(index).chunks {
			for _, moved := range entries {
				w.push(moved)
			}
			w.recycle(c)
		}
		index, start, width = w.earliest()
	}
	for first = start; ; {
		batch, last = w.take(index, batch), start+(width-1)
		if len(batch) >= enoughEntries || w.count == 0 {
			return batch, first, last
		}
		// With a slot that lies far off, the batch would leave the wheel no new events to take.
		if index, start, width = w.earliest(); len(batch)+int(w.slots[index].count) > limit || (start-last)/slotCount > last-first {
			return batch, first, last
		}
	}
}

// emptyUntil is a time before which the wheel has nothing.
func (w *wheel) emptyUntil() Time {
	if w.count == 0 {
		return Never
	}
	_, start, _ := w.earliest()
	return start
}

func (w *wheel) take(index uint, batch []entry) []entry {
	batch = slices.Grow(batch, int(w.slots[index].count))
	for c, entries := range w.detach(index).chunks {
		batch = append(batch, entries...)
		w.recycle(c)
	}
	return batch
}

func (s slot) span() (first, last Time) {
	first = Never
	for _, entries := range s.chunks {
		for i := range entries {
			first, last = min(first, entries[i].at), max(last, entries[i].at)
		}
	}
	return first, last
}

// rebuild drops the stale entries, and places the others by a base that is no later than the present one.
func (w *wheel) rebuild(base Time) {
	var room [64]slot
	all := room[:0]
	for w.count > 0 {
		index, _, _ := w.earliest()
		all = append(all, w.detach(index))
	}
	w.base = base
	for _, s := range all {
		for c, entries := range s.chunks {
			for _, kept := range entries {
				if !kept.stale() {
					w.push(kept)
				}
			}
			w.recycle(c)
		}
	}
}
