package livescript

import (
	"fmt"
	"strings"

	"weft/bindings/internal/api"
	"weft/lib/factory"
)

// A rule is what a function does in a live run, given what it does in a simulation.
type rule func(c api.Call, simulated func(api.Call) int) int

// constructors names the functions that make a machine.
func constructors() []string {
	names := []string{"machine.load", "machine.job", "builder:build"}
	for _, constructor := range factory.Constructors() {
		names = append(names, "machine."+constructor.Name)
	}
	return names
}

// allRules is by the name of a function, or of a class for all its members. A function with no rule needs none.
func (j *Job) allRules() map[string]rule {
	rules := map[string]rule{
		"machine:spmd": j.spmd, "mpi.run": j.runRanks, "machine:channel": j.newChannel, "result": j.addResult,
		"node:spawn": j.spawnOnNode, "process": j.processMember, "process:join": j.join, "process:kill": j.kill,
		"sim.run": j.run, "sim.run_until": j.run, "sim.alt": j.alt,
		"channel:send": j.atEnd(0), "channel:recv": j.atEnd(1),
	}
	add := func(r rule, names ...string) {
		for _, name := range names {
			rules[name] = r
		}
	}
	add(j.construct, constructors()...)
	j.addCouplingRules(add)
	add(j.asSelf, "node:compute", "node:send", "node:recv")
	add(j.spawnAnywhere, "sim.spawn", "sim.after")
	add(j.lookInside, "process:stack", "process:locals", "process:eval")
	add(j.onTwin, "machine:save", "machine:link")
	add(func(c api.Call, simulated func(api.Call) int) int {
		c.Note("in a live run this draws the machine that was asked for, with no load")
		return j.onTwin(c, simulated)
	}, "machine:draw")
	add(j.makeShared, "sim.chan", "sim.resource", "sim.buffer", "stats.tally", "stats.histogram", "stats.series", "stats.time_average")
	add(j.useShared, "chan", "resource", "buffer", "tally", "histogram", "series", "time_average", "stream")
	add(j.notFromNodes, "plot.lines", "plot.histogram", "plot.heatmap", "report_section", "params")

	add(ignored("a fault has no effect in a live run"), "node:stall", "node:crash", "node:restore")
	add(noted("in a live run this sees only the process that it runs in, which for the main script is the first"),
		"sim.processes", "sim.process", "sim.channels", "sim.events", "sim.watch", "machine:explain", "machine:bottleneck", "machine:usage")
	add(noted("a live run does not measure this"), "machine:latency", "machine:phases")
	add(noted("a live machine has no links"), "sim.links")
	add(refused("the processes of a live run have no common series of events to stop in; use sim.run"), "sim.step", "process:step", "stats.run_until")
	add(refused("the other processes of a live run would not wait; debug the script in a simulation"), "sim.breakpoint")
	add(refused("this drives simulated hardware, so it cannot be part of a live run"),
		"traffic.run", "traffic.flows", "event_builder.run", "mpi.replay", "gateway.t805", "gateway.host", "pif.new",
		"rmap.target", "rmap.initiator", "spacewire.flows", "spacewire.settings")
	add(refused("an experiment cannot be part of a live run; give it to weft run --live"), "experiment.run")
	add(refused("a prompt cannot be part of a live run"), "sim.session")
	return rules
}

func (j *Job) ruleFor(name string) rule {
	class, _, isMethod := strings.Cut(name, ":")
	switch {
	case j.rules[name] != nil:
		return j.rules[name]
	case isMethod && (strings.HasSuffix(class, "link") || class == "switch" || class == "spacewire_router"):
		return noted("in a live run nothing crosses a link or a switch, so there is nothing to change or to count")
	}
	return j.rules[class]
}

func noted(note string) rule {
	return func(c api.Call, simulated func(api.Call) int) int {
		c.Note("%s", note)
		return simulated(c)
	}
}

func ignored(note string) rule {
	return func(c api.Call, _ func(api.Call) int) int {
		c.Note("%s", note)
		return 0
	}
}

func refused(reason string) rule {
	return func(c api.Call, _ func(api.Call) int) int {
		c.Raise("%s", reason)
		return 0
	}
}

func (j *Job) notFromNodes(c api.Call, simulated func(api.Call) int) int {
	if j.Alone() {
		c.Raise("in a live run a node cannot do this; return its values from spmd, and do it in the main script")
	}
	return simulated(c)
}

// needMain raises unless every process is making the call, at the same step.
func (j *Job) needMain(c api.Call) {
	if !j.inMain() {
		c.Raise("in a live run only the main script can do this, since every process takes part")
	}
}

// addResult keeps a node's row for the next meeting.
func (j *Job) addResult(c api.Call, simulated func(api.Call) int) int {
	if !j.Alone() && !j.written.watching() {
		return simulated(c)
	}
	r, row := j.runtime, j.runtime.NewTable()
	given := api.Arg[api.Table](c, 1)
	cells, err := r.Cells(given)
	if c.Check(err); !j.Alone() {
		var text []byte
		for _, cell := range cells {
			text = fmt.Append(text, cell.Column, "=", cell.Value, " ")
		}
		j.written.add(text)
		return simulated(c)
	}
	for column, cell := range given.All() {
		row.Set(column, cell) // this leaves any metatable behind
	}
	packed, err := r.Pack(row.Value())
	c.Check(err)
	j.news.Rows = append(j.news.Rows, string(packed))
	return 0
}
