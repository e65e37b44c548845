package sim

import "fmt"

// Rank orders the events of one instant, lowest first. Equal ranks run in the order scheduled.
type Rank uint32

// At one instant hardware acts first, then processes, and timeouts expire last. So a message
// that arrives exactly at a deadline is received.
const (
	// MaxRank is the highest rank that hardware may use.
	MaxRank     Rank = 1<<rankBits - 3
	processRank      = MaxRank + 1
	timeoutRank      = MaxRank + 2

	rankBits     = 22
	sequenceBits = 64 - rankBits
)

// Handler is what an event calls. It runs outside every process and must not block.
type Handler interface{ Fire() }

// HandlerFunc makes a Handler of a function.
type HandlerFunc func()

// Fire calls f.
func (f HandlerFunc) Fire() { f() }

// Event is a callback that can be scheduled, moved and cancelled any number of times without
// allocating. A model embeds one for each thing that it can have pending. It must not be copied
// while pending.
type Event struct {
	at         Time
	key        uint64 // rank and sequence number; 0 when not pending
	handler    Handler
	rank       Rank
	background bool
}

// Init sets the event's rank and what it calls.
func (e *Event) Init(rank Rank, handler Handler) { e.rank, e.handler = rank, handler }

// Pending reports whether the event is scheduled.
func (e *Event) Pending() bool { return e.key != 0 }

// At is the instant for which the event was last scheduled.
func (e *Event) At() Time { return e.at }

// Schedule makes e fire at the given instant, moving it if it is already pending.
func (w *World) Schedule(e *Event, at Time) {
	if e.key != 0 || at < w.now || at == Never {
		w.scheduleWithCare(e, at)
		return
	}
	w.sequence++
	q, added := &w.queue, entry{at, uint64(e.rank)<<sequenceBits | w.sequence, e}
	e.at, e.key = at, added.key
	if q.pending++; at < q.horizon {
		q.push(added, w.now)
	} else if index := q.wheel.indexOf(at); q.wheel.hasRoom(index) {
		q.wheel.put(index, added) // the usual case calls nothing
	} else {
		q.wheel.push(added)
	}
}

func (w *World) scheduleWithCare(e *Event, at Time) {
	w.Cancel(e)
	if at == Never || at < 0 || at < w.now && w.clock == nil {
		w.refuseInstant(at)
	} else {
		w.Schedule(e, max(at, w.now)) // a real clock may have moved on since the caller read it
	}
}

func (w *World) refuseInstant(at Time) {
	if at == Never || at < 0 {
		w.Fail(fmt.Errorf("at %v: simulated time would pass the clock's range of 106 days", w.now))
	} else {
		w.Fail(fmt.Errorf("at %v: an event was scheduled in the past, for %v", w.now, at))
	}
}

// Cancel withdraws e if it is pending.
func (w *World) Cancel(e *Event) {
	if e.key != 0 {
		w.queue.remove(e)
	}
}

// After calls handler once, after delay, with rank 0. Calls due at one instant keep their order.
func (w *World) After(delay Time, handler Handler) {
	var once *oneShot
	if n := len(w.spareShots); n > 0 {
		once, w.spareShots = w.spareShots[n-1], w.spareShots[:n-1]
	} else {
		once = &oneShot{world: w}
		once.event.Init(0, once)
	}
	once.handler = handler
	w.Schedule(&once.event, w.Now().Add(delay))
}

type oneShot struct {
	event   Event
	world   *World
	handler Handler
}

func (o *oneShot) Fire() {
	handler := o.handler
	o.handler = nil
	o.world.spareShots = append(o.world.spareShots, o)
	handler.Fire()
}
