package repl

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"

	"weft/bindings"
	"weft/lib/explore"
	"weft/lib/report"
	"weft/lib/table"
	"weft/scripts"
)

const defaultSeed = 1

type runOptions struct {
	code           string
	test, schedule string
	interactive    bool
	breakpoints    []string
	// postMortem is for a prompt at the failure that weft explore has found.
	postMortem  bool
	seed        uint64
	format      table.Format
	limits      limits
	live        liveOptions
	watch       watchOptions
	pictures    pictureOptions
	speedometer *speedometer
}

func (a *app) runCommand() *cobra.Command {
	var options runOptions
	command := &cobra.Command{
		Use:               "run SCRIPT [name=value ...]",
		Short:             "Run a Lua file or a built-in experiment",
		Long:              "Run a Lua file or a built-in experiment. With a script, --help lists its parameters.",
		Example:           "  weft run trigger/level2 --help\n  weft run my.lua nodes=64 --seed 7 --format csv\n  weft run -e 'print(#machine.clos{nodes=256}.links)'",
		ValidArgsFunction: a.completeScript,
		RunE: func(command *cobra.Command, args []string) error {
			source := bindings.Source{Name: "-e", Text: options.code, Dir: "."}
			options.pictures.script = []string{"-e", options.code}
			if !command.Flags().Changed("eval") {
				if len(args) == 0 {
					return usageErrorf("name a script, or give code with -e; weft list shows the built-in experiments")
				}
				var err error
				if source, err = a.findRunSource(args[0], options.live); err != nil {
					return err
				}
				options.pictures.script, args = args[:1], args[1:]
			}
			if options.live.on && len(options.breakpoints) > 0 {
				return usageErrorf("--break cannot stop a live run, whose other processes would not wait; leave out --live")
			}
			if options.interactive = options.interactive || len(options.breakpoints) > 0; options.live.on {
				return a.runLive(command, source, args, options)
			}
			if a.noteUnused(command, "without --live", "processes"); a.underOwnLauncher() {
				a.warn("note: without --live, this process of the job simulates the script by itself")
			}
			if options.watch.trace == "" && options.watch.traceFrom.value == 0 { // a later time is refused
				a.noteUnused(command, "without --trace FILE", "trace-from")
			}
			return a.run(source, args, options)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&options.code, "eval", "e", "", "run this `CODE` instead of a script")
	flags.BoolVarP(&options.interactive, "interactive", "i", false, "open the prompt afterwards")
	flags.StringArrayVarP(&options.breakpoints, "break", "b", nil,
		"open the prompt at a `PLACE`: FILE:LINE, drop, fault or message, and then perhaps 'if CONDITION'")
	flags.Uint64Var(&options.seed, "seed", defaultSeed, "the seed `N` of every random stream")
	flags.StringVar(&options.schedule, "schedule", "", "replay the schedule of a `TOKEN` from weft explore")
	addTestFlag(command, &options.test)
	addFormatFlag(command, &options.format)
	options.live.addFlags(command)
	options.watch.addFlags(command)
	options.pictures.addFlags(command)
	options.limits.addFlags(command, a.defaults)
	a.helpWithParams(command)
	return command
}

// sessionConfig is how every command starts a session.
func (a *app) sessionConfig(l limits) bindings.Config {
	return bindings.Config{
		FS: a.FS, Modules: scripts.FS(), Stdin: a.Stdin, Stdout: a.Stdout, Stderr: a.Stderr,
		Seed: defaultSeed, Limits: l.kernel(), Afford: l.afford, Live: l.job,
	}
}

func (a *app) run(source bindings.Source, words []string, options runOptions) error {
	config, err := a.scriptConfig(words, options.seed, options.test, options.limits)
	if err != nil {
		return err
	}
	config.Prompt, config.Breakpoints, config.PostMortem = options.interactive, options.breakpoints, options.postMortem
	if config.Schedule = options.schedule; options.interactive {
		config.Stdin = a.shareStdin()
	}
	if _, err := explore.NewReplay(options.schedule); options.schedule != "" && err != nil {
		return usageError{err}
	}
	if options.format == table.CSV || options.format == table.JSON {
		config.Stdout = a.Stderr
	}
	options.speedometer = a.newSpeedometer(&config)
	if err := a.checkRunOutputs(options, append([]string{source.Name}, words...)); err != nil {
		return err
	}
	s := &sitting{watch: func(config *bindings.Config) (*watchers, error) {
		w, err := a.startWatchers(options.watch, config)
		if err == nil && options.pictures.report != "" && !options.live.on {
			w.machines = &report.Machines{}
		}
		return w, err
	}}
	if _, err := s.start(config); err != nil {
		return err
	}
	options.speedometer.follow(s.session, func() { err = a.runGuarded(s.session, options.limits, source) })
	// Only the whole script, with no entry, is what the token recorded.
	replay := s.watchers.replay
	checked := replay != nil && !errors.Is(err, bindings.ErrPaused)
	fits := checked && replay.Fits()
	err = a.conclude(s, err, options)
	session, watchers := s.session, s.watchers
	err = cmp.Or(err, session.Close())
	if checked {
		err = a.checkReplay(fits, replay.SameScript(identity(source, config)), err)
	}
	watchers.explain = watchers.explain && (err == nil || len(watchers.explained) > 0)
	finished := finishedRun{source, words, options, session, cmp.Or(watchers.machines, &report.Machines{}), err}
	return cmp.Or(err, a.finishWatchers(watchers, config.Stdout), a.makePictures(finished, config.Stdout))
}

// conclude prints what came of a script, and opens the prompt if that was asked for.
func (a *app) conclude(s *sitting, err error, options runOptions) error {
	session := s.session
	speaks := !is[*bindings.ArgumentError](err)
	if options.limits.job != nil {
		var chosen bool
		chosen, err = a.finishLive(session, err)
		speaks = speaks && chosen
	}
	if !speaks {
		return err
	}
	// The rows from before a failure are still results.
	if errors.Is(err, bindings.ErrPaused) {
		err = nil
	} else if err == nil && len(options.breakpoints) > 0 {
		a.warn("note: the script has ended without stopping at a breakpoint")
	}
	err = cmp.Or(err, session.Results().Write(a.Stdout, options.format))
	if options.interactive {
		a.report(err)
		return a.prompt(s, options.limits)
	}
	if err == nil {
		a.passOn(leftovers(session))
	}
	return err
}

// helpWithParams makes "COMMAND SCRIPT --help" describe the script.
func (a *app) helpWithParams(command *cobra.Command) {
	ordinary := command.HelpFunc()
	command.SetHelpFunc(func(command *cobra.Command, args []string) {
		if command.Flags().NArg() == 0 {
			ordinary(command, args)
		} else if err := a.printParams(command, command.Flags().Arg(0)); err != nil {
			a.helpFailure = err
		}
	})
}

func (a *app) printParams(command *cobra.Command, name string) error {
	source, err := a.findSource(name)
	if err != nil {
		return err
	}
	params, err := a.describeParams(source)
	if err != nil {
		return err
	}
	if text := source.Summary(); text != "" {
		a.say("%s\n\n", text)
	}
	a.say("Usage: %s %s [name=value ...] [flags]\n\n", command.CommandPath(), name)
	var listing table.Table
	for _, param := range params {
		help, fallback := param.Help, param.Default
		if len(param.Choices) > 0 {
			help = strings.TrimPrefix(help+": "+strings.Join(param.Choices, ", "), ": ")
		}
		if param.Required {
			fallback = "(required)"
		}
		listing.Add(table.Cell{Column: "parameter", Value: param.Name}, table.Cell{Column: "default", Value: fallback}, table.Cell{Column: "meaning", Value: help})
	}
	a.say("%s\nFlags:\n%s", cmp.Or(listing.String(), "It has no parameters.\n"), command.Flags().FlagUsages())
	return nil
}

// describeParams runs a script as far as its params call, without letting it print or write.
func (a *app) describeParams(source bindings.Source) ([]bindings.Param, error) {
	config := a.sessionConfig(defaultLimits())
	config.FS, config.Stdout, config.Stderr, config.DescribeParams = overlay(a.FS), io.Discard, io.Discard, true
	session := bindings.New(config)
	err := a.runGuarded(session, defaultLimits(), source)
	return session.Params(), errors.Join(err, session.Close())
}

// overlay reads through to base, and keeps whatever is written in memory.
func overlay(base afero.Fs) afero.Fs {
	return afero.NewCopyOnWriteFs(afero.NewReadOnlyFs(base), afero.NewMemMapFs())
}
