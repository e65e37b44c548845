// Package pattern matches Lua 5.1 patterns.
package pattern

import (
	"errors"
	"strings"
)

const (
	maxCaptures = 32
	maxDepth    = 5000 // repetitions and captures that may wait for the rest of the pattern at once
	pollEvery   = 1 << 12

	noMatch = -1

	// Position is the End of a capture written (), which has a place but no text.
	Position   = -1
	unfinished = -2
)

// Span is a part of the subject, as byte offsets from 0.
type Span struct{ Start, End int }

// Matcher tries one pattern on one subject.
type Matcher struct {
	Subject, Pattern string
	Poll             func() // called now and then during a long match; it may panic to end it

	captures     []Span
	depth, steps int
	err          error
}

// Find returns the first match that begins at from or, unless anchored, later.
// A ^ in the pattern has no special meaning.
func (m *Matcher) Find(from int, anchored bool) (match Span, found bool, err error) {
	for start := from; start <= len(m.Subject); start++ {
		m.captures = m.captures[:0]
		end := m.match(start, 0)
		if end != noMatch && m.lastUnfinished() >= 0 {
			m.fail("unfinished capture")
		}
		if m.err != nil {
			return Span{}, false, m.err
		}
		if end != noMatch {
			return Span{start, end}, true, nil
		}
		if anchored {
			break
		}
	}
	return Span{}, false, nil
}

// Captures returns those of the last match. The next match overwrites them.
func (m *Matcher) Captures() []Span { return m.captures }

func (m *Matcher) fail(message string) int {
	if m.err == nil {
		m.err = errors.New(message)
	}
	return noMatch
}

func (m *Matcher) spend(steps int) {
	if m.steps += steps; m.steps >= pollEvery && m.Poll != nil {
		m.steps = 0
		m.Poll()
	}
}

// match returns where the pattern from p on ends, when it starts at s in the subject.
func (m *Matcher) match(s, p int) int {
	if m.depth == maxDepth {
		return m.fail("pattern too complex")
	}
	m.depth++
	for s != noMatch && p < len(m.Pattern) {
		m.spend(1)
		s, p = m.step(s, p)
	}
	m.depth--
	return s
}

// step consumes one item. An item that may have to backtrack consumes the rest of the pattern too.
func (m *Matcher) step(s, p int) (nextS, nextP int) {
	rest, done := m.Pattern[p:], len(m.Pattern)
	switch {
	case rest[0] == '(':
		return m.openCapture(s, p+1), done
	case rest[0] == ')':
		return m.closeCapture(s, p+1), done
	case rest == "$":
		return onlyIf(s == len(m.Subject), s), done
	case rest[0] != '%' || len(rest) == 1:
	case rest[1] == 'b':
		return m.balanced(s, rest[2:]), p + 4
	case rest[1] == 'f':
		return m.frontier(s, p+2)
	case isDigit(rest[1]):
		return m.repeatCapture(s, int(rest[1])-'1'), p + 2
	}
	class := m.classAt(p)
	if class == "" {
		return noMatch, done
	}
	p += len(class)
	if p < done && strings.IndexByte("?*+-", m.Pattern[p]) >= 0 {
		return m.repetition(s, class, m.Pattern[p], p+1), done
	}
	return onlyIf(m.accepts(class, s), s+1), p
}

func onlyIf(ok bool, s int) int {
	if ok {
		return s
	}
	return noMatch
}

