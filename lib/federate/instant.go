package federate

import (
	"math"
	"strconv"

	"weft/lib/tm"
)

// instant is a logical time, or the moment just after it: later than the time
// and earlier than every greater one. It makes zero lookahead exact.
type instant struct {
	time  float64
	after bool
}

func forever() instant { return instant{math.Inf(1), true} }

func (a instant) less(b instant) bool {
	return a.time < b.time || a.time == b.time && !a.after && b.after
}

func (a instant) max(b instant) instant {
	if a.less(b) {
		return b
	}
	return a
}

// plus returns the earliest stamp of a federate at a, given its lookahead.
func (a instant) plus(lookahead instant) instant {
	switch sum := a.time + lookahead.time; {
	case math.IsInf(sum, 1):
		return forever()
	case sum == a.time:
		return a
	default:
		return instant{time: sum}
	}
}

func (a instant) String() string {
	if a.after && !math.IsInf(a.time, 1) {
		return "just after " + show(a.time)
	}
	return show(a.time)
}

func show(t float64) string {
	if math.IsInf(t, 1) {
		return "infinity"
	}
	return strconv.FormatFloat(t, 'g', -1, 64)
}

func instants() tm.Times[instant] {
	return tm.Times[instant]{Less: instant.less, Add: instant.plus, Infinity: forever(), Size: 9}
}
