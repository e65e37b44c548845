package repl

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"weft/bindings"
	"weft/machine/sim"
	"weft/machine/units"
)

const (
	defaultMaxMemory = "8GiB"
	memoryPoll       = 10 * time.Millisecond
)

// limits are the flags that bound a run.
type limits struct{ timeout, maxTime, maxMemory quantityFlag }

func defaultLimits() limits {
	l := limits{
		timeout: quantityFlag{dimension: units.OfTime}, maxTime: quantityFlag{dimension: units.OfTime},
		maxMemory: quantityFlag{dimension: units.OfSize},
	}
	_ = l.maxMemory.Set(defaultMaxMemory) // it is well formed
	return l
}

func (l *limits) addFlags(command *cobra.Command) {
	*l = defaultLimits()
	command.Flags().Var(&l.timeout, "timeout", "stop after this much real time, such as 30s")
	command.Flags().Var(&l.maxTime, "max-time", "stop at this simulated time, such as 10ms")
	command.Flags().Var(&l.maxMemory, "max-memory", "stop when the run holds this much memory")
}

func (l *limits) kernel() sim.Limits { return sim.Limits{MaxTime: l.maxTime.time()} }

// interruptible is something running that another goroutine can end.
type interruptible interface{ Interrupt(err error) }

// guard calls work, and meanwhile interrupts the target at Ctrl-C or when a limit is reached.
func (a *app) guard(target interruptible, l limits, work func()) {
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() { a.watch(target, l, done) })
	defer watching.Wait()
	defer close(done)
	work()
}

func (a *app) watch(target interruptible, l limits, done <-chan struct{}) {
	var deadline <-chan time.Time
	if l.timeout.value > 0 {
		deadline = time.After(time.Duration(l.timeout.value * float64(time.Second)))
	}
	poll := time.NewTicker(memoryPoll)
	defer poll.Stop()
	for interrupts := 0; ; {
		select {
		case <-done:
			return
		case <-a.Interrupts:
			if interrupts++; interrupts > 1 {
				a.Exit(exitInterrupted)
			}
			target.Interrupt(errInterrupted)
		case <-deadline:
			target.Interrupt(reached("--timeout", l.timeout))
		case <-poll.C:
			if holdsMoreThan(l.maxMemory.value) {
				target.Interrupt(reached("--max-memory", l.maxMemory))
				poll.Stop()
			}
		}
	}
}

func reached(flag string, limit quantityFlag) error {
	return &sim.LimitError{Report: fmt.Sprintf("limit reached: %s %s", flag, limit.text), Final: true}
}

// holdsMoreThan collects before it says yes, since garbage is not the script's fault.
func holdsMoreThan(bytes float64) bool {
	if heldBytes() <= bytes {
		return false
	}
	runtime.GC()
	return heldBytes() > bytes
}

func heldBytes() float64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return float64(samples[0].Value.Uint64() + samples[1].Value.Uint64())
}

// runGuarded runs a script within the limits.
func (a *app) runGuarded(session *bindings.Session, l limits, source bindings.Source) (err error) {
	a.guard(session, l, func() { err = session.Run(source) })
	return err
}
