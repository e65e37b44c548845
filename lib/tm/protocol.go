package tm

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"weft/lib/internal/tree"
)

// maxPending is the most transactions that a Tag has room for.
const maxPending = 16

// ErrTooManyPending is Start's answer when Options.MaxPending is reached.
var ErrTooManyPending = errors.New("too many LBTS transactions are pending")

// Done receives the result of a transaction.
type Done[T any] func(result Bound[T], transaction int)

// Started is told of a transaction that another node began. It accepts with
// this node's minimum and a Done, which may be nil, or it defers, and then the
// node must call Start later.
type Started[T any] func(transaction int) (minimum T, done Done[T], accept bool)

// Counters are one node's totals.
type Counters struct {
	Rounds    int `doc:"Transactions completed."`
	Messages  int `doc:"Protocol messages sent."`
	Sent      int `doc:"Time-stamped messages sent, one for each destination."`
	Received  int `doc:"Time-stamped messages received."`
	Transient int `doc:"Those received that a transaction had to wait for."`
}

// protocol is one node's share of the LBTS computation: a state machine that
// takes calls and messages, and emits messages through send.
//
// A node's answer to a transaction is its cut. A message sent before the
// sender's cut and received after the receiver's is transient. Each answer
// carries sent minus received, each transient message later takes one off and
// offers its stamp, and the transaction is complete when the sum is zero.
type protocol[T any] struct {
	id, nodes int // id counts from 0
	times     Times[T]
	options   Options
	place     tree.Place
	send      func(to int, m *message[T])

	// putOff, if set, is called in place of sending a report or an update, and must lead to a call of sendPutOff.
	putOff func()

	started  Started[T]
	answered Tag
	heard    int               // transactions below this have been announced here
	open     []*transaction[T] // in order of number
	finished []*transaction[T] // complete, but their Done has not run
	inDone   bool              // a Done is running
	tagged   bool              // Tag was called and Sent has not been
	lastTag  Tag
	channels channels[T]
	counters Counters
}

// transaction is what one node knows of one computation.
type transaction[T any] struct {
	id        int
	done      Done[T]
	early     int      // messages received before this node's cut but sent after their sender's
	sum       tally[T] // not yet passed on; at the root and in a butterfly, everything so far
	reports   int      // children that have reported
	updates   []int    // by child: 0 before its report, then one more than its updates
	sent      int      // this node's report and updates
	paused    bool     // no update may go until the parent asks for more
	butterfly *butterfly[T]
}

func newProtocol[T any](id, nodes int, times Times[T], o Options, send func(int, *message[T])) protocol[T] {
	return protocol[T]{
		id: id, nodes: nodes, times: times, options: o, send: send,
		place: tree.At(id, nodes, o.Fanout),
	}
}

// OnStart sets the handler for transactions that other nodes begin.
func (p *protocol[T]) OnStart(started Started[T]) { p.started = started }

// Counters returns this node's totals.
func (p *protocol[T]) Counters() Counters { return p.counters }

// Tag returns the mark to put on a time-stamped message about to be sent.
func (p *protocol[T]) Tag() Tag {
	p.tagged, p.lastTag = true, p.answered
	return p.answered
}

// Sent records that the message just tagged went to count destinations.
func (p *protocol[T]) Sent(count int) error {
	stale := p.tagged && p.lastTag != p.answered
	p.tagged = false
	switch {
	case count < 0:
		return fmt.Errorf("a message cannot have %d destinations", count)
	case stale:
		return errors.New("this node answered an LBTS transaction between tagging the message and counting it as sent")
	}
	p.counters.Sent += count
	return nil
}

func (p *protocol[T]) received(stamp T, tag Tag) error {
	beyond := tag.next() + bits.Len64(tag.ahead())
	if tag.ahead()&1 == 1 || beyond > p.answered.next()+maxPending {
		return fmt.Errorf("%d is not a tag that TM-Kit made", uint64(tag))
	}
	p.counters.Received++
	p.channels.lowerFloor(&p.times, stamp)
	for id := p.answered.next(); id < beyond; id++ {
		if tag.answered(id) && !p.answered.answered(id) {
			p.transaction(id).early++
		}
	}
	transient := false
	for _, t := range slices.Clone(p.open) {
		if p.answered.answered(t.id) && !tag.answered(t.id) && !p.options.IgnoreTransients {
			transient = true
			p.contribute(t, Bound[T]{stamp, p.id + 1, true}, -1, nil)
		}
	}
	if transient {
		p.counters.Transient++
	}
	p.runDoneHandlers()
	return nil
}

