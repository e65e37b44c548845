package sim

import (
	"errors"
	"fmt"
)

// Outcome says how a run ended when it did not fail.
type Outcome string

// The outcomes.
const (
	// Done means that only daemons remain.
	Done Outcome = "done"
	// TimeUp means that the run's duration has passed.
	TimeUp Outcome = "time"
	// Stopped means that Stop was called, or that the run's condition came true.
	Stopped Outcome = "stopped"
)

var errNested = errors.New("the world is already running: only the main script can run it, and not from a callback or a condition")

var errPaused = errors.New("a run is paused, and no other can begin: go on with it to its end first")

// Run runs until only daemons remain. The error is a *Deadlock, a *ProcessError, a *LimitError,
// or whatever was given to Fail or Interrupt.
func (w *World) Run() (Outcome, error) { return w.RunUntil(Never, nil) }

// RunUntil is Run that also ends after the events of the instant end, or as soon as condition,
// which may be nil, is true. The condition is asked before each event and must not block.
func (w *World) RunUntil(end Time, condition func() bool) (Outcome, error) {
	if err := w.beginRun(); err != nil {
		return "", err
	}
	defer w.endRun()
	if w.clock != nil {
		return w.runPaced(end, condition, false)
	}
	if w.runEnd = end; condition == nil {
		w.runAhead = min(end, w.horizon)
	}
	for again := false; ; { // a pause must not make the run ask its condition twice
		alerted := w.alerted()
		if alerted && w.monitored() && w.pauser.between() {
			return Stopped, nil
		}
		if alerted && w.failing() {
			return "", w.takeFailure()
		}
		if w.stopped || condition != nil && !again && w.ask(condition) {
			return Stopped, nil
		}
		next := w.queue.peek()
		switch again = false; {
		case w.essential == 0 && (next == nil || next.at > w.now):
			return w.finishRun(Done)
		case next == nil || next.background && w.onlyBackground():
			return "", w.Deadlock("")
		case alerted && w.monitored() && w.pauser.before(next, end):
			again = true
			continue
		case next.at > end && end <= w.limits.MaxTime:
			if w.sampleBefore(end); w.failing() || w.queue.peek() != next {
				continue
			}
			w.advance(end)
			return w.finishRun(TimeUp)
		}
		if w.fire(next); condition == nil {
			w.fireOrdinary(end, nil)
		}
	}
}

// fireOrdinary runs events for as long as RunUntil, or runFor with its waiter, would have nothing else to do.
func (w *World) fireOrdinary(end Time, waiter *Process) {
	for !w.alerted() && !w.stopped && (waiter == nil && w.essential > 0 || waiter != nil && waiter.state != Running) {
		e := w.queue.first()
		if e == nil {
			e = w.queue.peek()
		}
		if e == nil || e.background || e.at > end {
			return
		}
		if e.at > w.horizon || w.chooser != nil || w.events-w.instantStart >= w.limits.spinWatch {
			w.fire(e)
			continue
		}
		start := w.instantStart // set without a branch, since ties come at random
		if e.at != w.now {
			start = w.events
		}
		w.now, w.instantStart = e.at, start
		w.queue.pop()
		e.key = 0
		w.events++
		e.handler.Fire()
	}
}

func (w *World) beginRun() error {
	if w.running || !w.current.outside {
		return errNested
	}
	if w.current != w.main {
		return errPaused
	}
	w.running, w.barred, w.stopped = true, w.main, false
	return nil
}

func (w *World) finishRun(outcome Outcome) (Outcome, error) {
	if w.sampleLast(); w.failure != nil {
		return "", w.takeFailure()
	}
	return outcome, nil
}

func (w *World) ask(condition func() bool) bool {
	w.asking = true
	defer func() { w.asking = false }()
	return condition()
}

func (w *World) runForOutsider(p *Process) error {
	if p != w.main {
		return w.pauser.runForGuest()
	}
	return w.runFor(p)
}

// runFor runs the world while p, which is outside it, waits.
func (w *World) runFor(p *Process) error {
	w.running, w.barred, w.stopped, w.runEnd, w.runAhead = true, w.main, false, Never, w.horizon
	defer w.endRun()
	if w.clock != nil {
		w.runAhead = -1
		if err := w.servePaced(func() bool { return p.state == Running }); err != nil {
			return err
		}
	}
	for p.state != Running {
		alerted := w.alerted()
		if alerted && w.monitored() {
			w.pauser.between()
		}
		next := w.queue.peek()
		switch {
		case alerted && w.failing():
			return w.takeFailure()
		case w.stopped:
			return fmt.Errorf("the run was stopped at %v while the main script was waiting for %s", w.now, p.WaitingFor())
		case next == nil || next.background && w.onlyBackground():
			return w.Deadlock("")
		case alerted && w.monitored() && w.pauser.before(next, Never):
			continue
		}
		w.fire(next)
		w.fireOrdinary(Never, p)
	}
	return nil
}

