package calibrate

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"weft/lib/files"
)

// Kind says what a table measures.
type Kind int

// The kinds of measurement.
const (
	PingPong Kind = iota // half of a round trip
	Stream               // the time for each message when they are sent back to back
	kinds
)

// String names the kind as reports do.
func (k Kind) String() string { return [kinds]string{"ping-pong", "stream"}[k] }

// Table is one benchmark's results.
type Table struct {
	File   string
	Format string // such as "osu_latency"
	Kind   Kind
	points []point
}

// Limits on what a measurement can be. They catch swapped columns and wrong units.
const (
	maxBytes   = 1 << 30
	minSeconds = 1e-12
	maxSeconds = 1e4
)

// add records a time, or for a stream a rate in bytes a second.
func (t *Table) add(size, value float64) error {
	if size < 0 || size > maxBytes || size != math.Trunc(size) {
		return fmt.Errorf("the message size %v is not a whole number of bytes from 0 to %d", size, maxBytes)
	}
	if t.Kind == Stream {
		if size == 0 || value == 0 { // a rate that was rounded to 0.00 tells nothing
			return nil
		}
		value = size / value
	}
	if !(value >= minSeconds && value <= maxSeconds) {
		return fmt.Errorf("the measurement gives %g s for a message of %.0f bytes; it must be from %g to %g s", value, size, minSeconds, float64(maxSeconds))
	}
	t.points = append(t.points, point{size, value})
	return nil
}

