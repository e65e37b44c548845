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

// These are the interpreter's, for breakpoints.
type (
	// Scope is the variables that code from outside a script can name.
	Scope = lua51.Scope
	// Expression can be evaluated many times, in any scopes.
	Expression = lua51.Expression
	// Listing is a file of Lua that has been loaded.
	Listing = lua51.Listing
)

// SetTrapper must come before any file is loaded.
func (r *Runtime) SetTrapper(trapper lua51.Trapper) { r.VM.SetTrapper(trapper) }

// LoadCondition checks an expression.
func (r *Runtime) LoadCondition(text string) (*Expression, error) {
	return r.VM.LoadExpression(text, "condition")
}

// Undefined reports whether a name is neither a variable of the scope nor a global.
func (r *Runtime) Undefined(scope *Scope, name string) bool {
	return !r.VM.Knows(scope, name) && IsNil(r.VM.Lookup(scope, name))
}

// NamesIn lists the variables of a scope.
func (r *Runtime) NamesIn(scope *Scope) []string { return r.VM.Names(scope) }

// Aside calls fn, in which other scripts or entries may run.
func (r *Runtime) Aside(fn func()) {
	defer r.VM.Restore(r.VM.Save())
	fn()
}
