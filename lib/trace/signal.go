package trace

import "weft/machine/probe"

// A signal is one quantity of a track.
type signal struct {
	track    probe.Track
	activity string
	kind     signalKind
	// row names the signal in place of the track, if it is set.
	row *row
}

type signalKind int

const (
	wire    signalKind = iota // high while its changes sum to more than 0
	counter                   // the sum of its changes
	level                     // its last change
)

func sentFrom(track probe.Track) signal  { return signal{track, "sent", counter, nil} }
func arrivedAt(track probe.Track) signal { return signal{track, "arrived", counter, nil} }

// An opening is what a level or a counter has come to, in the current world, when the window starts.
type opening struct {
	signal
	value int64
	done  bool  // it has been written
	shown int64 // a level's last value in the file, which may be from an earlier world
}

// openings keeps them in order of first use.
type openings struct {
	all      []*opening
	bySignal map[signal]*opening
}

func (o *openings) of(s signal) *opening {
	found := o.bySignal[s]
	if found == nil {
		found = &opening{signal: s}
		o.bySignal[s], o.all = found, append(o.all, found)
	}
	return found
}
