package transport

import (
	"math"

	"weft/machine/units"
)

// A Controller is the user's own congestion control, for one connection. Each method may change the Control's
// Window, Rate and Timer, which take effect when it returns.
type Controller interface {
	// Start is called before the first packet.
	Start(c *Control)
	// Ack tells of bytes that are newly acknowledged, and the round trip of the last of them.
	Ack(c *Control, bytes units.Size, rtt units.Time)
	// Mark tells of an acknowledgement that echoes a mark. It comes before that one's Ack.
	Mark(c *Control)
	// Loss tells of a loss, once for each recovery.
	Loss(c *Control, timeout bool)
	Timer(c *Control)
}

// Control is what a Controller sees and sets.
type Control struct {
	Path
	Now units.Time
	// InFlight counts the bytes that are sent and not acknowledged.
	InFlight units.Size
	// Window bounds InFlight, though one packet may always be out. Zero is no bound, and less is one packet.
	Window units.Size
	// Rate paces the packets, headers included. Zero and NaN are the line rate, and the least is 1 kbit/s.
	Rate units.Rate
	// Timer, if above zero, is the time between calls of Timer while data is unacknowledged or waits for its
	// pace. The least is 1 us.
	Timer units.Time
}

const (
	leastOwnRate  = units.MbitPerSecond / 1000
	leastOwnTimer = units.Microsecond
)

// own runs a Controller for a sender of either protocol.
type own struct {
	controller Controller
	control    Control
	path       Path // the Controller can write to the Control's copy
	started    bool
	timedOut   bool // no segment has left since a timeout

	now      units.Time // of the last call
	lastSent units.Time
	lastWire units.Size
	lastTick units.Time
}

func newOwn(c *Config, path Path) *own {
	if c.Algorithm != Own {
		return nil
	}
	return &own{controller: c.NewController(), path: path}
}

// at prepares the Control for a call.
func (o *own) at(now units.Time, inFlight int64) *Control {
	o.now, o.control.Path, o.control.Now, o.control.InFlight = now, o.path, now, units.Size(inFlight)
	return &o.control
}

// settle makes sense of what a call has set.
func (o *own) settle() {
	c := &o.control
	if c.Window < 0 {
		c.Window = o.path.Payload
	}
	switch {
	case math.IsNaN(float64(c.Rate)) || c.Rate > o.path.LineRate:
		c.Rate = o.path.LineRate
	case c.Rate != 0 && c.Rate < leastOwnRate:
		c.Rate = leastOwnRate
	}
	if c.Timer <= 0 {
		c.Timer, o.lastTick = 0, units.Never
		return
	}
	c.Timer, o.lastTick = max(c.Timer, leastOwnTimer), min(o.lastTick, o.now)
}

// wake is for a message that finds the connection idle.
func (o *own) wake(now units.Time) {
	control := o.at(now, 0)
	o.lastTick = units.Never
	if !o.started {
		o.started = true
		o.controller.Start(control)
	}
	o.settle()
}

func (o *own) sent(now units.Time, size int32) {
	o.lastSent, o.lastWire, o.timedOut = now, units.Size(size)+o.path.Overhead, false
	o.now = now
}

func (o *own) acknowledged(now units.Time, ack *Ack, bytes, inFlight int64) {
	o.now = now
	if ack.Marked {
		o.controller.Mark(o.at(now, inFlight))
		o.settle()
	}
	if bytes > 0 {
		o.controller.Ack(o.at(now, inFlight), units.Size(bytes), now-ack.Echo)
		o.settle()
	}
}

func (o *own) lost(now units.Time, inFlight int64, timeout bool) {
	o.timedOut = o.timedOut || timeout
	o.controller.Loss(o.at(now, inFlight), timeout)
	o.settle()
}

func (o *own) fits(inFlight, size int64) bool {
	return o.control.Window == 0 || inFlight == 0 || inFlight+size <= int64(o.control.Window)
}

// readyAt counts from when the last segment really left, so a sender that is held back earns no credit.
func (o *own) readyAt() units.Time {
	if rate := o.control.Rate; rate != 0 && rate < o.path.LineRate {
		return o.lastSent.Add(rate.TimeFor(o.lastWire))
	}
	return 0
}

// deadline is when the Controller's timer is due. It stands still while only the interface holds the sender back.
func (o *own) deadline(awaitsAck, hasMore bool) units.Time {
	if o.control.Timer == 0 || o.timedOut {
		return units.Never
	}
	due := max(o.lastTick.Add(o.control.Timer), o.now)
	if awaitsAck || hasMore && due < o.readyAt() {
		return due
	}
	return units.Never
}

func (o *own) tick(now units.Time, inFlight int64) {
	o.lastTick = now
	o.controller.Timer(o.at(now, inFlight))
	o.settle()
}
