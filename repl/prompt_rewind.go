package repl

import (
	"errors"
	"fmt"
	"time"

	"weft/bindings"
)

// sitting is a session with whatever watches it. A rewind replaces both.
type sitting struct {
	session  *bindings.Session
	watchers *watchers
	// watch makes new watchers, and hooks them into a session's configuration. It may be nil.
	watch func(*bindings.Config) (*watchers, error)
}

// start replaces the session and the watchers, without ending them.
func (s *sitting) start(config bindings.Config) (_ *bindings.Session, err error) {
	if s.watchers = new(watchers); s.watch != nil {
		if s.watchers, err = s.watch(&config); err != nil {
			return nil, err
		}
	}
	session := bindings.New(config)
	s.session, s.watchers.rows = session, func() int { return len(session.Results().Rows) }
	return session, nil
}

// rewind goes back in a second sitting, which takes the place of the first only if all goes well.
func (a *app) rewind(s *sitting, l limits, request *bindings.Rewind) (err error) {
	if s.watchers != nil && s.watchers.traceIsStream {
		return errors.New("cannot go back: the trace goes to a pipe or a device, from which nothing can be withdrawn")
	}
	second := &sitting{watch: s.watch}
	start := func(config bindings.Config) (*bindings.Session, error) {
		second.watchers.discard() // those of a search
		return second.start(config)
	}
	// The second run has no more to do than the first, and for a while both hold their memory.
	l.patient, l.timeout.value = true, 0
	l.maxMemory.value += min(heldBytes(), max(l.maxMemory.value, defaultMaxMemory())/2)
	var arrived string
	line := a.newRewindLine()
	a.guard(request, l, func() { _, arrived, err = request.Do(start, line.show) })
	if line.clear(); err != nil {
		second.watchers.discard()
		return err
	}
	s.watchers.discard()
	*s = *second
	a.warn("%s", arrived)
	return nil
}

// rewindLine shows on a terminal how far a long rewind has got.
type rewindLine struct {
	app   *app
	next  time.Time
	shown bool
}

func (a *app) newRewindLine() *rewindLine {
	return &rewindLine{app: a, next: time.Now().Add(speedInterval)}
}

func (l *rewindLine) show(text string) {
	if now := time.Now(); now.After(l.next) && isTerminal(l.app.Stderr) && l.app.Getenv("TERM") != "dumb" {
		l.next, l.shown = now.Add(100*time.Millisecond), true
		_, _ = fmt.Fprint(l.app.Stderr, eraseLine+text+"; Ctrl-C gives up") // a line that cannot be drawn is no reason to stop
	}
}

func (l *rewindLine) clear() {
	if l.shown {
		_, _ = fmt.Fprint(l.app.Stderr, eraseLine)
	}
}
