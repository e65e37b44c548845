package collective

import (
	"fmt"

	"weft/lib/mpi/internal/critical"
	"weft/lib/mpi/internal/engine"
	"weft/machine/fabric"
	"weft/machine/units"
)

// A Listener hears that a Run is over: once, from an event, and never inside Start. It may start the same Run again.
type Listener interface{ Finished(r *Run) }

// Run is one rank's part in one collective. It belongs to the caller, who may use it again once it is over.
// A rank may have any number under way. With even sizes alone, it allocates nothing in the steady state.
type Run struct {
	// Listener, Cookie and Origin are set by the caller, and kept. The last two are given to each of the run's requests.
	Listener Listener
	Cookie   any
	Origin   critical.Place

	schedule
	store store
	// then is the call itself, while the ranks tell each other its sizes.
	then *Call
	tag  int32
	// transfers are the present round's, of which pending are not over.
	pending   int32
	transfers *transfer
	work      work
	// running is true from Start until the Listener hears, and over once there are no more rounds.
	running, over bool
	// requested says that the run has made a request, so that it is past Start.
	requested bool
	// resumed says that a send or a receive has ended, so that what follows is no longer the work of the call that began the run.
	resumed bool
	err     error
}

// transfer is one request of a round.
type transfer struct {
	engine.Request
	run  *Run
	next *transfer // in its round, or among the spare ones
	at   int
	how  merging
}

// Start begins a rank's part in the communicator's next collective. If the call is wrong, or does not match that of
// another rank, Start returns an error and does nothing.
func (r *Run) Start(comm *engine.Comm, rank int, call Call) (err error) {
	if r.running {
		panic("an MPI collective was started while it was under way")
	}
	g := groupOf(comm)
	*r = Run{Listener: r.Listener, Cookie: r.Cookie, Origin: r.Origin, schedule: schedule{group: g, call: call, self: rank, out: r}}
	if err := r.call.prepare(rank, g.size); err != nil {
		return err
	}
	if r.tag, err = g.meet(callerOf(&r.schedule), r); err != nil {
		return err
	}
	if r.running = true; r.call.Op == Allgatherv && r.call.Sizes == nil {
		r.tellSizesFirst()
	}
	if r.call.Size != Unknown {
		r.launch()
	}
	return nil
}

// tellSizesFirst puts an allgather of the sizes before the call, as a program must whose ranks know only their own.
func (r *Run) tellSizesFirst() {
	r.then = new(r.call)
	size := &Value{Kind: Number, Numbers: []float64{float64(r.call.Size)}}
	r.call = Call{Op: Allgather, Library: r.call.Library, Nonblocking: r.call.Nonblocking, HasValues: true, Size: numberSize, Unit: 1,
		Values: []*Value{size}}
}

func (r *Run) launch() {
	r.begin()
	r.eager = r.call.Op == Alltoall && !r.call.Nonblocking && r.group.comm.Rank(r.self).NeverWaits(r.call.Size)
	r.store = newStore(&r.schedule)
	r.over = r.empty()
	r.copyIn()
	r.advance()
}

// advance goes on until the run must wait, or is over.
func (r *Run) advance() {
	for r.pending == 0 {
		r.recycle()
		if r.work != (work{}) {
			d := r.work.time(r.group.comm.Rank(r.self).Node(), r.call.Rate)
			if r.work = (work{}); d > 0 {
				r.compute(d)
				return
			}
		}
		if r.err != nil || r.over || !r.next() {
			r.finish()
			return
		}
	}
}

func (r *Run) finish() {
	switch r.over = true; {
	case r.then != nil && r.err == nil:
		r.then.Sizes = make([]units.Size, r.group.size)
		for rank, size := range r.store.results() {
			r.then.Sizes[rank] = units.Size(size.Numbers[0])
		}
		r.call, r.then, r.over = *r.then, nil, false
		r.launch()
	case !r.requested:
		r.compute(0)
	default:
		r.running = false
		r.Listener.Finished(r)
	}
}

