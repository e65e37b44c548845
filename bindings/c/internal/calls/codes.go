package calls

import (
	"errors"
	"fmt"

	"weft/lib/federate"
	"weft/lib/mcast"
	"weft/lib/mxn"
	"weft/lib/tm"
	"weft/machine/live"
	"weft/machine/sim"
)

// code is one of the codes of weft.h, which a test holds these to.
type code int

const (
	ok code = iota
	invalid
	badHandle
	badState
	_ // WEFT_BUSY is found in C
	timedOut
	interrupted
	peerFailed
	stalled
	released
	evicted
	noMemory
	duplicate
	notFound
	full
	joinFailed
	internal
)

// failure is an error with its code. As a panic, it refuses an argument.
type failure struct {
	code code
	text string
}

func (f *failure) Error() string { return f.text }

func fail(c code, format string, values ...any) error {
	return &failure{c, fmt.Sprintf(format, values...)}
}

func refuse(c code, format string, values ...any) { panic(fail(c, format, values...)) }

var errInterrupted = fail(interrupted, "interrupted")

func codeOf(err error) code {
	if own, is := errors.AsType[*failure](err); is {
		return own.code
	}
	switch {
	case errors.As(err, new(*live.Failure)):
		return peerFailed
	case errors.As(err, new(*sim.Deadlock)), errors.As(err, new(*sim.LimitError)):
		return stalled
	}
	for _, known := range []struct {
		err  error
		code code
	}{
		{sim.ErrTimeout, timedOut},
		{mxn.ErrReleased, released},
		{federate.ErrEvicted, evicted},
		{mcast.ErrNoMemory, noMemory},
		{mcast.ErrDuplicateName, duplicate},
		{tm.ErrDuplicateName, duplicate},
		{mcast.ErrNoGroup, notFound},
		{tm.ErrNoChannel, notFound},
		{mcast.ErrGroupFull, full},
		{tm.ErrTooManyPending, full},
	} {
		if errors.Is(err, known.err) {
			return known.code
		}
	}
	return invalid
}

// countingFromOne is for an error about a layout or a schedule, whose numbers are not those that the host gave.
func countingFromOne[T any](made T, err error) (T, error) {
	if err != nil {
		err = fmt.Errorf("%w (this message counts ranks, axes, indices and ids from 1)", err)
	}
	return made, err
}
