package tm

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

// network holds protocol messages and delivers them in any order that keeps
// each pair's own.
type network[T any] struct {
	nodes   []*protocol[T]
	flights []flight[T]
}

type flight[T any] struct {
	from, to int
	m        *message[T]
}

func newNetwork[T any](nodes int, times Times[T], o Options) *network[T] {
	o, err := o.resolve()
	if err != nil {
		panic(err)
	}
	n := &network[T]{}
	for id := range nodes {
		p := newProtocol(id, nodes, times, o, func(to int, m *message[T]) {
			n.flights = append(n.flights, flight[T]{id, to, m})
		})
		n.nodes = append(n.nodes, &p)
	}
	return n
}

// deliver hands over the oldest message of the pair that flight i belongs to.
func (n *network[T]) deliver(i int) error {
	pair := n.flights[i]
	i = slices.IndexFunc(n.flights, func(f flight[T]) bool { return f.from == pair.from && f.to == pair.to })
	f := n.flights[i]
	n.flights = slices.Delete(n.flights, i, i+1)
	to := n.nodes[f.to]
	value, err := encode(&to.times, f.m)
	if err != nil {
		return err
	}
	m, err := decode(&to.times, value)
	if err != nil {
		return err
	}
	if err := to.check(f.from, m); err != nil {
		return err
	}
	return to.deliver(f.from, m)
}

func (n *network[T]) settle(t *testing.T) {
	t.Helper()
	for len(n.flights) > 0 {
		if err := n.deliver(0); err != nil {
			t.Fatal(err)
		}
	}
}

// trial is one seeded run of a simulation that keeps its promises: a node
// stamps nothing below its time, and its time falls only to a stamp it receives.
type trial struct {
	*network[float64]
	checker
	rand     *rand.Rand
	time     []float64
	deferred []int
	roles    [][]role
	channels [][]*Channel[float64]
	onWay    []*letter
	putOff   []*protocol[float64] // those with a report to send, as on a live machine
	seen     *coverage
}

type coverage struct{ transient, deferred, overlapped, outOfOrder, refused, inStart, latePublish int }

