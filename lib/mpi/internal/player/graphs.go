package player

import (
	"slices"

	"weft/lib/mpi/internal/engine"
	"weft/lib/mpi/internal/goal"
	"weft/lib/mpi/internal/ops"
	"weft/machine/fabric"
	"weft/machine/units"
)

// graphs plays a GOAL schedule. One of the engine's ranks does one thing at a time, so each
// further cpu of a schedule's rank is a further one of the engine's, on the same node, which only computes.
type graphs struct {
	*player
	schedule *goal.Schedule
	// firstExtra has the engine's index of each rank's second cpu. It is nil if none has one.
	firstExtra []int
	// unmet counts what an operation still needs, from when the first of several needs is met.
	unmet map[uint64]int32
	steps pool[step]
	// deferred has each rank's first sends and receives, by engine.Kind, until the engine asks for them.
	deferred [][2]goal.Edges
}

// A step is an operation of the schedule that has started.
type step struct {
	engine.Request
	graphs *graphs
	next   goal.Edges
	room   units.Size
}

func newGraphs(p *player, schedule *goal.Schedule, job *engine.Config) *graphs {
	g := &graphs{player: p, schedule: schedule, unmet: map[uint64]int32{}}
	if job.Interleave = true; schedule.HasIrequires() {
		job.Observer = g
	} else {
		job.Backlog, g.deferred = g, make([][2]goal.Edges, len(p.Nodes))
	}
	job.Nodes = slices.Clip(job.Nodes)
	for rank, node := range p.Nodes {
		extra := schedule.CPUs(rank) - 1
		if extra == 0 {
			continue
		}
		if g.firstExtra == nil {
			g.firstExtra = make([]int, len(p.Nodes))
		}
		g.firstExtra[rank] = len(job.Nodes)
		for range extra {
			job.Nodes, p.owners = append(job.Nodes, node), append(p.owners, rank)
		}
	}
	if p.owners != nil {
		g.noteCrowding(job.Nodes)
	}
	return g
}

func (g *graphs) noteCrowding(nodes []*fabric.Node) {
	cpus := map[*fabric.Node]int{}
	for _, node := range nodes {
		cpus[node]++
	}
	for _, rank := range g.owners {
		if node := nodes[rank]; cpus[node] > node.CPU.Cores() {
			g.Notes.Add(g.schedule.File(rank), 0, "the ranks on %s use %d cpus, so they take turns on its cores; with cores = %[2]d they would all work at once",
				node.Name, cpus[node])
			return
		}
	}
}

func (g *graphs) start() {
	for i := len(g.Nodes); i < g.job.Size(); i++ {
		g.job.Rank(i).Untraced = true // a trace would give them the numbers of ranks that the schedule does not have
	}
	for rank := range g.Nodes {
		on := g.job.Rank(rank)
		for kind, op := range [...]ops.Kind{engine.Send: ops.Send, engine.Recv: ops.Recv} {
			if roots := g.schedule.Roots(rank, op); g.deferred == nil {
				g.release(rank, roots, false, on)
			} else if !roots.Empty() {
				g.deferred[rank][kind] = roots
				on.Defer(engine.Kind(kind))
			}
		}
		g.release(rank, g.schedule.Roots(rank, ops.Compute), false, on)
	}
}

// Next makes graphs an engine.Backlog.
func (g *graphs) Next(r *engine.Rank, kind engine.Kind) *engine.Request {
	at, _, ok := g.deferred[r.Index()][kind].Take()
	if !ok {
		return nil
	}
	var op goal.Op
	s := g.newStep(r.Index(), at, &op)
	s.Envelope, s.Message = g.envelope(r.Index(), &op), fabric.Message{Pad: op.Bytes}
	return &s.Request
}

func (g *graphs) newStep(rank int, at goal.Ref, op *goal.Op) *step {
	g.schedule.Read(rank, at, op)
	s := g.steps.get()
	s.graphs, s.Listener, s.next, s.room, s.Origin = g, s, op.Next, op.Bytes, placeOf(rank, op.Line, op.Kind)
	return s
}

func (g *graphs) envelope(rank int, op *goal.Op) engine.Envelope {
	return engine.Envelope{Comm: g.job.World(), Self: rank, Peer: op.Peer, Tag: op.Tag}
}

// release follows the edges of one kind from an operation that has begun or ended on one of the engine's ranks.
func (g *graphs) release(rank int, edges goal.Edges, begun bool, on *engine.Rank) {
	for {
		to, needsBegun, ok := edges.Take()
		if !ok {
			return
		}
		if needsBegun == begun && g.meet(rank, to) {
			g.begin(rank, to, on)
		}
	}
}

// meet counts one of an operation's needs as met, and reports whether it was the last.
func (g *graphs) meet(rank int, at goal.Ref) bool {
	needs := int32(g.schedule.Needs(rank, at))
	if needs == 1 {
		return true
	}
	key := uint64(rank)<<32 | uint64(at)
	if left, counting := g.unmet[key]; counting {
		needs = left
	}
	if needs == 1 {
		delete(g.unmet, key)
		return true
	}
	g.unmet[key] = needs - 1
	return false
}

func (g *graphs) begin(rank int, at goal.Ref, after *engine.Rank) {
	var op goal.Op
	s, on := g.newStep(rank, at, &op), g.job.Rank(rank)
	if op.CPU != 0 {
		on = g.job.Rank(g.firstExtra[rank] + int(op.CPU) - 1)
	}
	on.Follow(after)
	switch to := g.envelope(rank, &op); op.Kind {
	case ops.Send:
		s.Send(to, fabric.Message{Pad: op.Bytes}, engine.Standard)
	case ops.Recv:
		s.Recv(to)
	default:
		s.Compute(on, g.scaled(op.Time))
	}
}

func (g *graphs) Began(q *engine.Request) {
	g.release(int(q.Origin.Rank), q.Listener.(*step).next, true, q.Rank())
}

func (s *step) Done(q *engine.Request) {
	if g := s.graphs; q.Kind() != engine.Recv || g.fits(q, s.room) {
		rank, next, on := int(q.Origin.Rank), s.next, q.Rank()
		g.steps.put(s)
		g.release(rank, next, false, on)
	}
}

func (g *graphs) unmatched() error { return nil }
func (g *graphs) forget()          { *g = graphs{player: g.player} }

func (g *graphs) waits() (waits []wait) {
	for rank := range g.deferred {
		g.job.Rank(rank).EndDeferring()
	}
	for s := range g.steps.all {
		if s.Pending() {
			waits = append(waits, wait{s.Origin, &s.Request})
		}
	}
	return waits
}
