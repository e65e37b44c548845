package player

import (
	"errors"
	"io"

	"weft/lib/mpi/internal/critical"
	"weft/lib/mpi/internal/engine"
	"weft/lib/mpi/internal/ops"
	"weft/machine/fabric"
	"weft/machine/units"
)

// programs plays a trace in which each rank makes one call after another.
type programs struct {
	*player
	trace       ops.Calls
	ranks       []program
	calls       pool[call]
	runs        pool[collectiveCall]
	groups      map[string]*group
	comms       []*engine.Comm
	everyone    communicator
	rateDoubted bool
	// op is the operation that is being started, on whichever rank, and key is room for a group's name.
	op  ops.Op
	key []byte
}

// A program is one rank.
type program struct {
	all      *programs
	stream   ops.Stream // nil once it has ended
	requests *requests  // nil until it has had one
	comms    map[int]member
	rank     int32
	// awaited counts the operations that must end before the rank goes on.
	awaited int32
}

// progress is what a rank knows of an operation that it has started.
type progress struct {
	program *program
	place   critical.Place
	state   state
	// owner is the *call or the *collectiveCall that this is a part of.
	owner interface{ recycle() }
}

type state uint8

const (
	unused  state = iota
	awaited       // the rank waits for it
	open          // it has a request, for which nothing waits yet
	ended         // the same, and it is over
	freed         // nothing will wait for it
)

// A call is a send, a receive, a probe, a computation or a sleep.
type call struct {
	progress
	engine.Request
	room  units.Size
	sleep units.Time
}

func newPrograms(p *player, trace ops.Calls) *programs {
	return &programs{player: p, trace: trace, ranks: make([]program, trace.Ranks()), groups: map[string]*group{}}
}

func (ps *programs) start() {
	ps.comms, ps.everyone.comm = append(ps.comms, ps.job.World()), ps.job.World()
	for i := range ps.ranks {
		r := &ps.ranks[i]
		*r = program{all: ps, stream: ps.trace.Open(i), rank: int32(i)}
		r.advance()
	}
}

func (ps *programs) forget() {
	for _, comm := range ps.comms {
		comm.Shared = nil
	}
	*ps = programs{player: ps.player}
}

func (r *program) place() critical.Place { return placeOf(int(r.rank), r.all.op.Line, r.all.op.Kind) }

func (r *program) fail(format string, args ...any) { r.all.failAt(r.place(), format, args...) }

// advance starts the rank's calls, until it has to wait for one.
func (r *program) advance() {
	ps := r.all
	for r.awaited == 0 && r.stream != nil && !ps.over {
		if err := r.stream.Next(&ps.op); err == nil {
			r.perform(&ps.op)
		} else if errors.Is(err, io.EOF) {
			r.finish()
		} else {
			ps.end(err)
		}
	}
}

func (r *program) perform(op *ops.Op) {
	switch op.Kind {
	case ops.Compute, ops.Sleep:
		r.compute(op)
	case ops.Send, ops.Recv, ops.Probe:
		r.message(op)
	case ops.Wait, ops.Free:
		r.complete(op)
	case ops.Define:
		r.define(op)
	case ops.Undefine:
		r.undefine(op)
	default:
		r.collective(op)
	}
	if op.Request != ops.Blocking { // the call returns when the rank has paid for starting it
		op.Request = ops.Blocking
		r.newCall().Compute(r.all.job.Rank(int(r.rank)), 0)
	}
}

// track makes an operation the rank's, under the present call's request if it has one.
func (r *program) track(p *progress) {
	p.program, p.place = r, r.place()
	number := r.all.op.Request
	if number == ops.Blocking {
		p.state = awaited
		r.awaited++
		return
	}
	if r.requests == nil {
		r.requests = new(requests)
	}
	if old := r.requests.find(number); old != nil {
		r.fail("rank %d uses request %d again, but has not waited for the %v on line %d", r.rank, number, ops.Kind(old.place.Kind), old.place.Line)
	}
	p.state = open
	r.requests.add(number, p)
}

func (r *program) newCall() *call {
	c := r.all.calls.get()
	r.track(&c.progress)
	c.owner, c.Listener, c.Origin = c, c, c.place
	return c
}

func (c *call) recycle() { c.program.all.calls.put(c) }

