package bindings

import (
	"errors"
	"fmt"
	"slices"

	"weft/bindings/internal/api"
	"weft/bindings/internal/lua51"
	"weft/bindings/internal/pause"
	"weft/bindings/internal/tape"
)

const (
	// Two runs are compared at ever wider gaps of Lua's steps, up to this one.
	widestCheck = 1 << 20
	// eventsPerTick is how often a second run tells that it is getting on.
	eventsPerTick = 4096
)

// A course is what is imposed on one step from outside: its halt, and in a second run the bounds of the first.
type course struct {
	// again says that the step has been done before, and must end as it did.
	again bool
	// goal, if set, is where a rewind stops. Search is asked between events, and stops the step by being true.
	goal   *pause.Moment
	search func() bool
	tick   func()

	session   *Session
	step      step
	nextCheck uint64
	events    int
	// found says that search was true, and departure how the run has left the first.
	found     bool
	departure error
}

func (c *course) begin(s *Session, st step) {
	c.session, c.step, c.nextCheck = s, st, 1
	j, halt := s.journal, st.Halt
	j.counter = lua51.Steps{Ring: c.ring, Outer: j.counter.Outer}
	j.tape.Departed = c.depart
	c.setAlarm()
	var moments []*pause.Moment
	if c.goal != nil {
		moments = append(moments, c.goal)
	}
	if halt.PauseAt != nil || halt.Events != nil {
		moments = append(moments, &pause.Moment{World: halt.World, Time: halt.PauseAt, Events: halt.Events, Cause: st.cause})
	}
	if c.again || c.search != nil || halt.Interrupt != nil {
		moments = append(moments, &pause.Moment{When: c.betweenEvents})
	}
	s.pauses.PauseAt(moments...)
	c.interruptIfDue()
}

// betweenEvents reports whether to pause.
func (c *course) betweenEvents() bool {
	at, end := c.session.place(), c.step.end
	if c.events++; c.tick != nil && c.events%eventsPerTick == 0 {
		c.tick()
	}
	if c.again && (at.world > end.world || at.world == end.world && at.events > end.events) {
		c.depart(errors.New("it ran more events"))
	}
	c.interruptIfDue()
	c.found = c.search != nil && c.search()
	return c.found || c.again && c.step.Halt.When != "" && at.reached(end)
}

// interruptIfDue repeats an interrupt that landed between two events.
func (c *course) interruptIfDue() {
	halt := c.step.Halt
	if halt.Interrupt == nil || halt.Interrupt.Events == nil {
		return
	}
	if c.session.place().reached(place{max(halt.World, 1), c.step.end.now, *halt.Interrupt.Events, halt.Interrupt.Steps}) {
		c.session.Interrupt(c.step.cause)
	}
}

// ring is called at chosen steps of Lua.
func (c *course) ring() error {
	s := c.session
	at := s.place()
	if at.steps == c.nextCheck {
		c.nextCheck += min(at.steps/4+1, widestCheck)
		// The question holds the place, so the tape compares it.
		_, _ = tape.Ask(s.journal.tape, fmt.Sprint(at), func() (any, error) { return nil, nil })
		if c.tick != nil {
			c.tick()
		}
	}
	if c.again && at.steps > c.step.end.steps {
		c.depart(errors.New("it ran more Lua code"))
	}
	c.setAlarm()
	if c.departure != nil {
		return api.Fatal{Err: c.departure}
	}
	if i := c.step.Halt.Interrupt; i != nil && i.Events == nil && i.Steps == at.steps {
		s.Interrupt(c.step.cause)
		return api.Fatal{Err: c.step.cause}
	}
	c.interruptIfDue()
	return nil
}

func (c *course) setAlarm() {
	counter := &c.session.journal.counter
	counter.Alarm = c.nextCheck
	sooner := func(steps uint64) {
		if steps > counter.Count {
			counter.Alarm = min(counter.Alarm, steps)
		}
	}
	if i := c.step.Halt.Interrupt; i != nil {
		sooner(i.Steps)
	}
	if c.again {
		sooner(c.step.end.steps + 1)
	}
}

func (c *course) depart(how error) {
	if c.departure == nil {
		c.departure = how
		c.session.Interrupt(how)
	}
}

// compare says how a step that was done again has ended otherwise than it did, or returns nil.
func (c *course) compare(done step) error {
	switch was := c.step; {
	case c.departure != nil:
		return c.departure
	case done.end.world != was.end.world || done.end.now != was.end.now || done.end.events != was.end.events:
		return fmt.Errorf("it ended at %v after %d events, and not at %v after %d", done.end.now, done.end.events, was.end.now, was.end.events)
	case done.Failure != was.Failure && (was.Halt.Interrupt == nil || done.Failure == ""): // an interrupt of an experiment tells its time
		return fmt.Errorf("it ended with the error %q, and not %q", done.Failure, was.Failure)
	case done.shown != was.shown:
		return errors.New("it gave other values")
	case done.tapeEnd != was.tapeEnd:
		return tape.ErrDeparted
	case done.end.steps != was.end.steps:
		return errors.New("it ran other Lua code")
	case !sameRows(done.Rows.Rows, was.Rows.Rows):
		return errors.New("it gave other rows")
	}
	return nil
}

// sameRows goes by their text, in which NaN is itself. A row grows when a later one adds a column.
func sameRows(a, b [][]any) bool {
	filled := func(row []any) string {
		return fmt.Sprint(slices.DeleteFunc(slices.Clone(row), func(cell any) bool { return cell == nil }))
	}
	return slices.EqualFunc(a, b, func(x, y []any) bool { return filled(x) == filled(y) })
}
