// Package table holds rows of results, prints them in each output format, and reads CSV as people save it.
package table

import (
	"math"
	"strconv"
)

// Table is rows of cells under named columns. A cell is nil, a float64, a string or a bool.
// A row may be shorter than Columns.
type Table struct {
	Columns []string
	Rows    [][]any

	index map[string]int
}

// Cell is one named value of a row.
type Cell struct {
	Column string
	Value  any
}

// Add appends a row. A column that is new goes after those already there.
func (t *Table) Add(cells ...Cell) {
	if len(t.index) != len(t.Columns) || t.index == nil {
		t.index = map[string]int{}
		for i, name := range t.Columns {
			t.index[name] = i
		}
	}
	row := make([]any, len(t.Columns))
	for _, cell := range cells {
		if i, known := t.index[cell.Column]; known {
			row[i] = cell.Value
			continue
		}
		t.index[cell.Column] = len(t.Columns)
		t.Columns, row = append(t.Columns, cell.Column), append(row, cell.Value)
	}
	t.Rows = append(t.Rows, row)
}

// At is the cell in a row and column, both counted from 0.
func (t *Table) At(row, column int) any {
	if column < len(t.Rows[row]) {
		return t.Rows[row][column]
	}
	return nil
}

// Significant digits: few for people, and for programs all that are not binary rounding.
const (
	readableDigits = 6
	exactDigits    = 15
)

// Readable is a cell as the text format shows it.
func Readable(cell any) string { return formatCell(cell, readableDigits) }

func formatCell(cell any, digits int) string {
	switch cell := cell.(type) {
	case string:
		return cell
	case bool:
		return strconv.FormatBool(cell)
	case float64:
		return formatNumber(cell, digits)
	}
	return ""
}

func formatNumber(n float64, digits int) string {
	switch size := math.Abs(n); {
	case math.IsNaN(n):
		return "nan"
	case math.IsInf(n, 1):
		return "inf"
	case math.IsInf(n, -1):
		return "-inf"
	case n == 0:
		return "0"
	case size <= 1<<53 && (n == math.Trunc(n) || size >= math.Pow10(digits)-1):
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	return strconv.FormatFloat(n, 'g', digits, 64)
}
