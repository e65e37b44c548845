package federate

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"math"
	"slices"

	"weft/machine/fabric"
)

// Event is a time-stamped message.
type Event struct {
	Time     float64        `doc:"The event's stamp, in logical time."`
	Topic    string         `doc:"The topic that it was sent on."`
	From     *fabric.Node   `doc:"The sender's node."`
	Data     fabric.Message `doc:"The string or blob that was sent."`
	Federate string         `doc:"The sender's name."`

	sender, leader int // ranks
	member         int // the sender's place among its federate's nodes
	order          int // of arrival, which for one sender is the order of sending
}

// Request asks for a later logical time.
type Request struct {
	// Time may be infinite.
	Time float64
	// NextEvent stops at the first event, if there is one at or before Time.
	NextEvent bool
	// Available grants a time as soon as nothing earlier can come. More events
	// with that very stamp may follow, and with zero lookahead may be sent.
	Available bool
}

// String says in words what is asked for.
func (r Request) String() string {
	what := "time " + show(r.Time)
	if r.NextEvent {
		what = "its next event up to " + what
	}
	if r.Available {
		what += " (available)"
	}
	return what
}

// timeline is one federate's logical time: a state machine that takes requests,
// events and bounds, and gives grants and promises.
type timeline struct {
	lookahead instant
	floor     instant // the promise when the lookahead last changed
	now       instant
	bound     instant // no event earlier than this will arrive
	request   Request
	asking    bool
	resigned  bool
	queue     eventQueue
	arrivals  int
}

var errResigned = errors.New("the federate has resigned")

func (t *timeline) mayAsk(r Request) error {
	switch {
	case t.asking && r != t.request:
		return fmt.Errorf("the request for time %s has not been granted yet; only the same call can go on waiting for it", show(t.request.Time))
	case math.IsNaN(r.Time) || r.Time < t.now.time:
		return fmt.Errorf("cannot advance to %s: logical time is already %s", show(r.Time), show(t.now.time))
	}
	return nil
}

// target is where the request would take the federate, given the events on hand.
func (t *timeline) target() instant {
	time := t.request.Time
	if t.request.NextEvent && len(t.queue) > 0 {
		time = min(time, t.queue[0].Time)
	}
	return t.now.max(instant{time, !t.request.Available || math.IsInf(time, 1)})
}

// earliest is the soonest that the federate can act, unless an earlier event
// reaches it. Whoever could send that event holds the bound lower.
func (t *timeline) earliest() instant {
	switch {
	case t.resigned:
		return forever()
	case t.asking:
		return t.target()
	}
	return t.now
}

// promise is the earliest stamp that the federate can send.
func (t *timeline) promise() instant { return t.earliest().plus(t.lookahead).max(t.floor) }

func (t *timeline) setLookahead(lookahead float64) {
	t.floor, t.lookahead = t.promise(), instant{time: lookahead}
}

// channelLookahead is the greatest that TM-Kit may add to the earliest time, so that the sum does not pass the promise.
func (t *timeline) channelLookahead() instant {
	from := t.earliest()
	if !from.plus(t.lookahead).less(t.floor) {
		return t.lookahead
	}
	gap := t.floor.time - from.time
	for from.time+gap > t.floor.time {
		gap = math.Nextafter(gap, 0)
	}
	return instant{time: gap}
}

// leastDelay is the least that a sender may add to the present time.
func (t *timeline) leastDelay() float64 {
	if !t.now.plus(t.lookahead).less(t.floor) {
		return t.lookahead.time
	}
	gap := t.floor.time - t.now.time
	for t.now.time+gap < t.floor.time {
		gap = math.Nextafter(gap, math.Inf(1))
	}
	return gap
}

func (t *timeline) grantable() bool { return t.asking && !t.bound.less(t.target()) }
func (t *timeline) blocked() bool   { return t.asking && !t.grantable() }

// usualGrant is how many events a grant has room for at first.
const usualGrant = 4

// grant moves to the target and returns the events up to it.
func (t *timeline) grant() []Event {
	t.now, t.asking = t.target(), false
	var events []Event
	for len(t.queue) > 0 && t.queue[0].Time <= t.now.time {
		if events == nil {
			events = make([]Event, 0, min(len(t.queue), usualGrant))
		}
		events = append(events, t.queue[0])
		heap.Pop(&t.queue)
	}
	return events
}

func (t *timeline) mayAct(what string) error {
	if t.resigned {
		return errResigned
	} else if t.asking {
		return fmt.Errorf("cannot %s while the request for time %s has not been granted", what, show(t.request.Time))
	}
	return nil
}

func checkStamp(stamp float64) error {
	if math.IsNaN(stamp) || math.IsInf(stamp, 0) {
		return fmt.Errorf("a time stamp must be finite, got %v", stamp)
	}
	return nil
}

// maySend checks the stamp of an outgoing event.
func (t *timeline) maySend(stamp float64) error {
	switch err := cmp.Or(t.mayAct("send"), checkStamp(stamp)); {
	case err != nil:
		return err
	case !(instant{time: stamp}).less(t.promise()):
		return nil
	case t.promise() != t.now.plus(t.lookahead):
		return fmt.Errorf("cannot send at %s: a lookahead falls only as time advances, and the earliest stamp is still %v", show(stamp), t.floor)
	case stamp == t.now.time && t.lookahead.time == 0:
		return fmt.Errorf("cannot send at %s: that time is closed, as it was not reached by an \"available\" request", show(stamp))
	}
	hint := ""
	if earliest := t.promise().time; earliest-stamp < 1e-12*earliest {
		hint = "; decimal fractions round, so count time in whole units, or stamp with now plus the lookahead"
	}
	return fmt.Errorf("cannot send into the past: at logical time %s with lookahead %s the earliest stamp is %v, got %s%s",
		show(t.now.time), show(t.lookahead.time), t.promise(), show(stamp), hint)
}

func (t *timeline) arrive(e Event) error {
	if (instant{time: e.Time}).less(t.bound) {
		return fmt.Errorf("an event from the past: %s sent %q stamped %s, but the bound here was already %v",
			e.From.Name, e.Topic, show(e.Time), t.bound)
	}
	t.arrivals++
	e.order = t.arrivals
	t.queue = append(t.queue, e)
	heap.Fix(&t.queue, len(t.queue)-1)
	return nil
}

// discard drops the queued events of a topic, and returns their number.
func (t *timeline) discard(topic string) int {
	before := len(t.queue)
	t.queue = slices.DeleteFunc(t.queue, func(e Event) bool { return e.Topic == topic })
	heap.Init(&t.queue)
	return before - len(t.queue)
}

// eventQueue orders events by stamp, then by sender, then as sent. No event passes through Push or Pop, where it would be allocated.
type eventQueue []Event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(Event)) }

func (q eventQueue) Less(i, j int) bool {
	a, b := &q[i], &q[j]
	switch {
	case a.Time != b.Time:
		return a.Time < b.Time
	case a.leader != b.leader:
		return a.leader < b.leader
	case a.member != b.member:
		return a.member < b.member
	}
	return a.order < b.order
}

// Pop drops the last event.
func (q *eventQueue) Pop() any {
	last := len(*q) - 1
	(*q)[last], *q = Event{}, (*q)[:last]
	return nil
}
