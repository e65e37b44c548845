package bindings

import (
	"errors"
	"slices"
	"strings"

	"weft/bindings/internal/api"
	"weft/bindings/internal/history"
	"weft/bindings/internal/lua51"
	"weft/bindings/internal/pause"
	"weft/bindings/internal/tape"
	"weft/lib/table"
	"weft/machine/sim"
)

// journal is all that a session with a prompt has been asked to do, so that a second session can do it again.
type journal struct {
	// config is the session's own, before the tape was put in.
	config  Config
	tape    *tape.Tape
	counter lua51.Steps
	steps   []step
	// ended has the last place of each world before the current one.
	ended []place
	// saved has the text of each file that the prompt has saved, by its path. It outlives a rewind.
	saved map[string]string

	// These are of the step under way.
	values      []api.Value
	inEntry     bool
	aboutItself bool
}

// place is a point in a session's work. Steps count Lua's, from the start of the script or the entry.
type place struct {
	world  int
	now    sim.Time
	events uint64
	steps  uint64
}

// reached reports whether p is at or after another place.
func (p place) reached(other place) bool {
	return p.steps >= other.steps && (p.world > other.world || p.world == other.world && p.events >= other.events && p.now >= other.now)
}

// step is a script, an entry or an arrival, and how it ended.
type step struct {
	history.Step
	source  *Source
	arrival *arrival
	// cause is the Ctrl-C or the limit behind the Halt, if it was one.
	cause error

	end     place
	tapeEnd tape.Place
	shown   string
	// aboutItself marks an entry that tried to rewind or to save, which neither undoing nor saving counts.
	aboutItself bool
}

// arrival is the end of a rewind or an undo.
type arrival struct {
	// breakpoints are those that a rewind brought with it.
	breakpoints []pause.Breakpoint
	// from is what a rewind left behind, so that it can be undone. An undo has none.
	from *past
}

// past is what a second session needs.
type past struct {
	steps []step
	reel  tape.Reel
}

// keepJournal puts a tape between the session and the outside. It is on until the session has
// started, since the interpreter reads the environment.
func (s *Session) keepJournal(config *Config) (started func()) {
	t := tape.New()
	t.Mode, started = tape.Recording, func() { t.Mode = tape.Idle }
	if config.reel != nil {
		t = tape.From(*config.reel)
		t.Mode, started = tape.Playing, func() {}
	}
	j := &journal{config: *config, tape: t, saved: map[string]string{}}
	s.journal, j.counter.Outer, config.counter = j, config.counter, &j.counter
	t.Afford, t.Note = config.Afford, func(format string, args ...any) { s.host.Note(format, args...) }
	config.FS, config.Stdin, config.lookupEnv = t.FS(config.FS), t.Stdin(config.Stdin), t.LookupEnv
	config.Stdout, config.Stderr = t.Stdout(config.Stdout), t.Stderr(config.Stderr)
	if afford := config.Afford; afford != nil {
		config.Afford = func(bytes int) error { return t.Tell("afford", func() error { return afford(bytes) }) }
	}
	if config.Tests.Snapshots != nil {
		config.Tests.Snapshots = t.FS(config.Tests.Snapshots)
	}
	if report := config.Tests.Report; report != nil {
		config.Tests.Report = func(result TestResult) {
			if !t.Silent() {
				report(result)
			}
		}
	}
	return started
}

func (s *Session) place() place {
	return place{len(s.journal.ended) + 1, s.world.Now(), s.world.Events(), s.journal.counter.Count}
}

// record does a step for the first time.
func (s *Session) record(st step, c *course) (done step, err error) {
	j := s.journal
	j.tape.While(tape.Recording, func() { done, err = s.perform(st, c) })
	_, unreadable := errors.AsType[*lua51.SyntaxError](err)
	if st.source != nil || !unreadable && !errors.Is(err, ErrIncomplete) && strings.TrimSpace(st.Code) != "" {
		j.steps = append(j.steps, done)
	}
	return done, err
}

// perform does a step along a course, and returns it with how it ended.
func (s *Session) perform(st step, c *course) (_ step, err error) {
	j, rows := s.journal, len(s.host.Results.Rows)
	j.values, j.inEntry, j.aboutItself = nil, st.source == nil, false
	j.tape.TakePrinted()
	before := s.pauses.Stop()
	c.begin(s, st)
	switch {
	case st.arrival != nil:
		st.Code = s.arrive(st.arrival)
	case st.source != nil:
		err = s.runScript(*st.source)
	default:
		st.shown, err = s.eval(st.Code)
	}
	s.pauses.PauseAt()
	st.end, st.tapeEnd, st.aboutItself = s.place(), j.tape.Place(), j.aboutItself
	if err != nil {
		j.values = nil // they may be those of an older entry that went on
	}
	st.Outcome = s.outcome(rows, err)
	if stop := s.pauses.Stop(); stop != before && stop != nil && stop.Cause != nil {
		st.Halt, st.cause = history.Halt{World: stop.World, Events: &stop.Events}, stop.Cause
	}
	s.noteInterruption(&st, err)
	j.values = nil
	return st, err
}

// noteInterruption records where an interrupt landed, if one did.
func (s *Session) noteInterruption(st *step, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fatal, interrupted := errors.AsType[api.Fatal](s.interrupt)
	switch at := s.journal.counter.AbortedAt; {
	case !interrupted:
	case at != 0:
		st.Halt, st.cause = history.Halt{Interrupt: &history.Interruption{Steps: at}}, fatal.Err
	case errors.Is(err, fatal):
		st.Halt, st.cause = history.Halt{World: st.end.world, Interrupt: &history.Interruption{Steps: st.end.steps, Events: new(st.end.events)}}, fatal.Err
	}
}

func (s *Session) outcome(earlierRows int, err error) history.Outcome {
	results := &s.host.Results
	o := history.Outcome{
		Rows:   &table.Table{Columns: slices.Clone(results.Columns), Rows: slices.Clone(results.Rows[earlierRows:])},
		Paused: s.pauses.Paused(),
	}
	var fits, whole bool
	o.Values, fits = history.Copy(s.runtime, s.journal.values)
	o.Printed, whole = s.journal.tape.TakePrinted()
	if o.TooMany, o.TooLong = !fits, !whole; err != nil && !errors.Is(err, ErrPaused) {
		if o.Failure = err.Error(); o.Failure == "" {
			o.Failure = "\n" // so that error("") still counts as one
		}
	}
	return o
}

// arrive makes a session that has been rewound ready to go on, and returns an entry that would do the same to the breakpoints.
// What is in the buffers of its files is on disk already, since the first run wrote it.
func (s *Session) arrive(a *arrival) (code string) {
	if s.journal.tape.While(tape.Muted, s.vm.Flush); a.from == nil {
		return ""
	}
	return s.pauses.SetTyped(a.breakpoints)
}
