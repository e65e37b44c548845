package packet

import (
	"maps"
	"slices"

	"weft/machine/internal/carry"
	"weft/machine/units"
)

// blocking is a lane's account of the times that it had traffic, and no leave to send it.
type blocking struct {
	ended units.Time
	// cause is the next switch's output that its packets wait for, or nil if the link itself is to blame.
	// Following those leads to root, which is congested and not itself held up.
	root, cause *port
	since       units.Time
	// passesOn is the time until which back-pressure on this lane's inputs comes from its own root.
	passesOn units.Time
	// listed says that the watchdog knows of it, and stuck that only the end of a storm can free it.
	listed, stuck bool
}

// trouble is what has gone wrong at a port. Most have none.
type trouble struct {
	stalled units.Time
	// overflowed is the time that the packets which found no room would have taken.
	overflowed    units.Time
	causes, roots blames
	// pauses counts those that stopped the port.
	pauses, marks int64
	drops         []dropCount
}

// blames lists the ports that have held another up, in the order in which they first did.
type blames struct {
	list []blame
	// places finds them in a long list: in a long run, any port of the network may become a root.
	places map[*port]int
}

type blame struct {
	port *port
	time units.Time
}

type dropCount struct {
	why     loss
	packets int64
}

func (o *port) troubles() *trouble {
	if o.trouble == nil {
		o.trouble = new(trouble)
	}
	return o.trouble
}

func (t *trouble) countDrop(why loss) {
	i := slices.IndexFunc(t.drops, func(d dropCount) bool { return d.why == why })
	if i < 0 {
		i, t.drops = len(t.drops), append(t.drops, dropCount{why: why})
	}
	t.drops[i].packets++
}

func (b *blames) add(o *port, time units.Time) {
	const longList = 32
	if len(b.list) == longList && b.places == nil {
		b.places = map[*port]int{}
		for i, known := range b.list {
			b.places[known.port] = i
		}
	}
	i, known := b.places[o]
	if b.places == nil {
		i = slices.IndexFunc(b.list, func(b blame) bool { return b.port == o })
		known = i >= 0
	}
	if known {
		b.list[i].time += time
		return
	}
	if b.list = append(b.list, blame{o, time}); b.places != nil {
		b.places[o] = len(b.list) - 1
	}
}

func (b *blames) clone() blames { return blames{slices.Clone(b.list), maps.Clone(b.places)} }

func (l *lane) block(now units.Time) {
	o, b := l.port, &l.blocking
	if l.credited && l.returns.Len() > 0 && !l.inStorm() {
		o.engine.bringForward(&o.wake, l.returns.At(0).at)
	}
	if !l.blocked {
		l.blocked, b.since = true, now
		l.findCause(now)
		o.engine.watchdog.watch(l, now)
	}
}

func (l *lane) findCause(now units.Time) {
	b, next := &l.blocking, l.input.longest
	// If most credits are not held by packets that wait, they are on the cable.
	onCable := l.credited && 2*l.input.held < l.port.engine.SwitchBuffer-units.Size(blocks(l.port.engine.largest)*carry.Block)
	switch {
	case next == nil || l.inStorm() || onCable:
		b.cause, b.root = nil, l.port
	case next.blocked || now < next.blocking.passesOn:
		b.cause, b.root = next.port, next.blocking.root
	default:
		b.cause, b.root = next.port, next.port
	}
}

func (l *lane) unblock(now units.Time) {
	// A lane that is blocked for less than about one part in this many is a bottleneck in its own right.
	const share = 8
	if b := &l.blocking; l.blocked {
		l.blocked, b.stuck, b.ended, b.passesOn = false, false, now, now.Add(share*min(now-b.since, units.Second))
	}
}

// stall follows an arbitration that found nothing to send.
func (o *port) stall(now units.Time) {
	if o.stalledOn != nil && o.stalledOn.blocked {
		return
	}
	o.endStall(now)
	for i := 0; o.waiting > 0 && i < len(o.lanes); i++ {
		if l := o.lanes[i]; l.blocked {
			o.stalledOn, o.stalledSince = l, now
			o.tellStall(now)
			return
		}
	}
}

func (o *port) endStall(now units.Time) {
	if o.stalledOn != nil {
		o.recordStall(now)
	}
}

func (o *port) recordStall(now units.Time) {
	if now > o.stalledSince {
		o.troubles().addStall(&o.stalledOn.blocking, now-o.stalledSince)
		if o.engine.world.Watcher() != nil {
			o.reportStall(now)
		}
	}
	o.stalledOn = nil
	o.tellStall(now)
}

func (t *trouble) addStall(b *blocking, time units.Time) {
	t.stalled += time
	if t.roots.add(b.root, time); b.cause != nil {
		t.causes.add(b.cause, time)
	}
}

// troubleSoFar counts the present stall too, and changes nothing.
func (o *port) troubleSoFar() (t trouble) {
	if o.trouble != nil {
		t = *o.trouble
	}
	if now := o.engine.world.Now(); o.stalledOn != nil && now > o.stalledSince {
		t.causes, t.roots = t.causes.clone(), t.roots.clone()
		t.addStall(&o.stalledOn.blocking, now-o.stalledSince)
	}
	return t
}

// A victim is a pair of nodes whose packets were held up by a congested port that they did not cross.
type victim struct {
	victimKey
	packets int64
}

type victimKey struct {
	root     *port
	from, to int
}

type victims struct {
	list  []*victim // in order of first packet
	known map[victimKey]*victim
}

func (v *victims) count(c *connection, root *port) {
	if c.victim == nil || c.victim.root != root {
		key := victimKey{root, c.from, c.to}
		if c.victim = v.known[key]; c.victim == nil {
			if v.known == nil {
				v.known = map[victimKey]*victim{}
			}
			c.victim = &victim{victimKey: key}
			v.known[key], v.list = c.victim, append(v.list, c.victim)
		}
	}
	c.victim.packets++
}

// eagerness sums the picoseconds for which senders had new data, and those in which their own congestion control held it back.
type eagerness struct{ all, byRate, byWindow float64 }

// add counts a connection's time up to the end of the packet that it has just started.
func (e *eagerness) add(c *connection, end units.Time) {
	e.all += float64(max(end-c.eagerSince, 0))
	held := max(c.since-c.eagerSince, 0)
	if c.delay.restrained += held; c.paced {
		e.byRate += float64(held)
	} else {
		e.byWindow += float64(held)
	}
}
