package sweep

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"sync"
)

// Workers says how runs are done on this computer.
type Workers struct {
	// Command starts a process that calls Serve.
	Command []string
	// Jobs is how many work at once.
	Jobs int
	// Progress, if set, is told how many of the grid's runs have ended.
	Progress func(done int)
	// Note, if set, is told at once of what is no error but the user should know, such as a wait for room in Slurm's queue.
	Note func(text string)
}

func (w Workers) note(format string, args ...any) {
	if w.Note != nil {
		w.Note(fmt.Sprintf(format, args...))
	}
}

func (w Workers) progress(done int) {
	if w.Progress != nil {
		w.Progress(done)
	}
}

// execute does the grid's given runs, and hands each record to keep, one at a time.
// It stops at the first error from keep, or when ctx ends.
func (w Workers) execute(ctx context.Context, job Job, grid Grid, runs []int, keep func(*Record) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	queue := make(chan int, len(runs))
	for _, n := range runs {
		queue <- n
	}
	close(queue)
	var keeping sync.Mutex
	var keepErr error
	var working sync.WaitGroup
	for range min(w.Jobs, len(runs)) {
		working.Go(func() {
			err := w.drain(ctx, job, grid, queue, func(record *Record) error {
				keeping.Lock()
				defer keeping.Unlock()
				if keepErr == nil { // nothing may follow a torn line
					keepErr = keep(record)
				}
				return keepErr
			})
			if err != nil {
				stop(err)
			}
		})
	}
	working.Wait()
	return context.Cause(ctx)
}

// drain takes runs from the queue for one worker, and replaces the worker when a run is lost.
func (w Workers) drain(ctx context.Context, job Job, grid Grid, queue <-chan int, keep func(*Record) error) (err error) {
	var current *worker
	defer func() {
		if current != nil {
			current.stop()
		}
	}()
	for n := range queue {
		if current == nil {
			if current, err = startWorker(exec.CommandContext(ctx, w.Command[0], w.Command[1:]...), job); err != nil {
				return err
			}
		}
		record, err := current.execute(job, grid.run(n))
		if err != nil {
			return err
		}
		if !record.Outcome.final() {
			if current = nil; ctx.Err() != nil {
				return ctx.Err()
			}
		}
		if err := cmp.Or(keep(record), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// Run does the pending runs on this computer, and stores each as it ends.
func (f *Folder) Run(ctx context.Context, workers Workers) error {
	f.noteUnguarded(workers)
	if err := f.checkBuild(); err != nil {
		return err
	}
	if err := f.releaseSlurm(ctx); err != nil {
		return err
	}
	runs := f.pending()
	if len(runs) == 0 {
		return nil
	}
	if err := f.saveManifest(); err != nil {
		return err
	}
	log, done := f.newJournal(), f.manifest.Size()-len(runs)
	workers.progress(done)
	err := workers.execute(ctx, f.job, f.manifest.Grid, runs, func(record *Record) error {
		if record.Outcome.final() {
			if err := f.admit(record.Inputs); err != nil {
				return err
			}
		}
		if record.Shares != nil && f.manifest.Format < formatVersion {
			f.manifest.Format = formatVersion
			if err := f.saveManifest(); err != nil {
				return err
			}
		}
		if err := log.append(record); err != nil {
			return err
		}
		f.keep(record)
		done++
		workers.progress(done)
		return nil
	})
	return cmp.Or(err, log.close())
}

func (f *Folder) newJournal() *journal {
	f.starts++
	return &journal{fsys: f.fsys, dir: f.dir, name: journalPath(f.dir, f.starts, 0, 0)}
}
