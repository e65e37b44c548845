package bindings

import (
	"regexp"
	"strings"

	"weft/bindings/internal/lua51"
)

var goesBack = regexp.MustCompile(`\bsim\.(rewind|undo|save_script|save_test)\b`)

// SplitEntry makes an entry of its own of each statement at the top level of code that goes back or saves, so
// that what follows a rewind can be given to the session that comes of it. Other code is returned whole.
func SplitEntry(code string) []string {
	for _, match := range goesBack.FindAllStringIndex(code, -1) {
		before := code[:match[0]]
		// The first fails in an unfinished statement, and the second succeeds in a comment.
		if !lua51.Parses(before+" local _") || lua51.Parses(before+"!") {
			continue
		}
		for end := match[1]; end <= len(code); end++ {
			call, after := code[match[0]:end], strings.TrimLeft(code[end:], " \t\n;")
			if !strings.ContainsAny(code[end-1:end], `)}]"'`) || !lua51.Parses(call) || !lua51.Parses(after) && !lua51.Parses("return "+after) {
				continue
			}
			pieces := []string{call}
			if !isBlank(before) {
				pieces = []string{strings.TrimSpace(before), call}
			}
			if !isBlank(after) {
				pieces = append(pieces, SplitEntry(after)...)
			}
			return pieces
		}
	}
	return []string{code}
}

// beginsGoingBack reports whether an entry, as SplitEntry leaves it, is just such a call.
func beginsGoingBack(code string) bool {
	at := goesBack.FindStringIndex(code)
	return at != nil && isBlank(code[:at[0]])
}

var blank = regexp.MustCompile(`^\s*(--[^\n]*\s*)?$`)

func isBlank(code string) bool { return blank.MatchString(code) }
