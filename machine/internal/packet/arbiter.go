package packet

import "weft/machine/units"

// A share is one class's standing at a port, in start-time fair queueing: of the classes of the highest priority
// that can send, the one with the least start goes next, and its start grows by the packet's time over its weight.
type share struct {
	start float64
	// floor is the start of the last packet of the same priority. A class that was silent begins there, with nothing saved up.
	floor float64
	// turn is the class's lane that goes first.
	turn int
}

// arbitrate returns the lane that sends next, or nil.
func (o *port) arbitrate(now units.Time) *lane {
	if !o.severalLanes {
		if o.only.ready(now) {
			return &o.only
		}
		return nil
	}
	classes := o.engine.Classes
	var best *lane
	for class := range classes {
		if l := o.readyLane(class, now); l != nil && (best == nil || o.precedes(class, int(best.class))) {
			best = l
		}
	}
	return best
}

func (o *port) precedes(a, b int) bool {
	if classes := o.engine.Classes; classes[a].Priority != classes[b].Priority {
		return classes[a].Priority > classes[b].Priority
	}
	return max(o.shares[a].start, o.shares[a].floor) < max(o.shares[b].start, o.shares[b].floor)
}

// readyLane takes a class's lanes in turn. It asks them all, so that each knows whether it is blocked.
func (o *port) readyLane(class int, now units.Time) (found *lane) {
	e := o.engine
	for i := range e.lanesEach {
		if l := o.lane((o.shares[class].turn+i)%e.lanesEach, class); l.ready(now) && found == nil {
			found = l
		}
	}
	return found
}

// charge counts the time that a lane has taken against its class.
func (o *port) charge(l *lane, time units.Time) {
	classes, s := o.engine.Classes, &o.shares[l.class]
	start := max(s.start, s.floor)
	for class := range classes {
		if classes[class].Priority == classes[l.class].Priority {
			o.shares[class].floor = start
		}
	}
	s.start, s.turn = start+float64(time)/float64(classes[l.class].Weight), int(l.number)+1
}
