package calibrate

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	colour = regexp.MustCompile(`\x1b?\[[0-9;]+m`)
	// What launchers and log collectors put before each line: a time stamp, mpirun's tag, srun's label.
	logPrefix = regexp.MustCompile(`^(\x1b\[m|\s*\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\S+|\s*\[[^\]]*\](<std(out|err)>)?:?|\s*[\w.-]*\d:(\s|$))+`)
)

// A scanner reads a log line by line. Rows belong to the last heading.
type scanner struct {
	file    string
	line    int
	unended bool // the line has no line end
	tables  []Table
	netpipe netpipeLog
	onCray  bool

	titled   string // the benchmark of use here that the last title named
	caveat   string // for its tables
	extra    extra  // the same
	skipping bool   // the rows that follow are of no use
	remarked bool   // a line that starts with # has come since the last row

	column   int // where the open table's value is; 0 if no table with a heading is open
	width    int // the fields in its rows, once one has been seen
	unit     float64
	lastSize float64
	decimals int // of the last row's value

	others    []string // the benchmarks passed over
	unread    []string // the lines that should have been a table's next row
	emptyFrom []string // the lines of titles with no rows below them
	rowless   int      // the line of the last title, until a row comes
	notes     []string
}

// extra describes a benchmark that is neither a ping-pong nor one of the streams that a fit may rest on alone.
type extra struct {
	kind      Kind // PingPong if it is no such benchmark
	operation string
	ranks     int
	idle      bool
	sizeless  bool // its one row has no size
}

// giveUp passes over a damaged table of an extra benchmark, so that it does not cost the user the rest of a log.
func (s *scanner) giveUp(cause error) bool {
	if s.extra.kind == PingPong || s.column == 0 {
		return false
	}
	s.tables, s.rowless = s.tables[:len(s.tables)-1], 0
	s.passOver(fmt.Sprintf("%s, which is damaged on line %d (%v)", s.titled, s.line, cause))
	return true
}

func (s *scanner) scan(raw string) error {
	raw = strings.ReplaceAll(colour.ReplaceAllString(raw, ""), "\u00a0", " ")
	if s.netpipe.printed(raw, s.line) {
		return nil
	}
	if strings.Contains(raw, " times --> ") {
		s.unread = append(s.unread, strconv.Itoa(s.line))
	}
	line := strings.TrimSpace(logPrefix.ReplaceAllString(raw, ""))
	fields := strings.Fields(line)
	switch {
	case len(fields) == 0 || s.perftestTitle(line):
	case line[0] == '#':
		s.remarked = true
		s.heading(line, fields)
	case s.skipping:
	case s.extra.sizeless && s.column > 0:
		if s.width == 0 {
			return s.row(append([]string{"0"}, fields...))
		}
	case s.column == 0 || s.width > 0 && len(fields) != s.width:
		if s.netpipe.saved(fields, s.line) || s.column == 0 {
			return nil
		}
		fallthrough
	default:
		return s.row(fields)
	}
	return nil
}

// use starts a benchmark whose tables are wanted.
func (s *scanner) use(format, caveat string) {
	if s.rowless > 0 && format != s.titled {
		s.emptyFrom = append(s.emptyFrom, strconv.Itoa(s.rowless))
	}
	s.titled, s.caveat, s.extra, s.column, s.skipping, s.rowless = format, caveat, extra{}, 0, false, s.line
}

// passOver starts a benchmark of another kind.
func (s *scanner) passOver(name string) {
	if s.column, s.skipping = 0, true; !slices.Contains(s.others, name) {
		s.others = append(s.others, name)
	}
}

func (s *scanner) open(format string, kind Kind, column int, unit float64) {
	s.tables = append(s.tables, Table{
		File: s.file, Format: format, Kind: kind, caveat: s.caveat, operation: s.extra.operation, ranks: s.extra.ranks, idle: s.extra.idle, onCray: s.onCray,
	})
	s.column, s.unit, s.width, s.lastSize = column, unit, 0, -1
}

// row reads a line under a heading. A line of another shape is noise, such as
// Open MPI's "3 more processes have sent help message"; one that would be the table's next must be right.
func (s *scanner) row(fields []string) error {
	size, isSize := number(fields[0])
	if !isSize {
		return nil
	}
	var cell string
	if s.column < len(fields) {
		cell = fields[s.column]
	}
	value, isValue := number(cell)
	decimals := len(strings.TrimLeft(cell, "0123456789"))
	switch {
	case len(fields) > 1 && strings.HasSuffix(fields[1], ".;"): // Intel's "out-of-mem.; needed X= 2.001 GB" and "time-out.;"
		s.unread = append(s.unread, strconv.Itoa(s.line))
	case isValue && s.unended && s.width > 0 && decimals < s.decimals:
		return fmt.Errorf("the file ends in the middle of the number %q; delete this line", cell)
	case isValue && (s.width == 0 || s.width == len(fields)):
		s.width, s.lastSize, s.decimals, s.remarked, s.rowless = len(fields), size, decimals, false, 0
		return s.tables[len(s.tables)-1].add(size, value*s.unit)
	case isValue && s.remarked:
		s.passOver(fmt.Sprintf("an unknown benchmark from line %d", s.line))
	case isValue:
		return fmt.Errorf("this row has %d fields and those above it %d; has other output been written into it?", len(fields), s.width)
	case len(fields) == max(s.width, s.column+1) && size > s.lastSize:
		return fmt.Errorf("%q is not a number", cell)
	case size == 2*s.lastSize && size > 0:
		s.unread, s.lastSize = append(s.unread, strconv.Itoa(s.line)), size
	}
	return nil
}

func (s *scanner) allNotes() []string {
	notes := s.notes
	if s.rowless > 0 {
		s.emptyFrom = append(s.emptyFrom, strconv.Itoa(s.rowless))
	}
	for _, list := range []struct {
		words string
		items []string
	}{
		{"passed over ", s.others},
		{"no results could be read under the title on line ", s.emptyFrom},
		{"the table's next size has no measurement on line ", s.unread},
	} {
		if len(list.items) > 0 {
			notes = append(notes, s.file+": "+list.words+few(list.items))
		}
	}
	return notes
}
