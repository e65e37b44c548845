// Package tracefile opens a trace in any of the formats that weft plays, and tells them apart by their content.
package tracefile

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/spf13/afero"

	"weft/lib/mpi/internal/goal"
	"weft/lib/mpi/internal/ops"
	"weft/lib/mpi/internal/recording"
	"weft/lib/mpi/internal/simgrid"
)

// The formats.
const (
	Weft    = "weft"
	GOAL    = "goal"
	SimGrid = "simgrid"
	// simGridActions is a SimGrid trace in one file, with no index.
	simGridActions = "actions"
)

const known = "weft plays the folder that weft record wrote, a GOAL schedule, which begins with num_ranks, " +
	"and a SimGrid trace, by the index that lists its files"

// Open opens a trace, and names its format. Where a trace counts operations, a core does flops of them a second.
func Open(fsys afero.Fs, path string, flops float64) (trace ops.Trace, format string, err error) {
	if format, path, err = identify(fsys, path); err != nil {
		return nil, "", err
	}
	switch format {
	case Weft:
		trace, err = recording.Open(fsys, path)
	case GOAL:
		trace, err = goal.Read(fsys, path)
	case SimGrid:
		trace, err = simgrid.OpenIndex(fsys, path, flops)
	case simGridActions:
		format = SimGrid
		trace, err = simgrid.OpenActions(fsys, path, flops)
	}
	return trace, format, err
}

// Ranks counts a trace's ranks, and reads no more than it must.
func Ranks(fsys afero.Fs, path string) (int, error) {
	if format, file, err := identify(fsys, path); err == nil && format == GOAL {
		return goal.Ranks(fsys, file)
	}
	trace, _, err := Open(fsys, path, 1)
	if err != nil {
		return 0, err
	}
	return trace.Ranks(), nil
}

// identify returns a trace's format, and the path to open. That of SimGrid's folder is the index beside it.
func identify(fsys afero.Fs, path string) (format, open string, err error) {
	if recording.Is(fsys, path) {
		return Weft, path, nil
	}
	if isFolder, _ := afero.IsDir(fsys, path); isFolder { // reading will report any error
		index, ok := strings.CutSuffix(strings.TrimRight(path, `/\`), "_files")
		if exists, _ := afero.Exists(fsys, index); !ok || !exists {
			return "", "", ops.Errorf(path, 0, "this folder has no recording; %s", known)
		}
		path = index
	}
	for lines := ops.NewLines(fsys, path, 1); ; {
		line, err := lines.Next()
		switch line = bytes.TrimSpace(line); {
		case errors.Is(err, io.EOF):
			return "", "", ops.Errorf(path, 0, "the trace is empty")
		case err != nil:
			return "", "", err
		case bytes.IndexByte(line, 0) >= 0:
			return "", "", ops.Errorf(path, 0, "the file is not text; if txt2bin wrote it, give the GOAL text that it was made from")
		case len(line) == 0 || line[0] == '#':
		case simgrid.IsAction(line):
			return simGridActions, path, nil
		case goal.Begins(line):
			return GOAL, path, nil
		case simgrid.IsEntry(fsys, path, string(line)):
			return SimGrid, path, nil
		default:
			return "", "", lines.Errorf("no trace begins with %.60q: %s", line, known)
		}
	}
}
