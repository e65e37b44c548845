package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/afero"
)

const (
	// taskSeconds is the work that is worth the scheduler's time. It is half of Slurm's shortest time limit.
	taskSeconds = 30
	maxTasks    = 1000
	// trialTimeout bounds the runs that are timed on the submitting computer.
	trialTimeout = "1s"
)

// The states of a folder for which Slurm may hold tasks.
const (
	// submitted is once sbatch has taken all that the command will send.
	submitted = "submitted"
	// unsettled is while tasks are being submitted or cancelled.
	unsettled = "unsettled"
	stateFile = "state"
)

// ErrQueued says that Slurm has the runs, and that the sweep did not wait for them.
var ErrQueued = errors.New("the runs are with Slurm")

// submission is the work of one start of the sweep. Task t does every Tasks'th run from Runs[t] on,
// which spreads the slow end of a grid over all tasks.
type submission struct {
	Start int   `json:"start"`
	Job   Job   `json:"job"`
	Grid  Grid  `json:"grid"`
	Tasks int   `json:"tasks"`
	Runs  []int `json:"runs"`
}

// sentRuns lists the runs of all but the last tasks.
func (s submission) sentRuns(unsent int) []int {
	var runs []int
	for i, n := range s.Runs {
		if i%max(s.Tasks, 1) < s.Tasks-unsent {
			runs = append(runs, n)
		}
	}
	return runs
}

func (f *Folder) slurmState() string {
	state, err := afero.ReadFile(f.fsys, f.path(slurmDir, stateFile))
	if err != nil {
		return ""
	}
	return string(state)
}

func (f *Folder) setSlurmState(state string) error {
	if state == "" {
		return f.fsys.RemoveAll(f.path(slurmDir, stateFile))
	}
	return writeFile(f.fsys, f.path(slurmDir, stateFile), []byte(state))
}

// releaseSlurm refuses while Slurm's tasks are still using the folder.
func (f *Folder) releaseSlurm(ctx context.Context) error {
	if f.slurmState() == "" {
		return nil
	}
	if err := f.loadQueue(ctx, Slurm{}); err != nil {
		return err
	}
	switch queued, err := f.queued(ctx); {
	case queued > 0:
		return refuse("Slurm is still running the sweep in %s; add --slurm to wait for it, or end it with: %s", f.dir, f.queue.cancelCommand())
	case err != nil && !errors.Is(err, exec.ErrNotFound): // a folder may have been copied from the cluster
		return err
	}
	return cmp.Or(f.refresh(), f.setSlurmState(""))
}

// RunOnSlurm submits the pending runs, or takes up those that were submitted before, and collects them.
// If ctx ends, it cancels the tasks. The workers only time two runs, to choose the size of a task.
func (f *Folder) RunOnSlurm(ctx context.Context, workers Workers, slurm Slurm) error {
	f.noteUnguarded(workers)
	if err := f.loadQueue(ctx, slurm); err != nil {
		return err
	}
	err := f.runOnSlurm(ctx, workers, slurm)
	if ctx.Err() != nil && f.slurmState() != "" {
		return errors.Join(context.Cause(ctx), f.cancelTasks())
	}
	if errors.Is(err, ErrQueued) && f.queue.Unsent > 0 {
		workers.note("%d of the tasks must wait until Slurm has ended the others; the same command then submits them, "+
			"and without --no-wait it does so by itself", f.queue.Unsent)
	}
	return err
}

func (f *Folder) runOnSlurm(ctx context.Context, workers Workers, slurm Slurm) error {
	if state := f.slurmState(); state != "" {
		queued, err := f.queued(ctx)
		if err != nil {
			return err
		}
		if queued > 0 {
			f.noteLateSettings(workers, slurm)
			if slurm.NoWait {
				return ErrQueued
			}
			f.sent = len(f.submittedRuns())
			err = f.await(ctx, workers)
		}
		if err = cmp.Or(err, f.refresh()); err == nil {
			err = f.collect()
		}
		// Lost runs are reported first, and tried again by the next command. A sweep that would
		// have waited, and finds its tasks gone, is that next command.
		if err != nil || state == submitted && (queued > 0 || slurm.NoWait) && len(f.unrecorded(f.pending())) == 0 {
			return err
		}
	}
	if f.Pending() == 0 {
		return nil
	}
	if err := f.submit(ctx, workers, slurm); err != nil {
		return err
	}
	if slurm.NoWait {
		return ErrQueued
	}
	if err := f.await(ctx, workers); err != nil {
		return err
	}
	return f.collect()
}

// noteLateSettings names what this command would give to tasks, and the queued ones did not get.
func (f *Folder) noteLateSettings(workers Workers, slurm Slurm) {
	late := slices.DeleteFunc(slurm.settings(f.job), func(setting string) bool { return slices.Contains(f.queue.Settings, setting) })
	if len(late) > 0 && f.queue.User != "" {
		workers.note("the jobs that Slurm already has were submitted without %s, and stay as they are", strings.Join(late, " "))
	}
}

func (f *Folder) submissionPath(start int) string {
	return f.path(slurmDir, fmt.Sprintf("%06d.json", start))
}