func (r *program) compute(op *ops.Op) {
	rank := r.all.job.Rank(int(r.rank))
	switch op.Request = ops.Blocking; {
	case op.Time < 0:
		r.fail("a time cannot be negative")
	case op.Kind == ops.Compute:
		r.newCall().Compute(rank, r.all.scaled(op.Time))
	default: // what it has already started has its turn first
		c := r.newCall()
		c.sleep = op.Time
		c.Compute(rank, 0)
	}
}

func (r *program) message(op *ops.Op) {
	m, ok := r.comm(op)
	least := ops.Any
	if op.Kind == ops.Send {
		least = 0
	}
	switch {
	case !ok:
	case op.Peer < least || op.Peer >= m.comm.Size():
		r.fail("there is no rank %d: %s", op.Peer, m.extent())
	case op.Tag < least:
		r.fail("the tag cannot be %d", op.Tag)
	case op.Kind == ops.Send && !r.possible(op.Bytes):
	default:
		c := r.newCall()
		switch to := (engine.Envelope{Comm: m.comm, Self: m.self, Peer: op.Peer, Tag: op.Tag}); op.Kind {
		case ops.Send:
			modes := [...]engine.Mode{ops.Standard: engine.Standard, ops.Synchronous: engine.Synchronous, ops.Buffered: engine.Buffered}
			c.Send(to, fabric.Message{Pad: op.Bytes}, modes[op.Mode])
		case ops.Recv:
			c.room = op.Bytes
			c.Recv(to)
		default:
			c.Probe(to)
		}
	}
}

// possible checks the size of a message or a block.
func (r *program) possible(size units.Size) bool {
	if size < 0 || size > fabric.MaxMessage {
		r.fail("a message has from 0 to %d bytes, not %d", fabric.MaxMessage, size)
	}
	return !r.all.over
}

func (r *program) complete(op *ops.Op) {
	for _, number := range op.Requests {
		p := r.requests.find(number)
		if p == nil {
			r.fail("rank %d has no request %d under way", r.rank, number)
			return
		}
		r.requests.remove(number)
		r.giveUp(p, op.Kind == ops.Wait)
	}
}

// giveUp settles an operation whose request has gone.
func (r *program) giveUp(p *progress, wait bool) {
	switch {
	case p.state == ended:
		p.release()
	case wait:
		p.state = awaited
		r.awaited++
	default:
		p.state = freed
	}
}

func (r *program) finish() {
	for _, number := range r.requests.numbers() {
		p := r.requests.find(number)
		r.all.Notes.Add(r.all.trace.File(int(r.rank)), int(p.place.Line),
			"nothing waits for this %v, so rank %d goes on without it; it counts towards the rank's end, as does any other such call", ops.Kind(p.place.Kind), r.rank)
		r.giveUp(p, false)
	}
	r.stream, r.requests, r.comms = nil, nil, nil
}

func (p *progress) release() {
	p.state = unused
	p.owner.recycle()
}

// end says that the operation is over.
func (p *progress) end() {
	switch r := p.program; p.state {
	case open:
		p.state = ended
	case awaited:
		p.release()
		r.awaited--
		r.advance()
	default:
		p.release()
	}
}

func (c *call) Done(q *engine.Request) {
	switch ps := c.program.all; {
	case c.sleep > 0:
		ps.sleepers++
		q.Rank().SetAway(true)
		ps.world.After(c.sleep, (*waking)(c))
	case q.Kind() != engine.Recv || ps.fits(q, c.room):
		c.end()
	}
}

// waking is a call as the handler of the end of its sleep.
type waking call

func (w *waking) Fire() {
	c := (*call)(w)
	if ps, rank := c.program.all, c.Rank(); !ps.over {
		ps.sleepers, c.sleep = ps.sleepers-1, 0
		rank.Slept(c.place)
		rank.SetAway(false)
		c.Compute(rank, 0)
	}
}

// holdsUp reports whether the operation keeps its rank from going on, or from being over.
func (p *progress) holdsUp() bool {
	return p.state == awaited || p.state == freed && p.program.stream == nil
}

func (ps *programs) waits() (waits []wait) {
	for c := range ps.calls.all {
		if c.holdsUp() && c.Pending() {
			waits = append(waits, wait{c.place, &c.Request})
		}
	}
	for c := range ps.runs.all {
		if c.holdsUp() {
			waits = append(waits, wait{c.place, &c.run})
		}
	}
	return waits
}
