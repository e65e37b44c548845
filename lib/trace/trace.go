// Package trace writes what a run's watcher hears to a file: Perfetto's JSON, or VCD waveforms.
package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"weft/lib/files"
	"weft/lib/spell"
	"weft/machine/probe"
	"weft/machine/units"
)

// Options cut a trace down.
type Options struct {
	// From and To bound the window, on each world's own clock. A zero To is no bound.
	From, To units.Time
	// Nodes, if not empty, names the nodes and switches whose tracks are kept.
	Nodes []string
}

// format is the encoding of a trace. Its times are on the trace's own time line.
type format interface {
	probe.Watcher
	finish() error
}

// Trace streams to a file, which gets its name at Close. It is a probe.Watcher.
// The worlds of one script follow each other on its time line.
type Trace struct {
	options Options
	draft   *files.Draft
	format  format
	// offset is where the current world starts on the time line, and end the latest time written.
	offset, end units.Time
	// owners says of each node or switch heard from whether it is kept.
	owners map[string]bool
	names  []string
}

// Create starts a trace: waveforms if the name ends in .vcd, and JSON if not.
func Create(fsys afero.Fs, path string, options Options) (*Trace, error) {
	if options.To == 0 {
		options.To = units.Never
	}
	draft, err := files.Create(fsys, path)
	if err != nil {
		return nil, err
	}
	t := &Trace{options: options, draft: draft, owners: map[string]bool{}}
	if strings.HasSuffix(strings.ToLower(path), ".vcd") {
		t.format = newWaveforms(fsys, draft.Writer)
	} else {
		t.format = newPerfetto(draft.Writer)
	}
	return t, nil
}

// EndWorld says that what follows is from another world, whose clock starts again.
func (t *Trace) EndWorld() { t.offset = t.end }

// Close completes the file.
func (t *Trace) Close() error {
	if err := t.format.finish(); err != nil {
		t.draft.Discard()
		return err
	}
	return t.draft.Commit()
}

// Unheard is an error if one of Options.Nodes has no track, which is most likely a misspelling.
func (t *Trace) Unheard() error {
	for _, name := range t.options.Nodes {
		if !t.owners[name] {
			return fmt.Errorf("nothing was traced on %q%s", name, spell.Hint(name, t.names))
		}
	}
	return nil
}

func (t *Trace) keeps(track probe.Track) bool {
	if len(t.options.Nodes) == 0 {
		return true
	}
	kept, known := t.owners[track.Owner]
	if !known && track.Owner != "" {
		kept = slices.Contains(t.options.Nodes, track.Owner)
		t.owners[track.Owner], t.names = kept, append(t.names, track.Owner)
	}
	return kept
}

// place moves an instant into the window, and onto the time line.
func (t *Trace) place(at units.Time) units.Time {
	at = min(t.offset.Add(min(max(at, t.options.From), t.options.To)), units.Never-1)
	t.end = max(t.end, at)
	return at
}

// Span keeps the part of an activity that is in the window.
func (t *Trace) Span(track probe.Track, activity string, from, to units.Time) {
	if t.keeps(track) && to > t.options.From && from < t.options.To {
		t.format.Span(track, activity, t.place(from), t.place(to))
	}
}

// Level keeps a change that is in the window.
func (t *Trace) Level(track probe.Track, at units.Time, level int64) {
	if t.keeps(track) && at >= t.options.From && at <= t.options.To {
		t.format.Level(track, t.place(at), level)
	}
}

// Message keeps a message that is wholly in the window, if either end is kept.
func (t *Trace) Message(from, to probe.Track, sent, arrived units.Time, size units.Size) {
	if sender, receiver := t.keeps(from), t.keeps(to); (sender || receiver) && sent >= t.options.From && arrived <= t.options.To {
		t.format.Message(from, to, t.place(sent), t.place(arrived), size)
	}
}
