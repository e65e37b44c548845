package repl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"weft/bindings"
	"weft/lib/spell"
	"weft/lib/table"
	"weft/machine/units"
)

// formatFlag is the value of --format.
type formatFlag table.Format

func formatNames() []string {
	return []string{string(table.Text), string(table.CSV), string(table.JSON), string(table.Markdown)}
}

func addFormatFlag(command *cobra.Command, format *table.Format) {
	*format = table.Text
	command.Flags().Var((*formatFlag)(format), "format", "how to print results: "+strings.Join(formatNames(), ", "))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formatNames(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (f *formatFlag) String() string { return string(*f) }
func (f *formatFlag) Type() string   { return "FORMAT" }

func (f *formatFlag) Set(name string) error {
	if !slices.Contains(formatNames(), name) {
		return fmt.Errorf("unknown format%s", spell.Hint(name, formatNames()))
	}
	*f = formatFlag(name)
	return nil
}

// quantityFlag is a flag with a unit, such as --max-time 10ms.
type quantityFlag struct {
	dimension   units.Dimension
	value       float64
	text        string
	zeroAllowed bool
}

// time is the value of a flag whose dimension is time.
func (q *quantityFlag) time() units.Time {
	t, _ := units.FromSeconds(q.value) // Set has checked it
	return t
}

func (q *quantityFlag) String() string { return q.text }
func (q *quantityFlag) Type() string   { return strings.ToUpper(string(q.dimension)) }

func (q *quantityFlag) Set(text string) error {
	value, err := units.ParseAs(text, q.dimension)
	if err == nil && q.dimension == units.OfTime {
		_, err = units.FromSeconds(value)
	}
	if err == nil && (value < 0 || value == 0 && !q.zeroAllowed) {
		err = fmt.Errorf("a %s must be positive here", q.dimension)
	}
	q.value, q.text = value, text
	return err
}

// parseArguments reads name=value words.
func parseArguments(words []string) ([]bindings.Argument, error) {
	var arguments []bindings.Argument
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if !ok || name == "" {
			return nil, usageErrorf("expected name=value, got %q", word)
		}
		if slices.ContainsFunc(arguments, func(earlier bindings.Argument) bool { return earlier.Name == name }) {
			return nil, usageErrorf("%s is given twice", name)
		}
		arguments = append(arguments, bindings.Argument{Name: name, Value: value})
	}
	return arguments, nil
}
