package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// faultsNamed bounds the faults that FaultHistory describes.
const faultsNamed = 3

type fault struct {
	part, what string
	since      Time
	serial     int
}

// faultLog holds the faults in force, describes the first few that have ended, and counts them all.
type faultLog struct {
	byPart      map[string]fault
	begun       int
	firstMended []string
	mended      int
}

// inForce lists the faults, oldest first.
func (l *faultLog) inForce() []fault {
	return slices.SortedFunc(maps.Values(l.byPart), func(a, b fault) int { return a.serial - b.serial })
}

// SetFault records that a part is out of order, in words such as "is cut", so that reports can
// name it. An empty what says that the part works again.
func (w *World) SetFault(part, what string) {
	l := &w.faults
	if f, broken := l.byPart[part]; broken {
		if l.mended++; l.mended <= faultsNamed {
			l.firstMended = append(l.firstMended, fmt.Sprintf("%s %s from %v to %v", f.part, f.what, f.since, w.now))
		}
		delete(l.byPart, part)
	}
	if what != "" {
		l.begun++
		l.byPart[part] = fault{part, what, w.now, l.begun}
		w.Tell(Fault{part, what})
	}
}

// FaultHistory describes the first few faults, mended or not, and counts the rest. It is "" if there were none.
func (w *World) FaultHistory() string {
	named, present := slices.Clone(w.faults.firstMended), w.faults.inForce()
	for _, f := range present[:min(len(present), faultsNamed-len(named))] {
		named = append(named, fmt.Sprintf("%s %s from %v on", f.part, f.what, f.since))
	}
	return withOthers(named, w.faults.begun)
}

func withOthers(named []string, all int) string {
	if others := all - len(named); others > 0 {
		return fmt.Sprintf("%s; and %d more", strings.Join(named, "; "), others)
	}
	return strings.Join(named, "; ")
}

// write adds so many faults at most to a report. Those that have ended count too: what they destroyed stays lost.
func (l *faultLog) write(report *strings.Builder, most int) {
	present := l.inForce()
	for _, f := range present[:min(len(present), most)] {
		fmt.Fprintf(report, "\n  fault: %s %s since %v", f.part, f.what, f.since)
	}
	if len(present) > most {
		fmt.Fprintf(report, "\n  and %d more faults", len(present)-most)
	}
	if l.mended > 0 {
		report.WriteString("\n  earlier faults: " + withOthers(l.firstMended, l.mended))
	}
}