func (r *Run) newTransfer() *transfer {
	t := *r.group.spare
	if t == nil {
		t = new(transfer)
		t.Listener = t
	} else {
		*r.group.spare = t.next
	}
	t.run, t.Cookie, t.Origin, t.next, r.transfers = r, r.Cookie, r.Origin, r.transfers, t
	t.Sequel = r.resumed
	r.pending++
	r.requested = true
	return t
}

func (r *Run) recycle() {
	for r.transfers != nil {
		t := r.transfers
		r.transfers, t.next, *r.group.spare = t.next, *r.group.spare, t
		t.run, t.Message.Value = nil, nil
	}
}

func (t *transfer) Done(*engine.Request) {
	r := t.run
	if r.resumed = r.resumed || t.Kind() != engine.Compute; t.Kind() == engine.Recv {
		r.land(t.Message.Value, t.Message.Size(), t.at, t.how)
	}
	r.pending--
	r.advance()
}

func (r *Run) land(cargo any, size units.Size, at int, how merging) {
	if how != replace && size > 0 && !r.shared {
		r.work.reduced += size
		r.work.reductions++
	}
	if cargo != nil && r.err == nil {
		r.err = r.store.land(cargo, at, how)
	}
}

func (r *Run) envelope(peer int) engine.Envelope {
	return engine.Envelope{Comm: r.group.comm, Self: r.self, Peer: peer, Tag: int(r.tag), Collective: true}
}

func (r *Run) pack(p part) (cargo any, size units.Size) {
	if r.store != nil {
		if cargo, size = r.store.pack(p); r.call.ragged() {
			return cargo, size
		}
	}
	return cargo, p.size
}

func (r *Run) send(to int, p part) {
	cargo, size := r.pack(p)
	r.newTransfer().Send(r.envelope(to), fabric.Message{Pad: size, Value: cargo}, either(r.shared, engine.Shared, engine.Standard))
}

func (r *Run) recv(from int, p part, how merging) {
	t := r.newTransfer()
	t.at, t.how = p.lo, how
	t.Recv(r.envelope(from))
}

func (r *Run) merge(from, onto part, how merging) {
	cargo, size := r.pack(from)
	r.land(cargo, size, onto.lo, how)
}

func (r *Run) shuffle(size units.Size, pieces int) {
	r.work.copied += size
	r.work.pieces += int32(pieces)
}

func (r *Run) compute(d units.Time) { r.newTransfer().Compute(r.group.comm.Rank(r.self), d) }

// Pending reports whether the run has been started and is not over.
func (r *Run) Pending() bool { return r.running }

// Choice is the algorithm that the run follows. It is known by the time that the run is over.
func (r *Run) Choice() Choice { return r.choice }

// Results gives what a run with values has brought its rank: a value, or one from each rank where the operation collects,
// or none where the result is another's. The error is that of a reduction.
func (r *Run) Results() ([]*Value, error) {
	if r.err != nil || r.store == nil || r.running {
		return nil, r.err
	}
	return r.store.results(), nil
}

// Oldest is the first of the run's requests that is not over, or nil.
func (r *Run) Oldest() (q *engine.Request) {
	for t := r.transfers; t != nil; t = t.next {
		if t.Pending() {
			q = &t.Request
		}
	}
	return q
}

// Blocker is a rank that a pending run waits for, or nil.
func (r *Run) Blocker() *engine.Rank {
	if absent := r.group.firstAbsent(r.tag); absent >= 0 {
		return r.group.comm.Rank(absent)
	}
	if q := r.Oldest(); q != nil {
		return q.Blocker()
	}
	return nil
}

// WaitingFor completes "waits for ...", so a run is a sim.Reason.
func (r *Run) WaitingFor() string {
	call := either(r.then != nil, r.then, &r.call)
	name := callName(call.Op, call.Nonblocking)
	if absent := r.group.absent(r.tag); absent != "" {
		return fmt.Sprintf("the %s, which %s not called", name, absent)
	}
	if q := r.Oldest(); q != nil {
		return fmt.Sprintf("%s (%s by %v)", q.WaitingFor(), name, r.choice.Algorithm)
	}
	return "the " + name
}
