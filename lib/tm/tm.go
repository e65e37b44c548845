// Package tm is RTI-Kit's TM-Kit. It computes LBTS, a lower bound on the time
// stamps that a node may still receive, by messages between the nodes.
//
// It is only a calculator. Its user carries the time-stamped messages, tells it
// of each with Tag, Sent and Received, and decides what is safe to deliver.
package tm

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"weft/lib/fm"
	"weft/lib/internal/names"
	"weft/lib/internal/wire"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// The outcomes of CreateChannel and FindChannel.
var (
	ErrDuplicateName = errors.New("a channel of that name exists")
	ErrNoChannel     = errors.New("no channel has that name")
)

// Kit is one node's TM-Kit, for times of type T. Handlers run when the endpoint
// extracts, or inside Start and Received.
type Kit[T any] struct {
	protocol[T]
	endpoint  *fm.Endpoint
	handler   int
	directory *names.Client
	watch     func(Step[T])
}

// Step is a protocol message, as shown to the function given to Watch.
type Step[T any] struct {
	// Kind is "start", "report", "update", "more", "result" or "exchange".
	Kind        string
	From        *fabric.Node
	Transaction int
	// Time is the minimum so far, or the result. A start has none, and neither has a request for more updates.
	Time    T
	HasTime bool
	// Balance is the time-stamped messages counted as sent, less those counted as received.
	Balance int
}

// New sets up TM-Kit on an endpoint.
func New[T any](e *fm.Endpoint, times Times[T], o Options) (*Kit[T], error) {
	o, err := o.resolve()
	if err != nil {
		return nil, err
	}
	if times.Less == nil || times.Size < 1 {
		return nil, errors.New("a time type needs a Less function and a Size")
	}
	_, live := e.Node().Machine.(fabric.Live)
	if (times.Encode == nil) != (times.Decode == nil) || live && times.Encode == nil {
		return nil, errors.New("a time type needs both Encode and Decode; only in a simulation can it do without them")
	}
	k := &Kit[T]{endpoint: e}
	k.protocol = newProtocol(e.Rank(), len(e.Nodes()), times, o, k.post)
	name := "tm (" + o.String() + ", " + strconv.Itoa(times.Size) + "-byte times)"
	if k.handler, err = e.Register(fm.Handler{Name: name, Extract: k.extract}); err != nil {
		return nil, err
	}
	if k.directory, err = names.New(e, "channel"); err != nil {
		return nil, err
	}
	// The name server is also the root, so it knows which transactions are over.
	k.directory.Assign = func(count int) names.Record { return names.Record{count, k.oldest()} }
	if live && o.Algorithm == Tree && k.place.Parent >= 0 {
		k.batchReports()
	}
	return k, nil
}

// batchReports leaves reports and updates to a daemon, which runs after the handlers of all that has arrived.
// A real program gets its messages in batches, and what a batch changes then climbs the tree as one message.
func (k *Kit[T]) batchReports() {
	var due sim.Waiters
	k.putOff = due.WakeAll
	k.endpoint.Node().Spawn(sim.Options{Name: "tm reporter", Daemon: true, High: true}, func(p *sim.Process) error {
		for {
			k.sendPutOff()
			due.Wait(p, sim.Because("a report to send"), sim.Never)
		}
	})
}

func (k *Kit[T]) post(to int, m *message[T]) {
	value, err := encode(&k.times, m)
	if err != nil {
		k.endpoint.Node().Machine.World().Fail(fmt.Errorf("%s cannot send a logical time: %w", k.endpoint.Node().Name, err))
		return
	}
	k.endpoint.PostTo(k.handler, fabric.Message{Pad: units.Size(m.size(k.times.Size)), Value: value}, to)
}

