package wormhole

import "testing"

// A hop that has ever been planned in parts keeps its schedule.
func TestHopsThatNothingHoldsUpAreTimedInOneStep(t *testing.T) {
	for _, c := range []struct {
		seed              uint64 // packets have a Sink if it is even
		events, schedules int
	}{{0, 4, 0}, {1, 5, 1}} {
		d := clos(c.seed, 2, 1, 1)
		d.terminalBuffer = 24
		d.send(0, 0, 1, 32)
		r, schedules := d.build(t), 0
		r.run(never)
		for h := r.spareHop; h != nil; h = h.prev {
			if h.schedule != nil {
				schedules++
			}
		}
		const own = 2 // the test sends the packet, and sleeps
		if events := int(r.world.Events()) - own; events != c.events || schedules != c.schedules {
			t.Errorf("%d events and %d schedules on four links, want %+v", events, schedules, c)
		}
	}
}
