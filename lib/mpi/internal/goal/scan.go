package goal

import (
	"bytes"
	"fmt"

	"weft/lib/mpi/internal/ops"
)

// A scanner divides a line into words, numbers and signs, and leaves out comments. It keeps the line's first error,
// so that a statement can be read straight through.
type scanner struct {
	rest []byte
	err  error
	// line is the number of this line, and comment that of the line on which an open comment began.
	line, comment int
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c-'0' <= 9 }

// next takes the next token, which is empty at the end of the line.
func (s *scanner) next() []byte {
	rest := s.rest
	for len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t' || rest[0] == 0x1a) {
		rest = rest[1:]
	}
	if s.rest = rest; len(rest) == 0 {
		return nil
	}
	if (s.comment != 0 || rest[0] == '/') && s.skipComment() {
		return s.next()
	}
	end := 1
	switch c := rest[0]; {
	case isLetter(c):
		for end < len(rest) && (isLetter(rest[end]) || isDigit(rest[end]) || rest[end] == '_') {
			end++
		}
	case isDigit(c) || c == '-':
		for end < len(rest) && (isDigit(rest[end]) || rest[end] == '.' || rest[end] == ',') {
			end++
		}
	case c >= 0x80:
		for end < len(rest) && rest[end] >= 0x80 {
			end++
		}
	}
	s.rest = rest[end:]
	return rest[:end]
}

// skipComment passes over as much of a comment as this line has, and reports whether there was one.
func (s *scanner) skipComment() bool {
	switch {
	case s.comment != 0:
	case bytes.HasPrefix(s.rest, []byte("//")):
		s.rest = nil
		return true
	case bytes.HasPrefix(s.rest, []byte("/*")):
		s.rest, s.comment = s.rest[2:], s.line
	default:
		return false
	}
	var closed bool
	if _, s.rest, closed = bytes.Cut(s.rest, []byte("*/")); closed {
		s.comment = 0
	}
	return true
}

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

func (s *scanner) unexpected(token []byte, wanted string) {
	if len(token) == 0 {
		s.fail("the line ends where %s should be", wanted)
	} else {
		s.fail("expected %s, got %.40q", wanted, token)
	}
}

func (s *scanner) expect(word string) {
	if token := s.next(); string(token) != word {
		s.unexpected(token, `"`+word+`"`)
	}
}

func (s *scanner) number(what string, least, most int64) int64 {
	token := s.next()
	n, ok := ops.Whole(token)
	if !ok {
		s.unexpected(token, "a whole number for "+what)
	} else if n < least || n > most {
		s.fail("%s must be from %d to %d, not %d", what, least, most, n)
	}
	return n
}

func (s *scanner) end() {
	if token := s.next(); len(token) > 0 {
		s.unexpected(token, "the end of the line")
	}
}
