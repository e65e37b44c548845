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
	lookahead  instant // likewise
	outdated   int     // the transactions before this did not know of every subscription
}

// minimum is this federate's answer. With a topology, TM-Kit adds the lookahead.
func (v *view) minimum() instant {
	if v.options.TM.Topology {
		return v.timeline.earliest()
	}
	return v.timeline.promise()
}

func (v *view) mayAnswer() bool {
	// An eviction may have cut a result short, so that bounds differ. The first round after it makes them one again.
	regrouped := v.answers == 0 && v != v.views[0]
	return v.options.TM.Topology || regrouped || v.timeline.bound.less(v.minimum()) || v.timeline.bound == forever()
}

func (v *view) wantsRound() bool {
	if v.options.TM.Topology {
		return v.minimum() != v.reported || v.clock.Counters().Transient != v.transients || v.timeline.channelLookahead() != v.lookahead
	}
	return v.timeline.blocked()
}

func (v *view) answer() instant {
	v.open++
	v.answers++
	v.reported, v.transients = v.minimum(), v.clock.Counters().Transient
	v.lookahead = v.timeline.channelLookahead()
	for _, channel := range v.published {
		_ = channel.SetLookahead(v.lookahead) // it is never negative
	}
	return v.reported
}

// accepts says whether to answer a round that another federate has begun. If not, it is deferred.
func (v *view) accepts() bool {
	if v.deferred > 0 || !v.current() || !v.mayAnswer() {
		v.deferred++
		return false
	}
	return true
}

func (v *view) done(result tm.Bound[instant], transaction int) {
	v.open--
	if v.current() && transaction >= v.outdated && !result.Time.less(v.timeline.bound) {
		v.timeline.bound, v.held, v.holder = result.Time, result.Time, ""
		if result.Holder > 0 {
			v.holder = v.plan.names[v.circle.ranks[result.Holder-1]]
		}
	}
	v.review()
}

// review acts on whatever has changed.
func (v *view) review() {
	if !v.current() {
		return
	}
	for v.deferred > 0 && v.mayAnswer() {
		v.deferred--
		v.start()
	}
	if v.ready && v.open == 0 && v.deferred == 0 && v.wantsRound() {
		v.start()
	}
	if v.timeline.grantable() {
		v.waiter.WakeAll()
	}
}

func (v *view) start() {
	// TM-Kit refuses only a new transaction while others are open, and review never asks for that.
	if err := v.clock.start(v.answer()); err != nil {
		v.node.Machine.World().Fail(err)
	}
}
