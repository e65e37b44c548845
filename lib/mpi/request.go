package mpi

import (
	"errors"
	"fmt"

	"weft/lib/mpi/internal/engine"
	"weft/machine/fabric"
	"weft/machine/sim"
)

// Request is an operation that a non-blocking call has started.
type Request struct {
	rank *rank
	op   engine.Request
	// task, if set, is what the request stands for in place of op.
	task                      task
	wait                      *wait
	place                     int // in the rank's open requests
	ended, retired, cancelled bool
}

// A task is an operation of many messages, such as a collective.
type task interface {
	sim.Reason
	// blockers lists the ranks that it is waiting for.
	blockers() []*engine.Rank
}

// Received is a message with its envelope. Its From is zero if there is none.
type Received struct {
	Message   fabric.Message
	From, Tag int
}

// ErrCancelled is the outcome of waiting for a request that was cancelled.
var ErrCancelled = errors.New("cancelled")

// Received is what a receive took, once it has ended. For any other request it is the zero value.
func (q *Request) Received() Received {
	if kind := q.op.Kind(); !q.ended || q.cancelled || q.task != nil || kind != engine.Recv && kind != engine.Probe {
		return Received{}
	}
	return Received{q.op.Message, q.op.Peer + 1, q.op.Tag}
}

// deliver is Received for a blocking call that is about to return it.
func (q *Request) deliver() Received {
	q.retired = true
	return q.Received()
}

// Wait blocks until the request has ended. After sim.ErrTimeout it is still under way.
func (q *Request) Wait(deadline sim.Time) error {
	if err := WaitAll([]*Request{q}, deadline); err != nil || !q.cancelled {
		return err
	}
	return ErrCancelled
}

// Test reports whether the request has ended. If it had not yet, the rank first takes up the messages that have arrived.
func (q *Request) Test() (bool, error) {
	if err := q.rank.enter(); err != nil {
		return false, err
	}
	if !q.ended {
		q.rank.poll(pollTime)
	}
	if q.ended {
		q.rank.retire(q)
	}
	return q.ended, nil
}

// Cancel takes back a receive that has no message yet, and reports whether it did.
func (q *Request) Cancel() (bool, error) {
	if err := q.rank.enter(); err != nil {
		return false, err
	}
	if q.task != nil || q.op.Kind() != engine.Recv {
		return false, errors.New("only a receive can be cancelled")
	}
	if q.rank.undoHolds(); q.op.Withdraw() {
		q.cancelled = true
		q.complete()
		q.rank.retire(q)
	}
	return q.cancelled, nil
}

// waitable checks that the current process may wait for some requests, and returns their rank.
func waitable(requests []*Request) (*rank, error) {
	r := requests[0].rank
	for _, q := range requests {
		if q.rank != r {
			return nil, fmt.Errorf("the requests must be one rank's, but some are of %v and some of %v", r.engine, q.rank.engine)
		}
		if q.wait != nil && !q.ended {
			return nil, fmt.Errorf("%s is already waiting for this request", q.wait.process.Name())
		}
	}
	return r, r.enter()
}

// WaitAll blocks until all the requests, which must be one rank's, have ended. It may return sim.ErrTimeout.
func WaitAll(requests []*Request, deadline sim.Time) error {
	if len(requests) == 0 {
		return nil
	}
	r, err := waitable(requests)
	if err != nil {
		return err
	}
	if !r.awaitUntil(all, deadline, requests...) {
		return sim.ErrTimeout
	}
	for _, q := range requests {
		r.retire(q)
	}
	return nil
}

// WaitAny blocks until one of the requests has ended, and returns its index. It passes over those whose
// end the program has already seen, and returns -1 if that is all of them. It may return sim.ErrTimeout.
func WaitAny(requests []*Request, deadline sim.Time) (int, error) {
	if len(requests) == 0 {
		return -1, nil
	}
	r, err := waitable(requests)
	for err == nil {
		var ready []int
		pending := false
		for i, q := range requests {
			if pending = pending || !q.ended; q.ended && !q.retired && (ready == nil || r.job.world.Exploring()) {
				ready = append(ready, i)
			}
		}
		switch {
		case ready != nil:
			chosen := ready[r.chooseAmong(ready)]
			r.retire(requests[chosen])
			return chosen, nil
		case !pending:
			return -1, nil
		case !r.awaitUntil(one, deadline, requests...):
			err = sim.ErrTimeout
		}
	}
	return -1, err
}

// chooseAmong lets a schedule search pick another of the requests that have ended.
func (r *rank) chooseAmong(ready []int) int {
	w := r.job.world
	if len(ready) < 2 {
		return 0
	}
	return w.Choose(sim.Choice{Kind: sim.AltInput, Options: len(ready), Processes: []*sim.Process{w.Current()}, Describe: func(i int) string {
		return fmt.Sprintf("%v's wait for any request%s takes number %d", r.engine, at(w.Current().Where()), ready[i]+1)
	}})
}
