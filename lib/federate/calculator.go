package federate

import (
	"cmp"
	"errors"

	"weft/lib/tm"
)

// Star is an Options.TM.Algorithm that only federates have. The first federate gathers the answers, which also follow
// the events. So a time step takes one round of at most two hops, even if its events are in transit.
const Star = "star"

// A calculator runs a view's rounds. It asks accepts of each that another federate begins, and gives each result to done.
type calculator interface {
	// start answers the oldest round that was deferred, or else begins one.
	start(minimum instant) error
	// sent notes an event that has the latest Tag, and has gone to these ranks of the circle.
	sent(stamp float64, ranks []int) error
	received(header eventHeader, from int) error
	Tag() tm.Tag
	Counters() tm.Counters
}

func withDefaults(o tm.Options) tm.Options {
	o.Fanout, o.Algorithm, o.MaxPending = cmp.Or(o.Fanout, 2), cmp.Or(o.Algorithm, tm.Tree), cmp.Or(o.MaxPending, 8)
	return o
}

func checkRounds(o tm.Options) error {
	if o.Algorithm == Star {
		if o.IgnoreTransients {
			return errors.New("the star algorithm cannot ignore transient messages, since its answers follow them")
		}
		o.Algorithm = tm.Butterfly // whose rules are the same
	}
	return o.Check()
}

// openCalculator opens the one that the options name. A few live federates open both, and their choice picks one.
func (v *view) openCalculator() (err error) {
	o := withDefaults(v.options.TM)
	if v.isLive() && len(v.circle.ranks) <= mostInAStar {
		if v.choice, err = newChoice(v); err != nil {
			return err
		}
		if o.Algorithm == Star {
			o.Algorithm = tm.Tree // like those that will follow it, so that the tables of handlers agree
		}
	} else if o.Algorithm == Star {
		v.clock, err = newStar(v)
		return err
	}
	if v.kit, err = tm.New(v.endpoint, instants(), o); err != nil {
		return err
	}
	done := tm.Done[instant](v.done)
	v.clock = kitRounds{v.kit, done}
	v.kit.OnStart(func(int) (instant, tm.Done[instant], bool) {
		if !v.accepts() {
			return instant{}, nil, false
		}
		return v.answer(), done, true
	})
	return nil
}

// kitRounds is TM-Kit as a calculator.
type kitRounds struct {
	*tm.Kit[instant]
	done tm.Done[instant]
}

func (k kitRounds) start(minimum instant) error {
	_, err := k.Start(minimum, k.done)
	return err
}

func (k kitRounds) sent(_ float64, ranks []int) error { return k.Sent(len(ranks)) }

func (k kitRounds) received(header eventHeader, _ int) error {
	return k.Received(instant{time: header.stamp}, header.tag)
}
