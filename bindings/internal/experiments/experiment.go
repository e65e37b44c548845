// Package experiments declares the module experiment, with which one script runs another.
package experiments

import (
	"errors"
	"fmt"
	"strings"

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
					name, arguments, seed := c.String(1), readArguments(c, 2), c.Host().Seed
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

// readArguments writes a table of parameters as the command line would have them.
func readArguments(c api.Call, i int) (arguments []script.Argument) {
	if !c.Given(i) {
		return nil
	}
	for key, value := range api.Arg[api.Table](c, i).All() {
		name, named := api.AsString(key)
		if !named {
			c.CheckArg(i, errors.New("every parameter needs its name, as in {size = 64}"))
		}
		text, err := typed(c.Runtime(), value)
		if err != nil {
			c.CheckArg(i, fmt.Errorf("%s: %w", name, err))
		}
		arguments = append(arguments, script.Argument{Name: name, Value: text})
	}
	return arguments
}

func typed(r *api.Runtime, value api.Value) (string, error) {
	items := []api.Value{value}
	if api.IsTable(value) {
		if err := r.Decode(value, &items); err != nil {
			return "", err
		}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if _, plain := api.Plain(item); !plain {
			return "", r.Mismatch("a number, a string, a boolean or a list of them", item)
		}
		if texts[i] = api.Typed(item); api.IsTable(value) && strings.Contains(texts[i], ",") {
			return "", fmt.Errorf("an item of a list cannot hold a comma, as %q does", texts[i])
		}
	}
	return strings.Join(texts, ","), nil
}
