package bindings

import (
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/afero"

	"weft/bindings/internal/checks"
)

// TestConfig says how the script's tests run.
type TestConfig struct {
	// Only, if set, skips the tests whose names do not match.
	Only *regexp.Regexp
	// Report hears of each test as it ends. If it is nil, a test that fails is an error in the script.
	Report func(TestResult)
	// Snapshots holds the snapshot files, if they are not in the session's FS.
	Snapshots afero.Fs
	// Update makes expect.snapshot record values instead of comparing them.
	Update bool
	// Strict fails a test that leaves a process unfinished, instead of giving a note.
	Strict bool
}

// TestResult is how one test ended. Err is nil if it passed.
type TestResult struct {
	Name, Where string
	Err         error
	// Note names the processes that a passing test left unfinished, if any.
	Note string
	// Elapsed is by the wall clock.
	Elapsed time.Duration
}

func (s *Session) newTests() *checks.Tests {
	given := s.config.Tests
	config := checks.Config{Only: given.Only, Snapshots: given.Snapshots, Update: given.Update, Strict: given.Strict}
	config.Halt, config.Enclose = s.config.PostMortem, func() func() { return s.pauses.Enclose() }
	if given.Report != nil {
		config.Report = func(result checks.Result) { given.Report(TestResult(result)) }
	}
	return checks.New(config)
}

// checkTestsMatched refuses a pattern that picked nothing, unless a Report is counting the tests of several scripts.
func (s *Session) checkTestsMatched() error {
	config := s.config.Tests
	if s.tests.Matched() || config.Report != nil || config.Only == nil || config.Only.String() == "" {
		return nil
	}
	return &ArgumentError{fmt.Sprintf("%s has no test that matches %q", s.source.Name, config.Only)}
}
