package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

const (
	delimiters = ",;\t|"
	// The header is looked for in this many rows.
	headerSearch = 100
)

type record struct {
	line  int
	cells []string // trimmed, and without the empty ones at the end
}

// split reads up to limit records that are not empty; a negative limit reads them all.
func split(text string, delimiter rune, limit int) ([]record, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = delimiter, -1, true, delimiter != '\t'
	var records []record
	for len(records) != limit {
		start := reader.InputOffset()
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return records, err
		}
		line, _ := reader.FieldPos(0)
		// A stray quote is harmless, unless it swallows the lines after it.
		if raw := strings.Trim(text[start:reader.InputOffset()], "\n"); strings.Contains(raw, "\n") && !wellQuoted(raw, delimiter) {
			return records, fmt.Errorf("%d: a quote is opened and not closed", line)
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) > 0 {
			records = append(records, record{line, cells})
		}
	}
	return records, nil
}

func wellQuoted(raw string, delimiter rune) bool {
	reader := csv.NewReader(strings.NewReader(raw))
	reader.Comma, reader.TrimLeadingSpace = delimiter, delimiter != '\t'
	_, err := reader.Read()
	return err == nil
}

// columnKey makes "Time (µs)" and "time_us" the same name.
func columnKey(heading string) string {
	heading = strings.NewReplacer("µ", "u", "μ", "u").Replace(strings.ToLower(heading))
	return strings.Join(strings.FieldsFunc(heading, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "_")
}

func sameColumn(heading, name string) bool {
	return strings.ReplaceAll(columnKey(heading), "_", "") == strings.ReplaceAll(columnKey(name), "_", "")
}

// findHeader picks the delimiter, and the record that is the header: the first with the most of
// the wanted columns, or if none are wanted, the first that is as wide as the rows below it.
func findHeader(text string, wanted []Column) (delimiter rune, header int) {
	delimiter, best := ',', 0
	for _, candidate := range delimiters {
		records, _ := split(text, candidate, headerSearch) // an error shows again when the whole file is read
		row, score := widestRow(records)
		if len(wanted) > 0 {
			row, score = bestMatch(records, wanted)
		}
		if score > best {
			delimiter, header, best = candidate, row, score
		}
	}
	return delimiter, header
}

func bestMatch(records []record, wanted []Column) (row, score int) {
	for i, r := range records {
		found := 0
		for _, column := range wanted {
			if slices.ContainsFunc(r.cells, func(cell string) bool { return sameColumn(cell, column.Name) }) {
				found++
			}
		}
		if found > score {
			row, score = i, found
		}
	}
	return row, score
}

// widestRow scores a delimiter by the cells of the header, which is the first row of words that no later row is wider than.
func widestRow(records []record) (row, score int) {
	for i, r := range records {
		if isComment(r) {
			continue
		}
		if slices.ContainsFunc(r.cells, looksNumeric) && score > 0 {
			break
		}
		if len(r.cells) > score {
			row, score = i, len(r.cells)
		}
	}
	return row, score
}

func looksNumeric(cell string) bool {
	_, err := readNumber(cell, '.', '.')
	return err == nil
}

// isComment takes "# note" and a Markdown fence for remarks, and "#1" for data.
func isComment(r record) bool {
	first, alone := r.cells[0], len(r.cells) == 1
	return strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "sep=") ||
		alone && (strings.HasPrefix(first, "#") || strings.HasPrefix(first, "```"))
}

// isUnits recognises a row under the header that only repeats the units in the names of the wanted
// columns. Any other unit must stay an error, or milliseconds would be read as microseconds.
func isUnits(r record, columns []Column) bool {
	numeric := 0
	for i, column := range columns {
		if column.Kind != Number && column.Kind != Integer {
			continue
		}
		unit, named := columnKey(r.cell(i)), column.Name[strings.LastIndexByte(column.Name, '_')+1:]
		if unit != "" && unit != named && unit != "id" && (unit != "b" || named != "bytes") {
			return false
		}
		if r.cell(i) != "" {
			numeric++
		}
	}
	return numeric > 0
}
