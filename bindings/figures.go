package bindings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"weft/bindings/internal/api"
	"weft/bindings/internal/lua51"
	"weft/lib/table"
)

// Figure is a published measurement, and how to get the model's value for it from an experiment.
type Figure struct {
	Name             string                `required:"true"`
	Source           string                `required:"true"`
	Published        float64               `required:"true"`
	Bound            string                `enum:"at-least|at-most" doc:"Says that the source gives only a bound."`
	TolerancePercent float64               `required:"true" min:"0"`
	Role             string                `required:"true" enum:"calibration|prediction|known_gap"`
	Script           string                `required:"true"`
	Params           map[string]lua.LValue `doc:"The experiment's parameters."`
	Model            *lua.LFunction        `required:"true"`
}

// Arguments is the figure's parameters as they would be typed.
func (f Figure) Arguments() []Argument {
	var arguments []Argument
	for _, name := range slices.Sorted(maps.Keys(f.Params)) {
		texts := []string{api.Typed(f.Params[name])}
		if list, ok := f.Params[name].(*lua.LTable); ok {
			texts = make([]string, lua51.Len(list))
			for i := range texts {
				texts[i] = api.Typed(lua51.At(list, i+1))
			}
		}
		arguments = append(arguments, Argument{name, strings.Join(texts, ",")})
	}
	return arguments
}

// Figures runs a script that returns a list of figures.
func (s *Session) Figures(source Source) ([]Figure, error) {
	chunk, err := s.vm.Load(source.Text, source.Name)
	if err != nil {
		return nil, err
	}
	returned, err := s.runtime.Run(chunk)
	if err != nil {
		return nil, err
	}
	var figures []Figure
	if err := s.runtime.Decode(append(returned, lua.LNil)[0], &figures); err != nil {
		return nil, fmt.Errorf("%s: %w", source.Name, err)
	}
	return figures, nil
}

// Measure picks the model's value for one of this session's figures out of its experiment's rows.
func (s *Session) Measure(figure Figure, rows *table.Table) (float64, error) {
	returned, err := s.runtime.Try(figure.Model, s.runtime.Records(rows))
	if err != nil {
		return 0, err
	}
	var value float64
	err = s.runtime.Decode(append(returned, lua.LNil)[0], &value)
	return value, err
}