func (m *Matcher) repetition(s int, class string, kind byte, rest int) int {
	if kind == '-' {
		for ; m.err == nil; s++ {
			if end := m.match(s, rest); end != noMatch || !m.accepts(class, s) {
				return end
			}
		}
		return noMatch
	}
	count, least := 0, 0
	if kind == '+' {
		least = 1
	}
	for m.accepts(class, s+count) && (kind != '?' || count == 0) {
		count++
	}
	for ; count >= least && m.err == nil; count-- {
		if end := m.match(s+count, rest); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *Matcher) openCapture(s, p int) int {
	if len(m.captures) == maxCaptures {
		return m.fail("too many captures")
	}
	capture := Span{s, unfinished}
	if strings.HasPrefix(m.Pattern[p:], ")") {
		capture.End = Position
		p++
	}
	m.captures = append(m.captures, capture)
	end := m.match(s, p)
	if end == noMatch {
		m.captures = m.captures[:len(m.captures)-1]
	}
	return end
}

func (m *Matcher) lastUnfinished() int {
	i := len(m.captures) - 1
	for i >= 0 && m.captures[i].End != unfinished {
		i--
	}
	return i
}

func (m *Matcher) closeCapture(s, p int) int {
	i := m.lastUnfinished()
	if i < 0 {
		return m.fail("invalid pattern capture")
	}
	m.captures[i].End = s
	end := m.match(s, p)
	if end == noMatch {
		m.captures[i].End = unfinished
	}
	return end
}

func (m *Matcher) repeatCapture(s, i int) int {
	if i < 0 || i >= len(m.captures) || m.captures[i].End == unfinished {
		return m.fail("invalid capture index")
	}
	if m.captures[i].End == Position {
		return noMatch
	}
	text := m.Subject[m.captures[i].Start:m.captures[i].End]
	m.spend(len(text))
	return onlyIf(strings.HasPrefix(m.Subject[s:], text), s+len(text))
}

func (m *Matcher) balanced(s int, pair string) int {
	if len(pair) < 2 {
		return m.fail("unbalanced pattern")
	}
	if s == len(m.Subject) || m.Subject[s] != pair[0] {
		return noMatch
	}
	for i, open := s+1, 1; i < len(m.Subject); i++ {
		m.spend(1)
		switch m.Subject[i] {
		case pair[1]:
			if open--; open == 0 {
				return i + 1
			}
		case pair[0]:
			open++
		}
	}
	return noMatch
}

func (m *Matcher) frontier(s, p int) (nextS, nextP int) {
	if !strings.HasPrefix(m.Pattern[p:], "[") {
		return m.fail("missing '[' after '%f' in pattern"), p
	}
	set := m.classAt(p)
	var before, after byte
	if s > 0 {
		before = m.Subject[s-1]
	}
	if s < len(m.Subject) {
		after = m.Subject[s]
	}
	return onlyIf(set != "" && !inSet(set, before) && inSet(set, after), s), p + len(set)
}

// classAt returns the text of the character class at p, or "" if it is malformed.
func (m *Matcher) classAt(p int) string {
	rest := m.Pattern[p:]
	switch {
	case rest == "%":
		m.fail("malformed pattern (ends with '%')")
		return ""
	case rest[0] == '%':
		return rest[:2]
	case rest[0] != '[':
		return rest[:1]
	}
	first := 1
	if strings.HasPrefix(rest, "[^") {
		first = 2
	}
	for i := first; i < len(rest); i++ {
		if rest[i] == '%' {
			i++
		} else if rest[i] == ']' && i > first {
			return rest[:i+1]
		}
	}
	m.fail("malformed pattern (missing ']')")
	return ""
}

func (m *Matcher) accepts(class string, s int) bool {
	if s >= len(m.Subject) {
		return false
	}
	m.spend(len(class))
	switch c := m.Subject[s]; class[0] {
	case '.':
		return true
	case '%':
		return inNamedClass(class[1], c)
	case '[':
		return inSet(class, c)
	default:
		return class[0] == c
	}
}

func inSet(set string, c byte) bool {
	items, negated := strings.CutPrefix(set[1:len(set)-1], "^")
	for items != "" {
		found, width := items[0] == c, 1
		if items[0] == '%' && len(items) > 1 {
			found, width = inNamedClass(items[1], c), 2
		} else if len(items) > 2 && items[1] == '-' {
			found, width = items[0] <= c && c <= items[2], 3
		}
		if found {
			return !negated
		}
		items = items[width:]
	}
	return negated
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }

// inNamedClass tests c against %name. Letters are ASCII, as in the C locale.
func inNamedClass(name, c byte) bool {
	const lowerCase = 'a' - 'A'
	if !isLetter(name) {
		return name == c
	}
	var in bool
	switch name | lowerCase {
	case 'a':
		in = isLetter(c)
	case 'c':
		in = c < ' ' || c == 0x7f
	case 'd':
		in = isDigit(c)
	case 'l':
		in = isLower(c)
	case 'p':
		in = '!' <= c && c <= '~' && !isLetter(c) && !isDigit(c)
	case 's':
		in = c == ' ' || '\t' <= c && c <= '\r'
	case 'u':
		in = isUpper(c)
	case 'w':
		in = isLetter(c) || isDigit(c)
	case 'x':
		in = isDigit(c) || isLetter(c) && c|lowerCase <= 'f'
	case 'z':
		in = c == 0
	default:
		return name == c
	}
	return in == isLower(name)
}
