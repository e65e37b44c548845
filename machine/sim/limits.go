package sim

import (
	"fmt"
	"slices"
	"strings"
)

const (
	defaultEventsAtOneInstant = 20_000_000
	maxProcesses              = 2_000_000
	// The processes that run in this many last events are named as the ones that spin.
	spinSample = 200
	spinNamed  = 10
	// listedAtLimit bounds the waiting processes in the report of a run that was cut short.
	listedAtLimit = 20
)

// Limits bound a world's runs. Zero means the default.
type Limits struct {
	// MaxTime is the latest instant that may be simulated. By default there is none.
	MaxTime Time
	// EventsAtOneInstant ends a world that spins without time passing. The default is 20 million.
	EventsAtOneInstant uint64

	spinWatch uint64
}

// LimitError ends a run that reached a limit.
type LimitError struct {
	Report string
	// Final says that the world can never go on.
	Final bool
}

func (e *LimitError) Error() string { return e.Report }

// SetLimits replaces the world's limits.
func (w *World) SetLimits(limits Limits) {
	if limits.MaxTime == 0 {
		limits.MaxTime = Never
	}
	if limits.EventsAtOneInstant == 0 {
		limits.EventsAtOneInstant = defaultEventsAtOneInstant
	}
	limits.spinWatch = limits.EventsAtOneInstant - min(limits.EventsAtOneInstant, spinSample)
	w.limits = limits
	w.setHorizon()
}

// Interruption is an error from outside a world, with where the world was when it came.
type Interruption struct {
	Err   error
	place string
}

func (i *Interruption) Error() string { return i.Err.Error() + i.place }
func (i *Interruption) Unwrap() error { return i.Err }

// Locate adds the time, the running process and those that wait to an error from outside.
func (w *World) Locate(err error) error {
	w.interruptSeen.Store(true)
	return &Interruption{err, fmt.Sprintf(", at %s%s", w.elapsed(), w.whereabouts())}
}

func (w *World) elapsed() string {
	if w.clock != nil {
		return w.Now().Roughly().String() + " of real time"
	}
	return w.now.String() + " of simulated time"
}

// Unresponsive reports whether the world has yet to notice an Interrupt. It is safe from any goroutine.
func (w *World) Unresponsive() bool { return w.interrupt.Load() != nil && !w.interruptSeen.Load() }

// whereabouts is a short Status that begins with whoever is running.
func (w *World) whereabouts() string {
	running := ""
	if w.current != w.main {
		running = "\n  " + w.current.describe()
	}
	switch {
	case w.main.state != Running || w.main.script == nil:
	case w.running && !w.asking:
		running += "\n  " + strings.TrimSuffix(w.main.label()+" waits for the end of the run,"+w.main.place(), ",")
	default:
		running += "\n  " + w.main.describe()
	}
	return running + w.status(listedAtLimit, w.current)
}

func (w *World) reachMaxTime() {
	w.advance(w.limits.MaxTime)
	w.Fail(&LimitError{Report: fmt.Sprintf("limit reached: %s%s", w.elapsed(), w.whereabouts()), Final: true})
}

// spinning notes who runs as the limit nears, and fails the run when it is reached.
func (w *World) spinning(next *Event) bool {
	count := w.events - w.instantStart
	if count == w.limits.spinWatch {
		w.spinners = nil
	}
	if r, ok := next.handler.(*resumption); ok && len(w.spinners) < spinNamed && !slices.Contains(w.spinners, (*Process)(r)) {
		w.spinners = append(w.spinners, (*Process)(r))
	}
	if count < w.limits.EventsAtOneInstant {
		return false
	}
	var report strings.Builder
	fmt.Fprintf(&report, "limit reached: %d events at %v with no time passing", count, w.now)
	for _, p := range w.spinners {
		fmt.Fprintf(&report, "\n  %s spins%s", p.label(), p.place())
	}
	w.writeNotes(&report, listedAtLimit)
	w.instantStart = w.events
	w.Fail(&LimitError{Report: report.String()})
	return true
}
