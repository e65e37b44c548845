package wormhole

import "weft/machine/units"

const (
	// A wire that has been idle for this many times its debt owes nothing.
	forgiveAfter = 32
	// A run of tokens is stretched by at most one part in this many.
	maxStretch = 8
	// A packet is planned again when this many FCTs have been added to its time on the wire.
	replanAfter = 256
)

// overhead is what slows a wire below its token rate: the FCTs that it carries
// for the other direction, a credit round trip longer than the buffer, and the
// fraction of a picosecond in a token's time. Each is spread evenly over a run
// of tokens.
//
// FCTs that are known when a run is planned stretch that run. Those learnt of
// later become a debt for the next run, so a full wire pays for every one.
type overhead struct {
	busyUntil units.Time
	debt      float64 // in picoseconds
	// due is the time that known FCTs will take, between dueFrom and dueUntil.
	due               float64
	dueFrom, dueUntil units.Time
	told              int64 // the other direction's credit has been counted up to this token
	replanning        bool

	fraction float64
	// On a long cable the sender stops for pause after each buffer's worth, and so
	// averages a token every sustained. windowFree is when it will have caught up.
	pause, sustained, windowFree units.Time
}

func (o *overhead) forget() { o.debt, o.due, o.windowFree = 0, 0, 0 }

// take removes the FCTs due before the given time, and returns how long they take.
func (o *overhead) take(before units.Time) float64 {
	if o.due == 0 || before <= o.dueFrom {
		return 0
	}
	share := o.due
	if before < o.dueUntil {
		share = float64(share * (float64(before-o.dueFrom) / float64(o.dueUntil-o.dueFrom)))
	}
	o.due, o.dueFrom = o.due-share, before
	return share
}

// owe tells a wire of FCTs that it must carry.
func (c *channel) owe(fcts *credit) {
	if fcts.limit <= c.told || c.net.freeCredit {
		return
	}
	first := max(fcts.first, c.told)
	count := units.Time(uint64(fcts.limit-first) / block)
	from := fcts.time(first)
	until := from + count*max(fcts.step, c.end)
	c.told = fcts.limit
	if c.due > 0 {
		c.debt += c.take(c.busyUntil)
		c.take(c.now())
	}
	if c.due == 0 {
		c.dueFrom, c.dueUntil = from, until
	}
	c.due, c.dueUntil = c.due+float64(count*c.end), max(c.dueUntil, until)
	if c.busyUntil-c.now() > replanAfter*block*c.token && !c.replanning {
		if c.debt += c.take(c.busyUntil); c.debt > float64(replanAfter*c.end) {
			c.replanning = true
			c.net.world.After(0, (*replanning)(c))
		}
	}
}

// replanning is a channel whose packet is too long to leave its debt to the next.
type replanning channel

func (r *replanning) Fire() {
	c := (*channel)(r)
	c.rewind().replay()
	c.replanning = false
}

// pace is the time for each of a hop's next count tokens. Only data tokens can be stretched.
func (c *channel) pace(h *hop, count int64) units.Time {
	pace, start, data := c.token, max(h.ready, c.now()), units.Time(min(count, h.length-1-h.planned))
	if data > 0 && (c.due > 0 || c.debt > 0 || c.fraction > 0) {
		owed := c.debt + c.take(c.busyUntil)
		if h.planned == 0 {
			owed = min(owed, float64(replanAfter*c.end))
		}
		owed = max(0, owed-float64(float64(max(0, start-c.busyUntil))/forgiveAfter))
		c.take(start)
		owed += c.take(start+data*pace) + float64(float64(data)*c.fraction)
		stretch := min(units.Time(owed/float64(data)), pace/maxStretch)
		pace, c.debt = pace+stretch, owed-float64(stretch*data)
	}
	if c.pause > 0 {
		c.windowFree = max(c.windowFree, start) + units.Time(count)*c.sustained
		pace = max(pace, (c.windowFree-c.pause-start)/units.Time(count))
	}
	return pace
}
