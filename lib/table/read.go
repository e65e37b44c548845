package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Kind is what a column holds.
type Kind string

// The kinds.
const (
	String  Kind = "string"
	Number  Kind = "number"
	Integer Kind = "integer"
)

// Column is a column that the reader of a file asks for. Its heading may differ in case and punctuation.
type Column struct {
	Name string
	Kind Kind
	// Optional lets the column be missing, and its cells be empty.
	Optional bool
	Min, Max *float64
}

// ReadOptions say what a CSV file must hold.
type ReadOptions struct {
	Columns []Column
	// Decimal is the decimal mark, '.' or ','. With 0 it is worked out from the file.
	Decimal byte
}

// Sheet is a CSV file's table, with the line that each row came from. A column that was not
// asked for is named by its heading in snake_case, and holds numbers if all its cells are numbers.
type Sheet struct {
	Table
	Lines []int
}

// Read reads CSV text with any usual delimiter and decimal mark, skipping a title above the
// header and empty rows. An error names the file, the line and the column.
func Read(file, text string, options ReadOptions) (*Sheet, error) {
	delimiter, at := findHeader(text, options.Columns)
	records, err := split(text, delimiter, -1)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", file, err)
	}
	if len(records) == 0 {
		return nil, fmt.Errorf("%s: the file is empty", file)
	}
	r := reader{file: file, header: records[at], options: options, usual: '.'}
	if delimiter == ';' {
		r.usual = ','
	}
	if err := r.matchColumns(); err != nil {
		return nil, err
	}
	for i, row := range records[at+1:] {
		if isComment(row) || i == 0 && isUnits(row, r.columns) || slices.Equal(row.cells, r.header.cells) {
			continue
		}
		if len(row.cells) > len(r.columns) {
			return nil, fmt.Errorf("%s:%d: the row has %d cells, but the header on line %d has %d", file, row.line, len(row.cells), r.header.line, len(r.columns))
		}
		r.rows = append(r.rows, row)
	}
	return r.convert()
}

type reader struct {
	file    string
	options ReadOptions
	header  record
	rows    []record
	columns []Column // one for each heading; Kind is empty if it was not asked for
	usual   byte
}

func (r *reader) matchColumns() error {
	for i, heading := range r.header.cells {
		column := Column{Name: cmp.Or(columnKey(heading), "column"+strconv.Itoa(i+1)), Optional: true}
		if asked := slices.IndexFunc(r.options.Columns, func(c Column) bool { return sameColumn(heading, c.Name) }); asked >= 0 {
			column = r.options.Columns[asked]
		}
		if twin := slices.IndexFunc(r.columns, func(c Column) bool { return c.Name == column.Name }); twin >= 0 {
			if column.Kind != "" || len(r.options.Columns) == 0 {
				return fmt.Errorf("%s:%d: columns %d and %d are both called %s", r.file, r.header.line, twin+1, i+1, column.Name)
			}
			column.Name += "_" + strconv.Itoa(i+1)
		}
		r.columns = append(r.columns, column)
	}
	for _, asked := range r.options.Columns {
		if !asked.Optional && !slices.ContainsFunc(r.columns, func(c Column) bool { return c.Name == asked.Name }) {
			return fmt.Errorf("%s:%d: no column %q; the header has %.200q", r.file, r.header.line, asked.Name, strings.Join(r.header.cells, ", "))
		}
	}
	return nil
}

func (r record) cell(column int) string {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

// decimalMarks gives each column the mark that was stated, or that it proves, or that the file proves.
func (r *reader) decimalMarks() []byte {
	var whole marks
	known := make([]byte, len(r.columns))
	for i, column := range r.columns {
		var own marks
		for _, row := range r.rows {
			if column.Kind != String {
				own.observe(row.cell(i))
			}
		}
		whole = marks{whole.point || own.point, whole.comma || own.comma}
		known[i] = cmp.Or(r.options.Decimal, own.proven())
	}
	for i := range known {
		known[i] = cmp.Or(known[i], whole.proven())
	}
	return known
}

func (r *reader) convert() (*Sheet, error) {
	known, sheet := r.decimalMarks(), &Sheet{}
	for i := range r.columns {
		sheet.Columns = append(sheet.Columns, r.columns[i].Name)
		if r.columns[i].Kind == "" {
			r.columns[i].Kind = r.infer(i, known[i])
		}
	}
	for _, row := range r.rows {
		values := make([]any, len(r.columns))
		for i, column := range r.columns {
			var err error
			if values[i], err = r.value(row.cell(i), column, known[i]); err != nil {
				return nil, fmt.Errorf("%s:%d: column %d (%s): %w", r.file, row.line, i+1, column.Name, err)
			}
		}
		sheet.Rows, sheet.Lines = append(sheet.Rows, values), append(sheet.Lines, row.line)
	}
	return sheet, nil
}

func (r *reader) infer(column int, known byte) Kind {
	for _, row := range r.rows {
		if cell := row.cell(column); cell != "" {
			// Doubt about a column that nobody asked for must not stop the read.
			if _, err := readNumber(cell, known, r.usual); errors.Is(err, errNotNumber) || err != nil && len(r.options.Columns) > 0 {
				return String
			}
		}
	}
	return Number
}

func (r *reader) value(cell string, column Column, known byte) (any, error) {
	switch {
	case cell == "" && column.Optional:
		return nil, nil
	case cell == "":
		return nil, errors.New("the cell is empty")
	case column.Kind == String:
		if unguarded, guarded := strings.CutPrefix(cell, "'"); guarded && startsFormula(unguarded) {
			return unguarded, nil
		}
		return cell, nil
	}
	usual := r.usual
	if column.Kind == Integer {
		usual = 0 // 1.000 is a whole number either way
	}
	n, err := readNumber(cell, known, usual)
	switch {
	case err != nil:
	case column.Kind == Integer && n != math.Trunc(n):
		err = errors.New("is not a whole number")
	case column.Min != nil && n < *column.Min:
		err = fmt.Errorf("is below the least allowed, %s", formatNumber(*column.Min, exactDigits))
	case column.Max != nil && n > *column.Max:
		err = fmt.Errorf("is above the most allowed, %s", formatNumber(*column.Max, exactDigits))
	}
	if err != nil {
		return nil, fmt.Errorf("%.60q %w", cell, err)
	}
	return n, nil
}
