package repl

import (
	"regexp"
	"strings"
	"testing"
)

func TestExperimentsNameThingsAlike(t *testing.T) {
	name := regexp.MustCompile(`^[a-z0-9-]+/[a-z0-9-]+$`)
	// A parameter is singular even if it takes a list, and a message's size is "size".
	parameter := regexp.MustCompile(`(?m)^  (bytes|\w*sizes|\w*rates) = \{ (default|help)`)
	for _, experiment := range experimentNames() {
		source, _ := builtIn(experiment)
		if !name.MatchString(experiment) {
			t.Errorf("%s: a name is group/words-with-hyphens", experiment)
		}
		if line := source.Summary(); line == "" || strings.HasSuffix(line, ".") {
			t.Errorf("%s: the summary %q should be a phrase with no full stop", experiment, line)
		}
		if found := parameter.FindStringSubmatch(source.Text); found != nil {
			t.Errorf("%s: the parameter %q should be named size or rate, or end so", experiment, found[1])
		}
	}
}
