package history

import (
	"cmp"
	"reflect"

	"weft/bindings/internal/api"
	"weft/lib/option"
	"weft/lib/table"
)

// Session is a prompt that a script types at.
type Session interface {
	// Perform runs a script or an entry. Its own failure is in the outcome; the error ends the caller.
	Perform(Step) (Outcome, error)
}

type handle struct {
	Session
	echo bool
	last Outcome
}

type runOptions struct {
	Parameters api.Value `type:"table" doc:"Values for the script's parameters, by name."`
	Code       *string   `doc:"The script's text, if it is in no file."`
	Name       string    `doc:"What messages call the script. By default, what the first argument does."`
	Halt
}

func sessionFunc(open func(Setting) (Session, error)) api.Func {
	return api.Func{
		Name: "session", Sig: "(options?: table): session", Options: Setting{},
		Doc: "Opens a prompt with variables and worlds of its own, for this script to type at. Saved scripts and tests use it. It ends with this world.",
		Call: func(c api.Call) int {
			setting := api.Options[Setting](c, 1)
			c.CheckOutsideWorld()
			session, err := open(setting)
			c.Check(err)
			return c.Return(&handle{Session: session, echo: setting.Echo, last: Outcome{Rows: &table.Table{}}})
		},
	}
}

func sessionClass() api.Class {
	return api.Class{
		Name: "session", Doc: "A prompt that a script types at. An error there is raised in the caller.", Type: reflect.TypeFor[*handle](),
		Methods: []api.Func{
			{
				Name: "run", Sig: "(script: string, options?: table)", Options: runOptions{},
				Doc: "Runs a file or a built-in experiment, as weft run -i does.",
				Call: func(c api.Call) int {
					o := api.Options[runOptions](c, 3)
					given := &Script{Path: c.String(2), Name: cmp.Or(o.Name, c.String(2)), Code: o.Code}
					if !api.IsNil(o.Parameters) {
						c.Check(option.At("parameters", c.Runtime().Decode(o.Parameters, &given.Arguments)))
					}
					return perform(c, Step{Script: given, Halt: o.Halt})
				},
			},
			{
				Name: "enter", Sig: "(code: string, options?: table): any", Options: Halt{},
				Doc:  "Evaluates an entry and returns copies of its values, in which a handle or a function is a string that names it.",
				Call: func(c api.Call) int { return perform(c, Step{Code: c.String(2), Halt: api.Options[Halt](c, 3)}) },
			},
			{
				Name: "output", Sig: "(): string", Doc: "What the last script or entry printed, if that was at most 16 KiB.",
				Call: func(c api.Call) int {
					last := api.Self[*handle](c).last
					if last.TooLong {
						return c.Fail("too_long")
					}
					return c.Return(last.Printed)
				},
			},
			{
				Name: "rows", Sig: "(): table[]", Doc: "The rows that the last script or entry added to the results.",
				Call: func(c api.Call) int { return c.Return(rowsValue(api.Self[*handle](c).last.Rows)) },
			},
		},
	}
}

func perform(c api.Call, step Step) int {
	h, halt := api.Self[*handle](c), step.Halt
	switch given(halt.PauseAt != nil, halt.Events != nil, halt.When != "", halt.Interrupt != nil) {
	case 0:
		if halt.World != 0 {
			c.Raise("world needs one of pause_at, events, when and interrupt")
		}
	case 1:
	default:
		c.Raise("give only one of pause_at, events, when and interrupt")
	}
	c.CheckOutsideWorld()
	outcome, err := h.Perform(step)
	c.Check(err)
	if h.last = outcome; h.echo {
		for _, row := range rowsValue(outcome.Rows).plain.([]Field) {
			record, _ := api.AsTable(row.Value.EncodeLua(c.Runtime()))
			c.Check(c.Runtime().AddResult(record))
		}
	}
	switch {
	case outcome.Failure != "":
		c.Raise("%s", outcome.Failure)
	case outcome.TooMany:
		return c.Fail("too_large")
	}
	for _, value := range outcome.Values {
		c.Return(value)
	}
	return len(outcome.Values)
}
