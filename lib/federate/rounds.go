package federate

import "weft/lib/tm"

// rounds decides when a federate starts and answers LBTS transactions. The rules
// let a round happen only if it can change something, so a federation that is
// stuck falls silent and is reported as a deadlock.
//
// With one global bound, a blocked federate starts a round, and whoever holds
// the bound defers until its promise has risen. With a topology, a deferral
// would stop federates that the holder cannot reach. So there everyone answers
// at once, and a round is started by whoever has news.
type rounds struct {
	deferred   int
	open       int // answered and not finished
	answers    int
	reported   instant // in the last answer
	transients int     // the count at the last answer
	last       tm.Bound[instant]
}

// minimum is this federate's answer. With a topology, TM-Kit adds the lookahead.
func (f *Federate) minimum() instant {
	if f.options.TM.Topology {
		return f.timeline.earliest()
	}
	return f.timeline.promise()
}

func (f *Federate) mayAnswer() bool {
	return f.options.TM.Topology || f.timeline.bound.less(f.minimum()) || f.timeline.bound == forever()
}

func (f *Federate) wantsRound() bool {
	if f.options.TM.Topology {
		return f.joined && (f.minimum() != f.reported || f.clock.Counters().Transient != f.transients)
	}
	return f.timeline.blocked()
}

func (f *Federate) answer() instant {
	f.open++
	f.answers++
	f.reported, f.transients = f.minimum(), f.clock.Counters().Transient
	return f.reported
}

func (f *Federate) started(int) (instant, tm.Done[instant], bool) {
	if f.deferred > 0 || !f.mayAnswer() {
		f.deferred++
		return instant{}, nil, false
	}
	return f.answer(), f.done, true
}

func (f *Federate) done(result tm.Bound[instant], _ int) {
	f.open--
	if !result.Time.less(f.timeline.bound) {
		f.timeline.bound, f.last = result.Time, result
	}
	f.review()
}

// review acts on whatever has changed.
func (f *Federate) review() {
	for f.deferred > 0 && f.mayAnswer() {
		f.deferred--
		f.start()
	}
	if f.open == 0 && f.deferred == 0 && f.wantsRound() {
		f.start()
	}
	if f.timeline.grantable() {
		f.waiter.WakeAll()
	}
}

func (f *Federate) start() {
	// Start refuses only a new transaction while others are open, and review never asks for that.
	if _, err := f.clock.Start(f.answer(), f.done); err != nil {
		f.node.Machine.World().Fail(err)
	}
}
