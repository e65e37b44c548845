package sim

import (
	"fmt"
	"slices"
	"strings"
)

// maxListed bounds the processes that one report lists.
const maxListed = 1000

// Deadlock ends a run in which something waits and nothing can end the wait.
type Deadlock struct{ Report string }

func (d *Deadlock) Error() string { return d.Report }

// AddDiagnosis registers lines for reports of stuck runs: full buffers, lost packets, who holds
// a bound. The function changes nothing, and returns no lines when it has nothing to say.
func (w *World) AddDiagnosis(lines func() []string) { w.diagnoses = append(w.diagnoses, lines) }

// Deadlock builds the report of a stuck world. Hardware that finds a cycle of its own passes
// the cycle's description, of one or more lines, as cause, and gives the result to Fail.
func (w *World) Deadlock(cause string) *Deadlock {
	head := fmt.Sprintf("deadlock at %v", w.now)
	if cause != "" {
		head += ": " + cause
	}
	return &Deadlock{head + w.Status()}
}

// Status says who waits for what, with a cycle of waits first if there is one, then the faults
// and diagnoses. Each of its lines starts with a line break.
func (w *World) Status() string { return w.status(maxListed, nil) }

// status lists so many processes at most, and leaves out one that the caller has described.
func (w *World) status(most int, omit *Process) string {
	var report strings.Builder
	if omit == w.main {
		omit = nil
	}
	listWaits(&report, w.reported(), most, omit, (*Process).describe)
	w.writeNotes(&report, most)
	return report.String()
}

// reported lists the processes, and Main and a guest if they wait.
func (w *World) reported() []*Process {
	all := w.Processes()
	if w.main.state != Running {
		all = append(all, w.main)
	}
	if d := w.pauser; d != nil && d.guest != nil && d.guest.state != Running {
		all = append(all, d.guest)
	}
	return all
}

func listWaits(report *strings.Builder, all []*Process, most int, omit *Process, describe func(*Process) string) {
	cycle := findCycle(all)
	inCycle := map[*Process]bool{}
	var names []string
	for _, p := range cycle {
		inCycle[p], names = true, append(names, p.Name())
	}
	if len(cycle) > 0 {
		fmt.Fprintf(report, "\n  wait cycle: %s -> %s", strings.Join(names[:min(len(names), most)], " -> "), names[0])
	}
	listed := append(cycle, slices.DeleteFunc(all, func(p *Process) bool { return inCycle[p] || p.daemon || p == omit })...)
	for _, p := range listed[:min(len(listed), most)] {
		report.WriteString("\n  " + describe(p))
	}
	if len(listed) > most {
		fmt.Fprintf(report, "\n  and %d more processes", len(listed)-most)
	}
}

func (w *World) writeNotes(report *strings.Builder, most int) {
	w.faults.write(report, most)
	for _, diagnosis := range w.diagnoses {
		for _, line := range diagnosis() {
			report.WriteString("\n  " + line)
		}
	}
}

// WaitingFor says what the process waits for, or "" if it does not.
func (p *Process) WaitingFor() string {
	switch {
	case p.state == Waiting:
		return p.reason.WaitingFor()
	case (p.state == Ready || p.state == Unstarted) && p.host != nil:
		return "its turn on the processor"
	}
	return ""
}

// Since is when the process last blocked, or was spawned.
func (p *Process) Since() Time { return p.since }

// Where is the file and line that the process has reached, or "" if it has no script.
func (p *Process) Where() string {
	if p.script == nil {
		return ""
	}
	return p.script.Where()
}

// Origin says which script line a message from p comes from, as in ", sent at ring.lua:7". For a
// library's own process it is the line that a script on the same host has reached. It may be "".
func (p *Process) Origin() string {
	if where := p.Where(); where != "" {
		return ", sent at " + where
	}
	for _, other := range p.world.processes {
		if other.host == p.host && other.Where() != "" {
			return ", sent while " + other.Name() + " is" + other.place()
		}
	}
	return ""
}

func (p *Process) label() string {
	if p.host != nil {
		return p.Name() + " on " + p.host.Name()
	}
	return p.Name()
}

func (p *Process) place() string {
	if where := p.Where(); where != "" {
		return " at " + where
	}
	return ""
}

func (p *Process) describe() string {
	if what := p.WaitingFor(); what != "" {
		return strings.TrimSuffix(fmt.Sprintf("%s waits for %s, since %v,%s", p.label(), what, p.since, p.place()), ",")
	}
	return fmt.Sprintf("%s is %s%s", p.label(), p.state, p.place())
}
