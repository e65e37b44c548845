package api

import (
	"fmt"
	"io"
	"reflect"

	"github.com/spf13/afero"

	"weft/lib/factory"
	"weft/lib/stats"
	"weft/lib/table"
)

// Host is all that a module sees of the session that it runs in.
type Host struct {
	// FS holds every file that a script reads or writes.
	FS afero.Fs
	// Stdout takes what a script prints, and Stderr, if set, takes notes.
	Stdout, Stderr io.Writer
	// ScriptName is what messages call the script that is running.
	ScriptName string
	// Results holds the rows that the script has added with result.
	Results table.Table
	// Shares holds the counts behind its cells, by row and column, as far as the last row that has any.
	Shares []map[string]stats.Share
	// Seed is that of a new world for which the script gives none.
	Seed uint64
	// Profiles has the profiles of machines that the program adds to those built in.
	Profiles []factory.Profile
	// Reset ends the current world and starts another.
	Reset func(seed uint64)
	// Live is nil in a simulation. It is set before the runtime is made.
	Live Live

	// longResults is the bytes of text in the long rows of Results.
	longResults int
	noted       map[string]bool
	notes       []string // the same, in order
	perWorld    map[reflect.Type]any
}

// Note tells the user, once, of something that is no error, such as an input that was not used.
func (h *Host) Note(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if h.noted[note] || h.Stderr == nil {
		return
	}
	if h.noted == nil {
		h.noted = map[string]bool{}
	}
	h.noted[note], h.notes = true, append(h.notes, note)
	_, _ = fmt.Fprintln(h.Stderr, "weft: note:", note) // there is nowhere else to complain
}

// Notes lists the notes that have been given.
func (h *Host) Notes() []string { return h.notes }

// PerWorld is the current world's one T, which starts as the zero value and is dropped with the world.
// A family keeps what it remembers of a world in a type of its own.
func PerWorld[T any](h *Host) *T {
	state, ok := h.perWorld[reflect.TypeFor[T]()].(*T)
	if !ok {
		state = new(T)
		h.perWorld[reflect.TypeFor[T]()] = state
	}
	return state
}
