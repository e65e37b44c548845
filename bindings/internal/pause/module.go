package pause

import (
	"strings"

	"weft/bindings/internal/api"
)

type breakpointRecord struct {
	ID        int    `doc:"Its number."`
	Where     string `doc:"A file and line, or drop, fault or message."`
	Condition string `omit:"true" doc:"What must be true for it to stop a run."`
	Hits      int    `doc:"How often it has been reached with its condition true."`
}

// Module declares the part of sim that stops runs.
func (r *Runs) Module() api.Module {
	return api.Module{
		Name: "sim",
		Funcs: []api.Func{
			{
				Name: "breakpoint", Sig: "(where: string, condition?: string): integer", Call: r.setBreakpoint,
				Doc: `Stops runs before a line, as in "builder.lua:23", or after each "drop", "fault" or "message", and returns the ` +
					"breakpoint's number. The condition is a Lua expression over the line's variables; over part, cause and packets for a drop; " +
					"over part and what for a fault; and over from, to, size, message, via and sent for a message. " +
					`With a prompt, the script is paused there. With none, its sim.run returns "stopped".`,
			},
			{Name: "breakpoints", Sig: "(): table[]", Doc: "Lists the breakpoints.", Record: breakpointRecord{}, Call: r.listBreakpoints},
			{
				Name: "remove_breakpoint", Sig: "(which?: integer|string)", Call: r.removeBreakpoint,
				Doc: "Removes the breakpoint with this number, or those at this place, or with no argument all.",
			},
			{
				Name: "stopped", Sig: "(): table?", Record: stopRecord{}, Call: r.describeStop,
				Doc: "Says where and why the run has stopped, or returns nil if it has gone on since. After a drop, a fault " +
					"or a message, it also has the variables that a breakpoint's condition sees.",
			},
		},
	}
}

func (r *Runs) setBreakpoint(c api.Call) int {
	given := &Breakpoint{where: c.String(1), condition: api.Opt(c, 2, ""), typed: r.typed(c.Process())}
	if c.Given(2) && strings.TrimSpace(given.condition) == "" {
		c.Raise("condition: an expression is needed; leave it out to stop every time")
	}
	b, err := r.add(given)
	if c.Check(err); given.typed {
		r.noteUnloaded(b)
	}
	return c.Return(b.id)
}

func (r *Runs) listBreakpoints(c api.Call) int {
	records := []breakpointRecord{}
	for _, b := range r.all {
		records = append(records, breakpointRecord{b.id, b.where, b.condition, b.hits})
	}
	return c.Return(records)
}

func (r *Runs) removeBreakpoint(c api.Call) int {
	unwanted := func(*Breakpoint) bool { return true }
	if where, isPlace := api.AsString(c.Value(1)); isPlace {
		unwanted = func(b *Breakpoint) bool { return b.where == strings.TrimSpace(where) }
	} else if c.Count() > 0 {
		id := api.Arg[int](c, 1)
		unwanted = func(b *Breakpoint) bool { return b.id == id }
	}
	if r.remove(unwanted) == 0 && c.Count() > 0 {
		c.Raise("there is no breakpoint %s; sim.breakpoints() lists them", api.Typed(c.Value(1)))
	}
	return 0
}
