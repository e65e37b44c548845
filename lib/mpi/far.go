package mpi

import (
	"fmt"

	"weft/lib/mpi/internal/collective"
	"weft/lib/mpi/internal/engine"
	"weft/machine/fabric"
	"weft/machine/sim"
)

// far is a job's dealings with the other programs of a live machine. A rank tells them when it returns, and the job
// goes on until all have: they may still need answers, and what they have left over is then known.
type far struct {
	*collective.Border
	job  *job
	ends sim.Waiters
}

// returning is the news that a rank has returned. A collective's is never empty.
const returning fabric.Encoded = ""

func (f *far) Hear(comm *engine.Comm, from int, news fabric.Encoded) error {
	if news != returning {
		return f.Border.Hear(comm, from, news)
	}
	f.job.ranks[comm.Rank(from).Index()].returned = true
	f.ends.WakeAll()
	return nil
}

func (f *far) Told() { f.ends.WakeAll() }

// begin comes once the job has its engine.
func (f *far) begin(m fabric.Machine) {
	f.Announce(f.job.engine)
	current := f.job.current
	for _, node := range m.Nodes() {
		node.OnCrash(func() {
			if j := *current; j != nil {
				j.far.ends.WakeAll()
			}
		})
	}
}

// awaitOthers blocks p, whose program's ranks have ended, until the others' have.
func (f *far) awaitOthers(p *sim.Process) {
	j, takesPart := f.job, false
	for i := range j.ranks {
		if r := &j.ranks[i]; !r.engine.Node().Remote {
			if takesPart = true; !r.returned { // it was killed
				j.engine.World().Tell(i, returning)
			}
		}
	}
	for takesPart && !j.over() && (f.unfinished() != nil || j.engine.Untold()) {
		f.ends.Wait(p, f, sim.Never)
	}
}

// unfinished is a rank of another program that is still at work, or nil.
func (f *far) unfinished() *rank {
	for i := range f.job.ranks {
		if r := &f.job.ranks[i]; r.engine.Node().Remote && !r.returned && !r.engine.Node().Crashed() {
			return r
		}
	}
	return nil
}

func (f *far) WaitingFor() string {
	if r := f.unfinished(); r != nil {
		return fmt.Sprintf("%v to return", r.engine)
	}
	return "the end of the MPI job"
}

// BlockingHost lets a report follow a wait into another program.
func (w *wait) BlockingHost() sim.Host {
	if w.rank.job.far == nil {
		return nil
	}
	for _, r := range w.blockers() {
		if node := r.engine.Node(); node.Remote && !r.returned {
			return node.CPU
		}
	}
	return nil
}
