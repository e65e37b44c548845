package simulation

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"weft/bindings/internal/api"
	"weft/bindings/internal/inspect"
	"weft/machine/fabric"
	"weft/machine/sim"
)

// Activity says what a process is doing and where, in words that follow its name.
func Activity(p *sim.Process) string {
	words := [...]string{
		sim.Unstarted: "has not begun", sim.Ready: "is ready to run", sim.Running: "is running", sim.Waiting: "waits",
		sim.Finished: "is done", sim.Failed: "has failed", sim.Killed: "was killed",
	}[p.State()]
	if what := p.WaitingFor(); what != "" {
		words = fmt.Sprintf("waits for %s, since %v", what, p.Since())
	}
	if where := p.Where(); where != "" && !p.Ended() {
		words += ", at " + where
	}
	if p.Options().Daemon {
		words += " (a daemon)"
	}
	return words
}

// Waiting lists the processes that pass a test, each with its activity. The main script is among those asked.
func Waiting(r *api.Runtime, title string, test func(*sim.Process) bool) []string {
	found := slices.DeleteFunc(append(r.World().Processes(), r.MainProcess()), func(p *sim.Process) bool { return !test(p) })
	return inspect.List(title, slices.Values(found), func(p *sim.Process) string { return Title(p) + " " + Activity(p) })
}

func showProcess(r *api.Runtime, p *sim.Process) []string {
	if runsElsewhere(r, p) {
		return []string{"on " + p.Host().Name() + ", which is another process of this live run"}
	}
	lines := []string{Activity(p)}
	if p == r.MainProcess() && p == r.World().Current() {
		lines = nil // it is only running the entry that asks
	}
	for _, failure := range r.Failures() {
		if failure.Process == p {
			message, _, _ := strings.Cut(failure.Err.Error(), "\n")
			lines[0] = fmt.Sprintf("failed at %v: %s", failure.At, message)
		}
	}
	if p.Host() != nil {
		lines = slices.Insert(lines, 0, "on "+p.Host().Name())
	}
	if script, ok := p.Options().Script.(*api.Script); ok {
		lines = append(lines, inspect.List("returned", slices.Values(script.Results), func(v api.Value) string { return inspect.Glimpse(r, v) })...)
	}
	lines = append(lines, inspect.List("stack", slices.Values(stackOf(r, p)), func(call callRecord) string {
		return fmt.Sprintf("%d  %s:%d in %s", call.Level, call.File, call.Line, call.Name)
	})...)
	if calls := r.Calls(p); len(calls) > 0 {
		variables := slices.DeleteFunc(calls[0].Variables(), func(v api.Variable) bool { return v.Name == "arg" && api.IsNil(v.Value()) })
		lines = append(lines, inspect.List("variables at level 1", slices.Values(variables), func(v api.Variable) string {
			return v.Name + " = " + inspect.Glimpse(r, v.Value())
		})...)
	}
	return lines
}

func runsElsewhere(r *api.Runtime, p *sim.Process) bool {
	return r.Host.Live != nil && slices.ContainsFunc(r.Host.Live.Machines(), func(m fabric.Machine) bool {
		return slices.ContainsFunc(m.Nodes(), func(n *fabric.Node) bool { return n.Remote && n.Hosts(p) })
	})
}

func showChan(r *api.Runtime, ch *luaChan) []string {
	state := fmt.Sprintf("holds %d of %s", ch.Len(), inspect.Count(ch.Cap(), "value", "values"))
	if ch.Cap() == 0 && ch.Len() == 0 {
		state = "a rendezvous, with no buffer"
	}
	if ch.Closed() {
		state += "; closed"
	}
	places := func(yield func(int) bool) {
		for i := 0; i < ch.Len() && yield(i); {
			i++
		}
	}
	return slices.Concat([]string{state},
		inspect.List("values, the next first", places, func(i int) string { return inspect.Glimpse(r, ch.Peek(i)) }),
		Waiting(r, "waiting", func(p *sim.Process) bool { return p.Awaits(ch.Readers()) || p.Awaits(ch.Writers()) }))
}

func showResource(r *api.Runtime, resource *sim.Resource) []string {
	held := 0
	for _, units := range resource.Holders() {
		held += units
	}
	list := func(title string, shares iter.Seq2[*sim.Process, int]) []string {
		var lines []string
		for p, units := range shares {
			name := Title(p)
			if p.Ended() {
				name += " (ended)"
			}
			lines = append(lines, name+": "+inspect.Count(units, "unit", "units"))
		}
		return inspect.List(title, slices.Values(lines), strings.TrimSpace)
	}
	state := fmt.Sprintf("%d of %s in use; %s on average", held, inspect.Count(held+resource.Available(), "unit", "units"),
		inspect.Share(resource.Usage()[0].Busy, r.World().Now()))
	return slices.Concat([]string{state}, list("held by", resource.Holders()), list("queue", resource.Requests()))
}

func showBuffer(r *api.Runtime, b *sim.Buffer) []string {
	counts, limit := b.Counts(), ", with no limit"
	if b.Cap() > 0 {
		limit = fmt.Sprintf(" of %d", b.Cap())
	}
	return []string{
		fmt.Sprintf("holds %d%s; at most %d so far", counts.Level, limit, counts.Peak),
		fmt.Sprintf("refused %d of %s; full %s of the time", counts.Refused, inspect.Count(counts.Offered, "request", "requests"), inspect.Share(counts.Full, r.World().Now())),
	}
}
