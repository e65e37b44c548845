package tm

import (
	"errors"
	"math"
	"strings"
	"testing"
)

// accepting makes every node answer with its own number plus 100, and collects the results.
func accepting(n *network[float64]) []Bound[float64] {
	results := make([]Bound[float64], len(n.nodes))
	for i, p := range n.nodes {
		p.OnStart(func(int) (float64, Done[float64], bool) {
			return float64(100 + i), func(b Bound[float64], _ int) { results[i] = b }, true
		})
	}
	return results
}

func TestSimultaneousStartsShareATransaction(t *testing.T) {
	for _, algorithm := range []string{Tree, Butterfly} {
		n := newNetwork(7, Float64(), Options{Algorithm: algorithm})
		results := accepting(n)
		a, _ := n.nodes[3].start(50, nil)
		b, _ := n.nodes[6].start(40, nil)
		n.settle(t)
		if want := (Bound[float64]{40, 7, false}); a != 0 || b != 0 || results[1] != want || n.nodes[0].counters.Rounds != 1 {
			t.Errorf("%s: transactions %d and %d gave %v, want one that gives %v", algorithm, a, b, results[1], want)
		}
	}
}

func TestMessagesMatchTheFormulas(t *testing.T) {
	for _, c := range []struct {
		options     Options
		nodes, want int
	}{
		{Options{}, 100, 3 * 99}, // a start, a report and a result on each edge
		{Options{Fanout: 7}, 1000, 3 * 999},
		{Options{Algorithm: Butterfly}, 64, 63 + 64*6}, // the starts, then m log m + 2(N - m)
		{Options{Algorithm: Butterfly}, 100, 99 + 64*6 + 2*36},
	} {
		n := newNetwork(c.nodes, Float64(), c.options)
		accepting(n)
		_, _ = n.nodes[0].start(1, nil)
		n.settle(t)
		got := 0
		for _, p := range n.nodes {
			got += p.counters.Messages
		}
		if got != c.want {
			t.Errorf("%+v on %d nodes: %d messages, want %d", c.options, c.nodes, got, c.want)
		}
	}
}

func TestThePendingLimit(t *testing.T) {
	n := newNetwork(2, Float64(), Options{MaxPending: 3})
	accepting(n)
	for want := range 3 {
		if id, err := n.nodes[1].start(1, nil); id != want || err != nil {
			t.Fatalf("got transaction %d, %v; want %d", id, err, want)
		}
	}
	if _, err := n.nodes[1].start(1, nil); !errors.Is(err, ErrTooManyPending) {
		t.Fatalf("the fourth start gave %v", err)
	}
	n.settle(t)
	if id, err := n.nodes[1].start(1, nil); id != 3 || err != nil {
		t.Errorf("after they finished, got transaction %d, %v", id, err)
	}
}

func TestAChainOfRoundsDoesNotNest(t *testing.T) {
	p := newNetwork(1, Float64(), Options{}).nodes[0]
	depth, deepest := 0, 0
	var done Done[float64]
	done = func(_ Bound[float64], id int) {
		depth++
		if deepest = max(deepest, depth); id < 999 {
			_, _ = p.start(1, done)
		}
		depth--
	}
	_, _ = p.start(1, done)
	if p.counters.Rounds != 1000 || deepest != 1 {
		t.Errorf("%d rounds at depth %d, want 1000 at 1", p.counters.Rounds, deepest)
	}
}

func TestAUsersOwnTime(t *testing.T) {
	type stamp struct{ tick, priority int }
	less := func(a, b stamp) bool { return a.tick < b.tick || a.tick == b.tick && a.priority < b.priority }
	n := newNetwork(3, Times[stamp]{Less: less, Infinity: stamp{tick: math.MaxInt}, Size: 8}, Options{})
	var got stamp
	for i, s := range []stamp{{5, 3}, {5, 1}, {6, 0}} {
		_, _ = n.nodes[i].start(s, func(b Bound[stamp], _ int) { got = b.Time })
	}
	n.settle(t)
	if got != (stamp{5, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestMistakes(t *testing.T) {
	n := newNetwork(2, Float64(), Options{Topology: true})
	p := n.nodes[0]
	silent, connectable := p.channel("silent", 0, 0), p.channel("connectable", 1, 0)
	must(connectable.SetConnectionLookahead(5))
	p.Tag()
	_, _ = p.start(10, nil)
	for _, c := range []struct {
		err  error
		want string
	}{
		{p.Sent(1), "between tagging"},
		{p.Sent(-1), "-1 destinations"},
		{p.received(1, 1<<30), "not a tag"},
		{n.deliver(0), "no started handler"},
		{silent.Publish(1000), "set a connection lookahead"},
		{connectable.Publish(14), "not to before 15"},
		{silent.SetLookahead(-1), "negative"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", c.err, c.want)
		}
	}
	if err := errors.Join(connectable.Publish(15), p.channel("new", 2, 1).Publish(0)); err != nil {
		t.Error(err)
	}
}
