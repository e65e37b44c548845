package sweep

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"weft/lib/plot"
	"weft/lib/stats"
	"weft/lib/table"
)

// Outcome is how a run ended.
type Outcome string

// The first four outcomes follow from the script and the seed. The others depend on the computer,
// so a resumed sweep tries those runs again.
const (
	OK       Outcome = "ok"
	Error    Outcome = "error"
	Deadlock Outcome = "deadlock"
	Limit    Outcome = "limit"
	Timeout  Outcome = "timeout"
	Memory   Outcome = "memory"
	Killed   Outcome = "killed"
)

func (o Outcome) final() bool { return o == OK || o == Error || o == Deadlock || o == Limit }

// Record is a run that has ended: one line of a journal.
type Record struct {
	Run
	Outcome Outcome  `json:"outcome"`
	Message string   `json:"message,omitempty"`
	Columns []string `json:"columns,omitempty"`
	Rows    []row    `json:"rows,omitempty"`
	// Shares holds, by row and column, the counts that cells are the values of.
	Shares []map[string]stats.Share `json:"shares,omitempty"`
	// Seedless says that the run made no use of its seed.
	Seedless bool `json:"seedless,omitempty"`
	// Plots are those that the script declared over its results.
	Plots []plot.Spec `json:"plots,omitempty"`
	// PlotsWithData says where it declared others, over data of their own.
	PlotsWithData []string `json:"plots_with_data,omitempty"`
	// Notes are the distinct lines that the run wrote to standard error.
	Notes []string `json:"notes,omitempty"`
	// Inputs holds the digest of each file that the run read or looked for.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Files is where in the folder the files that the run wrote are kept.
	Files string `json:"files,omitempty"`
	// Written carries those files from the worker. It never reaches a journal.
	Written map[string][]byte `json:"written,omitempty"`
	Seconds float64           `json:"seconds"`
}

// SetResults stores the rows that a run gave.
func (r *Record) SetResults(results *table.Table) {
	r.Columns = results.Columns
	for _, cells := range results.Rows {
		r.Rows = append(r.Rows, cells)
	}
}

// row is table cells. JSON has no infinity or NaN, so those are stored as {"number": "+Inf"}.
type row []any

func (r row) MarshalJSON() ([]byte, error) {
	cells := make([]any, len(r))
	for i, cell := range r {
		if n, ok := cell.(float64); ok && (math.IsNaN(n) || math.IsInf(n, 0)) {
			cell = map[string]string{"number": fmt.Sprint(n)}
		}
		cells[i] = cell
	}
	return json.Marshal(cells)
}

func (r *row) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, (*[]any)(r)); err != nil {
		return err
	}
	for i, cell := range *r {
		switch cell := cell.(type) {
		case []any:
			return fmt.Errorf("a cell holds a list")
		case map[string]any:
			n, err := strconv.ParseFloat(fmt.Sprint(cell["number"]), 64)
			if err != nil {
				return err
			}
			(*r)[i] = n
		}
	}
	return nil
}
