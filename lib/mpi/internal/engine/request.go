package engine

import (
	"weft/lib/mpi/internal/critical"
	"weft/machine/fabric"
	"weft/machine/units"
)

// Any is the source or the tag of a receive that takes any.
const Any = -1

// Mode says when a send is over.
type Mode uint8

// The modes.
const (
	// Standard is Buffered up to the eager limit. A larger message waits for its receive, and is over when it has arrived.
	Standard Mode = iota
	// Synchronous is not over before the sender has heard that a receive has matched it.
	Synchronous
	// Buffered is over once the sender has paid its overhead, whatever the size.
	Buffered
	// Shared is a step in a node's shared memory. It costs no overhead, and arrives after the time that the node's SharedSteps give.
	Shared
)

// Kind says what a request does.
type Kind uint8

// The kinds.
const (
	Send Kind = iota
	Recv
	Probe
	Compute
	Poll
)

// Envelope addresses a message. Its numbers are indices in the communicator.
type Envelope struct {
	Comm *Comm
	// Self is the rank that makes the call, and Peer the other one.
	Self, Peer int
	Tag        int
	// Collective keeps the message apart from those that the program sends itself, wildcards or not.
	Collective bool
}

func (e *Envelope) key(source int) key {
	k := key{context: e.Comm.context, source: int32(source), tag: e.Tag}
	if e.Collective {
		k.context++
	}
	return k
}

// A Listener hears that a request is over: once, from an event, and never inside the call that started it.
// It may start further requests, with the same Request too.
type Listener interface{ Done(q *Request) }

// Request is one operation. It belongs to the caller, who may embed it and use it again once it is over.
type Request struct {
	// Listener and Cookie are set by the caller, and kept.
	Listener Listener
	// Cookie goes with a send to its receiver. If it is a fmt.Stringer or a string, reports give it as the send's place.
	Cookie any
	// Origin is its place in a trace, for Config.Paths and for Strays.
	Origin critical.Place
	// Matched is the Origin of the send whose message a receive took or a probe saw.
	Matched critical.Place

	// Envelope is what the request was started with. After a receive or a probe, Peer and Tag are the message's.
	Envelope
	// Message is what a receive took or a probe saw.
	Message fabric.Message
	// Began is when the request's turn on its rank came.
	Began units.Time

	rank       *Rank
	link, same links[Request] // in its rank's queue or list, and among the posted receives with its key
	duration   units.Time
	serial     uint64
	kind       Kind
	mode       Mode
	stage      stage
	// Sequel is set by the caller, and kept. It marks the next step of an operation that the program began earlier.
	// Like an arrival, that waits until the rank is blocked in MPI or polls. It cannot be withdrawn.
	Sequel bool
}

type stage uint8

const (
	over stage = iota
	queued
	working
	posted    // a receive or a probe with no message yet
	announced // a send with no answer yet
	crossing  // matched, with the data still to come
)

// Kind says what the request does, or last did.
func (q *Request) Kind() Kind { return q.kind }

// Rank is the rank that the request was last started on.
func (q *Request) Rank() *Rank { return q.rank }

// Pending reports whether the request has been started and is not over.
func (q *Request) Pending() bool { return q.stage != over }

// Send starts a send from the envelope's Self to its Peer.
func (q *Request) Send(e Envelope, message fabric.Message, mode Mode) {
	q.Envelope, q.Message, q.mode = e, message, mode
	q.start(e.Comm.Rank(e.Self), Send)
}

// Recv starts a receive at the envelope's Self. Its Peer and its Tag may be Any.
func (q *Request) Recv(e Envelope) {
	q.Envelope, q.Message = e, fabric.Message{}
	q.start(e.Comm.Rank(e.Self), Recv)
}

// Probe is a Recv that leaves the message where it is.
func (q *Request) Probe(e Envelope) {
	q.Envelope, q.Message = e, fabric.Message{}
	q.start(e.Comm.Rank(e.Self), Probe)
}

// Compute has a rank use a core for d. With a d of zero it tells when the rank's earlier requests have had their turn.
func (q *Request) Compute(r *Rank, d units.Time) {
	q.duration = d
	q.start(r, Compute)
}

// Poll has a rank take up the messages that have arrived, even if it is away, and then use a core for d.
func (q *Request) Poll(r *Rank, d units.Time) {
	q.duration = d
	q.start(r, Poll)
}

func (q *Request) start(r *Rank, kind Kind) {
	if q.stage != over {
		panic("an MPI request was started while it was pending")
	}
	q.rank, q.kind, q.stage, q.Began = r, kind, queued, r.job.world.Now()
	if kind == Recv && r.job.Interleave {
		r.job.world.After(0, (*earlyPost)(q))
		return
	}
	if r.job.Interleave && r.state == choosing {
		q.Began -= r.cost // it is as old as the work that frees it
	}
	if q.Sequel {
		r.sequels.push(q, &q.link)
	} else {
		r.own.push(q, &q.link)
	}
	r.rouse()
}

// earlyPost posts a receive ahead of whatever its rank has to do.
type earlyPost Request

func (e *earlyPost) Fire() {
	if q := (*Request)(e); !q.rank.dead() {
		q.rank.begin(q)
		q.rank.rouse()
	}
}

// Withdraw takes back a request whose turn has not come, a receive or a probe that has no message yet, or the rest of a computation.
// It reports whether it did. The Listener hears nothing.
func (q *Request) Withdraw() bool {
	switch {
	case q.stage == queued && q.link.next != nil:
		q.rank.own.remove(&q.link)
	case q.rank.computing == q:
		q.rank.dropWork()
		q.rank.rouse()
	case q.stage != posted:
		return false
	case q.kind == Probe:
		q.rank.probes.remove(&q.link)
	default:
		q.rank.matcher.unpost(q)
	}
	q.stage = over
	return true
}

func (q *Request) finish() {
	q.stage = over
	q.Listener.Done(q)
}
