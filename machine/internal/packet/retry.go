package packet

import (
	"container/heap"

	"weft/machine/internal/forward"
	"weft/machine/sim"
	"weft/machine/units"
)

// awaiting is what a connection waits for while a fault bars its way.
type awaiting uint8

const (
	nothing awaiting = iota
	// nextTimeout follows a retry that was sure to be lost. It stands for all that would have gone with it.
	nextTimeout
	// repair is for a connection that cannot send, or whose packets are held for good.
	repair
)

// retries holds the timers of connections that cannot get through. They run in the background, so that
// a transport retries for ever while anything else goes on, and a world with nothing else to do is deadlocked.
type retries struct {
	engine  *engine
	waiting retryHeap
	event   sim.Event
}

type retry struct {
	at         units.Time
	connection *connection
	serial     int
}

func (r retry) stale() bool { return r.connection.awaits == nothing || r.connection.retry != r.serial }

type retryHeap []retry

func (h retryHeap) Len() int           { return len(h) }
func (h retryHeap) Less(i, j int) bool { return h[i].at < h[j].at }
func (h retryHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *retryHeap) Push(r any)        { *h = append(*h, r.(retry)) }

func (h *retryHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (r *retries) init(e *engine) {
	r.engine = e
	r.event.Init(timerRank, r)
	e.world.Background(&r.event)
}

func (r *retries) add(c *connection, at units.Time) {
	c.retry++
	heap.Push(&r.waiting, retry{at, c, c.retry})
	r.arm()
}

func (r *retries) arm() {
	if len(r.waiting) > 0 && r.waiting[0].at != units.Never {
		r.engine.bringForward(&r.event, r.waiting[0].at)
	}
}

func (r *retries) Fire() {
	if len(r.waiting) > 0 && r.waiting[0].at <= r.engine.world.Now() {
		if first := heap.Pop(&r.waiting).(retry); !first.stale() {
			(*timeout)(first.connection).Fire()
		}
	}
	r.arm()
}

// review follows a change in the network. Each connection looks again: at once, or at its next timeout.
func (r *retries) review() {
	w, all := r.engine.world, r.waiting
	r.waiting = nil
	for _, entry := range all {
		switch c := entry.connection; {
		case entry.stale():
		case c.awaits == repair || entry.at == units.Never:
			c.awaits = nothing
			c.refresh(w.Now())
		default:
			w.Schedule(&c.timer, entry.at)
		}
	}
}

// tryWay reports whether a packet and its answer could get through. If not, the connection waits.
func (c *connection) tryWay(now units.Time) bool {
	barrier, why := c.obstacle()
	switch {
	case barrier == nil:
		c.suspect = false
		return true
	case why == "":
		c.awaits = repair
	default:
		c.awaits = nextTimeout
		barrier.drop(c.nextPacket(now), why)
	}
	return false
}

// obstacle returns a port that stops the connection, if one does. The loss is empty if packets are held there.
func (c *connection) obstacle() (*port, loss) {
	e := c.engine
	unacknowledged := min(units.Size(c.pushed-c.sender.Acked()), e.Payload())
	if barrier, why := c.out.obstacle(int32(e.Frame(unacknowledged, true))); barrier != nil {
		return barrier, why
	}
	if c.receiver.Delivered() == c.sender.Acked() { // the data can still arrive, though nobody will hear of it
		return nil, ""
	}
	return c.back.obstacle(int32(e.AckFrame(0)))
}

// obstacle searches the ways that a lone frame may take, and returns what stops the first if none is clear.
func (r *route) obstacle(frame int32) (barrier *port, why loss) {
	// A way counts as closed if noise lets fewer than this share of the frames through.
	const leastSurvival = 1e-3
	type place struct {
		lane  *lane
		state forward.State
	}
	seen := map[place]bool{}
	closed := func(o *port, reason loss) bool {
		if barrier == nil {
			barrier, why = o, reason
		}
		return false
	}
	var leads func(at place, survival float64) bool
	leads = func(at place, survival float64) bool {
		o := at.lane.port
		switch survival *= o.link.survival(frame); {
		case o.down:
			return closed(o, o.outage())
		case at.lane.blocking.stuck || at.lane.inStorm():
			return closed(o, "")
		case survival < leastSurvival:
			return closed(o, bitError)
		case !o.to.Switch:
			return true
		case seen[at]:
			return closed(o, noRoute)
		}
		seen[at] = true
		for _, hop := range cheapest(o.hops(r, at.state)) {
			if leads(place{o.to.laneOf(hop, int(at.lane.class)), hop.State}, survival) {
				return true
			}
		}
		return closed(o, noRoute)
	}
	if leads(place{lane: r.start}, 1) {
		return nil, ""
	}
	return barrier, why
}

// cheapest copies the hops that a switch chooses among when it has no queues.
func cheapest(hops []forward.Hop) (best []forward.Hop) {
	for _, hop := range hops {
		if best == nil || hop.Cost < best[0].Cost {
			best = []forward.Hop{hop}
		} else if hop.Cost == best[0].Cost {
			best = append(best, hop)
		}
	}
	return best
}
