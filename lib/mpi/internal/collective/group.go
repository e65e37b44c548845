package collective

import (
	"fmt"
	"slices"

	"weft/lib/mpi/internal/engine"
	"weft/machine/units"
)

// group is what the members of a communicator have in common.
type group struct {
	comm   *engine.Comm
	size   int
	nodeOf func(rank int) int
	byNode *nodes
	// calls counts each rank's collectives. The n-th of each rank are one collective, and n is the tag of its messages.
	calls []int32
	// meetings has, from head on, the collectives that some ranks have called and others have not. The first is number oldest.
	meetings []meeting
	head     int
	oldest   int32
	// spare is shared by all the communicators of a job.
	spare **transfer
	// border is set on a live machine.
	border *Border
	// sharedSteps says that the nodes have measured times for the stages in shared memory.
	sharedSteps bool
}

func groupOf(comm *engine.Comm) *group {
	if g, ok := comm.Shared.(*group); ok {
		return g
	}
	g := &group{comm: comm, size: comm.Size(), calls: make([]int32, comm.Size()), spare: new(*transfer)}
	g.nodeOf = func(rank int) int { return comm.Rank(rank).Node().ID }
	g.sharedSteps = len(comm.Rank(0).Node().Software.SharedSteps) > 0
	if world := comm.Job().World(); comm != world {
		g.spare, g.border = groupOf(world).spare, groupOf(world).border
	}
	comm.Shared = g
	return g
}

func (g *group) nodes() *nodes {
	if g.byNode == nil {
		g.byNode = findNodes(g.size, g.nodeOf)
	}
	return g.byNode
}

// meeting is one collective, while its ranks arrive. It is there to find their mistakes: no message or time depends on it,
// except that a rank which leaves the size to the root learns it here.
type meeting struct {
	// first is the call to which the others are held: the first that knew its size.
	first   caller
	arrived int
	// present is a number of ranks from 0 on that have all arrived. It spares each rank in a report a search of them all.
	present int
	// unsized are the runs that wait to learn the size.
	unsized []*Run
	// callers has each rank's call, where ranks must agree in pairs.
	callers []*caller
}

// meet holds a rank's call against those that others have made, and gives its number. A rank of another program has no run.
func (g *group) meet(me caller, r *Run) (int32, error) {
	number := g.calls[me.rank]
	i := g.head + int(number-g.oldest)
	if i == len(g.meetings) {
		g.meetings = append(g.meetings, meeting{first: me})
	}
	m := &g.meetings[i]
	if what := m.first.differsFrom(&me); what != "" {
		return 0, g.mismatch(&m.first, &me, what)
	}
	if op := me.op; op.Uneven() && (op.Rooted() && !me.hasValues || me.receives != nil) {
		if err := g.checkPairs(m, me); err != nil {
			return 0, err
		}
	}
	if g.calls[me.rank]++; r != nil && g.border != nil {
		g.border.tell(g.comm, &me)
	}
	switch {
	case me.size == Unknown && r == nil:
	case m.first.size == Unknown && me.size == Unknown:
		m.unsized = append(m.unsized, r)
	case me.size == Unknown:
		r.call.Size = m.first.size
	case m.first.size == Unknown:
		m.first = me
		for _, waiting := range m.unsized {
			waiting.call.Size = me.size
			waiting.launch()
		}
		m.unsized = nil
	}
	if m.arrived++; m.arrived == g.size {
		g.closeOldest()
	}
	return number, nil
}

func (g *group) closeOldest() {
	g.meetings[g.head] = meeting{}
	g.head, g.oldest = g.head+1, g.oldest+1
	if 2*g.head >= len(g.meetings) {
		g.meetings, g.head = slices.Delete(g.meetings, 0, g.head), 0
	}
}

// checkPairs compares what a rank sends and expects with what each rank that has arrived expects and sends.
func (g *group) checkPairs(m *meeting, me caller) error {
	if m.callers == nil {
		m.callers = make([]*caller, g.size)
	}
	m.callers[me.rank] = &me
	others := m.callers
	if me.op.Rooted() && me.rank != me.root {
		others = others[me.root : me.root+1]
	}
	for _, other := range others {
		if other == nil {
			continue
		}
		for _, pair := range [...][2]*caller{{&me, other}, {other, &me}} {
			if sent, expected := blockBetween(pair[0], pair[1]); sent != expected {
				return g.mismatch(pair[0], pair[1], fmt.Sprintf("the first sends %s where the second expects %s", exactly(sent), exactly(expected)))
			}
		}
	}
	return nil
}

func blockBetween(from, to *caller) (sent, expected units.Size) {
	switch {
	case from.op == Alltoallv:
		return from.sizes[to.rank], to.receives[from.rank]
	case from.op == Gatherv && to.rank == to.root:
		return from.size, to.sizes[from.rank]
	case from.op == Scatterv && from.rank == from.root:
		return from.sizes[to.rank], to.size
	}
	return 0, 0
}

// firstAbsent is the lowest rank that has not yet called a collective, or -1.
func (g *group) firstAbsent(number int32) int {
	if number-g.oldest < 0 {
		return -1
	}
	m := &g.meetings[g.head+int(number-g.oldest)]
	for g.calls[m.present]-number > 0 {
		m.present++
	}
	return m.present
}

// absent names the ranks that have not yet called a collective, or is empty.
func (g *group) absent(number int32) string {
	first := g.firstAbsent(number)
	if first < 0 {
		return ""
	}
	switch others := g.size - g.meetings[g.head+int(number-g.oldest)].arrived - 1; others {
	case 0:
		return g.comm.Describe(first) + " has"
	case 1:
		return g.comm.Describe(first) + " and 1 other have"
	default:
		return fmt.Sprintf("%s and %d others have", g.comm.Describe(first), others)
	}
}

// Unfinished is an error if some of a communicator's ranks have called a collective that others have not. Ask it once they have all ended.
func Unfinished(comm *engine.Comm) error {
	g, _ := comm.Shared.(*group)
	if g == nil || g.head == len(g.meetings) {
		return nil
	}
	return fmt.Errorf("collectives do not match: %s, which %s not called", g.describe(&g.meetings[g.head].first), g.absent(g.oldest))
}
