package sim

import "math/bits"

const (
	// Insertion moves an entry past at most this many others.
	fewEntries = 16
	maxBinBits = 11
	maxBins    = 1 << maxBinBits
)

// sorter deals entries into about as many bins as there are entries, and finishes by insertion.
// A sort by comparisons would spend most of its time on branches that the processor guessed wrong.
type sorter struct {
	room []entry
	bins *[maxBins]uint32
}

// sort takes all the entries for one bin, which is quickest if they are few or nearly in order.
func (s *sorter) sort(entries []entry) { s.finish(entries, scale{shift: 63}) }

// sortSpan sorts entries that are due from first to last.
func (s *sorter) sortSpan(entries []entry, first, last Time) {
	if len(entries) <= fewEntries/2 || first == last {
		s.sort(entries)
	} else {
		s.deal(entries, scaleFor(len(entries), uint64(first), uint64(last), false))
	}
}

// scale gives each entry a bin by its time, or by its key among entries of one time.
type scale struct {
	least       uint64
	shift, bins uint
	byKey       bool
}

func scaleFor(count int, least, most uint64, byKey bool) scale {
	shift := uint(max(0, bits.Len64(most-least)-min(bits.Len(uint(count+count/2)), maxBinBits)))
	return scale{least, shift, uint((most-least)>>shift) + 1, byKey}
}

// tightScale spreads the entries over at least two bins.
func tightScale(entries []entry) scale {
	first, last, least, most := Never, Time(0), entries[0].key, entries[0].key
	for i := range entries {
		e := &entries[i]
		first, last, least, most = min(first, e.at), max(last, e.at), min(least, e.key), max(most, e.key)
	}
	if first == last {
		return scaleFor(len(entries), least, most, true)
	}
	return scaleFor(len(entries), uint64(first), uint64(last), false)
}

func (c scale) bin(e *entry) uint64 {
	value := uint64(e.at)
	if c.byKey {
		value = e.key
	}
	return (value - c.least) >> (c.shift % 64) % maxBins
}

func (s *sorter) deal(entries []entry, c scale) {
	if s.bins == nil {
		s.bins = new([maxBins]uint32)
	}
	s.room = append(s.room[:0], entries...)
	c.scatter(entries, s.room, s.bins)
	s.finish(entries, c)
}

func (c scale) scatter(to, from []entry, bins *[maxBins]uint32) {
	used := bins[:c.bins]
	clear(used)
	for i := range from {
		bins[c.bin(&from[i])]++
	}
	start := uint32(0)
	for i, count := range used {
		used[i], start = start, start+count
	}
	for _, e := range from {
		next := &bins[c.bin(&e)]
		i := *next
		to[i], *next = e, i+1
	}
}

// finish sorts entries that are in the order of their bins. A bin that is too much for insertion is dealt again.
func (s *sorter) finish(entries []entry, c scale) {
	for i := insertAll(entries, 1); i < len(entries); i = insertAll(entries, i) {
		bin, start := c.bin(&entries[i]), i
		for start > 0 && c.bin(&entries[start-1]) == bin {
			start--
		}
		for i < len(entries) && c.bin(&entries[i]) == bin {
			i++
		}
		s.deal(entries[start:i], tightScale(entries[start:i]))
	}
}

// insertAll is an insertion sort from the i-th entry on. It returns the index of the first that would move too far, or the length.
func insertAll(entries []entry, i int) int {
	for previous := Never; i < len(entries); i++ {
		at := entries[i].at
		if at > previous {
			previous = at
			continue
		}
		if moving, place := entries[i], i; moving.before(entries[i-1]) {
			if i > fewEntries && moving.before(entries[i-fewEntries-1]) {
				return i
			}
			for ; place > 0 && moving.before(entries[place-1]); place-- {
				entries[place] = entries[place-1]
			}
			entries[place] = moving
		}
		previous = entries[i].at
	}
	return len(entries)
}
