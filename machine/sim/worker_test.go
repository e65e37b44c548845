package sim

import (
	"iter"
	"runtime"
	"slices"
	"testing"

	"weft/machine/units"
)

// spawnBusy starts processes that sleep, meet, time out, kill, spawn and end at random, and logs each step.
func spawnBusy(w *World, count int, log *[]int64) {
	random, ch := w.Random("busy"), NewChan[int](w, "", 0)
	var body func(p *Process) error
	body = func(p *Process) error {
		for range random.IntN(12) {
			*log = append(*log, int64(p.ID()), int64(w.Now()), int64(w.Events()))
			switch delay := Time(random.IntN(4)); random.IntN(12) {
			case 0:
				w.processes[random.IntN(len(w.processes))].Kill()
			case 1:
				w.Spawn(Options{Daemon: delay == 0}, body)
			case 2, 3, 4:
				_ = ch.Send(p, 0, w.In(delay))
			case 5, 6, 7:
				_, _ = ch.Recv(p, w.In(delay))
			default:
				p.Sleep(delay << random.IntN(20))
			}
		}
		return nil
	}
	for range count {
		w.Spawn(Options{}, body)
	}
}

// A run with a condition goes back to the driver for every event, so it is the reference.
func TestHandingOverChangesNothing(t *testing.T) {
	goroutines := runtime.NumGoroutine()
	for seed, count := range []int{1, 2, 3, 10, 50, 2 * prefetchFrom, 3 * maxSpareWorkers} {
		var logs [2][]int64
		for i, condition := range []func() bool{nil, func() bool { return false }} {
			w := New(uint64(seed))
			spawnBusy(w, count, &logs[i])
			for _, end := range []Time{2, 1000, Never} {
				if _, err := w.RunUntil(end, condition); err != nil {
					t.Fatal(err)
				}
				logs[i] = append(logs[i], int64(w.Now()), int64(w.Events()))
			}
			w.Close()
		}
		if !slices.Equal(logs[0], logs[1]) {
			t.Errorf("%d processes ran differently", count)
		}
	}
	if left := runtime.NumGoroutine() - goroutines; left > 0 {
		t.Errorf("%d goroutines outlived their worlds", left)
	}
}

// This is all that a coroutine assumes of iter.Pull beyond its documentation.
func TestPullSwapsAnyTwoGoroutines(t *testing.T) {
	var log []string
	var yieldOfA func(struct{}) bool
	nextA, _ := iter.Pull(func(yield func(struct{}) bool) {
		yieldOfA = yield
		nextB, _ := iter.Pull(func(func(struct{}) bool) {
			log = append(log, "b starts")
			yieldOfA(struct{}{}) // wakes the test, and leaves b waiting in a's coroutine
			log = append(log, "b ends")
		})
		log = append(log, "a starts")
		nextB()
		log = append(log, "a ends")
	})
	nextA()
	log = append(log, "the test goes on")
	if _, more := nextA(); more {
		t.Error("a has not ended")
	}
	if want := []string{"a starts", "b starts", "the test goes on", "b ends", "a ends"}; !slices.Equal(log, want) {
		t.Errorf("got %q, want %q", log, want)
	}
}

func TestGoexitInAProcessReachesTheDriver(t *testing.T) {
	for others := range 4 {
		returned := make(chan bool)
		go func() {
			finished := false
			defer func() { returned <- finished }()
			w := New(1)
			for i := range others + 1 {
				w.Spawn(Options{}, func(p *Process) error {
					p.Sleep(1)
					if p.Sleep(1); i == 0 {
						runtime.Goexit()
					}
					return nil
				})
			}
			_, _ = w.Run()
			finished = true
		}()
		if <-returned {
			t.Errorf("with %d other processes, the run went on", others)
		}
	}
}

func TestManySleepersAllocateNothing(t *testing.T) {
	w := New(1)
	defer w.Close()
	random, wakes := w.Random("hold"), uint64(0)
	for range 2 * prefetchFrom {
		w.Spawn(Options{}, func(p *Process) error {
			for ; ; wakes++ {
				p.Sleep(Time(random.ExpFloat64() * float64(units.Second)))
			}
		})
	}
	run := func() { _, _ = w.RunUntil(w.In(20*units.Second), nil) }
	run()
	if allocations := testing.AllocsPerRun(3, run); allocations > 5 {
		t.Errorf("%g allocations in 10,000 sleeps", allocations)
	}
	if w.Events() != wakes+2*prefetchFrom {
		t.Errorf("%d events for %d starts and %d sleeps", w.Events(), 2*prefetchFrom, wakes)
	}
}

type firstOption struct{}

func (firstOption) Choose(Choice) int { return 0 }

// A chooser turns the short cuts off, so a world that always takes the first option is the reference.
func TestTheShortWayEndsMainsWaitsWhereTheLongWayDoes(t *testing.T) {
	var logs [2][]int64
	for i, chooser := range []Chooser{nil, firstOption{}} {
		w := New(1)
		w.SetChooser(chooser)
		spawnBusy(w, 100, &logs[i])
		for delay := range Time(50) {
			w.After(delay*delay, HandlerFunc(func() { logs[i] = append(logs[i], int64(w.Now()), int64(w.Events())) }))
			if w.Main().Sleep(delay); w.Now() != delay*(delay+1)/2 {
				t.Fatalf("a sleep of %d ended at %d", delay, w.Now())
			}
			logs[i] = append(logs[i], int64(w.Now()), int64(w.Events()))
		}
		w.Close()
	}
	if !slices.Equal(logs[0], logs[1]) {
		t.Error("the runs differ")
	}
}

func TestProcessesThatNeverBlockShareOneGoroutineWithNoSwitch(t *testing.T) {
	w := New(1)
	defer w.Close()
	var entered []bool // by the driver, which marks itself active each time
	for range 10 {
		w.Spawn(Options{}, func(*Process) error {
			entered = append(entered, w.main.active)
			w.main.active = false
			return nil
		})
	}
	if _, err := w.Run(); err != nil || slices.Contains(entered[1:], true) {
		t.Errorf("the driver entered them so: %v (%v)", entered, err)
	}
}
