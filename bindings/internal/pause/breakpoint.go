package pause

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weft/bindings/internal/api"
	"weft/bindings/internal/inspect"
	"weft/lib/spell"
	"weft/machine/sim"
)

// The kinds of breakpoint.
const (
	atLine    = "line"
	onDrop    = "drop"
	onFault   = "fault"
	onMessage = "message"
)

// Breakpoint is a place to stop at, which outlasts worlds.
type Breakpoint struct {
	id               int
	where, condition string
	// typed says that the user set it, at the prompt or by a flag, and no script did.
	typed bool

	kind string
	file string
	line int
	// files are those that it names, of the ones that have been loaded.
	files []*api.Listing
	test  *api.Expression // nil with no condition
	hits  int
	// loaded says that the file has been loaded, or that a note has said that it was not.
	loaded bool
	// elsewhere says, of the condition's names that were once no variable, which are one at another place on the line.
	elsewhere map[string]bool
}

// breakpoints is the part of Runs that knows where to stop.
type breakpoints struct {
	all    []*Breakpoint
	lastID int
	files  []*api.Listing
	// incidents has those of the present event.
	incidents []sim.Incident
}

func (b *Breakpoint) String() string { return fmt.Sprintf("breakpoint %d (%s)", b.id, b.where) }

// Add sets a breakpoint that the user gave as text, such as "builder.lua:23 if event == 17".
func (r *Runs) Add(text string) error {
	where, condition, conditional := strings.Cut(text+" ", " if ")
	b := &Breakpoint{where: where, condition: condition, typed: true}
	if conditional && strings.TrimSpace(condition) == "" {
		return fmt.Errorf("%q needs a condition after its if", text)
	}
	_, err := r.add(b)
	return err
}

// add returns the breakpoint that was already there, if one is just the same.
func (r *Runs) add(b *Breakpoint) (*Breakpoint, error) {
	b.where, b.condition = strings.TrimSpace(b.where), strings.TrimSpace(b.condition)
	if i := slices.IndexFunc(r.all, func(old *Breakpoint) bool { return old.where == b.where && old.condition == b.condition }); i >= 0 {
		return r.all[i], nil
	}
	if err := r.parse(b); err != nil {
		return nil, err
	}
	b.files = r.filesOf(b)
	if err := b.checkLine(); err != nil {
		return nil, err
	}
	if b.id == 0 || slices.ContainsFunc(r.all, func(old *Breakpoint) bool { return old.id == b.id }) {
		b.id = r.lastID + 1
	}
	r.lastID, r.all = max(r.lastID, b.id), append(r.all, b)
	r.arm()
	return b, nil
}

func (r *Runs) parse(b *Breakpoint) (err error) {
	colon := strings.LastIndex(b.where, ":")
	if b.where == onDrop || b.where == onFault || b.where == onMessage {
		b.kind = b.where
	} else if line, err := strconv.Atoi(b.where[colon+1:]); colon > 0 && err == nil && line > 0 {
		b.kind, b.file, b.line = atLine, b.where[:colon], line
	} else {
		return fmt.Errorf(`a breakpoint is at a line, as in "builder.lua:23", or is "drop", "fault" or "message"; got %q`, b.where)
	}
	if b.file == r.config.EntryChunk {
		return fmt.Errorf("every entry has a line %d, so only the lines of a file can have a breakpoint", b.line)
	}
	if b.condition == "" {
		return nil
	}
	if b.test, err = r.runtime.LoadCondition(b.condition); err == nil && b.kind != atLine {
		parameters := strings.Join(variablesOf(b.kind), ", ")
		b.test, err = r.runtime.LoadCondition("function(" + parameters + ") return " + b.condition + "\nend")
	}
	if err != nil {
		return fmt.Errorf("%q is not a Lua expression: %w", b.condition, err)
	}
	return nil
}

// arm makes the interpreter and the world tell of just what the breakpoints need.
func (r *Runs) arm() {
	for _, file := range r.files {
		file.SetTraps(r.linesIn(file))
	}
	r.listen()
}

func (r *Runs) remove(unwanted func(*Breakpoint) bool) int {
	before := len(r.all)
	r.all = slices.DeleteFunc(slices.Clone(r.all), unwanted) // a condition may be doing this, in a walk of the list
	r.arm()
	return before - len(r.all)
}

