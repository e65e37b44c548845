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
}

func (w *World) reachMaxTime() {
	w.advance(w.limits.MaxTime)
	w.Fail(&LimitError{Report: fmt.Sprintf("limit reached: %v of simulated time%s", w.now, w.Status()), Final: true})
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
	w.writeNotes(&report)
	w.instantStart = w.events
	w.Fail(&LimitError{Report: report.String()})
	return true
}
