package api

import "weft/bindings/internal/lua51"

// NewGuest returns the Lua side of an entry that runs while the main script is paused.
func (r *Runtime) NewGuest() *Script { return &Script{runtime: r, fiber: r.VM.NewMainFiber()} }

// Promote makes a guest the main script, once the paused one has ended.
func (r *Runtime) Promote(guest *Script) { r.main.fiber = guest.fiber }

// Scope has the variables of the process's calls. It is valid until the process goes on.
func (s *Script) Scope() *lua51.Scope {
	if s.fiber == nil {
		return nil
	}
	return lua51.NewScope(s.fiber.Calls())
}

// Progress returns a test of whether a process that is not running has since run more of its Lua code.
// It is nil for a process that has none.
func (s *Script) Progress() (made func() bool) {
	switch {
	case s.fiber != nil:
		still := s.fiber.MarkCall()
		return func() bool { return !still() }
	case s.fn != nil:
		return func() bool { return s.fiber != nil }
	}
	return nil
}
