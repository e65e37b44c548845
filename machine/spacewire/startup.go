package spacewire

import "weft/machine/units"

// A link starts at 10 Mbit/s, whatever rate it then runs at.
const (
	startBit = 100 * units.Nanosecond
	nullTime = 8 * startBit
	fctTime  = 4 * startBit
)

// startup is the state machine of the end of a link that is last to see an error.
// The other end is ready for it, since the silence is far longer than their distance in time.
// A cut link goes round the first states for ever, so they are worked out and cost no events.
type startup struct {
	disconnect units.Time
	silence    units.Time // a third of it is ErrorReset, and the rest ErrorWait
}

// wait is the length of ErrorWait, and the longest that Started lasts.
func (s startup) wait() units.Time { return s.silence - s.silence/3 }

// cycle is the length of one attempt that hears no NULL.
func (s startup) cycle() units.Time { return s.silence + max(s.wait(), nullTime) }

// RunsAt is the end of the first FCT after the first whole NULL to cross the mended cable.
func (s startup) RunsAt(down, mended units.Time) units.Time {
	reset := down + s.disconnect
	elapsed := max(0, mended-reset)
	attempt := reset + elapsed/s.cycle()*s.cycle()
	nullsMissed := (max(0, elapsed%s.cycle()-s.silence) + nullTime - 1) / nullTime
	heard := s.silence + (nullsMissed+1)*nullTime
	if heard > s.cycle() {
		heard = s.cycle() + s.silence + nullTime
	}
	return attempt.Add(heard + fctTime)
}

// State names the standard's state. Ready takes no time, since every link is set to start.
func (s startup) State(down, mended, now units.Time) string {
	if mended != units.Never && now >= s.RunsAt(down, mended)-fctTime {
		return "connecting"
	}
	switch phase := max(0, now-down-s.disconnect) % s.cycle(); {
	case phase < s.silence-s.wait():
		return "error_reset"
	case phase < s.silence:
		return "error_wait"
	}
	return "started"
}
