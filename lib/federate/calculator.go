package federate

import (
	"cmp"
	"errors"

	"weft/lib/tm"
	"weft/machine/fabric"
)

// Star is an Options.TM.Algorithm that only federates have. The first federate gathers the answers, which also follow
// the events. So a time step takes one round of at most two hops, even if its events are in transit.
const Star = "star"

// mostInAStar is the most federates that use Star on a Live machine in place of the default tree. Among so
// few real programs, the wake-ups on the way up and down a tree cost more than the first one's extra messages.
const mostInAStar = 16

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

// openCalculator chooses by what all federates of the circle know alike.
func (v *view) openCalculator() (err error) {
	o := withDefaults(v.options.TM)
	_, live := v.node.Machine.(fabric.Live)
	if o.Algorithm == Star || live && o == withDefaults(tm.Options{}) && len(v.circle.ranks) <= mostInAStar {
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