// Enclose returns a function that removes the breakpoints which the script sets from now on, as at the end of a test.
func (r *Runs) Enclose() (end func()) {
	last := r.lastID
	return func() {
		inside := func(b *Breakpoint) bool { return b.id > last && !b.typed }
		for _, b := range r.all {
			if inside(b) {
				r.noteUnloaded(b)
			}
		}
		if r.lastID > last {
			r.remove(inside)
		}
	}
}

// NoteOutOfReach comes before an experiment that has a session of its own.
func (r *Runs) NoteOutOfReach(experiment string) {
	if len(r.all) > 0 {
		r.runtime.Host.Note("breakpoints do not reach into experiment.run; to stop in it, use weft run %s --break PLACE", experiment)
	}
}

// Typed lists the breakpoints that the user has set, for another session's SetTyped.
func (r *Runs) Typed() (typed []Breakpoint) {
	for _, b := range r.all {
		if b.typed {
			typed = append(typed, Breakpoint{id: b.id, where: b.where, condition: b.condition, typed: true})
		}
	}
	return typed
}

// SetTyped replaces the breakpoints that the user has set, and returns an entry that would do the same, or "".
// One that no longer fits its file gets a note.
func (r *Runs) SetTyped(typed []Breakpoint) (entry string) {
	var calls []string
	r.remove(func(b *Breakpoint) bool {
		gone := b.typed && !slices.ContainsFunc(typed, func(kept Breakpoint) bool { return kept.id == b.id && kept.where == b.where })
		if gone {
			calls = append(calls, fmt.Sprintf("sim.remove_breakpoint(%d)", b.id))
		}
		return gone
	})
	for _, b := range typed {
		last := r.lastID
		if added, err := r.add(&b); err != nil {
			r.runtime.Host.Note("%v is gone: %v", &b, err)
		} else if added == &b {
			if skipped := b.id - last - 1; skipped > 0 { // so that it keeps its number
				calls = append(calls, fmt.Sprintf(`for _ = 1, %d do sim.remove_breakpoint(sim.breakpoint("drop", "false")) end`, skipped))
			}
			calls = append(calls, "sim.breakpoint("+inspect.Quote(b.where)+strings.TrimSuffix(", "+inspect.Quote(b.condition), `, ""`)+")")
		}
	}
	return strings.Join(calls, "; ")
}

// opensPrompt reports whether a breakpoint may pause a task.
func (r *Runs) opensPrompt(b *Breakpoint) bool {
	return r.config.Prompt && (b.typed || !r.config.ScriptHears)
}

// returnsStopped reports whether a breakpoint ends the main script's sim.run, and pauses nothing.
func (r *Runs) returnsStopped(b *Breakpoint) bool {
	return r.inRun && (!r.opensPrompt(b) || r.going == nil && r.typed(r.main))
}

// hit counts a breakpoint whose condition holds, and reports whether the run can stop for it.
func (r *Runs) hit(b *Breakpoint, inMain bool) bool {
	b.hits++
	switch {
	case r.Paused() || r.pauser.Load().Entered() || inMain && r.opensPrompt(b) && r.owner == nil:
		r.runtime.Host.Note("%v was passed, because an entry reached it while a run was paused", b)
	case r.opensPrompt(b) || r.inRun && !inMain:
		return true
	default:
		r.runtime.Host.Note(`%v was passed, because the script was not in a sim.run that could return "stopped"; weft run -i stops there`, b)
	}
	return false
}

// holds evaluates a condition. One that fails holds, with words for the notice. The error is one that must end the run.
func (r *Runs) holds(b *Breakpoint, evaluate func() ([]api.Value, error)) (holds bool, trouble string, err error) {
	var results []api.Value
	r.look(func() { results, err = evaluate() })
	message, caught := api.Caught(err)
	if !caught {
		return len(results) > 0 && api.IsTrue(results[0]), "", err
	}
	if trouble = "\n  its condition failed: " + message; !r.opensPrompt(b) {
		r.runtime.Host.Note("the condition of %v failed: %s", b, message)
	}
	return true, trouble, nil
}

func (r *Runs) noteUnknown(b *Breakpoint, name string, known []string) {
	r.runtime.Host.Note("the condition of %v names %s, which is no variable there, and so nil%s", b, name, spell.Hint(name, known))
}
