package trace

import (
	"bufio"
	"fmt"
	"maps"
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
	start   units.Time
	users   map[*row]user
}

// A user is the latest process on a row.
type user struct {
	process int
	since   units.Time
}

func newWaveforms(fsys afero.Fs, out *bufio.Writer, start units.Time) *waveforms {
	return &waveforms{out: out, start: start, users: map[*row]user{}, numbers: map[signal]uint32{}, changes: &spool{fsys: fsys, runLength: defaultRunLength}}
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
	w.pulse(signal{track: track}, activity, from, to)
}

func (w *waveforms) pulse(s signal, activity string, from, to units.Time) {
	s.activity, _, _ = strings.Cut(activity, " ")
	w.change(s, from, 1)
	w.change(s, to, -1)
}

// processSpan leaves a process with a name of its own on the wires of that name, since a pulse cannot say whose it is.
// The others take turns on a row, and a further signal has the number of the present one.
func (w *waveforms) processSpan(r *row, process int, activity string, from, to units.Time) {
	if r.name != "process"+strconv.Itoa(process) {
		w.Span(probe.Track{Owner: r.track.Owner, Name: r.name}, activity, from, to)
		return
	}
	s := signal{track: r.track, row: r}
	w.pulse(s, activity, from, to)
	s.activity, s.kind = "number", level
	if last, used := w.users[r]; !used {
		w.users[r] = user{process, from}
	} else if last.process != process {
		w.change(s, last.since, int64(last.process)) // the first user had no need of it until now
		w.change(s, from, int64(process))
		w.users[r] = user{process, from}
	}
}

func (w *waveforms) Level(track probe.Track, at units.Time, value int64) {
	w.change(signal{track, "", level, nil}, at, value)
}

func (w *waveforms) Message(from, to probe.Track, sent, arrived units.Time, _ units.Size) {
	w.change(sentFrom(from), sent, 1)
	w.change(arrivedAt(to), arrived, 1)
}

func (w *waveforms) count(s signal, at units.Time, messages int64) { w.change(s, at, messages) }

func (w *waveforms) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(w.out, format, args...) // a bufio.Writer keeps its error for Flush
}

func code(number uint32) string { return "s" + strconv.FormatUint(uint64(number), 36) }

func (w *waveforms) declare() {
	w.printf("$version weft $end\n$timescale 1ps $end\n")
	byOwner := map[string][]signal{}
	for _, s := range w.signals {
		byOwner[s.track.Owner] = append(byOwner[s.track.Owner], s)
	}
	owners := slices.Sorted(maps.Keys(byOwner))
	for i, scope := range identifiers(owners, "script") {
		w.printf("$scope module %s $end\n", scope)
		if owners[i] != "" && scope != owners[i] {
			w.printf("$comment %s $end\n", strings.ReplaceAll(strconv.QuoteToASCII(owners[i]), "$", `\x24`))
		}
		w.declareSignals(byOwner[owners[i]])
		w.printf("$upscope $end\n")
	}
	w.printf("$enddefinitions $end\n")
}

func (w *waveforms) declareSignals(signals []signal) {
	var names []string
	for _, s := range signals {
		if s.row != nil {
			s.track.Name = s.row.title()
		}
		names = append(names, strings.TrimSpace(s.track.Name+" "+s.activity))
	}
	for i, name := range identifiers(names, "unnamed") {
		shape := "integer 64"
		if signals[i].kind == wire {
			shape = "wire 1"
		}
		w.printf("$var %s %s %s $end\n", shape, code(w.numbers[signals[i]]), name)
	}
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
	settled := func(number uint32) int64 {
		if w.signals[number].kind == wire {
			return min(values[number], 1)
		}
		return values[number]
	}
	var touched []uint32
	now, stamped := w.start, w.start
	// Only what a signal settles to at an instant is written.
	flush := func() {
		if now == w.start {
			w.printf("#%d\n$dumpvars\n", int64(now))
			for number := range uint32(len(w.signals)) {
				written[number] = settled(number)
				w.writeValue(number, written[number])
			}
			w.printf("$end\n")
		}
		for _, number := range touched {
			value := settled(number)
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
