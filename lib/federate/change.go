package federate

import (
	"cmp"
	"fmt"

	"weft/machine/sim"
	"weft/machine/units"
)

// Lookahead returns the lookahead in force: an event may be stamped Now plus this. See SetLookahead.
func (f *Federate) Lookahead() float64 { return f.timeline.leastDelay() }

// SetLookahead changes the lookahead. A greater one holds at once. With a lesser one, as in HLA, the earliest stamp
// stays where it is, because others may have relied on it, until the federate's time plus the new lookahead passes it.
func (f *Federate) SetLookahead(p *sim.Process, lookahead float64) error {
	err := f.change(p, call{Kind: callLookahead, Time: lookahead}, checkLookahead(lookahead), func() error {
		f.timeline.setLookahead(lookahead)
		f.view().review()
		return nil
	})
	if err == nil && !f.leads() {
		f.timeline.setLookahead(lookahead)
	}
	return err
}

// Subscribe adds a topic, which then exists. The federate gets every event that is sent on it after the call
// returns, and may get earlier ones, but none stamped in its past, which a topology would otherwise allow.
func (f *Federate) Subscribe(p *sim.Process, topic string) error {
	return f.change(p, call{Kind: callSubscribe, Topic: topic}, checkTopics(topic), func() error {
		_, err := f.inView(p, func(v *view) error { return v.subscribe(p, topic, sim.Never) })
		return err
	})
}

// Unsubscribe drops a topic, with its events that have arrived or are on their way.
func (f *Federate) Unsubscribe(p *sim.Process, topic string) error {
	return f.change(p, call{Kind: callUnsubscribe, Topic: topic}, nil, func() error {
		if _, wanted := f.topics[topic]; !wanted {
			return fmt.Errorf("the federate does not subscribe to %q, only to %q", topic, f.subscriptions())
		}
		_, err := f.inView(p, func(v *view) error { return v.unsubscribe(p, topic) })
		return err
	})
}

// change makes a call that is allowed only between a grant and the next request, unless its arguments are invalid.
func (f *Federate) change(p *sim.Process, c call, invalid error, act func() error) error {
	if err := f.enter(p); err != nil {
		return err
	}
	defer f.leave()
	if err := cmp.Or(invalid, f.timeline.mayAct("change the lookahead or a subscription")); err != nil {
		return err
	}
	_, err := f.together(p, c, sim.Never, func() (answer, error) { return answer{}, act() })
	return err
}

func (v *view) subscribe(p *sim.Process, topic string, deadline units.Time) error {
	if _, done := v.subscribed[topic]; done {
		return nil
	}
	group, channel, err := v.openTopic(p, topic, deadline)
	if err != nil {
		return err
	} else if !v.current() {
		return errRegrouped
	}
	t := &v.timeline
	if _, wanted := v.topics[topic]; !wanted {
		v.topics[topic] = t.now
		if channel != nil && t.now.less(t.bound) { // the bound did not cover this topic's publishers
			t.bound = t.now
		}
	}
	if channel != nil && !t.resigned {
		channel.Subscribe()
		v.channels[topic], v.outdated = channel, v.answers
		v.askAgain()
		v.review()
	}
	s, err := group.Subscribe(p, v.receive, deadline)
	if err == nil {
		v.subscribed[topic] = subscription{group, s}
	}
	return err
}

func (v *view) unsubscribe(p *sim.Process, topic string) error {
	delete(v.topics, topic)
	v.counters.Discarded += v.timeline.discard(topic)
	if channel := v.channels[topic]; channel != nil {
		channel.Unsubscribe()
		delete(v.channels, topic)
		v.askAgain()
		v.review()
	}
	s, subscribed := v.subscribed[topic]
	if !subscribed {
		return nil
	}
	delete(v.subscribed, topic)
	return s.group.Unsubscribe(p, s.Subscription, sim.Never)
}
