package wormhole

import (
	"slices"
	"testing"

	"weft/machine/sim"
)

// The kernel prefetches only in large worlds, so this takes its place, before every event.
func TestPrefetchingChangesNothing(t *testing.T) {
	for seed := range uint64(6) {
		d := randomDesign(seed, seed%2 > 0)
		r, steps := d.build(t), 0
		prefetch := func(pending bool, take func(step int) bool) {
			for step := 0; pending && take(step); step++ {
				steps++
			}
		}
		r.world.Spawn(sim.Options{}, func(p *sim.Process) error {
			p.Sleep(ms)
			return nil
		})
		must(r.world.RunUntil(never, func() bool {
			for _, l := range r.links {
				for i := range l.channels {
					c := &l.channels[i]
					prefetch(c.request.Pending() && c.router != nil, (*requesting)(c).Prefetch)
					prefetch(c.request.Pending() && c.router == nil, (*accepting)(c).Prefetch)
					prefetch(c.release.Pending(), (*releasing)(c).Prefetch)
				}
			}
			for _, p := range r.packets {
				prefetch(p.finish.Pending(), (*finishing)(p).Prefetch)
			}
			for _, h := range r.hosts {
				prefetch(true, h.prefetchSend)
			}
			return false
		}))
		if steps == 0 || !slices.Equal(r.run(never), d.build(t).run(never)) {
			t.Errorf("seed %d: the deliveries differ, after %d steps", seed, steps)
		}
	}
}
