package sweep

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"weft/lib/files"
	"weft/lib/table"
)

// Results is what a sweep has found so far. It follows the order of the grid, never that in which runs ended.
type Results struct {
	// Failures are the runs whose outcome is not OK.
	Failures []Failure
	// Missing counts the runs that have no record.
	Missing int
	// Notes are the distinct lines that the runs wrote to standard error, and those on how they were pooled.
	Notes []string

	grid    Grid
	records []*Record
	// parameters names each axis's column. The script's columns are outputs; names gives their headings.
	parameters []string
	outputs    []string
	names      map[string]string
}

// Failure is a run that failed, with the command that does it again.
type Failure struct {
	Outcome         Outcome
	Message, Replay string
}

// String is the outcome and the message.
func (f Failure) String() string {
	if strings.HasPrefix(f.Message, string(f.Outcome)) {
		return f.Message
	}
	return string(f.Outcome) + ": " + f.Message
}

// Results gathers the records of the grid's runs.
func (f *Folder) Results() *Results {
	records := make([]*Record, f.manifest.Size())
	for n := range records {
		records[n] = f.record(n)
	}
	r := f.results(records)
	r.Notes = append(r.gather(notesOf), r.lossNotes(func(string) bool { return true })...)
	return r
}

func notesOf(record *Record) []string { return record.Notes }

func (f *Folder) results(records []*Record) *Results {
	r := &Results{grid: f.manifest.Grid, records: records}
	for n, record := range records {
		if record == nil {
			r.Missing++
		} else if record.Outcome != OK {
			r.Failures = append(r.Failures, Failure{record.Outcome, headline(record.Message), f.manifest.replay(f.manifest.run(n), record.Outcome)})
		}
	}
	r.nameColumns()
	return r
}

// gather lists once each text that any run has.
func (r *Results) gather(of func(*Record) []string) []string {
	var texts []string
	seen := map[string]bool{}
	for _, record := range r.records {
		if record == nil {
			continue
		}
		for _, text := range of(record) {
			if !seen[text] {
				seen[text], texts = true, append(texts, text)
			}
		}
	}
	return texts
}

func headline(message string) string {
	first, _, _ := strings.Cut(message, "\n")
	return strings.TrimSuffix(first, ":")
}

func (m manifest) replay(run Run, outcome Outcome) string {
	words := append(append([]string{"weft", "run", m.Script}, run.Arguments...), "--seed", strconv.FormatUint(run.Seed, 10))
	if m.MaxTime != "" {
		words = append(words, "--max-time", m.MaxTime)
	}
	if outcome == Timeout && m.Timeout != "" {
		words = append(words, "--timeout", m.Timeout)
	}
	if outcome == Memory && m.MaxMemory != "" {
		words = append(words, "--max-memory", m.MaxMemory)
	}
	return shellquote.Join(words...)
}

func (r *Record) cell(row int, column string) any {
	if i := slices.Index(r.Columns, column); i >= 0 && i < len(r.Rows[row]) {
		return r.Rows[row][i]
	}
	return nil
}

// nameColumns leaves out a script's column that only repeats the parameter of its name, and gives
// the rest headings that differ from each other and from the sweep's own.
func (r *Results) nameColumns() {
	r.names = map[string]string{}
	for _, record := range r.records {
		if record == nil {
			continue
		}
		for _, column := range record.Columns {
			if _, known := r.names[column]; !known {
				r.names[column], r.outputs = column, append(r.outputs, column)
			}
		}
	}
	r.outputs = slices.DeleteFunc(r.outputs, r.repeatsParameter)
	taken := map[string]bool{"seed": true, "outcome": true, "row": true, "message": true, "replay": true, "files": true, "runs": true, "failed": true}
	claim := func(prefix, name string) string {
		for taken[name] {
			name = prefix + name
		}
		taken[name] = true
		return name
	}
	for _, column := range r.outputs {
		r.names[column] = claim("result_", column)
	}
	for _, axis := range r.grid.Axes {
		r.parameters = append(r.parameters, claim("param_", axis.Name))
	}
}

func (r *Results) repeatsParameter(column string) bool {
	i := r.grid.axis(column)
	if i < 0 {
		return false
	}
	for n, record := range r.records {
		if record == nil {
			continue
		}
		value := r.grid.Axes[i].cell(r.grid.point(n / r.grid.Seeds)[i])
		for row := range record.Rows {
			if cell := record.cell(row, column); cell != nil && cell != value {
				return false
			}
		}
	}
	return true
}

// pointCells gives a point's parameters as the script receives them, or as they were typed.
func (r *Results) pointCells(point int, typed bool) []any {
	var cells []any
	for i, value := range r.grid.point(point) {
		cell := r.grid.Axes[i].cell(value)
		if _, err := strconv.ParseFloat(value, 64); typed && err != nil {
			cell = value
		}
		cells = append(cells, cell)
	}
	return cells
}

// Rows has a row for each row of each run, and one for a run that failed or gave none.
func (r *Results) Rows() *table.Table {
	t := &table.Table{Columns: append(slices.Clone(r.parameters), "seed", "outcome", "row")}
	for _, column := range r.outputs {
		t.Columns = append(t.Columns, r.names[column])
	}
	t.Columns = append(t.Columns, "message", "replay", "files")
	failures := r.Failures
	for n, record := range r.records {
		if record == nil {
			continue
		}
		var failure Failure
		if record.Outcome != OK {
			failure, failures = failures[0], failures[1:]
		}
		start := append(r.pointCells(n/r.grid.Seeds, false), float64(record.Seed), string(record.Outcome))
		end := []any{failure.Message, failure.Replay, record.Files}
		if len(record.Rows) == 0 {
			t.Rows = append(t.Rows, slices.Concat(start, make([]any, 1+len(r.outputs)), end))
		}
		for row := range record.Rows {
			cells := append(slices.Clone(start), float64(row+1))
			for _, column := range r.outputs {
				cells = append(cells, record.cell(row, column))
			}
			t.Rows = append(t.Rows, append(cells, end...))
		}
	}
	return t
}

// Save writes the folder's two tables, and the inputs that the runs have read.
func (f *Folder) Save(r *Results) error {
	write := func(name string, t *table.Table) error {
		return files.Write(f.fsys, f.path(name), func(w io.Writer) error { return t.Write(w, table.CSV) })
	}
	return cmp.Or(f.saveManifest(), write(resultsFile, r.Rows()), write(summaryFile, r.Summary()))
}
