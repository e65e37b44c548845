// Package experiments declares the module experiment, with which one script runs another.
package experiments

import (
	"fmt"

	"weft/bindings/internal/api"
	"weft/bindings/internal/script"
	"weft/lib/table"
)

// Runner is what the session does for the module.
type Runner struct {
	// Run runs a file or a built-in experiment in a session of its own.
	Run func(name string, arguments []script.Argument, seed uint64) (*table.Table, error)
	// Describe lists its parameters.
	Describe func(name string) ([]script.Param, error)
	// List has the name and the summary of each built-in experiment.
	List func() *table.Table
}

type runOptions struct {
	Seed *uint64 `doc:"The experiment's seed. By default, the one that this run began with."`
}

// Module declares experiment.
func Module(runner Runner) api.Module {
	return api.Module{
		Name: "experiment", YieldsToFile: true,
		Doc: "Runs the built-in experiments, and other scripts, from the prompt, a script or a test.",
		Funcs: []api.Func{
			{
				Name: "run", Sig: "(name: string, parameters?: table, options?: table): table[]", Options: runOptions{},
				Doc: "Runs a file or a built-in experiment, as weft run does, and returns its rows. It has a world and variables of its own, " +
					"so this world's clock does not move. A parameter is a number, a string, a boolean or a list of them. Raises if the experiment fails.",
				Call: func(c api.Call) int {
					name, arguments, seed := c.String(1), api.Opt[script.Arguments](c, 2, nil), c.Host().Seed
					if options := api.Options[runOptions](c, 3); options.Seed != nil {
						seed = *options.Seed
					}
					rows, err := runner.Run(name, arguments, seed)
					c.Unwind(placed(c, err))
					return c.Push(c.Runtime().Records(rows))
				},
			},
			{
				Name: "list", Sig: "(): table[]", Doc: "The name and the summary of each built-in experiment.",
				Call: func(c api.Call) int { return c.Push(c.Runtime().Records(runner.List())) },
			},
			{
				Name: "params", Sig: "(name: string): table[]", Doc: "The name, type, default and help of each parameter of a file or a built-in experiment.",
				Call: func(c api.Call) int {
					params, err := runner.Describe(c.String(1))
					c.Unwind(placed(c, err))
					var rows table.Table
					for _, p := range params {
						rows.Add(table.Cell{Column: "name", Value: p.Name}, table.Cell{Column: "type", Value: p.Type},
							table.Cell{Column: "default", Value: p.Default}, table.Cell{Column: "help", Value: p.Help})
					}
					return c.Push(c.Runtime().Records(&rows))
				},
			},
		},
	}
}

// placed says which call an error of the experiment came from. One that no script may catch stays as it is.
func placed(c api.Call, err error) error {
	if err == nil || api.Uncatchable(err) {
		return err
	}
	return fmt.Errorf("%s: %s: %w", c.Runtime().ScriptOf(c.Process()).Where(), c.Name(), err)
}
