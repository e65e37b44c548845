package federate

import (
	"errors"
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

func (a instant) min(b instant) instant {
	if b.less(a) {
		return b
	}
	return a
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
	return tm.Times[instant]{Less: instant.less, Add: instant.plus, Infinity: forever(), Size: instantSize, Encode: encodeInstant, Decode: decodeInstant}
}

// On the wire, an instant is its time and then a byte for after.
const instantSize = 9

func encodeInstant(a instant) (string, error) {
	time, err := tm.Float64().Encode(a.time)
	if a.after {
		return time + "\x01", err
	}
	return time + "\x00", err
}

func decodeInstant(bytes string) (instant, error) {
	if len(bytes) != instantSize || bytes[instantSize-1] > 1 {
		return instant{}, errors.New("it is not a federate's")
	}
	time, err := tm.Float64().Decode(bytes[:instantSize-1])
	return instant{time, bytes[instantSize-1] == 1}, err
}
