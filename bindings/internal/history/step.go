// Package history declares the functions of sim that go back in a session at the prompt, and that save one.
// It also writes the saved files. The session does the running.
package history

import (
	"weft/bindings/internal/script"
	"weft/lib/table"
	"weft/machine/sim"
)

// Setting is how a session was started.
type Setting struct {
	Seed        *uint64  `doc:"The first world's seed. By default, the one that this run began with."`
	Schedule    string   `doc:"A token from weft explore, as for --schedule."`
	Test        string   `doc:"Run only the tests that match, as for --test."`
	MaxTime     sim.Time `doc:"The latest simulated time, as for --max-time."`
	Breakpoints []string `doc:"Places to stop the script at, as for --break."`
	PostMortem  bool     `doc:"Let entries see the variables of the script's failure, as weft test -i does."`
	Input       string   `doc:"The standard input."`
	Echo        bool     `doc:"Print what the prompt would, and make the session's rows and plots this script's too."`
}

// Script is a script that a session runs.
type Script struct {
	// Path is a file, or the name of a built-in experiment. A script that has no file has Code.
	Path string
	Code *string
	// Name is what messages call it.
	Name      string
	Arguments script.Arguments
}

// Halt is where something outside a script or an entry cut it short.
type Halt struct {
	World     int           `min:"1" doc:"Pause only in this world, counted from 1."`
	PauseAt   *sim.Time     `doc:"Pause after the events of this instant."`
	Events    *uint64       `doc:"Pause after this many of the world's events."`
	When      string        `doc:"Pause as soon as this expression is true between two events."`
	Interrupt *Interruption `doc:"End as at Ctrl-C."`
}

// Interruption is the place of a Ctrl-C or a limit that ended a piece of work.
type Interruption struct {
	Steps  uint64  `doc:"After this many jumps and calls in Lua."`
	Events *uint64 `doc:"And then between two events, when the world has run this many."`
}

// Step is a script or an entry, with what came of it.
type Step struct {
	Script *Script
	// Code is an entry's text.
	Code string
	Form Form
	Halt Halt
	Outcome
}

// Form says how an entry's text can be used in a file.
type Form int

// The forms.
const (
	// Statements can stand anywhere.
	Statements Form = iota
	Expression
	// Declaration has locals, which must stay at the top level.
	Declaration
	// Chunk has a return, and so cannot be joined to other entries.
	Chunk
)

// Outcome is what a step showed.
type Outcome struct {
	// Values are those of an entry, unless there were TooMany.
	Values  []Value
	TooMany bool
	// Printed is the standard output, unless it was TooLong.
	Printed string
	TooLong bool
	Rows    *table.Table
	// Failure is the message of an error.
	Failure string
	// Paused says that the step left a run paused.
	Paused bool
}