func (w *World) endRun() {
	w.running, w.barred, w.runAhead, w.current = false, nil, -1, w.main
	// The spent entries of a very large run would keep alive everything that their events are parts of.
	if w.queue.pending == 0 && cap(w.queue.batch) > 1<<17 {
		w.queue, w.spareShots = eventQueue{}, nil
	}
}

// fire runs the event that peek returned.
func (w *World) fire(e *Event) {
	if w.queue.peek() != e { // a monitor's condition has changed the queue
		return
	}
	if e.at != w.now {
		if e.at > w.horizon && !w.passHorizon(e) {
			return
		}
		w.now, w.instantStart = e.at, w.events
	} else if w.events-w.instantStart >= w.limits.spinWatch && w.spinning(e) {
		return
	}
	w.queue.pop()
	if w.chooser != nil && e.rank == processRank {
		e = w.chooseProcess(e)
	}
	e.key = 0
	w.events++
	e.handler.Fire()
}

// passHorizon takes the samples that come before an event, and reports whether it can then run.
func (w *World) passHorizon(e *Event) bool {
	if w.sampleBefore(min(e.at, w.limits.MaxTime)); w.failing() || w.queue.peek() != e {
		return false
	}
	if e.at > w.limits.MaxTime {
		w.reachMaxTime()
		return false
	}
	return true
}

func (w *World) advance(to Time) {
	if to > w.now {
		w.now, w.instantStart = to, w.events
	}
}

// skipTo moves the clock for a process whose own wake-up would be the next event, saving two
// coroutine switches. It reports whether it did.
func (w *World) skipTo(at Time) bool {
	if at > w.runAhead || at == w.now || at == Never || w.essential == 0 || w.stopped || w.alerted() {
		return false
	}
	if next := w.queue.peek(); next != nil && next.at <= at {
		return false
	}
	w.advance(at)
	w.events++
	return true
}

// successor is the worker to run when a process blocks. If the driver would only resume a process,
// successor takes that event and returns the process's worker.
func (w *World) successor() *worker {
	e := w.queue.peek()
	if e == nil || e.rank != processRank || e.at > w.runAhead || w.essential == 0 || w.stopped || w.alerted() ||
		w.chooser != nil || w.events-w.instantStart >= w.limits.spinWatch {
		return &w.driver
	}
	p := (*Process)(e.handler.(*resumption))
	if p.outside || p.expiring && p.host != nil {
		return &w.driver
	}
	w.advance(e.at)
	w.queue.pop()
	w.events++
	e.key, p.timedOut, p.expiring = 0, p.timedOut || p.expiring, false
	return p.takeOver()
}

// Running reports whether the world is in a run.
func (w *World) Running() bool { return w.running }

// Stop ends the run, with the outcome Stopped, once the present event is over.
func (w *World) Stop() { w.stopped = true }

// Fail ends the run with err once the present event is over. The first failure wins.
func (w *World) Fail(err error) {
	if w.failure == nil {
		w.failure = err
	}
}

// Interrupt ends every run with err, between two events, until it is called with nil.
// It is safe from any goroutine.
func (w *World) Interrupt(err error) {
	if err == nil {
		w.alerts.And(^interruptAlert)
		w.interrupt.Store(nil)
		w.interruptSeen.Store(false)
	} else {
		w.interrupt.Store(&err)
		w.alerts.Or(interruptAlert)
		w.wakeClock()
	}
}

// Interrupted is the error last given to Interrupt, for long work that runs no events in this world.
func (w *World) Interrupted() error {
	if err := w.interrupt.Load(); err != nil {
		return w.Locate(*err)
	}
	return nil
}

// alerted is cheaper than asking both whether the run is failing and whether it is monitored.
func (w *World) alerted() bool { return w.failure != nil || w.alerts.Load() != 0 }

func (w *World) failing() bool { return w.failure != nil || w.interrupt.Load() != nil }

func (w *World) takeFailure() error {
	err := w.failure
	w.failure = nil
	if interrupt := w.interrupt.Load(); err == nil && interrupt != nil {
		return w.Locate(*interrupt)
	}
	return err
}
