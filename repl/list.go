package repl

import (
	"github.com/spf13/cobra"

	"weft/lib/table"
)

func (a *app) listCommand() *cobra.Command {
	var format table.Format
	command := &cobra.Command{
		Use:   "list",
		Short: "List the built-in experiments",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			var listing table.Table
			for _, name := range experimentNames() {
				source, _ := builtIn(name)
				listing.Add(table.Cell{Column: "name", Value: name}, table.Cell{Column: "summary", Value: summary(source)})
			}
			return listing.Write(a.Stdout, format)
		},
	}
	addFormatFlag(command, &format)
	return command
}
