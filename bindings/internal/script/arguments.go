package script

import (
	"errors"
	"fmt"
	"strings"

	"weft/bindings/internal/api"
)

// Arguments is a table of parameters, written as the command line would have them.
type Arguments []Argument

// DecodeLua makes Arguments usable as an argument or an option.
func (a *Arguments) DecodeLua(r *api.Runtime, given api.Value) error {
	var parameters api.Table
	if err := r.Decode(given, &parameters); err != nil {
		return err
	}
	for key, value := range parameters.All() {
		name, named := api.AsString(key)
		if !named {
			return errors.New("every parameter needs its name, as in {size = 64}")
		}
		text, err := typed(r, value)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		*a = append(*a, Argument{Name: name, Value: text})
	}
	return nil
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

// SetArguments replaces those of the command line, before a script runs.
func (s *Script) SetArguments(arguments []Argument) { s.config.Arguments = arguments }