func (f *Folder) submit(ctx context.Context, workers Workers, slurm Slurm) error {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return refuse("--slurm needs Slurm's sbatch, which is not on the PATH")
	}
	slurm.noteOverridden(workers)
	work := submission{Job: f.job, Grid: f.manifest.Grid, Runs: f.pending()}
	seconds, err := f.timeRuns(ctx, workers, work.Runs)
	if err != nil {
		return err
	}
	work.Tasks = taskCount(len(work.Runs), slurm.Batch, seconds)
	// If only some tasks fit, runs that are lost every time must not keep the others out.
	tried := func(n int) bool { return f.record(n) != nil }
	untried := func(n int) bool { return !tried(n) }
	work.Runs = append(slices.DeleteFunc(slices.Clone(work.Runs), tried), slices.DeleteFunc(work.Runs, untried)...)
	// An empty journal claims the number of this start.
	claim := f.newJournal()
	work.Start = f.starts
	if err := cmp.Or(f.saveManifest(), writeFile(f.fsys, claim.name, nil), writeJSON(f.fsys, f.submissionPath(work.Start), work)); err != nil {
		return err
	}
	s := &submitter{Folder: f, workers: workers, asked: slurm, work: work}
	if s.script, err = f.writeBatchScript(slurm.Task, work.Start); err != nil {
		return err
	}
	s.findSites(ctx)
	if err := f.saveQueue(); err != nil {
		return err
	}
	if err := f.setSlurmState(unsettled); err != nil {
		return err
	}
	if err := s.submitAll(ctx); err != nil {
		return err
	}
	return f.setSlurmState(submitted)
}

// timeRuns tries the first and the last run here, and gives the longer time, or 0 if either was cut
// short. What they read becomes the sweep's inputs, so a file edited while the tasks queue is noticed.
func (f *Folder) timeRuns(ctx context.Context, workers Workers, runs []int) (seconds float64, err error) {
	trial, short := f.job, true
	trial.Timeout, workers.Jobs = trialTimeout, 2
	err = workers.execute(ctx, trial, f.manifest.Grid, slices.Compact([]int{runs[0], runs[len(runs)-1]}), func(record *Record) error {
		seconds, short = max(seconds, record.Seconds, 1e-3), short && record.Outcome.final()
		return f.admit(record.Inputs)
	})
	if !short {
		return 0, err
	}
	return seconds, err
}

func taskCount(runs, batch int, seconds float64) int {
	if batch == 0 {
		batch = (runs + maxTasks - 1) / maxTasks
		if seconds > 0 {
			batch = max(batch, int(taskSeconds/seconds))
		}
	}
	return (runs-1)/batch + 1
}

// writeBatchScript writes a script that holds only quoted paths. The user's parameters reach the
// tasks through the submission, and the options reach sbatch as arguments.
func (f *Folder) writeBatchScript(task []string, start int) (string, error) {
	here, hereErr := os.Getwd()
	dir, dirErr := f.absoluteDir()
	if err := cmp.Or(hereErr, dirErr); err != nil {
		return "", err
	}
	work := filepath.Join(dir, slurmDir, filepath.Base(f.submissionPath(start)))
	text := fmt.Sprintf("#!/bin/sh\ncd %s || exit\nexec %s \"$(($1 + ${SLURM_ARRAY_TASK_ID:-0}))\"\n",
		shellquote.Join(here), shellquote.Join(append(slices.Clone(task), work)...))
	script := filepath.Join(dir, slurmDir, fmt.Sprintf("%06d.sh", start))
	return script, writeFile(f.fsys, script, []byte(text))
}

// submittedRuns lists the runs that Slurm is known to have taken.
func (f *Folder) submittedRuns() []Run {
	var work submission
	if f.slurmState() != submitted || readJSON(f.fsys, f.submissionPath(f.starts), &work) != nil {
		return nil
	}
	var runs []Run
	for _, n := range work.sentRuns(f.queue.Unsent) {
		runs = append(runs, work.Grid.run(n))
	}
	return runs
}

// collect comes when the tasks have gone. It records as lost each submitted run that left no record.
func (f *Folder) collect() error {
	if err := f.checkBuild(); err != nil {
		return err // what is missing is for that build to judge
	}
	lost := slices.DeleteFunc(f.submittedRuns(), func(run Run) bool { return f.records[run.key()] != nil })
	if len(lost) > 0 {
		if err := f.checkInputs(); err != nil {
			return cmp.Or(f.setSlurmState(""), err)
		}
	}
	log := f.newJournal()
	for _, run := range lost {
		record := &Record{Run: run, Outcome: Killed, Message: "its Slurm task ended without it; the logs are in the sweep's slurm folder"}
		if err := log.append(record); err != nil {
			return cmp.Or(err, log.close())
		}
		f.keep(record)
	}
	return cmp.Or(log.close(), f.setSlurmState(""))
}

// RunTask does one task of a submission. A task that Slurm has requeued skips the runs that it
// finished before, and starts a journal of its own.
func RunTask(ctx context.Context, fsys afero.Fs, submissionFile string, task int, workers Workers) error {
	var work submission
	if err := readJSON(fsys, submissionFile, &work); err != nil {
		return err
	}
	if task < 0 || task >= work.Tasks || work.Grid.Check() != nil {
		return fmt.Errorf("%s has no task %d", submissionFile, task)
	}
	log, done := &journal{fsys: fsys, dir: filepath.Dir(filepath.Dir(submissionFile))}, map[string]bool{}
	for attempt := 1; ; attempt++ {
		log.name = journalPath(log.dir, work.Start, task, attempt)
		records, _, err := readJournal(fsys, log.name, 0)
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return err
		}
		for _, record := range records {
			done[record.key()] = record.Outcome.final()
		}
	}
	var runs []int
	for i := task; i < len(work.Runs); i += work.Tasks {
		if !done[work.Grid.run(work.Runs[i]).key()] {
			runs = append(runs, work.Runs[i])
		}
	}
	return cmp.Or(workers.execute(ctx, work.Job, work.Grid, runs, log.append), log.close())
}
