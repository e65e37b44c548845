// Package checks declares test and the module expect.
package checks

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/afero"

	"weft/bindings/internal/api"
	"weft/bindings/internal/simulation"
	"weft/machine/sim"
)

// Config says how tests run. Its first fields are those of bindings.TestConfig.
type Config struct {
	Only           *regexp.Regexp
	Report         func(Result)
	Snapshots      afero.Fs
	Update, Strict bool
	// Halt ends the script at the first test that fails, and keeps its world.
	Halt bool
	// Enclose is called before each test, and what it returns after the test's world has ended.
	Enclose func() (end func())
}

// Result is how one test ended. Its fields are those of bindings.TestResult.
type Result struct {
	Name, Where string
	Err         error
	Note        string
	Elapsed     time.Duration
}

// Tests runs a script's tests.
type Tests struct {
	config    Config
	running   bool
	matched   bool // some test has run
	name      string
	snapshots int       // taken so far in this test
	left      leftovers // of this test's worlds so far
}

// New starts with no test run.
func New(config Config) *Tests { return &Tests{config: config} }

// Modules declares test and expect.
func (t *Tests) Modules() []api.Module { return []api.Module{t.testModule(), t.expectModule()} }

// Matched reports whether any test has run.
func (t *Tests) Matched() bool { return t.matched }

// BeforeReset counts what a test leaves unfinished in a world that it ends itself.
func (t *Tests) BeforeReset(w *sim.World) {
	if t.running {
		t.left.add(w, ", before a sim.reset")
	}
}

func (t *Tests) testModule() api.Module {
	return api.Module{
		Page: "expect",
		Funcs: []api.Func{{
			Name: "test", Sig: "(name: string, fn: function)", Call: t.runTest,
			Doc: "Runs fn in a fresh world. It fails if fn raises, or leaves a process, other than a daemon, that never started. " +
				"One that is left unfinished gets a note, or fails the test under weft test --strict.",
		}},
	}
}

func (t *Tests) runTest(c api.Call) int {
	name, fn, config := c.String(1), api.Arg[*api.Function](c, 2), t.config
	c.CheckOutsideWorld()
	if t.running {
		c.Raise("a test cannot be inside another")
	}
	if config.Only != nil && !config.Only.MatchString(name) {
		return 0
	}
	c.Host().Reset(c.Host().Seed)
	t.running, t.matched, t.name, t.snapshots, t.left = true, true, name, 0, leftovers{}
	began, end := time.Now(), config.Enclose()
	_, err := c.Runtime().Run(fn)
	t.running, t.name = false, ""
	if unstarted := simulation.Unstarted(c.World()); err == nil && unstarted != "" {
		err = errors.New(unstarted)
	}
	result := Result{Name: name, Where: api.Definition(fn)}
	if t.left.add(c.World(), ""); err == nil && t.left.count > 0 {
		if config.Strict {
			err = errors.New("the test " + t.left.String())
		} else {
			result.Note = fmt.Sprintf("%s: test %q %v", result.Where, name, &t.left)
			c.Host().Note("%s", result.Note)
		}
	}
	if _, exit := errors.AsType[*api.Exit](err); exit {
		err = errors.New("the test called os.exit")
	}
	ends := err != nil && (config.Report == nil || api.Uncatchable(err))
	halts := err != nil && !ends && config.Halt
	if !ends && !halts {
		c.Host().Reset(c.Host().Seed)
		end()
	}
	if !ends && config.Report != nil {
		result.Err, result.Elapsed = err, time.Since(began)
		config.Report(result)
	}
	if ends || halts {
		c.Unwind(fmt.Errorf("test %q: %w", name, err))
	}
	return 0
}
