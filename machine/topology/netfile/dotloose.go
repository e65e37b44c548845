package netfile

import (
	"regexp"
	"strings"
)

// listMark stands for the vertices of the statement before it.
const listMark = "weft_listed"

// tighten rewrites two things that people write and DOT's grammar lacks: a bare
// kind=node, where node is a keyword, and lists such as `a, b [kind=switch]`,
// which Graphviz accepts. Every line keeps its number.
func tighten(text string) string {
	const (
		quoted     = `"(?:[^"\\]|\\.)*"`
		comment    = `//[^\n]*|#[^\n]*|/\*.*?\*/`
		id         = `(?:` + quoted + `|[\pL\pN_.]+)`
		attributes = `\[(?:` + quoted + `|[^\]"])*\]`
		list       = `(--|->)?(\s*)(` + id + `(?:\s*,\s*` + id + `)+)(\s*` + attributes + `)?`
	)
	bare := regexp.MustCompile(`(?si)` + quoted + `|=\s*node\b`)
	quoteKeyword := func(part string) string {
		return bare.ReplaceAllStringFunc(part, func(found string) string {
			if found[0] == '"' {
				return found
			}
			return found[:len(found)-len("node")] + `"node"`
		})
	}
	comma := regexp.MustCompile(`(?s)(` + quoted + `)|,`)
	token := regexp.MustCompile(`(?s)` + comment + `|` + attributes + `|` + list + `|` + id)
	return token.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '[' {
			return quoteKeyword(found)
		}
		parts := token.FindStringSubmatch(found)
		operator, space, names, rest := parts[1], parts[2], parts[3], parts[4]
		if names == "" {
			return found
		}
		if operator == "" && strings.TrimSpace(rest) != "" {
			rest = listMark + rest
		}
		return operator + space + "{" + comma.ReplaceAllString(names, "$1 ") + "}" + quoteKeyword(rest)
	})
}
