package fluid

import (
	"math"

	"weft/machine/units"
)

// A window is TCP's, in slow start. The sender goes in rounds: it sends a window, waits for what is left of a
// round trip, and may then send twice as much. Once the window would fill the route it no longer matters.
type window struct {
	size, used      float64 // in bytes on the wire, as if all segments were full
	roundEnds, last units.Time
	// If the round before was full, its acknowledgements come from roundBegan until acksEnd, and pace this one.
	roundBegan, acksEnd units.Time
}

func (w *window) sent(bytes float64, now units.Time) { w.used, w.last = w.used+bytes, now }

func (e *engine) initialWindow() float64 {
	return float64(e.Transport.TCP.InitialWindow) * e.fullPacket()
}

// allowed says how many of some bytes may flow at once, or else when to ask again. It sets the flow's cap.
func (c *connection) allowed(bytes float64) (float64, units.Time) {
	if c.engine.Transport.TCP == nil {
		return bytes, 0
	}
	counted := bytes * c.train.weight
	fits, wait := c.fits(counted)
	if c.flow.Cap /= c.train.weight; fits == counted {
		return bytes, wait
	}
	return fits / c.train.weight, wait
}

// fits is the same in the window's bytes.
func (c *connection) fits(bytes float64) (float64, units.Time) {
	e, w, tcp := c.engine, &c.window, c.engine.Transport.TCP
	now, trip, full := e.world.Now(), c.trip, e.fullPacket()
	initial, most := e.initialWindow(), float64(tcp.ReceiveWindow)/float64(e.Payload())*full
	if e.lanes[c.route.Parts[0].Hop].opposite().Flows() > 0 { // acknowledgements wait for the packets in front
		trip += full / c.route.speed
	}
	if c.route.survival < 1 { // the square-root law of Mathis et al. (1997)
		most = min(most, full*max(1, math.Sqrt(1.5/(1-c.route.survival))))
	}
	if now >= w.roundEnds {
		if w.roundBegan, w.acksEnd = w.roundEnds, 0; w.used > max(w.size-1, 0) {
			w.acksEnd = w.last.Add(seconds(trip - full/c.route.speed))
		}
		w.size, w.used, w.roundEnds = max(w.size, 2*min(w.used, w.size), initial), 0, now.Add(seconds(trip))
		if timeouts := (now - w.last) / tcp.MinRTO; tcp.RestartAfterIdle && timeouts > 0 {
			w.size = max(math.Ldexp(w.size, -int(min(timeouts, 60))), initial)
		}
	}
	c.flow.Cap, w.size = 0, min(w.size, most)
	switch room := w.size - w.used; {
	case w.size >= trip*c.route.speed:
		return bytes, 0
	case room < 1:
		return 0, w.roundEnds
	case w.size < most || bytes < 2*most:
		bytes = min(bytes, room)
		if soonest := (w.roundBegan - now).Seconds() + float64((w.acksEnd-w.roundBegan).Seconds()*(w.used+bytes)/w.size); w.acksEnd > now && soonest > bytes/c.route.speed {
			c.flow.Cap = bytes / soonest
		}
		return bytes, 0
	}
	// The window has stopped growing, so all its whole rounds can be one flow.
	if c.route.survival == 1 && !e.notes.told[smallWindow] {
		e.notes.add(smallWindow, "TCP's receive_window of %v limits the flow from %s, so any queue on its way would slow it further", tcp.ReceiveWindow, e.pairName(c.from, c.to))
	}
	if c.flow.Cap = most / trip; bytes > 1<<59 {
		return bytes, 0
	}
	return math.Floor(bytes/most-1) * most, 0
}
