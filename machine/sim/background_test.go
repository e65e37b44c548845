package sim

import (
	"errors"
	"testing"
)

func TestBackgroundEventFiresOnlyAmongOthers(t *testing.T) {
	w := New(1)
	defer w.Close()
	var watchdog Event
	fired := 0
	watchdog.Init(0, HandlerFunc(func() { fired++; w.Schedule(&watchdog, w.In(10)) }))
	w.Background(&watchdog)
	w.Schedule(&watchdog, 10)
	w.Spawn(Options{}, func(p *Process) error {
		p.Sleep(25)
		new(Waiters).Wait(p, Because("nothing"), Never)
		return nil
	})
	_, err := w.Run()
	if stuck := new(Deadlock); !errors.As(err, &stuck) || fired != 2 || w.Now() != 25 {
		t.Errorf("got %v at %v after %d firings, want a deadlock at 25 ps after 2", err, w.Now(), fired)
	}
}
