package bindings

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/history"
	"weft/bindings/internal/inspect"
	"weft/bindings/internal/lua51"
)

// ErrIncomplete is what Eval returns for code that further lines could complete.
var ErrIncomplete = errors.New("incomplete")

// promptChunk is what messages call an entry.
const promptChunk = "prompt"

// Eval runs what was typed at the prompt, as an expression if it is one, and shows its values.
// An error in the entry's own statements has no traceback, which would only repeat the line.
func (s *Session) Eval(code string) (string, error) {
	if s.journal == nil {
		return s.eval(code)
	}
	done, err := s.record(step{Step: history.Step{Code: code}}, &course{})
	return done.shown, err
}

func (s *Session) eval(code string) (string, error) {
	chunk, err := s.loadEntry(code)
	if err != nil {
		return "", err
	}
	s.follow = s.vm.Follow(chunk)
	return s.pausable(func() (string, error) { return s.runEntry(chunk) })
}

func (s *Session) runEntry(chunk *lua.LFunction) (string, error) {
	values, err := s.runtime.Run(chunk, s.scope.Varargs()...)
	if raised, ok := errors.AsType[*lua51.Error](err); ok && onlyInEntry(raised.Traceback) {
		raised.Traceback = nil
	}
	if s.journal != nil {
		s.journal.values = values
	}
	shown, display := make([]string, len(values)), inspect.Display
	if len(values) > 1 {
		display = inspect.DisplayAmongOthers
	}
	for i, value := range values {
		if shown[i] = display(s.runtime, value); value.Type() == lua.LTTable && s.vm.L.GetMetaField(value, "__tostring") != lua.LNil {
			if text, err := s.runtime.Try(s.vm.L.GetMetaField(value, "__tostring"), value); err == nil && len(text) > 0 {
				shown[i] = text[0].String()
			}
		}
	}
	return strings.Join(shown, "\t"), err
}

// loadEntry compiles an entry among the variables of the script and of the entries before it.
func (s *Session) loadEntry(code string) (*lua.LFunction, error) {
	chunk, asExpression := s.vm.LoadEntry("return "+code+"\n", promptChunk, s.scope)
	if asExpression == nil {
		return chunk, nil
	}
	chunk, err := s.vm.LoadEntry(code+"\n", promptChunk, s.scope)
	if err != nil && (incomplete(asExpression) || incomplete(err)) {
		return nil, ErrIncomplete
	}
	return chunk, err
}

// onlyInEntry reports whether the only Lua code in a traceback is the entry's main chunk.
func onlyInEntry(trace *lua51.Traceback) bool {
	if trace == nil || trace.Omitted > 0 {
		return false
	}
	i := slices.IndexFunc(trace.Frames, func(f lua51.Frame) bool { return !f.InGo })
	return i >= 0 && i == len(trace.Frames)-1 && trace.Frames[i].Chunk == promptChunk && trace.Frames[i].Defined == 0
}

func incomplete(err error) bool {
	syntax, ok := errors.AsType[*lua51.SyntaxError](err)
	return ok && syntax.Incomplete
}

// memberPath matches the end of a line such as "x = m.nodes[1]:se": the path, and the start of a name.
var memberPath = regexp.MustCompile(`([A-Za-z_]\w*(?:\.\w+|\[\d+\])*[.:])?(\w*)$`)

// Complete lists the names that could end the line, and how much of them it already has.
// It runs none of the user's code.
func (s *Session) Complete(line string) (names []string, typed int) {
	if names, typed, found := s.completeExperiment(line); found {
		return names, typed
	}
	match := memberPath.FindStringSubmatch(line)
	var owner lua.LValue = s.vm.L.G.Global
	for i, step := range strings.FieldsFunc(match[1], func(r rune) bool { return strings.ContainsRune(".:[]", r) }) {
		var key lua.LValue = lua.LString(step)
		if index, ok := lua51.ParseNumber(step); ok && step[0] <= '9' {
			key = lua.LNumber(index)
		}
		if owner = s.runtime.Peek(owner, key); i == 0 {
			owner = s.vm.Lookup(s.scope, step)
		}
	}
	if owner.Type() == lua.LTString {
		owner = s.vm.L.G.Global.RawGetString("string")
	}
	if names = s.runtime.Members(owner); match[1] == "" {
		names = append(names, s.vm.Names(s.scope)...)
		slices.Sort(names)
	}
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return !strings.HasPrefix(name, match[2]) || !inspect.IsName(name)
	}), len(match[2])
}
