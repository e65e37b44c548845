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
