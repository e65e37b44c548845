package mesh

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"github.com/spf13/afero"
)

// Local makes a job of n members within this process, joined over loopback. It is for tests.
func Local(n int) ([]*Mesh, error) {
	fs := afero.NewMemMapFs()
	meshes, failures := make([]*Mesh, n), make([]error, n)
	var joins sync.WaitGroup
	for rank := range n {
		env := map[string]string{envJob: "local", envFolder: "/jobs", envNode: strconv.Itoa(rank + 1), envNodes: strconv.Itoa(n)}
		joins.Go(func() {
			meshes[rank], failures[rank] = Join(context.Background(), fs, func(name string) string { return env[name] })
		})
	}
	joins.Wait()
	err := errors.Join(failures...)
	if err == nil {
		return meshes, nil
	}
	for _, m := range meshes {
		if m != nil {
			m.Sever()
		}
	}
	return nil, err
}