// Read finds the tables of osu_latency, osu_bw, Intel's PingPong and NetPIPE in a file, passing over
// other benchmarks and the lines that a job log adds. A file with none of them is read as CSV.
func Read(name string, data []byte) ([]Table, error) {
	text := files.Text(data)
	s := scanner{file: name}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		s.unended = i == len(lines)-1
		if err := s.scan(line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	s.tables = slices.DeleteFunc(s.tables, func(t Table) bool { return len(t.points) == 0 })
	switch {
	case len(s.tables) > 0:
		return s.tables, nil
	case s.other != "":
		return nil, fmt.Errorf("%s holds the results of %s; calibration needs %s", name, s.other, formats)
	case s.sawHeading:
		return nil, fmt.Errorf("%s has a benchmark's heading but no rows of results; did the job fail?", name)
	}
	return readCSV(name, text)
}

const formats = "osu_latency, osu_bw, IMB PingPong, NetPIPE, or CSV with the columns bytes and latency_us or mb_per_s"

var (
	// What launchers and log collectors put before each line: colour, a time stamp, mpirun's tag, srun's label.
	logPrefix  = regexp.MustCompile(`^(\x1b\[[0-9;]*m|\s*\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\S+|\s*\[[^\]]*\](<std(out|err)>)?:?|\s*[\w.-]*\d:(\s|$))+`)
	osuTitle   = regexp.MustCompile(`(?i)^#\s*(OSU\s.*)\sTest\b`)
	osuWanted  = regexp.MustCompile(`(?i)^OSU\s+MPI\S*\s+(Latency|Bandwidth)$`)
	osuColumns = regexp.MustCompile(`(?i)^#\s*Size\s+(?:Avg\s+)?(Latency\s*\(us\)|Bandwidth\s*\(MB/s\))`)
	imbTitle   = regexp.MustCompile(`(?i)^#\s*Benchmarking\s+(\S+)`)
	netpipeLog = regexp.MustCompile(`(\d+) bytes\s+\d+ times\s+-->\s+\S+ Mbps in\s+(\S+) usec`)
)

// A scanner reads a log line by line. Rows belong to the last heading.
type scanner struct {
	file       string
	tables     []Table
	sawHeading bool
	other      string // the last benchmark of no use here
	skipping   bool   // the rows that follow are its
	column     int    // where the open table's value is; 0 if no table with a heading is open
	width      int    // the fields in its rows, once one has been seen
	unit       float64
	lastSize   float64
	decimals   int  // of the last row's value
	unended    bool // the line has no line end
}

func (s *scanner) open(format string, kind Kind, column int, unit float64) {
	s.tables = append(s.tables, Table{File: s.file, Format: format, Kind: kind})
	s.column, s.unit, s.width, s.lastSize = column, unit, 0, -1
}

func (s *scanner) scan(raw string) error {
	if m := netpipeLog.FindStringSubmatch(raw); m != nil {
		size, _ := number(m[1])
		micros, _ := number(m[2])
		return s.netpipe(size, micros*1e-6)
	}
	line := strings.TrimSpace(logPrefix.ReplaceAllString(raw, ""))
	fields := strings.Fields(line)
	switch {
	case len(fields) < 2:
		return nil
	case line[0] == '#':
		s.heading(line, fields)
		return nil
	case s.column > 0:
		return s.row(fields)
	case s.skipping:
		return nil
	}
	if size, seconds, ok := netpipeRow(fields); ok {
		return s.netpipe(size, seconds)
	}
	return nil
}

func (s *scanner) heading(line string, fields []string) {
	if m := osuTitle.FindStringSubmatch(line); m != nil {
		s.title(m[1], osuWanted.MatchString(strings.TrimSpace(m[1])))
	} else if m := imbTitle.FindStringSubmatch(line); m != nil {
		s.title("IMB "+m[1], strings.EqualFold(m[1], "PingPong"))
	}
	if s.skipping {
		return
	}
	if m := osuColumns.FindStringSubmatch(line); m != nil {
		s.sawHeading = true
		if strings.HasPrefix(strings.ToLower(m[1]), "latency") {
			s.open("osu_latency", PingPong, 1, 1e-6)
		} else {
			s.open("osu_bw", Stream, 1, 1e6)
		}
	} else if column := slices.Index(fields, "t[usec]"); column > 0 && fields[0] == "#bytes" {
		s.sawHeading = true
		s.open("IMB PingPong", PingPong, column, 1e-6)
	}
}

func (s *scanner) title(name string, wanted bool) {
	s.column, s.skipping = 0, !wanted
	if wanted {
		s.sawHeading = true
	} else {
		s.other = name
	}
}

// row reads a line under a heading. A line of another shape is noise, such as
// Open MPI's "3 more processes have sent help message"; one that would be the table's next must be right.
func (s *scanner) row(fields []string) error {
	size, isSize := number(fields[0])
	if len(fields) <= s.column {
		return nil
	}
	value, isValue := number(fields[s.column])
	decimals := len(strings.TrimLeft(fields[s.column], "0123456789"))
	switch {
	case isSize && isValue && s.unended && s.width > 0 && decimals < s.decimals:
		return fmt.Errorf("the file ends in the middle of the number %q; delete this line", fields[s.column])
	case isSize && isValue && (s.width == 0 || s.width == len(fields)):
		s.width, s.lastSize, s.decimals = len(fields), size, decimals
		return s.tables[len(s.tables)-1].add(size, value*s.unit)
	case isSize && isValue:
		return fmt.Errorf("this row has %d fields and those above it %d; has other output been written into it?", len(fields), s.width)
	case isSize && len(fields) == max(s.width, s.column+1) && size > s.lastSize:
		return fmt.Errorf("%q is not a number", fields[s.column])
	}
	return nil
}

func (s *scanner) netpipe(size, seconds float64) error {
	const format = "NetPIPE"
	if n := len(s.tables); n == 0 || s.tables[n-1].Format != format {
		s.open(format, PingPong, 0, 1)
	}
	return s.tables[len(s.tables)-1].add(size, seconds)
}

// netpipeRow recognises a row of np.out, which has no heading, by its rate agreeing with its size and time.
// Version 3 writes bytes, Mbit/s and seconds; version 5 bytes, three rates in Gbit/s and microseconds.
func netpipeRow(fields []string) (size, seconds float64, ok bool) {
	rateUnit, timeUnit, rounding := float64(1<<20), 1.0, 1e-6
	if len(fields) == 5 {
		rateUnit, timeUnit, rounding = 1e9, 1e-6, 1e-3
	} else if len(fields) != 3 {
		return 0, 0, false
	}
	size, isSize := number(fields[0])
	rate, isRate := number(fields[1])
	seconds, isTime := number(fields[len(fields)-1])
	if !isSize || !isRate || !isTime || size <= 0 || seconds <= 0 {
		return 0, 0, false
	}
	seconds *= timeUnit
	return size, seconds, math.Abs(8*size/seconds/rateUnit-rate) <= 0.1*rate+rounding
}

// number also takes a decimal comma, which these programs print under some locales. They never group digits.
func number(field string) (float64, bool) {
	v, err := strconv.ParseFloat(strings.Replace(field, ",", ".", 1), 64)
	return v, err == nil && !math.IsNaN(v) && !math.IsInf(v, 0)
}
