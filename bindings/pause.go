package bindings

import (
	"cmp"
	"time"

	"weft/bindings/internal/api"
	"weft/bindings/internal/lua51"
	"weft/bindings/internal/pause"
)

// ErrPaused is what Run and Eval return for a script or an entry that a breakpoint or Pause has cut short.
// It is no failure: the session has said on Stderr where it stands, and an entry's sim.run goes on from there.
var ErrPaused = pause.ErrPaused

// Pause waits for an event in so many ticks, and not for one span, so that a busy computer lengthens the wait too.
const (
	pauseTick  = 10 * time.Millisecond
	pauseTicks = 20
)

// Pause is Interrupt for a session with Config.Prompt: the run is paused before its next event, and can go on.
// Work that comes to no event soon, such as a loop in Lua, is ended with err instead. ClearInterrupt withdraws it.
func (s *Session) Pause(err error) {
	if !s.config.Prompt || s.job != nil {
		s.Interrupt(err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pausing != nil {
		return
	}
	s.pauses.Interrupt(err)
	var timer *time.Timer
	ticks := 0
	timer = time.AfterFunc(pauseTick, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch ticks++; {
		case s.pausing != timer || !s.pauses.Interrupting():
		case ticks < pauseTicks:
			timer.Reset(pauseTick)
		default:
			s.pauses.Interrupt(nil)
			s.interruptLocked(err)
		}
	})
	s.pausing = timer
}

func (s *Session) newPauses() *pause.Runs {
	return pause.New(pause.Config{Prompt: s.config.Prompt && s.job == nil, ScriptHears: s.config.PostMortem, EntryChunk: promptChunk, Moved: s.moved})
}

func (s *Session) moved() {
	if s.follow != nil {
		s.follow(s.presentScope())
	}
}

func (s *Session) presentScope() *lua51.Scope {
	return cmp.Or(s.pauses.Scope(), api.PerWorld[failure](s.host).scope)
}

// pausable runs a script or an entry, and gives the next entry the variables of the place where the run then stands.
func (s *Session) pausable(work func() (string, error)) (string, error) {
	shown, err := s.pauses.Do(work)
	s.scope, s.follow = s.presentScope(), nil
	return shown, err
}

// failure has the variables of the calls in which the script failed, for as long as its world lasts.
type failure struct{ scope *lua51.Scope }

func (s *Session) keepFailure(err error) {
	if err != nil && s.config.PostMortem {
		api.PerWorld[failure](s.host).scope = s.runtime.FailureScope(err)
	}
}

// setBreakpoints follows the loading of the script, whose lines it checks.
func (s *Session) setBreakpoints() error {
	for _, text := range s.config.Breakpoints {
		if err := s.pauses.Add(text); err != nil {
			return &ArgumentError{"--break: " + err.Error()}
		}
	}
	return nil
}
