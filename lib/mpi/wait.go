package mpi

import (
	"errors"
	"fmt"
	"slices"

	"weft/lib/mpi/internal/engine"
	"weft/machine/sim"
	"weft/machine/units"
)

// A rank is the blocking side of an engine.Rank. A process on its node, or on none, may make its calls, as MPI's threads may.
type rank struct {
	job      *job
	engine   *engine.Rank
	process  *sim.Process
	returned bool
	waiters  sim.Waiters
	// waits has the calls that are blocked. The rank is away while there is none.
	waits []*wait
	// open has the non-blocking requests that the program has not seen the end of.
	open       []*Request
	spare      []*Request
	spareWaits []*wait
}

// enter checks that the current process may make a call of the rank.
func (r *rank) enter() error {
	p := r.job.world.Current()
	switch {
	case r.job.over():
		return errors.New("the job has ended, so its communicators and requests can no longer be used")
	case p.Host() != nil && !r.engine.Node().Hosts(p):
		return fmt.Errorf("%s does not run on %s, so it cannot act for %v", p.Name(), r.engine.Node().Name, r.engine)
	case r.engine.Crashed() || r.killed():
		return errors.New(r.death())
	}
	if other := r.job.owner(p); other != nil && other != r {
		return fmt.Errorf("%v cannot use a communicator or a request of %v", other.engine, r.engine)
	}
	return nil
}

// owner is the rank whose own process is p, or nil. The ranks were spawned in a row.
func (j *job) owner(p *sim.Process) *rank {
	if i := p.ID() - j.ranks[0].process.ID(); i >= 0 && i < len(j.ranks) {
		return &j.ranks[i]
	}
	return nil
}

// A wait is one blocked call. It is the sim.Reason of its process.
type wait struct {
	rank     *rank
	process  *sim.Process
	requests []*Request
	// needed counts the requests that have yet to end before the call can.
	needed int
	of     quorum
	place  int // in the rank's waits
}

// A quorum says how many of its requests a call waits for.
type quorum bool

const all, one quorum = false, true

// await blocks the current process until all the requests have ended, or one more of them has. It reports false if the deadline came first.
func (r *rank) await(of quorum, deadline sim.Time, requests ...*Request) (ended bool) {
	if !slices.ContainsFunc(requests, func(q *Request) bool { return !q.ended }) {
		return true
	}
	w := takeSpare(&r.spareWaits)
	*w = wait{rank: r, process: r.job.world.Current(), requests: w.requests[:0], needed: 1, of: of, place: len(r.waits)}
	for _, q := range requests {
		if !q.ended && q.wait == nil {
			q.wait, w.requests = w, append(w.requests, q)
		}
	}
	if r.waits = append(r.waits, w); of == all {
		w.needed = len(w.requests)
	}
	r.engine.SetAway(false)
	defer func() {
		ended = w.needed == 0
		w.leave()
		r.engine.Resume()
		clear(w.requests)
		r.spareWaits = append(r.spareWaits, w)
	}()
	var reason sim.Reason = w
	if q := w.requests[0]; q.task == nil && q.op.Kind() >= engine.Compute {
		reason = sim.Computing
	}
	return r.waiters.Wait(w.process, reason, deadline)
}

func takeSpare[T any](spare *[]*T) *T {
	last := len(*spare) - 1
	if last < 0 {
		return new(T)
	}
	item := (*spare)[last]
	*spare = (*spare)[:last]
	return item
}

// leave takes the call out of MPI at once, so that the rank takes up no further arrival on its behalf.
func (w *wait) leave() {
	r := w.rank
	if w.place < 0 {
		return
	}
	for _, q := range w.requests {
		q.wait = nil
	}
	last := r.waits[len(r.waits)-1]
	r.waits[w.place], last.place = last, w.place
	r.waits, w.place = r.waits[:len(r.waits)-1], -1
	r.engine.SetAway(len(r.waits) == 0 && !r.returned)
}

// complete ends a request, and the call that waits for it if that needs no other.
func (q *Request) complete() {
	q.ended = true
	if w := q.wait; w != nil {
		if w.needed--; w.needed == 0 {
			w.leave()
			w.rank.waiters.Wake(w.process)
		}
	}
}

// completion is a request as the listener of its own operation.
type completion Request

func (c *completion) Done(*engine.Request) { (*Request)(c).complete() }

// newRequest makes a request for the present call. The caller starts its op, or gives it a task that will call complete.
func (r *rank) newRequest() *Request {
	q := takeSpare(&r.spare)
	q.rank, q.op.Listener = r, (*completion)(q)
	return q
}

// placed is newRequest for one that reports may have to name after its call has returned.
func (r *rank) placed() *Request {
	q := r.newRequest()
	if where := r.job.world.Current().Where(); where != "" {
		q.op.Cookie = where
	}
	return q
}

// discard is deferred by a blocking call for each request that it makes. If its process is killed, it takes back what it can.
// A receive that has matched cannot give its message back, so it stays open, for the job's last note to name.
func (r *rank) discard(q *Request) {
	switch withdrawn := q.task == nil && q.op.Withdraw(); {
	case !withdrawn && !q.retired && q.op.Kind() == engine.Recv && (q.ended || q.op.Pending()):
		r.keepOpen(q)
	case withdrawn || q.ended:
		*q = Request{}
		r.spare = append(r.spare, q)
	}
}

// compute uses the rank's core for d, after all that its earlier calls have to do there.
func (r *rank) compute(d sim.Time) {
	q := r.newRequest()
	defer r.discard(q)
	q.op.Compute(r.engine, d)
	r.await(all, sim.Never, q)
}

// pollTime is what a test costs, so that time passes for a program that tests in a loop.
const pollTime = 100 * units.Nanosecond

// awaitUntil is await that counts a message which came by the deadline, even if the rank has yet to pay for it.
func (r *rank) awaitUntil(of quorum, deadline sim.Time, requests ...*Request) bool {
	if deadline == sim.Never {
		return r.await(of, deadline, requests...)
	}
	pending := countPending(requests)
	if r.await(of, deadline, requests...) {
		return true
	}
	r.poll(0)
	r.undoHolds()
	left := countPending(requests)
	return left == 0 || of == one && left < pending
}

// undoHolds takes up the messages that a schedule search has held back.
func (r *rank) undoHolds() {
	for r.engine.EndHolds() {
		r.poll(0)
	}
}

func countPending(requests []*Request) (count int) {
	for _, q := range requests {
		if !q.ended {
			count++
		}
	}
	return count
}

// poll takes up the messages that have arrived, and then uses a core for d.
func (r *rank) poll(d sim.Time) {
	q := r.newRequest()
	defer r.discard(q)
	q.op.Poll(r.engine, d)
	r.await(all, sim.Never, q)
}

// issue ends a non-blocking call: it lists the request as open, and pays for starting it.
func (r *rank) issue(q *Request) *Request {
	r.keepOpen(q)
	r.compute(0)
	return q
}

func (r *rank) keepOpen(q *Request) { q.place, r.open = len(r.open), append(r.open, q) }

// retire notes that the program has seen the end of a request.
func (r *rank) retire(q *Request) {
	if !q.retired {
		last := r.open[len(r.open)-1]
		r.open[q.place], last.place = last, q.place
		r.open[len(r.open)-1] = nil
		r.open, q.retired = r.open[:len(r.open)-1], true
	}
}
