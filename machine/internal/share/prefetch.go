package share

import "weft/machine/internal/cache"

// Prefetch starts to load what stopping the flow will touch, besides its resources.
func (f *Flow) Prefetch() {
	for i := range f.uses {
		cache.Fetch(f.uses[i].edge)
	}
}
