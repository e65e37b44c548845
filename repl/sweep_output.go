package repl

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"weft/bindings"
	"weft/lib/sweep"
	"weft/lib/table"
)

const shownFailures = 10

func (a *app) showStoredSweep(options sweepOptions) error {
	folder, err := sweep.Read(a.FS, options.out)
	if errors.Is(err, fs.ErrNotExist) {
		return usageErrorf("%s holds no sweep; name a script to start one", options.out)
	} else if err != nil {
		return err
	}
	return a.showSweep(folder, folder.Results(), options)
}

func (a *app) showSweep(folder *sweep.Folder, results *sweep.Results, options sweepOptions) error {
	summary := results.Readable
	if options.format == table.CSV || options.format == table.JSON {
		summary = results.Summary
	}
	if err := summary().Write(a.Stdout, options.format); err != nil {
		return err
	}
	size := folder.Grid().Size()
	if results.Missing > 0 {
		a.warn("warning: the sweep is not finished; it lacks %d of its %s", results.Missing, count(size, "run"))
	}
	if options.out == "" && slices.ContainsFunc(results.Rows().Rows, func(row []any) bool { return row[len(row)-1] != "" }) {
		a.warn("warning: the files that the runs wrote are kept only with --out DIR")
	}
	var failed error
	if len(results.Failures) > 0 {
		a.warn("%d of %s failed:\n%s", len(results.Failures), count(size, "run"), indent(listFailures(results.Failures)))
		failed = &bindings.Exit{Code: sweepExitCode(results.Failures)}
	}
	return failed
}

func listFailures(failures []sweep.Failure) string {
	var lines []string
	for _, failure := range failures[:min(len(failures), shownFailures)] {
		text := failure.Message
		if !strings.HasPrefix(text, string(failure.Outcome)) {
			text = string(failure.Outcome) + ": " + text
		}
		lines = append(lines, text, indent(failure.Replay))
	}
	if more := len(failures) - shownFailures; more > 0 {
		lines = append(lines, "and "+count(more, "other")+", which results.csv in the --out folder lists")
	}
	return strings.Join(lines, "\n")
}

// sweepExitCode is that of the worst failure: an error or a lost worker, then a deadlock, then a limit.
func sweepExitCode(failures []sweep.Failure) int {
	code := exitLimit
	for _, failure := range failures {
		switch failure.Outcome {
		case sweep.Limit, sweep.Timeout, sweep.Memory:
		case sweep.Deadlock:
			code = exitDeadlock
		default:
			return exitFailure
		}
	}
	return code
}
