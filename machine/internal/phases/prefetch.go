package phases

import "weft/machine/internal/cache"

// Prefetch starts to load what Queue reads of a hop: at step 0 where its record is, and at step 1 the record.
func (l *Ledger) Prefetch(hop, step int) {
	switch {
	case step > 1 || hop >= len(l.links):
	case step == 0:
		cache.Fetch(&l.links[hop])
	default:
		if k := l.links[hop]; k != nil {
			cache.FetchRange(&k.users, &k.sender)
		}
	}
}

// PrefetchLeg starts to load what Enter and Leave read of a hop.
func (l *Ledger) PrefetchLeg(hop int) {
	if hop < len(l.links) && l.links[hop] != nil {
		cache.FetchRange(&l.links[hop].users, &l.links[hop].spell)
	}
}

// Prefetch starts to load the hops of the present leg, or the room for those of the next.
func (t *Trip) Prefetch() { cache.FetchSlice(t.hops[:cap(t.hops)]) }