func (p *protocol[T]) start(minimum T, done Done[T]) (int, error) {
	id := p.answered.next()
	if id >= p.heard {
		if id >= p.oldest()+p.options.MaxPending {
			return 0, ErrTooManyPending
		}
		p.heard++
		p.announce(id, -1, true)
	}
	p.answer(id, minimum, done)
	p.runDoneHandlers()
	return id, nil
}

// oldest returns the first transaction that is not known to be complete.
func (p *protocol[T]) oldest() int {
	if len(p.open) > 0 {
		return min(p.open[0].id, p.answered.next())
	}
	return p.answered.next()
}

func (p *protocol[T]) search(id int) (int, bool) {
	return slices.BinarySearchFunc(p.open, id, func(t *transaction[T], id int) int { return t.id - id })
}

// transaction finds or opens the record of an unfinished transaction.
func (p *protocol[T]) transaction(id int) *transaction[T] {
	i, found := p.search(id)
	if !found {
		p.open = slices.Insert(p.open, i, &transaction[T]{id: id, sum: tally[T]{bound: p.times.unbounded()}})
	}
	return p.open[i]
}

// announce passes the news of a transaction along the tree, away from where it
// came. It does not wait for this node's answer, so a deferral hides nothing.
func (p *protocol[T]) announce(id, from int, answering bool) {
	p.transaction(id)
	start := &message[T]{kind: kindStart, transaction: id}
	reportTells := answering && p.place.Children() == 0 && p.options.Algorithm == Tree
	if up := p.place.Parent; up >= 0 && up != from && !reportTells {
		p.emit(up, start)
	}
	for child := p.place.First; child < p.place.End; child++ {
		if child != from {
			p.emit(child, start)
		}
	}
}

// hear takes note of a transaction that a neighbour knows of, and asks the
// started handler for this node's answer.
func (p *protocol[T]) hear(id, from int) error {
	if id < p.heard {
		return nil
	}
	p.heard = id + 1
	p.announce(id, from, false)
	if p.started == nil {
		return fmt.Errorf("another node started LBTS transaction %d, but this node has no started handler", id)
	}
	minimum, done, accept := p.started(id)
	switch {
	case !accept:
	case p.answered.answered(id):
		return fmt.Errorf("the started handler answered LBTS transaction %d twice: by a start call and by accepting", id)
	default:
		p.answer(id, minimum, done)
	}
	return nil
}

// answer makes this node's cut for a transaction.
func (p *protocol[T]) answer(id int, minimum T, done Done[T]) {
	t := p.transaction(id)
	t.done = done
	p.answered = p.answered.with(id)
	balance := p.counters.Sent - (p.counters.Received - t.early)
	if p.options.IgnoreTransients {
		balance = 0
	}
	p.contribute(t, Bound[T]{minimum, p.id + 1, false}, balance, p.channels.promise(id, minimum))
}

// contribute adds this node's minimum, or a transient message, to a transaction.
func (p *protocol[T]) contribute(t *transaction[T], b Bound[T], balance int, links []link[T]) {
	part := tally[T]{bound: b, balance: balance}
	if p.options.Topology {
		part.entries = []entry[T]{{b, links}}
	}
	t.sum.add(&p.times, part)
	if p.options.Algorithm == Butterfly {
		p.runTrials(t, true)
	} else {
		p.reportUp(t)
	}
}

// deliver takes one protocol message.
func (p *protocol[T]) deliver(from int, m *message[T]) error {
	var err error
	switch m.kind {
	case kindStart:
		err = p.hear(m.transaction, from)
	case kindReport, kindUpdate:
		err = p.gather(from, m)
	case kindMore:
		t := p.transaction(m.transaction)
		t.paused = false
		p.reportUp(t)
	case kindResult:
		p.broadcastDown(p.transaction(m.transaction), m.sum.bound, m.results)
	case kindExchange:
		p.exchange(m)
	}
	p.runDoneHandlers()
	return err
}

func (p *protocol[T]) emit(to int, m *message[T]) {
	p.counters.Messages++
	p.send(to, m)
}

func (p *protocol[T]) finish(t *transaction[T], result Bound[T]) {
	i, _ := p.search(t.id)
	p.open = slices.Delete(p.open, i, i+1)
	t.sum.bound = result
	p.counters.Rounds++
	p.finished = append(p.finished, t)
}

// runDoneHandlers is called once the state is whole. The handlers never nest, so a
// handler that starts the next transaction does not deepen the stack.
func (p *protocol[T]) runDoneHandlers() {
	if p.inDone {
		return
	}
	p.inDone = true
	defer func() { p.inDone = false }()
	for len(p.finished) > 0 {
		t := p.finished[0]
		p.finished = slices.Delete(p.finished, 0, 1)
		if t.done != nil {
			t.done(t.sum.bound, t.id)
		}
	}
}
