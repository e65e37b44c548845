package packet

import "weft/machine/internal/cache"

// In a large world the kernel calls Prefetch on the handlers of its next events, with step 0, 1 and so on while it
// returns true. Every step asks for what the event will read one pointer further on, and reads only what the steps
// before have asked for. A wrong guess costs only time, which TestPrefetchingChangesNothing guards.

type (
	oneLine  [cache.Line]byte
	twoLines [2 * cache.Line]byte
	// ownPart is a port up to its first lane, busyPart up to the end of that lane's queue, and wholePart up to the end of the lane.
	ownPart   [3 * cache.Line]byte
	busyPart  [5 * cache.Line]byte
	wholePart [7 * cache.Line]byte
)

// fetch asks for what a packet touches at an output, and if whole also for the first lane's credits and sources.
func (o *port) fetch(whole bool) {
	if whole {
		cache.FetchAs[wholePart](o)
	} else {
		cache.FetchAs[busyPart](o)
	}
}

func (l *lane) fetchReturns() {
	if l.returns.Len() > 0 {
		cache.Fetch(l.returns.At(0))
	}
}

// fetchBehind asks for a packet's route and the input that holds it, in three steps if that has credits.
func (p *packet) fetchBehind(step int) (more bool) {
	switch in := p.came; {
	case step == 0:
		cache.FetchAs[twoLines](p.route)
		cache.FetchAs[oneLine](in)
		return true
	case in == nil || !in.credited:
		return false
	case step == 1:
		cache.Fetch(in)
		cache.FetchAs[ownPart](in.port)
		return true
	default:
		in.fetchReturns()
		return false
	}
}

func (p *packet) Prefetch(step int) bool {
	switch {
	case p.route == nil:
		return false
	case p.last:
		return p.prefetchDelivery(step)
	case step == 0:
		cache.FetchAs[oneLine](p.route)
		cache.FetchAs[oneLine](p.came)
		return true
	}
	id, known := p.ahead()
	if p.fetchBehind(step); !known {
		return false
	}
	e := p.route.engine
	o := e.portOf(id)
	if step == 1 {
		o.fetch(e.credited)
		return e.credited
	}
	o.only.fetchReturns()
	return false
}

func (p *packet) prefetchDelivery(step int) bool {
	if step == 0 {
		cache.FetchAs[oneLine](p.route)
		return true
	}
	c := p.route.connection
	switch {
	case c == nil:
		return false
	case step == 1 && p.kind == data:
		cache.FetchRange(&c.engine, &c.pushed)
		return true
	case step == 1:
		cache.Fetch(c)
		return true
	case p.kind == data:
		c.receiver.Prefetch()
	case p.kind == ack:
		cache.Fetch(&p.more.ack)
		fallthrough
	default:
		c.sender.Prefetch()
	}
	if c.messages.Len() > 0 {
		cache.Fetch(c.messages.At(0))
	}
	return false
}

func (w *wakeUp) Prefetch(step int) bool {
	o := (*port)(w)
	e, l := o.engine, &o.only
	if !o.fromHost {
		e.ledger.Prefetch(o.hop(), step)
	}
	switch {
	case step == 0:
		o.fetch(e.credited || o.fromHost)
		return true
	case l.packets == 0:
		return o.fromHost && l.prefetchSource(step)
	case l.queue.head != nil:
	case step == 1:
		cache.Fetch(l.inputs.head)
		l.fetchReturns()
		return true
	default:
		step--
	}
	if step == 1 {
		cache.Fetch(l.first())
		cache.Fetch(&o.from.memory)
		return true
	}
	return l.first().fetchBehind(step-2) && e.credited
}

func (l *lane) prefetchSource(step int) bool {
	if l.sources.Len() == 0 {
		return false
	}
	if step == 1 {
		cache.Fetch(l.sources.At(0))
		if l.credited {
			l.fetchReturns()
		}
		return true
	}
	c, ok := (*l.sources.At(0)).(*connection)
	return ok && (*paceEnd)(c).Prefetch(step-2)
}

func (p *paceEnd) Prefetch(step int) bool {
	if step == 0 {
		cache.FetchRange(&p.first, &p.receiver)
	} else {
		p.sender.Prefetch()
	}
	return step == 0
}
