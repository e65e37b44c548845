// Package federate is conservative time management in the manner of HLA, built
// on fm, mcast and tm. Federates send time-stamped events on topics, and each
// receives its events in order of stamp, then of sender, then of sending.
//
// A daemon on each node takes in events and answers LBTS rounds, so a federate
// that is busy, or has resigned, delays the others only by what it may still send.
package federate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"weft/lib/fm"
	"weft/lib/mcast"
	"weft/lib/spell"
	"weft/lib/tm"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

const (
	// An event's header is its stamp, then TM-Kit's tag.
	headerSize = 8 + tm.TagSize
	// idlePoll is the cost of a request that brings nothing new, so that a loop of them lets time pass.
	idlePoll = units.Microsecond
)

// Federate is one node's part in a federation. Logical time starts at zero.
type Federate struct {
	federation *Federation
	node       *fabric.Node
	user       *sim.Process // the last to call, for reports
	options    Options
	joined     bool

	endpoint *fm.Endpoint
	groups   *mcast.Kit
	clock    *tm.Kit[instant]
	outlets  map[string]*mcast.Group
	channels []*tm.Channel[instant]

	timeline timeline
	waiter   sim.Waiters
	inCall   bool
	// stationary says that the last call of Advance left the time where it was.
	stationary bool
	counters   Counters
	rounds
}

// Counters are one federate's totals.
type Counters struct {
	Sent        int `doc:"Events sent, one for each subscriber."`
	Delivered   int `doc:"Events given out with grants."`
	Queued      int `doc:"Events that have arrived and wait for a grant."`
	Undelivered int `doc:"Events that were queued at, or came after, its resignation."`
	Rounds      int `doc:"LBTS transactions."`
	Messages    int `doc:"LBTS messages sent."`
}

// Counters returns the federate's totals.
func (f *Federate) Counters() Counters {
	c, lbts := f.counters, f.clock.Counters()
	c.Queued, c.Rounds, c.Messages = len(f.timeline.queue), lbts.Rounds, lbts.Messages
	return c
}

// Now returns the federate's logical time.
func (f *Federate) Now() float64 { return f.timeline.now.time }

// enter begins a call that may block. Two at once could break a promise.
func (f *Federate) enter(p *sim.Process) error {
	if err := f.endpoint.Check(p); err != nil {
		return err
	} else if f.inCall {
		return fmt.Errorf("the federate on %s is in use by %s", f.node.Name, f.user.Name())
	}
	f.user, f.inCall = p, true
	return nil
}

func (f *Federate) leave() { f.inCall = false }

// Send sends an event to every subscriber of a topic, this federate included,
// and returns their number. The stamp must be at least Now plus the lookahead.
func (f *Federate) Send(p *sim.Process, topic string, stamp float64, data fabric.Message) (int, error) {
	if err := f.enter(p); err != nil {
		return 0, err
	}
	defer f.leave()
	if err := f.timeline.maySend(stamp); err != nil {
		return 0, err
	}
	group, err := f.outlet(p, topic)
	if err != nil {
		return 0, err
	}
	var header [headerSize]byte
	binary.BigEndian.PutUint64(header[:], math.Float64bits(stamp))
	binary.BigEndian.PutUint64(header[8:], uint64(f.clock.Tag()))
	data.Data = string(header[:]) + data.Data
	count, err := group.Post(data, 0)
	if err = errors.Join(err, f.clock.Sent(count)); err != nil {
		return 0, err
	}
	f.counters.Sent += count
	f.endpoint.Flush(p)
	return count, nil
}

// outlet returns the group to send a topic's events to. The first use asks for it.
func (f *Federate) outlet(p *sim.Process, topic string) (*mcast.Group, error) {
	if group := f.outlets[topic]; group != nil {
		return group, nil
	}
	if f.options.TM.Topology && !slices.Contains(f.options.Publish, topic) {
		return nil, fmt.Errorf("with a topology, a federate sends only on the topics that it publishes, and %q is not one", topic)
	}
	group, err := f.groups.Find(p, topic, true, sim.Never)
	if errors.Is(err, mcast.ErrNoGroup) {
		return nil, fmt.Errorf("no federate subscribes to or publishes the topic %q%s", topic, spell.Hint(topic, f.federation.topics()))
	}
	f.outlets[topic] = group
	return group, err
}

func (f *Federate) receive(d *mcast.Delivery) error {
	header := []byte(d.Message.Data[:headerSize])
	e := Event{Time: math.Float64frombits(binary.BigEndian.Uint64(header)), Topic: d.Group.Name(), From: d.From, Data: d.Message}
	e.Data.Data = e.Data.Data[headerSize:]
	if f.timeline.resigned {
		f.counters.Undelivered++
	} else if err := f.timeline.arrive(e); err != nil {
		return err
	}
	err := f.clock.Received(instant{time: e.Time}, tm.Tag(binary.BigEndian.Uint64(header[8:])))
	f.review()
	return err
}

// Advance waits for a grant, and returns the new logical time with the events
// up to it. After sim.ErrTimeout the request still stands, since others may
// have relied on it: the federate can repeat it or resign.
func (f *Federate) Advance(p *sim.Process, r Request, deadline units.Time) (float64, []Event, error) {
	if err := f.enter(p); err != nil {
		return 0, nil, err
	}
	defer f.leave()
	t := &f.timeline
	repeated := f.stationary && r == t.request
	if err := t.ask(r); err != nil {
		return 0, nil, err
	}
	f.federation.watchdog.expect(f.options.Patience, repeated)
	defer f.federation.watchdog.forget()
	f.stationary = true
	if t.grantable() && r.Time == t.now.time && (len(t.queue) == 0 || t.queue[0].Time > r.Time) {
		p.Sleep(idlePoll)
	}
	for f.review(); !t.grantable(); {
		if !f.waiter.Wait(p, (*advancing)(f), deadline) && !t.grantable() {
			return 0, nil, sim.ErrTimeout
		}
	}
	before := t.now.time
	events := t.grant()
	f.counters.Delivered += len(events)
	if t.now.time > before {
		f.stationary = false
		f.federation.watchdog.progress()
	}
	return t.now.time, events, nil
}

// Resign takes the federate out of time management. Its node goes on serving
// rounds and names, and counts the events that it will now never deliver.
func (f *Federate) Resign(p *sim.Process) error {
	if err := f.enter(p); err != nil {
		return err
	}
	defer f.leave()
	t := &f.timeline
	if t.resigned {
		return errResigned
	}
	f.counters.Undelivered += len(t.queue)
	t.resigned, t.asking, t.queue = true, false, nil
	for _, channel := range f.channels {
		channel.Unpublish()
		channel.Unsubscribe()
	}
	f.federation.watchdog.progress()
	f.review()
	return nil
}
