package federate

import (
	"fmt"
	"slices"
	"strings"

	"weft/machine/fabric"
	"weft/machine/sim"
)

// Federation is the federates of one machine. It looks at all of them in order
// to explain a stall; they learn nothing through it.
//
// A stalled federation is silent, so it usually ends as a deadlock. If other
// processes keep the world busy, the run ends with a *sim.LimitError once a
// federate has waited for Options.Patience while no federate's time moved. By
// default that is one second and five million events, or else one day.
type Federation struct {
	machine  fabric.Machine
	members  []*Federate // by node; nil until it joins
	watchdog watchdog
}

// New returns the machine's federation, with no members yet. A machine has only one.
func New(m fabric.Machine) *Federation {
	fn := &Federation{machine: m, members: make([]*Federate, len(m.Nodes()))}
	fn.watchdog.init(m.World())
	m.World().AddDiagnosis(fn.diagnose)
	return fn
}

// topics lists every topic, to suggest one for a misspelt name.
func (fn *Federation) topics() []string {
	var all []string
	for _, f := range fn.members {
		all = append(append(all, f.options.Subscribe...), f.options.Publish...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Hold says who keeps a federate from advancing.
type Hold struct {
	Node *fabric.Node
	// Time is the earliest stamp that Node may still cause.
	Time float64
	Why  string
}

// Holder returns who bounds the federate's time, or false if nobody does.
func (f *Federate) Holder() (Hold, bool) {
	if f.options.TM.Topology {
		if f.last.Holder == 0 || f.last.Time == forever() {
			return Hold{}, false
		}
		return f.federation.members[f.last.Holder-1].hold(f.last.Time), true
	}
	if lowest := f.federation.lowest(); len(lowest) > 0 {
		return lowest[0].hold(lowest[0].timeline.promise()), true
	}
	return Hold{}, false
}

// lowest lists the federates with the least promise, first those that have made no request.
func (fn *Federation) lowest() []*Federate {
	least := forever()
	var running, asking []*Federate
	for _, f := range fn.members {
		if f == nil || least.less(f.timeline.promise()) || f.timeline.promise() == forever() {
			continue
		}
		if f.timeline.promise().less(least) {
			least, running, asking = f.timeline.promise(), nil, nil
		}
		if f.timeline.asking {
			asking = append(asking, f)
		} else {
			running = append(running, f)
		}
	}
	return append(running, asking...)
}

func (f *Federate) hold(at instant) Hold {
	return Hold{f.node, at.time, fmt.Sprintf("%s holds the bound at %v: it %s", f.node.Name, at, f.state())}
}

func (f *Federate) state() string {
	t := &f.timeline
	switch {
	case !f.joined:
		return "is joining"
	case t.resigned:
		return "has resigned"
	}
	state := fmt.Sprintf("is at logical time %s with lookahead %s", show(t.now.time), show(t.lookahead.time))
	switch what := f.user.WaitingFor(); {
	case f.endpoint.Crashed():
		return state + ", and its node has crashed"
	case t.asking:
		return state + ", and has asked for " + t.request.String()
	case f.user.Ended():
		return state + ", has not asked to advance, and its process has ended without resigning"
	case what != "":
		return fmt.Sprintf("%s, has not asked to advance, and waits for %s%s", state, what, place(f.user))
	}
	return state + ", and has not asked to advance"
}

func place(p *sim.Process) string {
	if where := p.Where(); where != "" {
		return " at " + where
	}
	return ""
}

// String says in words what is asked for.
func (r Request) String() string {
	what := "time " + show(r.Time)
	if r.NextEvent {
		what = "its next event up to " + what
	}
	if r.Available {
		what += " (available)"
	}
	return what
}

type advancing Federate

func (f *advancing) WaitingFor() string {
	return fmt.Sprintf("a grant of %v, while stamps from %v may still come", f.timeline.request, f.timeline.bound)
}

// mostNamed bounds each list in a diagnosis.
const mostNamed = 8

// diagnose says why time stands still, if any federate is waiting.
func (fn *Federation) diagnose() []string {
	var absent, late, holds []string
	var blocked []*Federate
	answers := 0
	for i, f := range fn.members {
		if f == nil {
			absent = append(absent, fn.machine.Nodes()[i].Name+" has not joined the federation")
			continue
		}
		if answers = max(answers, f.answers); f.timeline.asking {
			blocked = append(blocked, f)
		}
	}
	if len(blocked) == 0 {
		return absent[:min(len(absent), mostNamed)]
	}
	if blocked[0].options.TM.Topology {
		for _, f := range blocked {
			if hold, held := f.Holder(); held && len(holds) < mostNamed && !slices.Contains(holds, hold.Why) {
				holds = append(holds, hold.Why)
			}
		}
	} else {
		lowest := fn.lowest()
		for i, f := range lowest[:min(len(lowest), mostNamed)] {
			if i == 0 || !f.timeline.asking {
				holds = append(holds, f.hold(f.timeline.promise()).Why)
			}
		}
	}
	for _, f := range fn.members {
		if f != nil && f.answers < answers && f.deferred == 0 && len(late) < mostNamed {
			late = append(late, fmt.Sprintf("%s has yet to take part in LBTS transaction %d", f.node.Name, f.answers))
		}
	}
	return append(holds, late...)
}

// Status describes each federate in a line, then who holds up those that wait.
func (fn *Federation) Status() []string {
	var lines []string
	for _, f := range fn.members {
		if f == nil {
			continue
		}
		c := f.Counters()
		line := fmt.Sprintf("%s %s; events: %d sent, %d delivered, %d queued", f.node.Name, f.state(), c.Sent, c.Delivered, c.Queued)
		if c.Undelivered > 0 {
			line += fmt.Sprintf(", %d undelivered because it resigned", c.Undelivered)
		}
		lines = append(lines, line)
	}
	if note := fn.Undelivered(); note != "" {
		lines = append(lines, note)
	}
	return append(lines, fn.diagnose()...)
}

// Undelivered sums up the events that resigned federates have missed or that
// have not arrived, or returns "" if there are none.
func (fn *Federation) Undelivered() string {
	var total Counters
	var resigned, reasons []string
	for _, f := range fn.members {
		if f == nil {
			continue
		}
		c := f.Counters()
		total.Sent, total.Undelivered = total.Sent+c.Sent, total.Undelivered+c.Undelivered
		total.Delivered += c.Delivered + c.Queued
		if c.Undelivered > 0 && len(resigned) <= mostNamed {
			resigned = append(resigned, f.node.Name)
		}
	}
	if len(resigned) > mostNamed {
		resigned[mostNamed] = "others"
	}
	if total.Undelivered > 0 {
		reasons = append(reasons, fmt.Sprintf("%d because the federate had resigned (%s)", total.Undelivered, strings.Join(resigned, ", ")))
	}
	if missing := total.Sent - total.Delivered - total.Undelivered; missing > 0 {
		reasons = append(reasons, fmt.Sprintf("%d still in the network", missing))
	}
	if len(reasons) == 0 {
		return ""
	}
	return "undelivered events: " + strings.Join(reasons, "; ")
}
