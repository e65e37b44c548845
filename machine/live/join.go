package live

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/afero"

	"weft/machine/internal/mesh"
)

// Join finds the job that weft launch, srun or mpirun has started this program in, and returns when all its programs have met.
// A program that was started by itself is a job of one.
func Join() (*Job, error) { return JoinWith(context.Background(), afero.NewOsFs(), os.Getenv) }

// JoinWith is Join with the given files and environment. Cancelling ctx ends the wait for the others, and nothing later.
func JoinWith(ctx context.Context, fs afero.Fs, getenv func(string) string) (*Job, error) {
	m, err := mesh.Join(ctx, fs, getenv)
	if errors.Is(err, mesh.ErrNoJob) {
		alone, err := mesh.Local(1)
		if err != nil {
			return nil, err
		}
		return newJob(alone[0]), nil
	}
	if death := (*mesh.Death)(nil); errors.As(err, &death) {
		return nil, failureOf(death)
	} else if err != nil {
		return nil, err
	}
	j := newJob(m)
	j.openDesk()
	return j, nil
}
