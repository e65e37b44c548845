package sweep

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	slurmPatience = 2 * time.Minute
	// defaultMaxArraySize is Slurm's own, for a site that does not show its configuration.
	defaultMaxArraySize = 1001
)

// slurmCommand runs one of Slurm's programs. No shell sees the arguments.
func slurmCommand(ctx context.Context, program string, args ...string) (string, error) {
	limited, cancel := context.WithTimeout(ctx, slurmPatience)
	defer cancel()
	command := exec.CommandContext(limited, program, args...)
	// A user's default filters could hide the sweep's tasks, and SBATCH_WAIT would block the submission.
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "SQUEUE_") || strings.HasPrefix(setting, "SCANCEL_") || strings.HasPrefix(setting, "SBATCH_WAIT=")
	})
	var stderr bytes.Buffer
	command.Stderr, command.WaitDelay = &stderr, time.Second
	output, err := command.Output()
	switch said := strings.TrimSpace(stderr.String()); {
	case err == nil:
		return string(output), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case said != "":
		return "", fmt.Errorf("%s failed: %s", program, said)
	}
	return "", fmt.Errorf("cannot run Slurm's %s: %w", program, err)
}

var arrayLimit = regexp.MustCompile(`(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)`)

// maxArraySize is the most tasks that one array may have. With 0, the site allows no arrays.
func maxArraySize(ctx context.Context) int {
	config, _ := slurmCommand(ctx, "scontrol", "show", "config") // sbatch will report a Slurm that is down
	var limits []int
	for _, match := range arrayLimit.FindAllStringSubmatch(config, -1) {
		if limit, err := strconv.Atoi(match[1]); err == nil {
			limits = append(limits, limit)
		}
	}
	if len(limits) == 0 {
		return defaultMaxArraySize
	}
	return slices.Min(limits)
}

func (f *Folder) absoluteDir() (string, error) {
	dir, err := filepath.Abs(f.dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// JobName is the name of the folder's Slurm jobs. They are found by name because a job's number
// would be lost if the sweep were killed just after sbatch.
func (f *Folder) JobName() string {
	dir, _ := f.absoluteDir() // the folder exists, since it is locked
	return "weft-" + digest([]byte(dir))[:12]
}

// queued reports whether Slurm still has tasks for the folder.
func (f *Folder) queued(ctx context.Context) (bool, error) {
	jobs, err := slurmCommand(ctx, "squeue", "--noheader", "--all", "--format=%i", "--name="+f.JobName())
	return strings.TrimSpace(jobs) != "", err
}

// cancelTasks gives the tasks a little time to go, so that the sweep can resume at once.
func (f *Folder) cancelTasks() error {
	if _, err := slurmCommand(context.Background(), "scancel", "--name="+f.JobName()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if f.await(ctx, Workers{}) == nil {
		return f.setSlurmState("")
	}
	return f.setSlurmState(unsettled)
}
