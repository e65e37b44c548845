// Package player plays a trace on MPI's engine. A rank has no coroutine: each operation that ends starts those that waited for it.
package player

import (
	"math"

	"weft/lib/mpi/internal/collective"
	"weft/lib/mpi/internal/critical"
	"weft/lib/mpi/internal/engine"
	"weft/lib/mpi/internal/goal"
	"weft/lib/mpi/internal/ops"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// Config says what to play, and where.
type Config struct {
	// Trace is an ops.Calls or a *goal.Schedule.
	Trace ops.Trace
	// Nodes has the node of each rank.
	Nodes      []*fabric.Node
	EagerLimit *units.Size
	Library    collective.Library
	// ComputeScale multiplies the time of each computation.
	ComputeScale float64
	// PathSteps is the most steps that the critical path may have. With 0 it is not followed.
	PathSteps int
	// Notes hears of what is odd in the trace, or in how it is placed.
	Notes *ops.Notes
}

// Result is what a play found.
type Result struct {
	Time     units.Time
	Messages int64
	Bytes    units.Size
	Ranks    []engine.Times
	Path     []critical.Step
}

// A format drives the ranks of one kind of trace.
type format interface {
	// start starts every rank.
	start()
	// waits lists what holds the ranks up, once nothing moves.
	waits() []wait
	// unmatched is an error if the ranks have all ended, but not made the same collective calls.
	unmatched() error
	// forget drops the ranks of a play that has ended well, since spent events of the world may still point at its job.
	forget()
}

type player struct {
	Config
	world  *sim.World
	job    *engine.Job
	format format
	// owners has the trace's rank for each of the engine's that the trace does not have. See graphs.
	owners   []int
	sleepers int
	done     sim.Waiters
	over     bool
	err      error
}

// Play blocks process, the current one, until the trace has been played.
func Play(process *sim.Process, config Config) (*Result, error) {
	p := &player{Config: config, world: process.World()}
	job := engine.Config{Nodes: config.Nodes, EagerLimit: config.EagerLimit, Rest: (*resting)(p)}
	if schedule, ok := config.Trace.(*goal.Schedule); ok {
		p.format = newGraphs(p, schedule, &job)
	} else {
		p.format = newPrograms(p, config.Trace.(ops.Calls))
	}
	if config.PathSteps > 0 {
		job.Paths = critical.New(len(job.Nodes), p.world.Now())
	}
	p.job = engine.New(job)
	current := p
	defer func() { p.end(nil); current = nil }()
	p.world.AddDiagnosis(func() []string { return current.diagnose() })
	if p.format.start(); !p.over {
		p.job.NoticeRest() // for a trace with nothing to do
		p.done.Wait(process, sim.Because("the end of the replay"), sim.Never)
	}
	if p.err != nil {
		return nil, p.err
	}
	p.format.forget()
	p.job.Forget()
	return p.result(), nil
}

// end stops the play. The first error stands.
func (p *player) end(err error) {
	if !p.over {
		p.over, p.err = true, err
		p.job.Close()
		p.done.WakeAll()
	}
}

func (p *player) failAt(place critical.Place, format string, args ...any) {
	p.end(ops.Errorf(p.Trace.File(int(place.Rank)), int(place.Line), format, args...))
}

func (p *player) where(place critical.Place) string {
	return ops.Place(p.Trace.File(int(place.Rank)), int(place.Line))
}

func placeOf(rank, line int, kind ops.Kind) critical.Place {
	return critical.Place{Rank: int32(rank), Line: int32(min(line, math.MaxInt32)), Kind: uint8(kind)}
}

// resting is a player as what hears that its job has come to rest.
type resting player

func (r *resting) Fire() {
	p := (*player)(r)
	if p.sleepers == 0 && !p.anyCrashed() {
		p.end(p.unfinished())
	}
}

// anyCrashed reports whether a crash holds a rank up. As with a lost message, the world's own report then names the fault.
func (p *player) anyCrashed() bool {
	for _, w := range p.format.waits() {
		if p.job.Rank(int(w.place.Rank)).Crashed() {
			return true
		}
	}
	return false
}

func (p *player) scaled(d units.Time) units.Time {
	if p.ComputeScale == 1 {
		return d
	}
	if exact := math.Round(float64(d) * p.ComputeScale); exact < float64(units.Never) {
		return units.Time(exact)
	}
	return units.Never
}

// fits checks that a receive which is over had room for its message.
func (p *player) fits(q *engine.Request, room units.Size) bool {
	size := q.Message.Size()
	if room != ops.Unknown && size > room {
		p.failAt(q.Origin, "rank %d receives at most %d bytes, but the message that it matches has %d; rank %d sends that at %s",
			q.Origin.Rank, room, size, q.Matched.Rank, p.where(q.Matched))
	}
	return !p.over
}

func total(t engine.Times) units.Time {
	return t.Computing + t.Overhead + t.Transit + t.Waiting + t.Queued
}

func (p *player) result() *Result {
	r := &Result{Ranks: make([]engine.Times, p.Trace.Ranks())}
	r.Messages, r.Bytes = p.job.Traffic()
	last := p.job.Rank(0)
	for i := range p.job.Size() {
		rank, owner := p.job.Rank(i), i
		if i >= len(r.Ranks) {
			owner = p.owners[i-len(r.Ranks)]
		}
		times := rank.Times()
		if total(times) > total(r.Ranks[owner]) {
			r.Ranks[owner] = times
		}
		if total(times) > r.Time {
			r.Time, last = total(times), rank
		}
	}
	if p.PathSteps > 0 {
		r.Path, p.job.Paths = p.job.Paths.Steps(last.Path(), p.PathSteps), nil
	}
	return r
}

// A pool recycles operations, and can list them all.
type pool[T any] struct {
	chunks [][]T
	spare  []*T
}

func (p *pool[T]) get() *T {
	if len(p.spare) == 0 {
		chunk := make([]T, 16<<min(len(p.chunks), 6))
		p.chunks = append(p.chunks, chunk)
		for i := range chunk {
			p.spare = append(p.spare, &chunk[len(chunk)-1-i])
		}
	}
	item := p.spare[len(p.spare)-1]
	p.spare = p.spare[:len(p.spare)-1]
	return item
}

func (p *pool[T]) put(item *T) { p.spare = append(p.spare, item) }

func (p *pool[T]) all(yield func(*T) bool) {
	for _, chunk := range p.chunks {
		for i := range chunk {
			if !yield(&chunk[i]) {
				return
			}
		}
	}
}
