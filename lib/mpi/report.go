package mpi

import (
	"fmt"
	"slices"
	"strings"

	"weft/lib/mpi/internal/engine"
	"weft/machine/sim"
)

// A stall's report has so many lines of each kind at most, and a wait or a note names so many things.
const (
	linesInStall = 20
	named        = 3
)

func at(where any) string {
	if text, _ := where.(string); text != "" {
		return " at " + text
	}
	return ""
}

func (q *Request) waitingFor() string {
	if q.task != nil {
		return q.task.WaitingFor()
	}
	return q.op.WaitingFor()
}

// WaitingFor names the requests that have not ended, or for a trace, which asks afterwards, all of them.
func (w *wait) WaitingFor() string {
	var parts []string
	count := 0
	for _, q := range w.requests {
		if q.ended && w.needed > 0 || !q.ended && w.needed == 0 {
			continue
		}
		if count++; count > named {
			continue
		}
		part := q.waitingFor()
		if w.needed > 0 && q.op.Cookie != any(w.process.Where()) && q.op.Cookie != nil {
			part += " (started" + at(q.op.Cookie) + ")"
		}
		parts = append(parts, part)
	}
	if count > named {
		parts = append(parts, fmt.Sprintf("%d more requests", count-named))
	}
	joint, ending := " and ", ""
	if w.of == one {
		joint = " or "
	}
	if w.needed > 0 && w.rank.job.over() {
		ending = ", in a job that has ended"
	}
	return strings.Join(parts, joint) + ending
}

// blockers lists the ranks that the call waits for.
func (w *wait) blockers() (ranks []*rank) {
	for _, q := range w.requests {
		var others []*engine.Rank
		switch {
		case q.ended:
		case q.task != nil:
			others = q.task.blockers()
		case q.op.Blocker() != nil:
			others = []*engine.Rank{q.op.Blocker()}
		}
		for _, other := range others {
			ranks = append(ranks, &w.rank.job.ranks[other.Index()])
		}
	}
	return ranks
}

// Blockers lets a report find a cycle of ranks. There is none to blame while the machine holds a message or a rank up.
func (w *wait) Blockers() (processes []*sim.Process) {
	if w.rank.job.engine.Hindered() {
		return nil
	}
	for _, r := range w.blockers() {
		if !r.process.Ended() && !r.engine.Node().CPU.Stalled() {
			processes = append(processes, r.process)
		}
	}
	return processes
}

// Unreceived describes the messages that have reached this rank, on any communicator, and that no receive has taken.
func (c *Comm) Unreceived() (messages []string) {
	for stray := range c.rank.job.engine.Strays {
		if stray.To == c.rank.engine {
			messages = append(messages, stray.String())
		}
	}
	return messages
}

func addDiagnosis(w *sim.World, current **job) {
	w.AddDiagnosis(func() []string {
		if *current == nil {
			return nil
		}
		return (*current).diagnose()
	})
}

// diagnose tells what the list of waiting processes cannot: of ranks that are gone, and messages that nothing has matched.
func (j *job) diagnose() []string {
	awaited := map[*rank]bool{}
	for i := range j.ranks {
		for _, w := range j.ranks[i].waits {
			for _, other := range w.blockers() {
				awaited[other] = true
			}
		}
	}
	var gone []string
	for i := range j.ranks {
		if r := &j.ranks[i]; r.killed() {
			gone = append(gone, r.death())
		} else if r.returned && awaited[r] {
			gone = append(gone, fmt.Sprintf("%v has returned, so it will send and receive no more", r.engine))
		}
	}
	unreceived, count := j.engine.Unreceived(linesInStall)
	return slices.Concat(atMost(gone, len(gone), linesInStall, "ranks"), atMost(unreceived, count, linesInStall, "messages"))
}

func (r *rank) killed() bool {
	if node := r.engine.Node(); node.Remote {
		return node.Crashed() && !r.returned
	}
	return r.process.State() == sim.Killed
}

func (r *rank) death() string {
	if r.engine.Crashed() {
		return fmt.Sprintf("%v was lost in the crash of %s", r.engine, r.engine.Node().Name)
	}
	return fmt.Sprintf("%v was killed", r.engine)
}

// atMost keeps the first lines of so many, and counts the rest.
func atMost(lines []string, count, most int, things string) []string {
	if count <= most {
		return lines
	}
	return append(lines[:most:most], fmt.Sprintf("and %d more such %s", count-most, things))
}

// noteLeftovers names what a correct program would not leave at its end.
func (j *job) noteLeftovers() {
	if j.Note == nil {
		return
	}
	var killed, requests, calls []string
	open := 0
	for i := range j.ranks {
		r := &j.ranks[i]
		if r.killed() {
			killed = append(killed, r.death())
			continue
		}
		for _, q := range r.open[:min(len(r.open), named-len(requests))] {
			requests = append(requests, fmt.Sprintf("%v never waited for %s%s", r.engine, q.waitingFor(), strings.Replace(at(q.op.Cookie), " at", ", started at", 1)))
		}
		open += len(r.open)
		for _, w := range r.waits {
			calls = append(calls, fmt.Sprintf("%s waits for %s%s", w.process.Name(), w.WaitingFor(), at(w.process.Where())))
		}
	}
	messages, count := j.engine.Unreceived(named)
	note := func(how string, lines []string, count int, things string) {
		if count > 0 {
			j.note("the job ended " + how + ": " + strings.Join(atMost(lines, count, named, things), "; "))
		}
	}
	note("without all its ranks", killed, len(killed), "ranks")
	note("with messages left over", messages, count, "messages")
	note("with requests left over", requests, open, "requests")
	note("with calls that will never return", calls, len(calls), "calls")
}
