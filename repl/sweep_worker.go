package repl

import (
	"cmp"
	"errors"
	"io"
	"runtime"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"

	"weft/bindings"
	"weft/lib/sweep"
	"weft/machine/sim"
)

const workerCommand = "sweep-worker"

func (a *app) sweepWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use: workerCommand, Short: "Do the runs that a sweep sends", Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			runtime.GOMAXPROCS(1) // the other cores have workers of their own
			done := make(chan error, 1)
			go func() { done <- sweep.Serve(a.FS, a.Stdin, a.Stdout, executeRun) }()
			select {
			case err := <-done:
				return err
			case signal := <-a.Interrupts:
				a.warn("signal: %v", signal)
				return &bindings.Exit{Code: exitInterrupted}
			}
		},
	}
}

// executeRun is weft run, with no terminal.
func executeRun(job sweep.Job, run sweep.Run, fsys afero.Fs) (record sweep.Record) {
	stderr := &capturedStderr{}
	defer func() { record.Notes = stderr.written() }()
	a := &app{Env: Env{FS: fsys, Stdin: absentStdin{stderr}, Stdout: io.Discard, Stderr: stderr}}
	l := defaultLimits()
	for flag, text := range map[*quantityFlag]string{&l.maxTime: job.MaxTime, &l.timeout: job.Timeout, &l.maxMemory: job.MaxMemory} {
		if text != "" {
			_ = flag.Set(text) // the sweep has checked it
		}
	}
	config, err := a.scriptConfig(run.Arguments, run.Seed, "", l)
	if err != nil {
		return sweep.Record{Outcome: sweep.Error, Message: err.Error()}
	}
	seedUsed := false
	config.WorldEnding = func(w *sim.World) { seedUsed = seedUsed || w.SeedUsed() }
	// A run that cannot be stopped is left running: the sweep ends a worker that reports a timeout or a lack of memory.
	session, ended := bindings.New(config), make(chan sweep.Record, 1)
	end := func(record sweep.Record) {
		select {
		case ended <- record:
		default:
		}
	}
	a.abandoned = func(err error) { end(failedRun(err)) }
	go func() {
		record := a.recordRun(session, l, job)
		record.Seedless = record.Outcome == sweep.OK && !seedUsed
		end(record)
	}()
	return <-ended
}

func (a *app) recordRun(session *bindings.Session, l limits, job sweep.Job) sweep.Record {
	err := a.runGuarded(session, l, bindings.Source{Name: job.Script, Text: string(job.Text), Dir: job.Dir})
	if err == nil {
		a.passOn(leftovers(session))
	} else if exitCode(err) == 0 {
		err = nil // os.exit(0)
	}
	if err = cmp.Or(err, session.Close()); err != nil {
		return failedRun(err)
	}
	record := sweep.Record{Outcome: sweep.OK, Shares: session.Shares(), Plots: session.PlotSpecs(), PlotsWithData: session.PlotsWithData()}
	record.SetResults(session.Results())
	return record
}

func failedRun(err error) sweep.Record {
	if limit, ok := errors.AsType[flagLimit](err); ok {
		return sweep.Record{Outcome: limit.outcome, Message: limit.Error()}
	}
	outcome := sweep.Error
	switch {
	case is[*sim.Deadlock](err):
		outcome = sweep.Deadlock
	case is[*sim.LimitError](err):
		outcome = sweep.Limit
	}
	return sweep.Record{Outcome: outcome, Message: bindings.Describe(err)}
}
