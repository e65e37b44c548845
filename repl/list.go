package repl

import (
	"github.com/spf13/cobra"

	"weft/bindings"
	"weft/lib/table"
	"weft/scripts"
)

func (a *app) listCommand() *cobra.Command {
	var format table.Format
	command := &cobra.Command{
		Use:   "list",
		Short: "List the built-in experiments",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return bindings.ListBuiltIn(scripts.FS()).Write(a.Stdout, format)
		},
	}
	addFormatFlag(command, &format)
	return command
}
