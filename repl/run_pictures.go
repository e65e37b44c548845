package repl

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"weft/bindings"
	"weft/lib/files"
	"weft/lib/plot"
	"weft/lib/report"
	"weft/lib/table"
)

// toTerminal is the value of --plot that prints text.
const toTerminal = "-"

// pictureOptions are the flags that draw a run once it has ended.
type pictureOptions struct {
	plot, report string
	// script is the words that named the script on the command line.
	script []string
}

func (o *pictureOptions) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&o.plot, "plot", "", "save the script's plots as `FILE`, FILE-2 and so on: .svg, .png, .pdf or .txt; - prints them")
	command.Flags().StringVar(&o.report, "report", "", "write the whole run, with its plots and its explanation, as one HTML page to `FILE`")
}

// checkRunOutputs finds a wrong name before the run.
func (a *app) checkRunOutputs(options runOptions, inputs []string) error {
	picture := options.pictures.plot
	if picture == toTerminal {
		picture = ""
	} else if err := plot.CheckName(picture); picture != "" && err != nil {
		return usageErrorf("--plot: %v", err)
	}
	return a.checkOutputs(inputs, picture, options.pictures.report, options.watch.trace)
}

// finishedRun is what pictures are made from.
type finishedRun struct {
	source   bindings.Source
	words    []string
	options  runOptions
	session  *bindings.Session
	machines *report.Machines
	err      error
}

// makePictures draws whatever the run got to, even if it failed, unless it never started.
func (a *app) makePictures(run finishedRun, out io.Writer) error {
	o := run.options.pictures
	if o.plot == "" && o.report == "" || exitCode(run.err) == exitUsage && !is[*bindings.Exit](run.err) {
		return nil
	}
	figures, problems := run.session.Plots()
	notes := a.notePlotProblems("warning", problems)
	var err error
	if o.report != "" {
		err = files.Write(a.FS, o.report, run.page(figures, notes).Write)
	}
	if o.plot != "" {
		err = errors.Join(err, a.savePlots(figures, o.plot, out))
	}
	if err != nil && run.err != nil {
		a.warn("%v", err) // the run's own error is the one returned
	}
	return err
}

// notePlotProblems writes each on a line of its own, and gives the lines for the report.
func (a *app) notePlotProblems(kind string, problems error) []string {
	if problems == nil {
		return nil
	}
	var lines []string
	for problem := range strings.SplitSeq(problems.Error(), "\n") {
		lines = append(lines, ownPrefix+kind+": "+problem)
	}
	a.passOn(lines)
	return lines
}

func drawable(figures []*plot.Figure) []*plot.Figure {
	return slices.DeleteFunc(slices.Clone(figures), func(f *plot.Figure) bool { return f == nil })
}

// savePlots numbers files by the order of declaration, so that a name always means the same plot.
func (a *app) savePlots(figures []*plot.Figure, path string, out io.Writer) error {
	if len(drawable(figures)) == 0 {
		return errors.New("--plot: there is no plot to draw; weft doc plot says how a script declares one")
	}
	extension := filepath.Ext(path)
	for i, figure := range figures {
		var err error
		switch {
		case figure == nil:
		case path == toTerminal:
			_, err = fmt.Fprintf(out, "\n%v", figure)
		case i == 0:
			err = figure.Save(a.FS, path)
		default:
			err = figure.Save(a.FS, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, extension), i+1, extension))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (run finishedRun) page(figures []*plot.Figure, notes []string) report.Page {
	page := report.Page{
		Title: strings.TrimSuffix(run.source.Name, ".lua"), Summary: run.source.Summary(), Script: run.source.Text,
		Command: run.command(), Version: version(), Seed: strconv.FormatUint(run.options.seed, 10),
		Parameters: &table.Table{Columns: []string{"parameter", "value", "default", "meaning"}},
		Plots:      drawable(figures), Tables: []report.Table{{Title: "Results", Rows: run.session.Results()}}, Machines: *run.machines,
	}
	run.session.AddToReport(&page)
	page.Notes = append(page.Notes, notes...)
	if run.source.Name == "-e" {
		page.Title = "Code from the command line"
	}
	for _, param := range run.session.Params() {
		page.Parameters.Rows = append(page.Parameters.Rows, []any{param.Name, param.Value, param.Default, param.Help})
	}
	if code := exitCode(run.err); code != 0 {
		page.Failure = fmt.Sprintf("%s\n\nExit code %d.", bindings.Describe(run.err), code)
	}
	return page
}

// command has every word that can change the results, and none that only watches.
func (run finishedRun) command() string {
	o := run.options
	words := slices.Concat([]string{"weft", "run"}, o.pictures.script, run.words, []string{"--seed", strconv.FormatUint(o.seed, 10)})
	flags := [][2]string{{"--test", o.test}, {"--schedule", o.schedule}, {"--max-time", o.limits.maxTime.text}, {"--timeout", o.limits.timeout.text}}
	if memory := o.limits.maxMemory.text; memory != "" {
		flags = append(flags, [2]string{"--max-memory", memory})
	}
	for _, flag := range flags {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	if job := o.limits.job; job != nil {
		words = append(words, "--live", "--processes", strconv.Itoa(job.Size()))
	}
	return shellquote.Join(words...)
}
