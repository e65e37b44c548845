package player

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"weft/lib/mpi/internal/engine"
	"weft/lib/mpi/internal/ops"
)

// A member is a rank's place in a communicator.
type member struct {
	comm *engine.Comm
	self int
}

// A group is a list of ranks, with the communicators that have been made of it.
type group struct {
	members []int
	comms   []*engine.Comm
	// defined counts those that each member has reached.
	defined []int32
}

func (m member) extent() string {
	whose := "the communicator's"
	if m.comm == m.comm.Job().World() {
		whose = "the trace's"
	}
	return fmt.Sprintf("%s ranks are 0 to %d", whose, m.comm.Size()-1)
}

// comm finds an operation's communicator.
func (r *program) comm(op *ops.Op) (member, bool) {
	if op.Comm == ops.World {
		return member{r.all.job.World(), int(r.rank)}, true
	}
	m, ok := r.comms[op.Comm]
	if !ok {
		r.fail("rank %d has no communicator %d", r.rank, op.Comm)
	}
	return m, ok
}

func (r *program) define(op *ops.Op) {
	ps := r.all
	self := slices.Index(op.Members, int(r.rank))
	if _, used := r.comms[op.Comm]; used || op.Comm == ops.World {
		r.fail("rank %d already has a communicator %d", r.rank, op.Comm)
		return
	} else if self < 0 {
		r.fail("rank %d is not among the members of its communicator %d", r.rank, op.Comm)
		return
	}
	g := r.group(op.Members)
	if g == nil {
		return
	}
	if int(g.defined[self]) == len(g.comms) {
		comm := ps.job.Comm("comm"+strconv.Itoa(len(ps.comms)), func() []int { return g.members })
		g.comms, ps.comms = append(g.comms, comm), append(ps.comms, comm)
	}
	if r.comms == nil {
		r.comms = map[int]member{}
	}
	r.comms[op.Comm] = member{g.comms[g.defined[self]], self}
	g.defined[self]++
}

// group returns the one group with a list of members, or nil if there can be none.
func (r *program) group(members []int) *group {
	ps := r.all
	ps.key = ps.key[:0]
	for _, rank := range members {
		ps.key = binary.AppendVarint(ps.key, int64(rank))
	}
	if g := ps.groups[string(ps.key)]; g != nil {
		return g
	}
	sorted := slices.Sorted(slices.Values(members))
	for i, rank := range sorted {
		if rank < 0 || rank >= len(ps.ranks) {
			r.fail("the communicator has a member %d, but the trace's ranks are 0 to %d", rank, len(ps.ranks)-1)
			return nil
		} else if i > 0 && rank == sorted[i-1] {
			r.fail("the communicator has rank %d twice", rank)
			return nil
		}
	}
	g := &group{members: append(sorted[:0], members...), defined: make([]int32, len(members))}
	ps.groups[string(ps.key)] = g
	return g
}
