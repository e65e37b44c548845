package sim

import (
	"slices"
	"testing"
)

type stepLog struct{ steps []int }

func (s *stepLog) Fire() {}

func (s *stepLog) Prefetch(step int) bool {
	s.steps = append(s.steps, step)
	return step < 2
}

var _ prefetcher = Prefetcher(nil) // what the deprecated name describes is still called

func TestOnlyALargeWorldPrefetchesForHandlers(t *testing.T) {
	for count, want := range map[int][]int{prefetchHandlersFrom / 2: nil, 2 * prefetchHandlersFrom: {0, 1, 2}} {
		w, events, logs := New(1), make([]Event, count), make([]stepLog, count)
		for i := range events {
			events[i].Init(0, &logs[i])
			w.Schedule(&events[i], 1) // prefetching must roll through one large batch
		}
		w.Main().Sleep(Time(count))
		if got := logs[count/4].steps; !slices.Equal(got, want) {
			t.Errorf("among %d events: steps %v, want %v", count, got, want)
		}
	}
}

// lastCaller is a front end that knows a footprint only if the process has just left one.
type lastCaller struct {
	Script
	block uintptr
}

func (c *lastCaller) Footprint() (block, extra, more uintptr) {
	block, c.block = c.block, 0
	return block, 0, 0
}

func TestFootprintsComeFromTheFrontEndOrFromUses(t *testing.T) {
	w := New(1)
	defer w.Close()
	front := &lastCaller{}
	w.Main().SetScript(front)
	var never Waiters
	for range prefetchFrom {
		if w.Crowded() {
			t.Fatal("a small world is crowded")
		}
		w.Spawn(Options{}, func(p *Process) error {
			if p.ID()%2 == 1 {
				p.Uses(uintptr(p.ID()), 0, 0)
			} else {
				front.block = uintptr(p.ID())
			}
			never.Wait(p, Because("ever"), Never)
			return nil
		})
	}
	w.Main().Sleep(1)
	if !w.Crowded() {
		t.Error("a large world is not crowded")
	}
	for _, p := range w.Processes() {
		if p.footprint.block != uintptr(p.ID()) {
			t.Errorf("%s has the footprint of %d", p.Name(), p.footprint.block)
		}
	}
}
