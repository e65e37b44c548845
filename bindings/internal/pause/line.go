package pause

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"weft/bindings/internal/api"
	"weft/lib/spell"
)

// filesOf lists the files that a breakpoint names, with or without ".lua": the one with that path, or else
// those whose paths end in it.
func (r *Runs) filesOf(b *Breakpoint) (files []*api.Listing) {
	if b.kind != atLine {
		return nil
	}
	whole := func(path string) string {
		path, _ = filepath.Abs(strings.TrimSuffix(path, ".lua")) // with no working folder, the ends must do
		return path
	}
	end := func(path string) string {
		return "/" + filepath.ToSlash(filepath.Clean(strings.TrimSuffix(path, ".lua")))
	}
	given := whole(b.file)
	for _, file := range r.files {
		if given != "" && whole(file.Name) == given {
			files = append(files, file)
		}
	}
	if files != nil {
		return files
	}
	return slices.DeleteFunc(slices.Clone(r.files), func(file *api.Listing) bool { return !strings.HasSuffix(end(file.Name), end(b.file)) })
}

func (b *Breakpoint) isIn(file *api.Listing) bool { return slices.Contains(b.files, file) }

func (r *Runs) linesIn(file *api.Listing) (lines []int) {
	for _, b := range r.all {
		if b.isIn(file) {
			lines = append(lines, b.line)
		}
	}
	return lines
}

// checkLine refuses a line that has no code, unless its file has yet to be loaded.
func (b *Breakpoint) checkLine() (err error) {
	for _, file := range b.files {
		b.loaded = true
		lines := file.Lines()
		i, found := slices.BinarySearch(lines, b.line)
		switch {
		case found:
			return nil
		case len(lines) == 0:
			err = fmt.Errorf("%s has no code", file.Name)
		case i < len(lines):
			err = fmt.Errorf("line %d of %s has no code; the next that has is %d", b.line, file.Name, lines[i])
		default:
			err = fmt.Errorf("line %d of %s has no code; the last that has is %d", b.line, file.Name, lines[i-1])
		}
	}
	return err
}

// NoteUnloaded tells, once, of each breakpoint whose file has not been loaded.
func (r *Runs) NoteUnloaded() {
	for _, b := range r.all {
		r.noteUnloaded(b)
	}
}

func (r *Runs) noteUnloaded(b *Breakpoint) {
	if b.kind != atLine || b.loaded {
		return
	}
	var names []string
	for _, file := range r.files {
		if strings.Contains(b.file, "/") {
			names = append(names, file.Name)
		} else {
			names = append(names, filepath.Base(file.Name))
		}
	}
	b.loaded = true
	r.runtime.Host.Note("%v is in a file that has not been loaded%s", b, spell.Hint(b.file, names))
}

// quote adds the text of the line to a place such as "builder.lua:23".
func (r *Runs) quote(where string) string {
	for _, file := range r.files {
		if number, found := strings.CutPrefix(where, file.Name+":"); found {
			if line, err := strconv.Atoi(number); err == nil && line > 0 {
				return fmt.Sprintf("%s\n%5d  %s", where, line, file.Text(line))
			}
		}
	}
	return where
}

// trapper is Runs as the interpreter's Trapper.
type trapper Runs

func (t *trapper) Loaded(file *api.Listing) {
	r := (*Runs)(t)
	if !slices.Contains(r.files, file) {
		r.files = append(r.files, file)
	}
	for _, b := range r.all {
		if b.files = r.filesOf(b); b.isIn(file) {
			if err := b.checkLine(); err != nil {
				r.runtime.Host.Note("%v will never be reached: %v", b, err)
			}
		}
	}
	if lines := r.linesIn(file); len(lines) > 0 {
		file.SetTraps(lines)
	}
}

func (t *trapper) Trapped(file *api.Listing, line int) error {
	r := (*Runs)(t)
	if r.looking {
		return nil
	}
	p := r.world.Current()
	var stop *Stop
	for _, b := range r.all {
		if b.line != line || !b.isIn(file) {
			continue
		}
		holds, trouble, err := r.holdsAt(b, file)
		if err != nil {
			return err
		}
		if holds && r.hit(b, p == r.main) && stop == nil {
			what := fmt.Sprintf(" by breakpoint %d: %s is at %s%s", b.id, label(p), r.quote(p.Where()), trouble)
			stop = &Stop{breakpoint: b, process: p, what: what}
		}
	}
	switch {
	case stop == nil:
		return nil
	case p == r.main:
		return r.pause(stop)
	}
	r.reached = stop
	return r.runtime.Block(r.pauser.Load().Hold)
}

// holdsAt evaluates a condition among the variables of the running process.
func (r *Runs) holdsAt(b *Breakpoint, file *api.Listing) (holds bool, trouble string, err error) {
	if b.test == nil {
		return true, "", nil
	}
	scope := r.runtime.ScriptOf(r.world.Current()).Scope()
	for _, name := range b.test.Names() {
		if !r.runtime.Undefined(scope, name) {
			continue
		}
		if _, asked := b.elsewhere[name]; !asked {
			if b.elsewhere == nil {
				b.elsewhere = map[string]bool{}
			}
			if b.elsewhere[name] = file.Declares(b.line, name); !b.elsewhere[name] {
				r.noteUnknown(b, name, r.runtime.NamesIn(scope))
			}
		}
		if b.elsewhere[name] { // the condition is about the loop or the function that begins on this line
			return false, "", nil
		}
	}
	return r.holds(b, func() ([]api.Value, error) { return r.runtime.Try(b.test.In(scope), scope.Varargs()...) })
}