func (k *Kit[T]) extract(arrived *fm.Message) error {
	m, err := decode(&k.times, arrived.Body.Value)
	if err == nil {
		err = k.check(arrived.Rank, m)
	}
	if err != nil {
		return wire.Refusal(k.endpoint.Node(), arrived.From, err)
	}
	if k.watch != nil {
		k.watch(Step[T]{m.kind.String(), arrived.From, m.transaction, m.sum.bound.Time, m.kind.hasTime(), m.sum.balance})
	}
	return k.deliver(arrived.Rank, m)
}

// Watch shows fn each protocol message just before this node acts on it.
func (k *Kit[T]) Watch(fn func(Step[T])) { k.watch = fn }

// Start gives this node's minimum to the oldest transaction that it deferred,
// or else begins a new one, and returns its number. Nodes that start before
// they hear from each other share a transaction. done may be nil, and may run
// before Start returns.
func (k *Kit[T]) Start(minimum T, done Done[T]) (transaction int, err error) {
	k.endpoint.AsHandler(func() { transaction, err = k.start(minimum, done) })
	return transaction, err
}

// Received records the arrival of a time-stamped message. Each destination
// calls it exactly once. It may complete a transaction.
func (k *Kit[T]) Received(stamp T, tag Tag) (err error) {
	k.endpoint.AsHandler(func() { err = k.received(stamp, tag) })
	return err
}

// CreateChannel makes a channel with a new name. It needs Options.Topology.
func (k *Kit[T]) CreateChannel(p *sim.Process, name string, deadline units.Time) (*Channel[T], error) {
	if err := k.mayAsk(p, "creating a channel"); err != nil {
		return nil, err
	}
	record, fresh, err := k.directory.Register(p, name, names.Record{}, deadline)
	if err != nil {
		return nil, err
	} else if !fresh {
		return nil, ErrDuplicateName
	}
	return k.channel(name, record[0], record[1]), nil
}

// FindChannel returns this node's handle on the channel with a name.
func (k *Kit[T]) FindChannel(p *sim.Process, name string, deadline units.Time) (*Channel[T], error) {
	if err := k.mayAsk(p, "finding a channel"); err != nil {
		return nil, err
	}
	record, found, err := k.directory.Lookup(p, name, deadline)
	if err != nil {
		return nil, err
	} else if !found {
		return nil, ErrNoChannel
	}
	return k.channel(name, record[0], record[1]), nil
}

func (k *Kit[T]) mayAsk(p *sim.Process, call string) error {
	if !k.options.Topology {
		return errors.New("channels need the topology option, on every node")
	}
	return k.endpoint.MayWait(p, call)
}

// Pending says what this node's oldest unfinished transaction waits for, as far
// as this node knows, or returns "" if there is none.
func (k *Kit[T]) Pending() string {
	if len(k.open) == 0 {
		return ""
	}
	t := k.open[0]
	head := fmt.Sprintf("LBTS transaction %d ", t.id)
	switch {
	case !k.answered.answered(t.id):
		return head + "is deferred here until the next start call"
	case k.options.Algorithm == Butterfly && !t.butterfly.running:
		return head + fmt.Sprintf("waits for time-stamped messages to be received (sent minus received is %d)", t.butterfly.total.balance)
	case k.options.Algorithm == Butterfly:
		return head + "waits for other nodes to answer"
	case t.reports < k.place.Children():
		return head + "waits for the subtree of " + strings.Join(k.silentChildren(t), ", ")
	case k.place.Parent < 0:
		return head + fmt.Sprintf("waits for time-stamped messages to be received (sent minus received is %d)", t.sum.balance)
	}
	return head + "waits for its result from " + k.endpoint.Nodes()[k.place.Parent].Name
}

func (k *Kit[T]) silentChildren(t *transaction[T]) []string {
	const most = 4
	var silent []string
	for child := k.place.First; child < k.place.End && len(silent) < most; child++ {
		if !k.hasReported(t, child) {
			silent = append(silent, k.endpoint.Nodes()[child].Name)
		}
	}
	return silent
}
