package sim

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"weft/machine/units"
)

func spawn(w *World, name string, body func(p *Process)) *Process {
	return w.Spawn(Options{Name: name}, func(p *Process) error {
		body(p)
		return nil
	})
}

func mustFinish(t testing.TB, w *World) {
	t.Helper()
	if outcome, err := w.Run(); outcome != Done || err != nil {
		t.Fatalf("the run ended with %q, %v", outcome, err)
	}
}

// Senders and receivers time out at random.
func TestEveryValueSentIsReceivedExactlyOnce(t *testing.T) {
	for seed := range uint64(200) {
		w := New(seed)
		random := w.Random("test")
		ch := NewChan[int](w, "", random.IntN(3))
		var sent, received []int
		for sender := range 3 {
			spawn(w, "", func(p *Process) {
				for i := range 20 {
					p.Sleep(Time(random.IntN(4)))
					if ch.Send(p, 100*sender+i, w.In(Time(random.IntN(4)))) == nil {
						sent = append(sent, 100*sender+i)
					}
				}
			})
			spawn(w, "", func(p *Process) {
				for range 20 {
					p.Sleep(Time(random.IntN(4)))
					deadline := w.In(Time(random.IntN(4)))
					if sender == 0 {
						if _, err := p.Alt([]Input{nil, ch}, false, deadline); err != nil {
							continue
						}
					}
					if value, err := ch.Recv(p, deadline); err == nil {
						received = append(received, value)
					}
				}
			})
		}
		mustFinish(t, w)
		for ch.Len() > 0 {
			value, _ := ch.Recv(w.Main(), Never)
			received = append(received, value)
		}
		slices.Sort(sent)
		slices.Sort(received)
		if len(sent) == 0 || !slices.Equal(sent, received) {
			t.Fatalf("seed %d: sent %v, received %v", seed, sent, received)
		}
		w.Close()
	}
}

func TestAQueueMatchesTheMM1Formula(t *testing.T) {
	const customers, load = 200_000, 0.5
	w := New(3)
	defer w.Close()
	server, total := NewResource(w, "", 1), Time(0)
	draw := func(name string, mean float64) Time { return Time(w.Random(name).ExpFloat64() * mean * 1e6) }
	spawn(w, "source", func(p *Process) {
		for range customers {
			p.Sleep(draw("arrivals", 1/load))
			spawn(w, "", func(p *Process) {
				arrived := w.Now()
				_ = server.Acquire(p, 1, Never)
				p.Sleep(draw("service", 1))
				_ = server.Release(p, 1)
				total += w.Now() - arrived
			})
		}
	})
	mustFinish(t, w)
	if mean := float64(total) / 1e6 / customers; math.Abs(mean-1/(1-load)) > 0.05 {
		t.Errorf("the mean time in the system is %.3f service times; want 2", mean)
	}
	if busy := float64(server.Usage()[0].Busy) / float64(w.Now()); math.Abs(busy-load) > 0.01 {
		t.Errorf("the server was busy for %.3f of the time; want %v", busy, load)
	}
}

func TestSteppingGivesTheSameRun(t *testing.T) {
	history := func(run func(w *World)) string {
		w := New(5)
		defer w.Close()
		var log strings.Builder
		ch := NewChan[int](w, "", 1)
		for id := range 4 {
			spawn(w, "", func(p *Process) {
				for range 50 {
					p.Sleep(Time(w.Random("pause").IntN(5)))
					if id%2 == 0 {
						_ = ch.Send(p, id, Never)
					} else {
						from, _ := ch.Recv(p, Never)
						fmt.Fprintln(&log, w.Now(), from, id)
					}
				}
			})
		}
		run(w)
		return fmt.Sprint(log.String(), w.Now(), w.Events())
	}
	batch := history(func(w *World) { mustFinish(t, w) })
	stepped := history(func(w *World) {
		for outcome := Stopped; outcome == Stopped; {
			last := w.Events() + 1
			outcome, _ = w.RunUntil(Never, func() bool { return w.Events() >= last })
		}
	})
	if batch != stepped {
		t.Errorf("in batch:\n%s\nstepped:\n%s", batch, stepped)
	}
}

func TestLimits(t *testing.T) {
	for want, c := range map[string]struct {
		limits Limits
		pause  Time
	}{
		"ticker spins":            {Limits{EventsAtOneInstant: 1000}, 0},
		"5 us of simulated time":  {Limits{MaxTime: 5 * units.Microsecond}, 2 * units.Microsecond},
		"clock's range of 106 da": {Limits{}, 1 << 62},
	} {
		w := New(1)
		w.SetLimits(c.limits)
		spawn(w, "ticker", func(p *Process) {
			for {
				p.Sleep(c.pause)
			}
		})
		if _, err := w.Run(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		w.Close()
	}
}

func TestAnInterruptedRunCanGoOn(t *testing.T) {
	w, stop, ticks := New(1), errors.New("stop"), 0
	defer w.Close()
	spawn(w, "", func(p *Process) {
		for ; ticks < 10; ticks++ {
			if ticks == 4 {
				w.Interrupt(stop)
			}
			p.Sleep(1)
		}
	})
	if _, err := w.Run(); !errors.Is(err, stop) || ticks != 4 {
		t.Fatalf("got %v after %d ticks", err, ticks)
	}
	w.Interrupt(nil)
	if mustFinish(t, w); ticks != 10 {
		t.Errorf("%d ticks", ticks)
	}
}

type lastOption struct{}

func (lastOption) Choose(c Choice) int { return c.Options - 1 }

func TestAChooserOrdersSimultaneousProcesses(t *testing.T) {
	w, order := New(1), ""
	defer w.Close()
	w.SetChooser(lastOption{})
	for _, name := range []string{"a", "b", "c"} {
		spawn(w, name, func(*Process) { order += name })
	}
	if mustFinish(t, w); order != "cba" {
		t.Errorf("they ran in the order %q", order)
	}
}

func TestCloseLeavesNoGoroutines(t *testing.T) {
	before, cleaned := runtime.NumGoroutine(), 0
	w := New(1)
	for range 2 * maxSpareWorkers {
		spawn(w, "", func(p *Process) {
			defer func() { cleaned++ }()
			p.Sleep(units.Second)
		})
	}
	w.Main().Sleep(1)
	w.Close()
	if after := runtime.NumGoroutine(); after > before || cleaned != 2*maxSpareWorkers {
		t.Errorf("%d goroutines became %d, and %d processes cleaned up", before, after, cleaned)
	}
}

func TestBlockingDoesNotAllocate(t *testing.T) {
	w := New(1)
	defer w.Close()
	ch := NewChan[int](w, "", 0)
	spawn(w, "", func(p *Process) {
		for i := 1000; ; i++ {
			p.Sleep(units.Microsecond)
			_ = ch.Send(p, i, Never)
		}
	})
	spawn(w, "", func(p *Process) {
		for {
			_, _ = ch.Recv(p, w.In(units.Second))
		}
	})
	if allocations := testing.AllocsPerRun(5, func() { _, _ = w.RunUntil(w.In(units.Millisecond), nil) }); allocations > 0 {
		t.Errorf("1000 messages made %v allocations", allocations)
	}
}
