package bindings

import (
	"slices"

	"weft/bindings/internal/api"
	"weft/bindings/internal/lua51"
	"weft/bindings/internal/tape"
)

// condition is an expression that is asked between events, and leaves no mark on the run.
type condition struct {
	session    *Session
	expression *lua51.Expression
	// locals must be in scope for the expression to mean anything.
	locals []string
	// unknown has the names that have so far been neither a variable nor a global.
	unknown []string
	// topLevel says that no name can be a variable of the main script's blocks and calls, which are dear to look at.
	topLevel bool
	// failure is the last error, as long as the expression has never had a value.
	failure   error
	evaluated bool
}

func (s *Session) newCondition(text string) (*condition, error) {
	expression, err := s.vm.LoadExpression(text, "when")
	if err != nil {
		return nil, err
	}
	return &condition{session: s, expression: expression, unknown: slices.Clone(expression.Names())}, nil
}

// meanAsIn makes each name that is a local in another session wait for that local, and not be a global that is nil.
func (c *condition) meanAsIn(other *Session) {
	c.topLevel = true
	for _, name := range c.expression.Names() {
		if other.vm.Knows(other.scope, name) {
			c.locals = append(c.locals, name)
		}
		c.topLevel = c.topLevel && other.hasName(nil, name)
	}
}

func (s *Session) hasName(scope *lua51.Scope, name string) bool {
	return s.vm.Knows(scope, name) || !api.IsNil(s.vm.Lookup(scope, name))
}

// holds takes an error for false, since what the expression uses may not have been made yet.
func (c *condition) holds() (holds bool) {
	s := c.session
	var scope *lua51.Scope
	if !c.topLevel && s.world.Running() {
		scope = s.runtime.ScriptOf(s.world.Main()).Scope()
	}
	c.unknown = slices.DeleteFunc(c.unknown, func(name string) bool { return s.hasName(scope, name) })
	if slices.ContainsFunc(c.locals, func(name string) bool { return !s.vm.Knows(scope, name) }) {
		return false
	}
	ask := func() {
		values, err := s.runtime.Try(c.expression.In(scope))
		if c.evaluated = c.evaluated || err == nil; c.evaluated {
			err = nil
		}
		holds, c.failure = len(values) > 0 && api.IsTrue(values[0]), err
	}
	s.journal.tape.While(tape.Muted, func() { s.vm.Uncounted(func() { s.pauses.Look(ask) }) })
	return holds
}
