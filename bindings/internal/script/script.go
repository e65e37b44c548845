// Package script declares the globals that every script uses: params, result, report_section, blob,
// help, show and the units.
package script

import (
	"fmt"
	"reflect"

	"weft/bindings/internal/api"
	"weft/bindings/internal/inspect"
	"weft/machine/fabric"
	"weft/machine/units"
)

// Argument is a name=value from the command line.
type Argument struct{ Name, Value string }

// Config is how the script was asked for.
type Config struct {
	Arguments []Argument
	// Describe ends the script at its params call, with ErrDescribed.
	Describe bool
	// Refuse makes the error for an argument that does not fit.
	Refuse func(reason string) error
}

// Script holds what a script has declared of itself.
type Script struct {
	host     *api.Host
	config   Config
	params   []Param
	sections []declaredSection
}

// New starts with nothing declared.
func New(host *api.Host, config Config) *Script { return &Script{host: host, config: config} }

// Modules declares the globals.
func (s *Script) Modules() []api.Module { return []api.Module{s.scriptModule(), unitsModule()} }

func (s *Script) scriptModule() api.Module {
	return api.Module{
		Page: "script",
		Doc:  "What every script uses: its parameters, its results, and messages that stand for bytes.",
		Funcs: []api.Func{
			{
				Name: "params", Sig: "(declarations: table): table", Options: paramOptions{}, Call: s.declareParams,
				Doc: "Declares the script's parameters and returns their values, quantities as numbers. Each entry is a " +
					"default, or a table of the options below. On the command line, name=value overrides a default.",
			},
			{
				Name: "result", Sig: "(row: table)",
				Doc: "Adds a row of numbers, strings, booleans and shares (see stats.percent) to the output. Columns keep their order. " +
					"An empty string is a cell with no value.",
				Call: func(c api.Call) int {
					c.Check(c.Runtime().AddResult(api.Arg[api.Table](c, 1)))
					return 0
				},
			},
			s.sectionFunc(),
			{
				Name: "blob", Sig: "(size: size, value?: any): blob",
				Doc: "Makes a message that costs size bytes on the wire and carries any Lua value, which is not copied.",
				Call: func(c api.Call) int {
					size := api.Arg[units.Size](c, 1)
					if size > fabric.MaxMessage {
						c.Raise("a message holds at most %v, got %v", fabric.MaxMessage, size)
					}
					return c.Push(c.Runtime().Handle(&api.Blob{Size: size, Value: c.Value(2)}))
				},
			},
			{
				Name: "help", Sig: "(subject?: any)",
				Doc: "Prints the reference for a module, function or handle, or for its name. With nothing, lists the modules.",
				Call: func(c api.Call) int {
					text, err := helpFor(c.Runtime(), c.Value(1))
					c.Check(err)
					_, err = fmt.Fprint(s.host.Stdout, text)
					c.Check(err)
					return 0
				},
			},
			{
				Name: "show", Sig: "(value: any)",
				Doc: "Prints a value as the prompt does: tables in full, a list of records as a grid, and a handle with its state.",
				Call: func(c api.Call) int {
					_, err := fmt.Fprintln(s.host.Stdout, inspect.Display(c.Runtime(), c.Value(1)))
					c.Check(err)
					return 0
				},
			},
		},
		Classes: []api.Class{{
			Name: "blob", Doc: "A message whose bytes do not matter. # gives its size.", Type: reflect.TypeFor[*api.Blob](), Timeless: true,
			Fields: []api.Field{api.Getter("value", "any", "What the blob carries.", func(b *api.Blob) any { return b.Value })},
			Len:    func(c api.Call) int { return c.Return(float64(api.Self[*api.Blob](c).Size)) },
		}},
	}
}
