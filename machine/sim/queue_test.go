package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

// The reference keeps the pending events in a plain list and searches it.
func TestEventsRunInOrderOfTimeRankAndSequence(t *testing.T) {
	for seed := range uint64(40) {
		w, random := New(seed), rand.New(rand.NewPCG(seed, 0))
		events := make([]Event, 1+random.IntN(400))
		if seed%4 == 3 { // so many sleepers that events are prefetched
			for range prefetchEventsFrom {
				w.After(1<<61, HandlerFunc(func() {}))
			}
		}
		var pending []booking
		sequence, fired := 0, 0
		meddle := func() {
			id := random.IntN(len(events))
			pending = slices.DeleteFunc(pending, func(b booking) bool { return b.id == id })
			if random.IntN(5) == 0 {
				w.Cancel(&events[id])
				return
			}
			sequence++
			at := w.In(Time(random.Int64N(1 << random.IntN(1+int(seed)))))
			pending = append(pending, booking{at, events[id].rank, sequence, id})
			w.Schedule(&events[id], at)
		}
		for id := range events {
			events[id].Init(Rank(random.IntN(3)), HandlerFunc(func() {
				want := slices.MinFunc(pending, func(a, b booking) int {
					return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.rank, b.rank), a.sequence-b.sequence)
				})
				if want.id != id || want.at != w.Now() {
					t.Fatalf("seed %d: event %d ran at %d; want %+v", seed, id, w.Now(), want)
				}
				pending = slices.DeleteFunc(pending, func(b booking) bool { return b.id == id })
				for fired++; fired < 2000 && random.IntN(3) > 0; {
					meddle()
				}
			}))
		}
		for range 20 { // scheduling between runs lands behind what the queue has looked ahead to
			for range random.IntN(200) {
				meddle()
			}
			w.Main().Sleep(Time(random.Int64N(1 << seed)))
		}
		w.Main().Sleep(1 << 60)
		if len(pending) > 0 || fired == 0 {
			t.Fatalf("seed %d: %d events ran, and %d never did", seed, fired, len(pending))
		}
	}
}

func TestCancelledEventsDoNotPileUp(t *testing.T) {
	w := New(1)
	events := make([]Event, 100)
	fired := 0
	for i := range 100_000 {
		e := &events[i%len(events)]
		e.Init(0, HandlerFunc(func() { fired++ }))
		w.Schedule(e, Time(1_000_000+i))
	}
	if held := w.queue.held(); held > 10*len(events) {
		t.Errorf("the queue holds %d entries for %d events", held, len(events))
	}
	if w.Main().Sleep(1 << 30); fired != len(events) {
		t.Errorf("%d events ran, want %d", fired, len(events))
	}
}
