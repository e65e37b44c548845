package lua51

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/lua51/pattern"
)

// matcher is a pattern at work for a call on L.
type matcher struct {
	pattern.Matcher
	vm    *VM
	L     *lua.LState
	match pattern.Span
}

func (vm *VM) newMatcher(L *lua.LState, subject, text string) *matcher {
	m := &matcher{Matcher: pattern.Matcher{Subject: subject, Pattern: text}, vm: vm, L: L}
	m.Poll = func() { vm.poll(m.L) }
	return m
}

func (m *matcher) find(from int, anchored bool) bool {
	match, found, err := m.Find(from, anchored)
	if err != nil {
		m.vm.fail(m.L, "%v", err)
	}
	m.match = match
	return found
}

// resumeAt is where to look for the match after this one.
func (m *matcher) resumeAt() int { return max(m.match.End, m.match.Start+1) }

// capture returns a capture, counted from 0. With none in the pattern, the first is the whole match.
func (m *matcher) capture(i int) lua.LValue {
	span, captures := m.match, m.Captures()
	if i < len(captures) {
		span = captures[i]
	} else if i > 0 {
		m.vm.fail(m.L, "invalid capture index")
	}
	if span.End == pattern.Position {
		return lua.LNumber(span.Start + 1)
	}
	return piece(m.Subject[span.Start:span.End], m.Subject)
}

func (m *matcher) pushCaptures(least int) int {
	count := max(len(m.Captures()), least)
	for i := range count {
		m.L.Push(m.capture(i))
	}
	return count
}

// search is string.find, which gives positions, and string.match.
func (vm *VM) search(L *lua.LState, positions bool) int {
	subject, text := vm.checkString(L, 1), vm.checkString(L, 2)
	from := min(max(fromStart(vm.optInt(L, 3, 1), len(subject))-1, 0), len(subject))
	if positions && (L.ToBool(4) || !strings.ContainsAny(text, "^$*+?.([%-")) {
		offset := strings.Index(subject[from:], text)
		if offset < 0 {
			return push(L, lua.LNil)
		}
		return push(L, lua.LNumber(from+offset+1), lua.LNumber(from+offset+len(text)))
	}
	text, anchored := strings.CutPrefix(text, "^")
	m := vm.newMatcher(L, subject, text)
	switch {
	case !m.find(from, anchored):
		return push(L, lua.LNil)
	case positions:
		return push(L, lua.LNumber(m.match.Start+1), lua.LNumber(m.match.End)) + m.pushCaptures(0)
	}
	return m.pushCaptures(1)
}

func (vm *VM) stringGmatch(L *lua.LState) int {
	m, from := vm.newMatcher(L, vm.checkString(L, 1), vm.checkString(L, 2)), 0
	return push(L, vm.L.NewClosure(func(L *lua.LState) int {
		if m.L = L; !m.find(from, false) {
			return 0
		}
		from = m.resumeAt()
		return m.pushCaptures(1)
	}, &lua.LUserData{Value: progress{&from}, Metatable: lua.LNil}))
}

// progress lets a Snapshot see how far an iterator has gone.
type progress struct{ at *int }

func (p progress) Content() lua.LValue { return lua.LNumber(*p.at) }

func (vm *VM) stringGsub(L *lua.LState) int {
	subject := vm.checkString(L, 1)
	text, anchored := strings.CutPrefix(vm.checkString(L, 2), "^")
	replacement, limit := L.Get(3), vm.optInt(L, 4, len(subject)+1)
	template, isTemplate := asString(replacement)
	if kind := replacement.Type(); !isTemplate && kind != lua.LTTable && kind != lua.LTFunction {
		vm.badArgument(L, 3, "string/function/table expected")
	}
	if anchored {
		limit = min(limit, 1)
	}
	m, out := vm.newMatcher(L, subject, text), &builder{vm: vm, L: L}
	count, copied := 0, 0
	for from := 0; count < limit && m.find(from, anchored); from = m.resumeAt() {
		vm.poll(L)
		out.add(subject[copied:m.match.Start])
		if isTemplate {
			m.expand(out, template)
		} else {
			out.add(m.lookUp(replacement))
		}
		count, copied = count+1, m.match.End
	}
	out.add(subject[copied:])
	return push(L, out.value(), lua.LNumber(count))
}

func (m *matcher) whole() string { return m.Subject[m.match.Start:m.match.End] }

func (m *matcher) expand(out *builder, template string) {
	for {
		plain, rest, escaped := strings.Cut(template, "%")
		out.add(plain)
		switch {
		case !escaped:
			return
		case rest == "": // PUC Lua reads the zero that ends the C string
			out.add("\x00")
			return
		case rest[0] == '0':
			out.add(m.whole())
		case rest[0] >= '1' && rest[0] <= '9':
			text, _ := asString(m.capture(int(rest[0] - '1')))
			out.add(text)
		default:
			out.add(rest[:1])
		}
		template = rest[1:]
	}
}

// lookUp asks a table or a function for the replacement.
func (m *matcher) lookUp(source lua.LValue) string {
	var value lua.LValue
	if source.Type() == lua.LTTable {
		value = m.vm.index(m.L, source, m.capture(0))
	} else {
		m.L.Push(source)
		m.L.Call(m.pushCaptures(1), 1)
		value = m.L.Get(-1)
		m.L.Pop(1)
	}
	if lua.LVIsFalse(value) {
		return m.whole()
	}
	text, ok := asString(value)
	if !ok {
		m.vm.fail(m.L, "invalid replacement value (a %s)", value.Type())
	}
	return text
}
