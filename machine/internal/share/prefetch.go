package share

import "weft/machine/internal/cache"

// Prefetch starts to load what stopping the flow will touch, besides its resources.
func (f *Flow) Prefetch() {
	for i := range f.uses {
		cache.Fetch(f.uses[i].edge)
	}
}

// PrefetchStart starts to load what starting a stopped flow again will touch, besides its resources.
func (s *Solver) PrefetchStart(f *Flow) {
	if len(f.uses) > 0 {
		cache.FetchRange(&f.uses[0], &f.uses[len(f.uses)-1].next)
	}
	for _, e := range s.spare[max(len(s.spare)-len(f.uses), 0):] {
		cache.Fetch(e)
	}
}
