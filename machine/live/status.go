package live

import (
	"context"
	"time"

	"github.com/spf13/afero"

	"weft/machine/internal/mesh"
)

// A RunningJob is a job as another program of the same user sees it.
type RunningJob struct {
	Name      string
	Processes int
	Programs  string
	Hosts     []string
	Started   time.Time
	job       mesh.Job
}

// RunningJobs lists the user's jobs that have a process on this host or that span hosts, oldest first.
// The errors are for what it could not read; they leave the list valid.
func RunningJobs(ctx context.Context, fs afero.Fs, getenv func(string) string) (jobs []RunningJob, skipped []error) {
	found, skipped := mesh.Jobs(ctx, fs, getenv)
	for _, j := range found {
		jobs = append(jobs, RunningJob{j.Name, j.Size, j.Programs, j.Hosts, j.Started, j})
	}
	return jobs, skipped
}

// Status asks the job who waits for what. It changes nothing in the job.
func (j RunningJob) Status(ctx context.Context) (string, error) { return j.job.Status(ctx) }
