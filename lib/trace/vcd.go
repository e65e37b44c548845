package trace

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/afero"

	"weft/machine/probe"
	"weft/machine/units"
)

// waveforms writes a Value Change Dump. Each activity of a track is a wire, named by the
// activity's first word; a level, and a node's count of messages, is an integer. The format wants
// every signal declared first and the changes in order of time, so they are spooled until the end.
type waveforms struct {
	out     *bufio.Writer
	signals []signal
	numbers map[signal]uint32
	changes *spool
}

type signal struct {
	track    probe.Track
	activity string
	kind     signalKind
}

type signalKind int

const (
	wire    signalKind = iota // high while its changes sum to more than 0
	counter                   // the sum of its changes
	level                     // its last change
)

func newWaveforms(fsys afero.Fs, out *bufio.Writer) *waveforms {
	return &waveforms{out: out, numbers: map[signal]uint32{}, changes: &spool{fsys: fsys, runLength: defaultRunLength}}
}

func (w *waveforms) change(s signal, at units.Time, value int64) {
	number, known := w.numbers[s]
	if !known {
		number = uint32(len(w.signals))
		w.numbers[s], w.signals = number, append(w.signals, s)
	}
	w.changes.add(change{at, number, value})
}

func (w *waveforms) Span(track probe.Track, activity string, from, to units.Time) {
	verb, _, _ := strings.Cut(activity, " ")
	w.change(signal{track, verb, wire}, from, 1)
	w.change(signal{track, verb, wire}, to, -1)
}

func (w *waveforms) Level(track probe.Track, at units.Time, value int64) {
	w.change(signal{track, "", level}, at, value)
}

func (w *waveforms) Message(from, to probe.Track, sent, arrived units.Time, _ units.Size) {
	w.change(signal{from, "sent", counter}, sent, 1)
	w.change(signal{to, "arrived", counter}, arrived, 1)
}

func (w *waveforms) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(w.out, format, args...) // a bufio.Writer keeps its error for Flush
}

// identifier keeps letters and digits, since other characters mean something in the format.
func identifier(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	}), "_")
}

func code(number uint32) string { return "s" + strconv.FormatUint(uint64(number), 36) }

func (w *waveforms) declare() {
	w.printf("$version weft $end\n$timescale 1ps $end\n")
	sorted := slices.Clone(w.signals)
	slices.SortStableFunc(sorted, func(a, b signal) int { return cmp.Compare(a.track.Owner, b.track.Owner) })
	for i, s := range sorted {
		if i == 0 || sorted[i-1].track.Owner != s.track.Owner {
			w.printf("$scope module %s $end\n", cmp.Or(identifier(s.track.Owner), "script"))
		}
		shape := "integer 64"
		if s.kind == wire {
			shape = "wire 1"
		}
		w.printf("$var %s %s %s $end\n", shape, code(w.numbers[s]), cmp.Or(identifier(s.track.Name+" "+s.activity), "unnamed"))
		if i == len(sorted)-1 || sorted[i+1].track.Owner != s.track.Owner {
			w.printf("$upscope $end\n")
		}
	}
	w.printf("$enddefinitions $end\n#0\n$dumpvars\n")
	for number := range w.signals {
		w.writeValue(uint32(number), 0)
	}
	w.printf("$end\n")
}

func (w *waveforms) writeValue(number uint32, value int64) {
	if w.signals[number].kind == wire {
		w.printf("%d%s\n", value, code(number))
	} else {
		w.printf("b%b %s\n", uint64(value), code(number))
	}
}

func (w *waveforms) finish() error {
	w.declare()
	values, written := make([]int64, len(w.signals)), make([]int64, len(w.signals))
	var touched []uint32
	var now, stamped units.Time
	// Only what a signal settles to at an instant is written.
	flush := func() {
		for _, number := range touched {
			value := values[number]
			if w.signals[number].kind == wire {
				value = min(value, 1)
			}
			if value == written[number] {
				continue
			}
			if stamped != now {
				stamped = now
				w.printf("#%d\n", int64(now))
			}
			written[number] = value
			w.writeValue(number, value)
		}
		touched = touched[:0]
	}
	err := w.changes.drain(func(c change) {
		if c.at != now {
			flush()
			now = c.at
		}
		if w.signals[c.signal].kind != level {
			c.value += values[c.signal]
		}
		values[c.signal], touched = c.value, append(touched, c.signal)
	})
	flush()
	return err
}
