package live

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/afero"

	"weft/machine/internal/launch"
	"weft/machine/internal/mesh"
)

// A Program is a command, and how many of a job's processes run it.
type Program struct {
	Count   int
	Command []string
	// Name is what reports call it. By default that is its script, or else its file.
	Name string
	// Env holds NAME=value pairs that its processes get besides the launcher's own.
	Env []string
}

// A Launcher starts jobs on this computer, as `weft launch` does.
type Launcher struct {
	// FS holds the folder in which the processes meet, and Getenv gives WEFT_JOB_DIR and WEFT_JOIN_TIMEOUT.
	FS     afero.Fs
	Getenv func(string) string
	// The first process reads Stdin. What all of them write is copied to the other two in whole lines. Any may be nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// ShareFiles hands Stdout and Stderr, if they are files, to the processes themselves. That keeps the order of
	// what different processes write, and suits those that write a line at a time.
	ShareFiles bool
}

// A LaunchError is the first failure among a job's processes, or says that the programs cannot make a job.
type LaunchError struct {
	// Code is that process's exit status, 1 if it has none, 2 if no process was started, and 130 after Ctrl-C.
	Code int
	// Explained is set if the process left the job by itself, and so had the chance to say what went wrong.
	Explained bool
	cause     error
}

func (e *LaunchError) Error() string { return e.cause.Error() }
func (e *LaunchError) Unwrap() error { return e.cause }

// Run starts the programs as one job, and returns when all its processes, and their children, have ended.
// To cancel ctx is to press Ctrl-C, and Run's error then is or wraps the cause of that.
func (l Launcher) Run(ctx context.Context, programs ...Program) error {
	var planned []launch.Program
	for _, p := range programs {
		planned = append(planned, launch.Program(p))
	}
	verdict, err := launch.Run(ctx, l.FS, l.Getenv, planned, launch.Streams{Stdin: l.Stdin, Stdout: l.Stdout, Stderr: l.Stderr, Shared: l.ShareFiles})
	if errors.As(err, new(launch.PlanError)) {
		return &LaunchError{Code: 2, cause: err}
	}
	if err != nil && ctx.Err() != nil && verdict.Told {
		return &LaunchError{Code: 130, Explained: true, cause: err}
	}
	if err != nil {
		return err
	}
	for _, death := range verdict.Survived {
		if l.Stderr != nil {
			_, _ = fmt.Fprintf(l.Stderr, "weft: note: %v, and the others went on\n", death) // there is nowhere else to say it
		}
	}
	if verdict.Cause != nil {
		return &LaunchError{Code: verdict.Cause.Code, Explained: verdict.Told, cause: verdict.Cause}
	}
	return nil
}

// InJob reports whether `weft launch`, srun or mpirun started this process as one of a job's, so that it should Join
// and start no others. The shell of sbatch or salloc is in no job, nor is a lone task of srun.
func InJob(getenv func(string) string) bool { return mesh.InJob(getenv) }