func newTrial(seed uint64, ignore bool, seen *coverage) *trial {
	r := rand.New(rand.NewPCG(seed, 1))
	nodes := 1 + r.IntN(12)
	o := Options{Fanout: 1 + r.IntN(4), MaxPending: 1 + r.IntN(maxPending), IgnoreTransients: ignore}
	switch seed % 3 {
	case 1:
		o.Algorithm = Butterfly
	case 2:
		o.Topology = true
	}
	t := &trial{
		network: newNetwork(nodes, Float64(), o), rand: r, seen: seen,
		checker: checker{nodes: nodes, topology: o.Topology, cuts: map[[2]int]cut{}, results: map[[2]int][]float64{}},
		time:    make([]float64, nodes), deferred: make([]int, nodes),
	}
	for node, p := range t.network.nodes {
		t.time[node] = float64(r.IntN(20))
		t.declare(node)
		if seed%4 == 3 && node > 0 && o.Algorithm != Butterfly {
			p.putOff = func() { t.putOff = append(t.putOff, p) }
		}
		p.OnStart(func(id int) (float64, Done[float64], bool) {
			if r.IntN(3) == 0 {
				t.deferred[node]++
				seen.deferred++
				return 0, nil, false
			}
			t.cuts[[2]int{id, node}] = t.cut(node)
			return t.time[node], t.done(node), true
		})
	}
	return t
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (t *trial) declare(node int) {
	var roles []role
	var channels []*Channel[float64]
	for id := 0; t.topology && id < 4; id++ {
		c := t.network.nodes[node].channel(fmt.Sprint(id), id, 0)
		r := role{t.rand.IntN(3) == 0, math.Inf(1), float64(t.rand.IntN(4)), math.Inf(1)}
		must(c.SetLookahead(r.lookahead))
		if r.subscribes {
			c.Subscribe()
		}
		if t.rand.IntN(3) == 0 {
			r.asOf = float64(t.rand.IntN(30))
			must(c.Publish(r.asOf))
		}
		if t.rand.IntN(4) == 0 {
			r.connection = float64(t.rand.IntN(8))
			must(c.SetConnectionLookahead(r.connection))
		}
		roles, channels = append(roles, r), append(channels, c)
	}
	t.roles, t.channels = append(t.roles, roles), append(t.channels, channels)
}

func (t *trial) cut(node int) cut { return cut{t.now(), t.time[node], slices.Clone(t.roles[node])} }

func (t *trial) done(node int) Done[float64] {
	return func(result Bound[float64], id int) {
		if id > 0 && t.results[[2]int{id - 1, node}] == nil {
			t.seen.outOfOrder++
		}
		if _, begun := t.cuts[[2]int{id + 1, node}]; begun {
			t.seen.overlapped++
		}
		t.results[[2]int{id, node}] = append(t.results[[2]int{id, node}], result.Time)
	}
}

func (t *trial) start(node int) {
	at := t.cut(node)
	id, err := t.network.nodes[node].start(at.minimum, t.done(node))
	if errors.Is(err, ErrTooManyPending) && t.deferred[node] == 0 {
		t.seen.refused++
		return
	}
	must(err)
	t.deferred[node] = max(0, t.deferred[node]-1)
	t.cuts[[2]int{id, node}] = at
	t.seen.inStart += len(t.results[[2]int{id, node}])
}

func (t *trial) send(node int) {
	stamp, channel := t.time[node]+float64(t.rand.IntN(5)), t.rand.IntN(4)
	if t.topology {
		r := t.roles[node][channel]
		if stamp = max(stamp, r.asOf) + r.lookahead; math.IsInf(stamp, 1) {
			return
		}
	}
	p, count := t.network.nodes[node], 0
	tag := p.Tag()
	for to := range t.time {
		if t.rand.IntN(3) == 0 && (!t.topology || t.roles[to][channel].subscribes) {
			l := &letter{from: node, to: to, stamp: stamp, sent: t.now(), tag: tag}
			t.letters, t.onWay, count = append(t.letters, l), append(t.onWay, l), count+1
		}
	}
	must(p.Sent(count))
}

func (t *trial) receive() {
	i := t.rand.IntN(len(t.onWay))
	l := t.onWay[i]
	t.onWay = slices.Delete(t.onWay, i, i+1)
	l.received, t.time[l.to] = t.now(), min(t.time[l.to], l.stamp)
	must(t.network.nodes[l.to].received(l.stamp, l.tag))
}

// reconnect unpublishes, or publishes as soon as the connection lookahead allows.
func (t *trial) reconnect(node int) {
	channel := t.rand.IntN(4)
	c, r := t.channels[node][channel], &t.roles[node][channel]
	if !math.IsInf(r.asOf, 1) {
		c.Unpublish()
		r.asOf = math.Inf(1)
	} else if !math.IsInf(r.connection, 1) {
		r.asOf = t.time[node] + r.connection
		must(c.Publish(r.asOf))
		t.seen.latePublish++
	}
}

func (t *trial) step(busy bool) {
	node := t.rand.IntN(len(t.time))
	switch dice := t.rand.IntN(40); {
	case dice < 4 && len(t.putOff) > 0:
		t.putOff[0].sendPutOff()
		t.putOff = t.putOff[1:]
	case dice < 22 && len(t.flights) > 0:
		must(t.deliver(t.rand.IntN(len(t.flights))))
	case dice < 28 && len(t.onWay) > 0:
		t.receive()
	case dice >= 28 && dice < 31 && t.deferred[node] > 0, dice == 31 && busy:
		t.start(node)
	case dice >= 32 && dice < 35 && busy:
		t.send(node)
	case dice == 35 && busy && t.topology:
		t.reconnect(node)
	case dice > 35:
		t.time[node] += float64(t.rand.IntN(6))
	}
}

func (t *trial) run() error {
	for range 400 {
		t.step(true)
	}
	for len(t.flights)+len(t.onWay)+len(t.putOff)+slices.Max(t.deferred) > 0 {
		t.step(false)
	}
	for node, p := range t.network.nodes {
		t.seen.transient += p.Counters().Transient
		if len(p.open) > 0 {
			return fmt.Errorf("node %d still has transaction %d open", node, p.open[0].id)
		}
	}
	return t.verify()
}

func seeds() uint64 {
	if os.Getenv("WEFT_LONG") != "" {
		return 30000
	}
	return 900
}

func TestEveryLBTSIsSafeTightAndDeliveredOnce(t *testing.T) {
	var seen coverage
	for seed := range seeds() {
		if err := newTrial(seed, false, &seen).run(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	t.Logf("%d runs: %+v", seeds(), seen)
	if min(seen.transient, seen.deferred, seen.overlapped, seen.outOfOrder, seen.refused, seen.inStart, seen.latePublish) < 100 {
		t.Errorf("the runs hardly reach some case: %+v", seen)
	}
}

func TestCheckerCatchesIgnoredTransients(t *testing.T) {
	var unsafe [3]int
	for seed := range uint64(90) {
		if err := newTrial(seed, true, &coverage{}).run(); err != nil && strings.HasPrefix(err.Error(), "unsafe") {
			unsafe[seed%3]++
		}
	}
	t.Logf("unsafe runs of 30 (tree, butterfly, topology): %v", unsafe)
	if slices.Min(unsafe[:]) == 0 {
		t.Error("the fault went unseen")
	}
}
