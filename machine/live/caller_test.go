package live

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

type foreign struct {
	*Caller
	self, other *fabric.Node
}

func (f foreign) call(fn func(p *sim.Process) error) error { return f.Do(context.Background(), fn) }
func (f foreign) signal(p *sim.Process) error              { return signal(p, f.self, f.other) }
func (f foreign) await(p *sim.Process) error               { return await(p, f.self) }

// fromThreads runs two programs on locked threads, as C's are.
func fromThreads(first, second func(f foreign) error) []error {
	var hounds sync.WaitGroup
	defer hounds.Wait()
	return Local(2, func(j *Job) error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		m := newTestMachine(j)
		hound(j, &hounds)
		f := foreign{NewCaller(j), m.Self(), m.Nodes()[2-j.Rank()]}
		return f.Close(context.Background(), []func(foreign) error{first, second}[j.Rank()-1](f))
	})
}

func TestDaemonsRunBetweenCallsAndThatIsNoStall(t *testing.T) {
	answered := make(chan struct{})
	allPass(t, fromThreads(func(f foreign) error {
		err := f.call(func(*sim.Process) error {
			f.self.Spawn(sim.Options{Daemon: true}, func(p *sim.Process) error {

				return errors.Join(f.await(p), f.signal(p))
			})
			return nil
		})
		<-answered
		time.Sleep(20 * time.Millisecond)
		return errors.Join(err, f.call(f.signal))
	}, func(f foreign) error {
		err := errors.Join(f.call(f.signal), f.call(f.await))
		close(answered)
		return errors.Join(err, f.call(f.await))
	}))
}

func TestCallsThatWaitForEachOtherAreAStall(t *testing.T) {
	wait := func(f foreign) error { return f.call(f.await) }
	wantText(t, theStall(t, fromThreads(wait, wait)), "main on node1 waits", "main on node2 waits")
}

func TestCallbacksNestAndReturnInOrder(t *testing.T) {
	allPass(t, fromThreads(func(f foreign) error {
		var trail []string // touched by the thread alone, or the race detector complains
		nested := func(name string, fn func(*sim.Process) error) func() {
			return func() {
				trail = append(trail, name)
				if err := f.call(fn); err != nil {
					t.Error(name, err)
				}
				trail = append(trail, "end of "+name)
			}
		}
		err := f.call(func(*sim.Process) error {
			return f.Back(nested("main", func(main *sim.Process) error {
				var began sim.Waiters
				for _, name := range []string{"first", "second"} {
					spawn(f.self, name, func(handler *sim.Process) error {
						return f.Back(nested(name, func(p *sim.Process) error {
							if began.WakeAll(); p != handler {
								t.Errorf("%s called back, but %s ran the nested call", name, p.Name())
							}
							p.Sleep(units.Millisecond)
							return nil
						}))
					})
				}
				began.Wait(main, sim.Because("a handler"), sim.Never)
				return nil // while the handler's call is still under way
			}))
		})
		err = errors.Join(err, f.call(func(p *sim.Process) error { _, err := p.World().Run(); return err }))
		if len(trail) != 6 || !slices.Equal(trail[:3], []string{"main", "first", "end of first"}) {
			t.Errorf("the callbacks ran as %q", trail)
		}
		return err
	}, func(foreign) error { return nil }))
}

func TestACancelledCallLeavesTheJobUsable(t *testing.T) {
	ctrlC, cancelled := errors.New("interrupted"), make(chan struct{})
	allPass(t, fromThreads(func(f foreign) error {
		for _, inHandler := range []bool{false, true} {
			ctx, cancel := context.WithCancelCause(context.Background())
			wait := func(p *sim.Process) error { cancel(ctrlC); return f.await(p) }
			if err := f.Do(ctx, func(p *sim.Process) error {
				if !inHandler {
					return wait(p)
				}
				return p.Join(spawn(f.self, "handler", func(*sim.Process) error {
					return f.Back(func() { wantText(t, f.Do(ctx, wait), "killed") })
				}), sim.Never)
			}); !errors.Is(err, ctrlC) {
				t.Errorf("the call ended with %v", err)
			}
		}
		wantText(t, f.call(func(*sim.Process) error { panic("oops") }), "internal error: oops")
		wantText(t, f.call(func(*sim.Process) error { return f.Back(func() { panic("oops") }) }), "internal error: oops")
		close(cancelled)
		return f.call(f.await)
	}, func(f foreign) error {
		<-cancelled
		return f.call(f.signal)
	}))
}

func TestAFailureBetweenCallsComesWithTheNext(t *testing.T) {
	for _, err := range fromThreads(func(f foreign) error {
		failed := make(chan struct{})
		_ = f.call(func(*sim.Process) error {
			spawn(f.self, "handler", func(*sim.Process) error { defer close(failed); return f.Back(func() {}) })
			return nil
		})
		<-failed
		return f.call(func(*sim.Process) error { t.Error("the call ran"); return nil })
	}, func(f foreign) error { return f.call(f.await) }) {
		wantText(t, err, "handler on node1 failed", "not in a call")
	}
}
