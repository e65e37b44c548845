package bindings

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"weft/bindings/internal/history"
	"weft/bindings/internal/pause"
	"weft/bindings/internal/tape"
)

// Rewind is the error of an entry that called sim.rewind or sim.undo. Nothing has gone back until Do.
type Rewind struct {
	from   *Session
	target history.Target
	undo   int

	start    func(Config) (*Session, error)
	progress func(string)

	mu        sync.Mutex // guards what Interrupt touches
	running   *Session
	interrupt error
}

// askToRewind returns nil for the present time, which needs no second run.
func (s *Session) askToRewind(t history.Target) error {
	if at := s.place(); t.Time != nil && *t.Time == at.now && (t.World == 0 || t.World == at.world) {
		_, _ = fmt.Fprintf(s.host.Stderr, "weft: the time is %v already; sim.rewind{events = 1} and sim.undo() go back within it\n", at.now) // it is only a hint
		return nil
	}
	return &Rewind{from: s, target: t}
}

func (r *Rewind) Error() string { return "the entry asked to go back" }

// Do does the session's script and entries again in a second session, as far as the moment that was asked for. It closes the
// first session, and returns the second with a line that says where it stands. After an error, the first is as it was.
//
// Start must call New with the Config that it is given, in which it may replace the functions that see worlds. It may be
// called more than once, and its last session is the one returned. Progress is told often how far that has got.
func (r *Rewind) Do(start func(Config) (*Session, error), progress func(string)) (next *Session, arrived string, err error) {
	r.start, r.progress = start, progress
	old, j := r.from, r.from.journal
	if j.tape.Full() {
		return nil, "", errors.New("cannot go back: this session has read more from its files than weft could keep")
	}
	plan, err := r.plan(past{j.steps, j.tape.Reel()})
	if err != nil {
		return nil, "", err
	}
	if next, err = r.replay(plan); err != nil {
		return nil, "", err
	}
	lost := old.Close()
	next.journal.tape.Cut()
	next.journal.tape.Mode = tape.Idle
	done, _ := next.perform(step{arrival: plan.arrival}, &course{}) // it runs no Lua code
	if next.journal.steps = append(next.journal.steps, done); lost != nil {
		next.host.Note("%v", lost)
	}
	if next.journal.saved = j.saved; plan.doubt != "" {
		next.host.Note("%s", plan.doubt)
	}
	if asker := j.steps[len(j.steps)-1]; !beginsGoingBack(asker.Code) {
		next.host.Note("a rewind or an undo does not return, so the rest of %s was not run", asker.title())
	}
	return next, plan.describe(old, next), nil
}

// Interrupt ends Do with err. It is safe from any goroutine.
func (r *Rewind) Interrupt(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.interrupt = cmp.Or(r.interrupt, err); r.running != nil {
		r.running.Interrupt(err)
	}
}

// follow makes s the session that hears interrupts, and returns any that has come.
func (r *Rewind) follow(s *Session) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running = s
	return r.interrupt
}

// replay does a plan's steps in a second session. One with a search ends where that is first true.
func (r *Rewind) replay(p *plan) (_ *Session, err error) {
	config := r.from.journal.config
	config.reel = &p.reel
	s, err := r.start(config)
	if err != nil {
		return nil, err
	}
	defer func() {
		if interrupt := r.follow(nil); interrupt != nil {
			err = fmt.Errorf("%w; nothing has gone back", interrupt)
		}
		if err != nil {
			s.abandon()
		}
	}()
	var search func() bool
	if p.search != nil {
		search = p.search(s)
	}
	for i, st := range p.steps {
		c := &course{again: true, search: search, tick: func() { r.progress(p.progress(i, s.place())) }}
		if i == len(p.steps)-1 && p.goal != nil {
			c.goal = &pause.Moment{World: p.goal.World, Time: p.goal.PauseAt, Events: p.goal.Events}
		}
		if s.ClearInterrupt(); r.follow(s) != nil {
			return nil, nil
		}
		done, _ := s.perform(st, c)
		stop := s.pauses.Stop()
		switch {
		case c.departure == nil && c.found:
			done.Halt, done.cause = p.when, nil
		case c.departure == nil && c.goal != nil && stop != nil && stop.Moment == c.goal:
			done.Halt, done.cause = *p.goal, nil
		default:
			how := c.compare(done)
			if how == nil && c.goal != nil {
				how = errors.New("it never came to that moment")
			}
			if how != nil {
				return nil, p.departed(st, how)
			}
			done = st
		}
		s.journal.steps = append(s.journal.steps, done)
		if s.ClearInterrupt(); c.found || search != nil && search() {
			return s, nil
		}
	}
	if search != nil {
		return nil, errNeverTrue
	}
	return s, nil
}

// abandon closes a second session that is not wanted, without a trace.
func (s *Session) abandon() {
	s.journal.tape.Mode = tape.Muted
	_ = s.Close() // it has written nothing
}

var errNeverTrue = errors.New("never true")

// seek finds where an expression was first true. The steps that lead there are then done once more without it, in case
// asking has changed something.
func (r *Rewind) seek(all past) (_ []step, doubt string, err error) {
	text := *r.target.When
	c, err := r.from.newCondition(text, nil)
	if err != nil {
		return nil, "", fmt.Errorf("sim.rewind: %w", err)
	}
	s, err := r.replay(&plan{past: all, when: history.Halt{World: r.target.World, When: text}, search: func(s *Session) func() bool {
		c, _ = s.newCondition(text, all.steps) // it has compiled once
		return func() bool { return (r.target.World == 0 || r.target.World == s.place().world) && c.holds() }
	}})
	if errors.Is(err, errNeverTrue) {
		return nil, "", c.neverTrue()
	} else if err != nil {
		return nil, "", err
	}
	defer s.abandon()
	return s.journal.steps, c.doubt, nil
}
