package repl

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"weft/bindings"
	"weft/lib/files"
	"weft/lib/report"
	"weft/lib/sweep"
	"weft/lib/table"
)

const (
	defaultSearchSeeds = 100
	shownDesigns       = 8
)

func (a *app) optimizeCommand() *cobra.Command {
	var options sweepOptions
	var goal sweep.Goal
	var lowest, highest string
	command := &cobra.Command{
		Use:   "optimize SCRIPT [name=values ...]",
		Short: "Find the best design that meets some requirements",
		Long: "Search the combinations of values, given as to weft sweep, for the one with the best mean of a column among those\n" +
			"whose means meet the requirements. Seeds go only to the designs that are in doubt. The best design is the first row,\n" +
			"and its nearest rivals follow. With --out the same command resumes the search, and --out with no script prints\n" +
			"a stored one. The exit code is 0 for an answer, 1 if no design passes, and 4 if the search cannot tell.",
		Example: "  weft optimize builder.lua uplinks=4:20 buffer=8MB,16MB,32MB --minimize cost --require 'lost_percent < 0.1'\n" +
			"  weft optimize my.lua rate=1kHz:50kHz:1kHz --maximize rate --require 'p99_us < 2ms' --monotonic rate",
		ValidArgsFunction: a.completeScript,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && (lowest == "") == (highest == "") {
				return usageErrorf("give either --minimize COLUMN or --maximize COLUMN")
			} else if len(args) == 0 && options.out != "" {
				a.noteUnused(command, onlyPrinted, "minimize", "maximize", "require", "monotonic", "confidence")
			}
			if len(args) > 0 && options.out != "" && !command.Flags().Changed("seeds") {
				if folder, err := sweep.Read(a.FS, options.out); err == nil { // opening it for the search reports any fault
					options.seeds = max(options.seeds, folder.Grid().Seeds)
				}
			}
			goal.Column, goal.Maximize, options.goal = lowest+highest, highest != "", &goal
			return a.sweepOrShow(command, args, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&lowest, "minimize", "", "find the lowest mean of this `COLUMN` of the script's results, or of this parameter")
	flags.StringVar(&highest, "maximize", "", "find the highest mean of this `COLUMN`")
	flags.StringArrayVar(&goal.Require, "require", nil, "a `CONDITION` on a column's mean, with < <= > or >=, as in 'lost_percent < 0.1'; may be repeated")
	flags.StringSliceVar(&goal.Monotonic, "monotonic", nil,
		"assume that the objective rises with these parameter `NAMES` (falls, for -NAME), and that a better one never makes a requirement easier")
	flags.Float64Var(&goal.Confidence, "confidence", 0.95, "the `LEVEL` at which the answer must be shown")
	flags.IntVar(&options.seeds, "seeds", defaultSearchSeeds, "run a design with at most `N` seeds")
	a.addSweepFlags(command, &options)
	return command
}

func (a *app) showAnswer(folder *sweep.Folder, options sweepOptions) error {
	answer, err := folder.Answer()
	if err != nil {
		return err
	} else if answer == nil {
		return fmt.Errorf("the search in %s is not finished; weft sweep --out prints its runs, and this resumes it:\n    %s", options.out,
			shellquote.Join(append(sweepWords("optimize", folder), "--out", options.out)...))
	}
	if options.format == table.CSV || options.format == table.JSON {
		err = answer.Summary().Write(a.Stdout, options.format)
		a.warn("%s", strings.ReplaceAll(answer.Text, "\n", "\n"+ownPrefix))
	} else {
		err = nearest(answer).Write(a.Stdout, options.format)
		a.say("\n%s\n", answer.Text)
		if all := len(answer.Summary().Rows); all > shownDesigns {
			a.say("The table has %d of the %d designs that were run; --format csv and --report have them all.\n", shownDesigns, all)
		}
	}
	if err != nil {
		return err
	}
	notes := a.passOnRuns(answer.Results, answer.Runs, options)
	if options.report != "" {
		err = files.Write(a.FS, options.report, a.answerPage(folder, answer, notes).Write)
	}
	switch failures := answer.Results.Failures; {
	case answer.Settled && answer.Found:
		return err
	case len(failures) == answer.Runs:
		return cmp.Or[error](err, &bindings.Exit{Code: sweepExitCode(failures)})
	case answer.Settled:
		return cmp.Or[error](err, &bindings.Exit{Code: exitFailure})
	}
	return cmp.Or[error](err, &bindings.Exit{Code: exitLimit})
}

func nearest(answer *sweep.Answer) *table.Table {
	rows := answer.Readable(false)
	rows.Rows = rows.Rows[:min(len(rows.Rows), shownDesigns)]
	return rows
}

func goalWords(goal *sweep.Goal) []string {
	words := []string{"--minimize", goal.Column}
	if goal.Maximize {
		words[0] = "--maximize"
	}
	for _, text := range goal.Require {
		words = append(words, "--require", text)
	}
	if len(goal.Monotonic) > 0 {
		words = append(words, "--monotonic="+strings.Join(goal.Monotonic, ","))
	}
	return append(words, "--confidence", fmt.Sprint(goal.Confidence))
}

func (a *app) answerPage(folder *sweep.Folder, answer *sweep.Answer, notes []string) report.Page {
	page := a.runsPage("optimize", folder, answer.Results, notes)
	page.Title = "Search of " + strings.TrimSuffix(folder.Job().Script, ".lua")
	page.Plots = append(answer.Plots(), page.Plots...)
	lines := strings.Split(answer.Text, "\n")
	page.Before = []report.Section{{Title: "Answer", Text: lines[0], Items: lines[1:], Rows: nearest(answer)}}
	page.Tables = []report.Table{{Title: "Every design that was run, with 95% intervals over its seeds", Rows: answer.Readable(true)}}
	if failures := answer.Results.Failures; len(failures) > 0 {
		page.After = []report.Section{{Title: "Runs that failed", Listing: describeFailures(failures, answer.Runs)}}
	}
	return page
}
