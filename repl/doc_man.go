package repl

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// manPages adds the man page of a command, and of each below it, by file name.
func manPages(command *cobra.Command, pages map[string]string) error {
	command.DisableAutoGenTag = true
	var page strings.Builder
	if err := doc.GenMan(command, &doc.GenManHeader{Section: "1", Source: "weft " + release}, &page); err != nil {
		return err
	}
	pages[strings.ReplaceAll(command.CommandPath(), " ", "-")+".1"] = page.String()
	for _, below := range command.Commands() {
		if below.IsAvailableCommand() {
			if err := manPages(below, pages); err != nil {
				return err
			}
		}
	}
	return nil
}
