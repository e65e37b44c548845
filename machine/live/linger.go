package live

import (
	"weft/machine/internal/mesh"
	"weft/machine/units"
)

const (
	// lingerFor is how long a world looks for a message before it sleeps. To be woken costs several times a look.
	lingerFor = 50 * units.Microsecond
	// mostSkipped bounds the waits that go straight to sleep, after looks that found nothing.
	mostSkipped = 1023
)

// lingering decides which waits begin by looking. That pays only while answers come soon, and from another core.
type lingering struct {
	crowded       bool
	skip, backoff int
}

func (l *lingering) due() bool {
	if l.skip > 0 {
		l.skip--
		return false
	}
	return !l.crowded
}

func (l *lingering) learn(found bool) {
	if found {
		l.backoff /= 2
	} else {
		l.backoff = min(2*l.backoff+1, mostSkipped)
		l.skip = l.backoff
	}
}

// linger looks at the desk for a moment, unless the wait is as short as that, and reports whether it did.
// The wait must then end even if nothing has come, because a look may have taken the alarm's only ring.
func (c *clock) linger(desk *mesh.Desk, until units.Time) (looked bool) {
	if !c.lingering.due() {
		return false
	}
	end := c.Now() + lingerFor
	if until <= end {
		return false
	}
	found := false
	for !found && c.Now() < end {
		desk.Poll()
		found = c.job.inbound.filled.Load()
	}
	c.lingering.learn(found)
	return true
}
