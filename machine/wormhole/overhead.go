package wormhole

import (
	"math"
	"slices"

	"weft/machine/units"
)

const (
	// A wire that has been idle for this many times its debt owes nothing.
	forgiveAfter = 32
	// A debt of more FCTs than this comes from long packets, whose latency would read low
	// if it were dropped, so it lasts longer.
	largeDebt, forgiveLargeAfter = 64, 512
	// A run of tokens is stretched by at most one part in this many.
	maxStretch = 8
	// A packet is planned again when this many FCTs have been added to its time on the wire.
	// On the slower wire of a link they matter more, and a few are enough.
	replanAfter, replanSlowerAfter = 1024, 2
)

// overhead is what slows a wire below its token rate: the FCTs that it carries
// for the other direction, a credit round trip longer than the buffer, and the
// fraction of a picosecond in a token's time. Each is spread evenly over a run
// of tokens.
//
// FCTs that are known when a run is planned stretch that run. Those learnt of
// later become a debt for the next run, so a full wire pays for every one.
type overhead struct {
	busyUntil, debt units.Time
	// The known FCTs take this share of the wire's time from dueFrom to dueUntil.
	share             float64
	dueFrom, dueUntil units.Time
	told              int64 // the other direction's credit has been counted up to this token
	replanning        bool
	slower            bool // than the other wire, so that FCTs take much of it
}

// unevenness is the rarer part of a wire's overhead.
type unevenness struct {
	carry      float64    // the fractions of a picosecond so far
	windowFree units.Time // when a sender that pauses will have caught up
}

// take removes the FCTs due before the given time, and returns how long they take.
func (o *overhead) take(before units.Time) units.Time {
	from := o.dueFrom
	o.dueFrom = max(from, min(before, o.dueUntil))
	return o.within(o.dueFrom - from)
}

// within is how long the FCTs take that fall due in a span of time.
func (o *overhead) within(span units.Time) units.Time {
	return units.Time(float64(o.share*float64(span)) + 0.5)
}

// owe tells a wire that it must carry the FCTs for the other's tokens from first to limit, one every step.
func (c *channel) owe(first, limit int64, from, step, now, each units.Time) {
	if first < c.told {
		if limit <= c.told {
			return
		}
		first, from = c.told, from+units.Time(uint64(c.told-first)/block)*step
	}
	count := units.Time(uint64(limit-first) / block)
	until := from + count*max(step, each)
	c.told = limit
	c.debt += c.take(c.busyUntil)
	next := max(c.dueFrom, now)
	unpaid := c.dueUntil - next
	if later := max(until, c.dueUntil); unpaid > 0 {
		from, until = next, later
	}
	left := c.within(max(unpaid, 0))
	c.share, c.dueFrom, c.dueUntil = float64(left+count*each)/float64(until-from), from, until
	tolerated := replanAfter * each
	if c.slower {
		tolerated = replanSlowerAfter * each
	}
	if c.busyUntil-now > tolerated && !c.replanning {
		if c.debt += c.take(c.busyUntil); c.debt > tolerated {
			c.replanning = true
			c.world.After(0, (*replanning)(c))
		}
	}
}

// replanning is a channel whose packet is too long to leave its debt to the next.
type replanning channel

func (r *replanning) Fire() {
	c := (*channel)(r)
	line := c.worms()
	if c.slower || slices.ContainsFunc(line, func(h *hop) bool { return !h.sink && h.channel.latency > 0 }) {
		line.delay(c.now())
	} else { // little is in flight, and this is rare
		line.rewind(c.now())
		line.replay()
	}
	c.replanning = false
}

// pace is the time for each of count tokens that start at the given time. Only the data tokens among them can be stretched.
func (c *channel) pace(start units.Time, count, dataTokens int64, newPacket bool) units.Time {
	t, data := c.channelType, units.Time(dataTokens)
	owed := c.debt + c.take(c.busyUntil)
	if newPacket {
		owed = min(owed, replanAfter*t.end)
	}
	idle := uint64(max(0, start-c.busyUntil))
	forgiven := idle / forgiveAfter
	if owed > largeDebt*t.end {
		forgiven = idle / forgiveLargeAfter
	}
	c.dueFrom = max(c.dueFrom, start)
	owed = max(0, owed-units.Time(forgiven)) + c.take(start+data*t.token)
	if c.slower || t.uneven {
		return c.unevenPace(start, count, data, owed)
	}
	return c.spread(owed, data)
}

// spread shares what is owed among data tokens, and returns the time for each. What they cannot take is a debt.
func (c *channel) spread(owed, data units.Time) units.Time {
	stretch := units.Time(uint32(owed) / uint32(max(data, 1)))
	if owed > math.MaxUint32 {
		stretch = units.Time(float64(owed) / float64(max(data, 1)))
	}
	stretch = min(stretch, c.mostStretch)
	c.debt = owed - stretch*data
	return c.token + stretch
}

// unevenPace is the rest of pace for a wire that is slower than the other, or has a fraction or a pause.
func (c *channel) unevenPace(start units.Time, count int64, data, owed units.Time) units.Time {
	for more := owed; c.slower && more > c.end/2; owed += more {
		more = c.take(start + data*c.token + min(owed, data*c.mostStretch)) // those that fall due among the FCTs
	}
	if c.uneven {
		var whole float64
		whole, c.carry = math.Modf(c.carry + float64(float64(data)*c.fraction))
		owed += units.Time(whole)
	}
	pace := c.spread(owed, data)
	if c.pause > 0 {
		c.windowFree = max(c.windowFree, start) + units.Time(count)*c.sustained
		pace = max(pace, (c.windowFree-c.pause-start)/units.Time(count))
	}
	return pace
}
