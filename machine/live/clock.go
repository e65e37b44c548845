package live

import (
	"runtime"
	"time"

	"weft/machine/internal/mesh"
	"weft/machine/units"
)

const (
	// A wait of up to longestSpin is shorter than the system's way to sleep and wake, so it spins. A program that polls
	// would then never rest, so after spinBudget awake it sleeps for at least shortestNap, and gives its core to whoever needs it.
	longestSpin = 10 * units.Microsecond
	spinBudget  = 50 * units.Microsecond
	shortestNap = 10 * units.Microsecond
	// pollEvery is how often a busy world looks at its desk. One that has just sent will probably wait there soon.
	pollEvery, pollInABurstEvery = 20 * units.Microsecond, 100 * units.Microsecond
	yieldEvery                   = 8 * units.Millisecond
)

// clock is a job as the pace.Clock of one world.
type clock struct {
	job                   *Job
	start                 time.Duration // on the burst's clock, so that one reading serves both
	base                  units.Time    // the world's time at start
	woke, polled, yielded units.Time
	// ringsAt is what the alarm was last set for, and ringsOn the desk whose alarm that was.
	ringsAt   units.Time
	ringsOn   *mesh.Desk
	lingering lingering
}

func newClock(j *Job, base units.Time) *clock {
	return &clock{job: j, start: j.burst.now(), base: base, lingering: lingering{crowded: crowded(j.mesh)}}
}

func (c *clock) Now() units.Time { return c.at(c.job.burst.now()) }

func (c *clock) at(reading time.Duration) units.Time {
	const longest = time.Duration(units.Never / units.Nanosecond)
	return c.base.Add(units.Time(min(reading-c.start, longest)) * units.Nanosecond)
}

func (c *clock) Wake() { c.job.inbound.wake() }

func (c *clock) Deliver() {
	j := c.job
	if desk := j.inbound.desk.Load(); desk != nil || j.burst.open {
		reading, pause := j.burst.now(), pollEvery
		if j.burst.endIfOld(reading); j.burst.open {
			pause = pollInABurstEvery
		}
		if desk != nil && c.at(reading)-c.polled > pause {
			desk.Poll()
			c.polled = c.Now()
		}
	}
	if j.inbound.filled.Load() {
		j.inbound.drain(j.act)
	}
	if j.failed.Load() {
		j.world.Fail(j.failure())
	}
}

// yieldNowAndThen keeps Go's monitor asleep. It takes a goroutine that has not yielded for 10 ms for a hog,
// even one that waits at a desk, and then wakes every 20 us to watch it.
func (c *clock) yieldNowAndThen() {
	if c.woke-c.yielded > yieldEvery {
		c.yielded = c.woke
		runtime.Gosched()
	}
}

func (c *clock) Wait(until units.Time, idle bool) {
	j, desk := c.job, c.job.inbound.desk.Load()
	j.burst.end(j.burst.now())
	if idle && j.probed && !j.outside {
		j.answerProbes()
	}
	if until != units.Never {
		now := c.Now()
		if until-now <= longestSpin && now-c.woke < spinBudget {
			for c.Now() < until && !j.inbound.filled.Load() {
			}
			return
		}
		// An alarm that is set for sooner is left alone, so a timeout on each of many short waits costs no call of the system.
		if until = max(until, now+shortestNap); c.ringsAt <= now || c.ringsAt > until || c.ringsOn != desk {
			c.ringsAt, c.ringsOn = until, desk
			if after := time.Duration((until-now)/units.Nanosecond + 1); desk != nil {
				desk.SetAlarm(after)
			} else {
				j.alarm.set(after)
			}
		}
	}
	if desk != nil {
		c.yieldNowAndThen()
		// Between a Caller's calls, the program needs the core.
		if j.outside || !c.linger(desk, until) {
			desk.Wait()
		}
	} else {
		<-j.inbound.signal
	}
	c.woke = c.Now()
	c.polled = c.woke
}
