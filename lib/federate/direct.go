package federate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"weft/lib/fm"
	"weft/lib/internal/wire"
	"weft/lib/tm"
	"weft/machine/fabric"
)

// direct is a calculator whose rounds take one hop: each federate sends its answer to every other, and each works out the
// same bound. It has one round open at a time.
//
// An answer follows the events that its sender sent before it. So whoever has all the answers has all of those events too, and
// they need not lower the bound. What they may do is wake a federate that waits for its next event, sooner than it has answered.
// That one then sends no earlier than the event's stamp plus its own lookahead.
type direct struct {
	view    *view
	handler int
	peers   []directPeer // by rank in the circle

	round    int
	known    bool     // this federate has answered the round, or deferred it
	tallies  [2]tally // of this round and the next, which a quicker federate may have begun
	least    float64  // the earliest stamp sent since the last answer
	ownSent  int      // the events that it had sent to itself when it answered
	settling bool
	messages int
}

type directPeer struct {
	sent, received int // events
	next           int // the first round that it has not answered
}

// outlook is what one federate, or several together, may yet send.
type outlook struct {
	promise instant
	// least is the earliest stamp sent since the round before, and reaction the least lookahead of those that an event may wake.
	least, reaction float64
}

func (o outlook) with(other outlook) outlook {
	return outlook{o.promise.min(other.promise), min(o.least, other.least), min(o.reaction, other.reaction)}
}

func (o outlook) bound() instant {
	return o.promise.min(instant{time: o.least}.plus(instant{time: o.reaction}))
}

type tally struct {
	outlook
	answers int
}

func (t *tally) add(o outlook) {
	if t.answers++; t.answers > 1 {
		o = o.with(t.outlook)
	}
	t.outlook = o
}

func newDirect(v *view) (d *direct, err error) {
	d = &direct{view: v, peers: make([]directPeer, len(v.circle.ranks)), least: math.Inf(1)}
	d.handler, err = v.endpoint.Register(fm.Handler{Name: "federate rounds (direct)", Extract: d.extract})
	return d, err
}

func (d *direct) Tag() tm.Tag           { return 0 }
func (d *direct) Counters() tm.Counters { return tm.Counters{Rounds: d.round, Messages: d.messages} }

func (d *direct) sent(stamp float64, ranks []int) error {
	for _, rank := range ranks {
		d.peers[rank].sent++
		d.least = min(d.least, stamp)
	}
	return nil
}

func (d *direct) received(_ eventHeader, from int) error {
	d.peers[from].received++
	d.settle()
	return nil
}

func (d *direct) start(promise instant) error {
	v, self := d.view, d.view.endpoint.Rank()
	o := outlook{promise, d.least, math.Inf(1)}
	if t := &v.timeline; t.asking && t.request.NextEvent {
		o.reaction = t.lookahead.time
	}
	d.known, d.least, d.ownSent = true, math.Inf(1), d.peers[self].sent
	d.tallies[d.round%2].add(o)
	for i := 1; i < len(d.peers); i++ {
		rank := (self + i) % len(d.peers) // so that no federate is the last to hear from all
		v.endpoint.PostTo(d.handler, fabric.Message{Data: directAnswer{d.round, d.peers[rank].sent, o}.encode()}, rank)
		d.messages++
	}
	d.settle()
	return nil
}

func (d *direct) extract(m *fm.Message) error {
	a, err := decodeDirectAnswer(m.Body.Data)
	from := &d.peers[m.Rank]
	if err == nil && (m.Rank == d.view.endpoint.Rank() || a.round < from.next || a.round > d.round+1) {
		err = fmt.Errorf("its answer to round %d is out of turn", a.round)
	}
	if err != nil {
		return wire.Refusal(d.view.node, m.From, err)
	}
	// A sender that has evicted this federate may have dropped events. Then the round must not end here.
	if from.next = a.round + 1; from.received >= a.events {
		d.tallies[a.round%2].add(a.outlook)
		d.settle()
	}
	return nil
}

// settle does all that the answers so far allow. It never nests, so rounds that follow each other do not deepen the stack.
func (d *direct) settle() {
	if d.settling {
		return
	}
	d.settling = true
	defer func() { d.settling = false }()
	for v := d.view; ; {
		switch t := &d.tallies[d.round%2]; {
		case t.answers > 0 && !d.known:
			if d.known = true; v.accepts() {
				v.start()
			}
		case t.answers == len(d.peers) && d.peers[v.endpoint.Rank()].received >= d.ownSent:
			bound := t.bound()
			*t, d.known = tally{}, false
			d.round++
			v.done(tm.Bound[instant]{Time: bound}, d.round-1)
		default:
			return
		}
	}
}

// directAnswer goes as real bytes, eight for each number and then one for the promise's after. FM's header carries its version.
type directAnswer struct {
	round  int
	events int // all that its sender has sent to its receiver
	outlook
}

const directAnswerSize = 5*8 + 1

func (a directAnswer) encode() string {
	var bytes [directAnswerSize]byte
	for i, n := range [...]uint64{
		uint64(a.round), uint64(a.events), math.Float64bits(a.least), math.Float64bits(a.reaction), math.Float64bits(a.promise.time),
	} {
		binary.BigEndian.PutUint64(bytes[8*i:], n)
	}
	if a.promise.after {
		bytes[directAnswerSize-1] = 1
	}
	return string(bytes[:])
}

func decodeDirectAnswer(data string) (directAnswer, error) {
	if len(data) != directAnswerSize {
		return directAnswer{}, fmt.Errorf("it has %d bytes, and an answer to a round has %d", len(data), directAnswerSize)
	}
	number := func(i int) uint64 { return binary.BigEndian.Uint64([]byte(data[8*i : 8*i+8])) }
	promise, err := decodeInstant(data[directAnswerSize-instantSize:])
	a := directAnswer{int(number(0)), int(number(1)), outlook{promise, math.Float64frombits(number(2)), math.Float64frombits(number(3))}}
	if err != nil || a.events < 0 || !(a.least >= 0 && a.reaction >= 0) {
		return a, errors.New("an answer to a round is malformed")
	}
	return a, nil
}
