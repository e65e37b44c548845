package packet

import (
	"fmt"
	"testing"

	"weft/machine/units"
)

// The kernel looks ahead only in a large world, so this test does it before every event of small ones.
func TestPrefetchingChangesNothing(t *testing.T) {
	const mostSteps = 6
	var ended [mostSteps]int
	fetch := func(handler interface{ Prefetch(int) bool }) {
		step := 0
		for step < mostSteps && handler.Prefetch(step) {
			step++
		}
		if step == mostSteps {
			t.Fatalf("a %T goes on fetching", handler)
		}
		ended[step]++
	}
	outcome := func(seed uint64, prefetch bool) string {
		r, streams := randomRig(seed)
		defer r.world.Close()
		packets, ports := make([]packet, 16), []*port{}
		for i := range packets {
			r.recycle(&packets[i])
		}
		for o := range r.ports {
			ports = append(ports, o)
		}
		must(0, r.run(units.Never, func() {
			if turn := int(r.world.Events()); prefetch {
				fetch((*wakeUp)(ports[turn%len(ports)]))
				if p := &packets[turn%len(packets)]; p.arrival.Pending() {
					fetch(p)
				}
			}
		}))
		text := fmt.Sprint(r.world.Events(), r.counts, r.Findings(), r.Usage())
		for _, stream := range streams {
			for _, f := range stream {
				text += fmt.Sprint(f.arrived, f.acknowledged, f.Split)
			}
		}
		return text
	}
	for seed := range seeds(48, 2000) {
		if with, without := outcome(seed, true), outcome(seed, false); with != without {
			t.Fatalf("seed %d gives\n%s\nbut without prefetching\n%s", seed, with, without)
		}
	}
	if ended[3] == 0 || ended[mostSteps-1] == 0 {
		t.Errorf("the cases are too easy: they end after so many steps: %v", ended)
	}
}
