package federate_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"weft/lib/federate"
	"weft/lib/internal/rig"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// ledger sees every actor. It records what they did, in the order in which it really happened, and judges it afterwards.
type ledger struct {
	sync.Mutex
	clock  int
	sends  []*sending
	grants map[[2]int][]grant // by federate and member
	spans  map[[2]int][]*span // by federate and topic
	dead   map[int]bool       // nodes
}

type sending struct {
	stamp               float64
	topic, from, member int
	began               int
	returned            bool
}

type grant struct {
	request federate.Request
	time    float64
	events  []int // places in sends
	at      int
}

// span is a subscription, from the return of one call to the start of the other.
type span struct {
	began, ended int
	since        float64
}

func (l *ledger) do(act func(now int)) {
	l.Lock()
	defer l.Unlock()
	l.clock++
	act(l.clock)
}

const chaosTopics = 4

// act makes random calls of every kind. The nodes of a federate draw alike from r.
func (l *ledger) act(a *actor, c *cast, r *rand.Rand, joined func()) error {
	a.options.Lookahead, a.options.Subscribe = float64(r.IntN(3)), []string{"0"}
	a.options.Publish = []string{strconv.Itoa(r.IntN(chaosTopics)), strconv.Itoa(r.IntN(chaosTopics))}
	if err := a.join(); err != nil {
		return err
	}
	joined()
	subscribed, closed := map[int]*span{}, false
	record := func(topic int) {
		l.do(func(now int) {
			subscribed[topic] = &span{now, math.MaxInt, a.Now()}
			if key := [2]int{a.index, topic}; a.member == 0 {
				l.spans[key] = append(l.spans[key], subscribed[topic])
			}
		})
	}
	record(0)
	subscribed[0].began, subscribed[0].since = 0, -1
	for range 5 + r.IntN(25) {
		var err error
		switch topic := r.IntN(chaosTopics); {
		case r.IntN(4) == 0:
			err = a.SetLookahead(a.Process, float64(r.IntN(4)))
		case r.IntN(3) > 0:
		case subscribed[topic] == nil:
			err = a.Subscribe(a.Process, strconv.Itoa(topic))
			record(topic)
		default:
			l.do(func(now int) { subscribed[topic].ended = now })
			delete(subscribed, topic)
			err = a.Unsubscribe(a.Process, strconv.Itoa(topic))
		}
		for i := a.rand.IntN(3); i > 0 && err == nil; i-- {
			err = l.send(a, closed)
		}
		request := federate.Request{Time: a.Now() + float64(r.IntN(4)), NextEvent: r.IntN(2) == 0, Available: r.IntN(2) == 0}
		before := a.Now()
		if err = cmp.Or(err, l.advance(a, c, request)); err != nil {
			return err
		}
		closed = !request.Available || closed && a.Now() == before
	}
	return a.Resign(a.Process)
}

func (l *ledger) send(a *actor, closed bool) error {
	topic, stamp := a.options.Publish[a.rand.IntN(2)], a.Now()+a.Lookahead()+float64(a.rand.IntN(3))
	if closed && stamp == a.Now() {
		return nil
	}
	s, place := &sending{stamp: stamp, topic: rig.Must(strconv.Atoi(topic)), from: a.index, member: a.member}, 0
	l.do(func(now int) { s.began, place, l.sends = now, len(l.sends), append(l.sends, s) })
	// A few are large, so that they are slow, and fill the window to a dead node.
	_, err := a.Send(a.Process, topic, stamp, fabric.Message{Data: strconv.Itoa(place), Pad: units.Size(a.rand.IntN(8) / 7 * 40_000)})
	l.do(func(int) { s.returned = err == nil })
	return err
}

func (l *ledger) advance(a *actor, c *cast, request federate.Request) error {
	a.pause(60)
	time, events, err := a.Advance(a.Process, request, a.World().In(units.Time(a.rand.IntN(300))*units.Microsecond))
	if errors.Is(err, sim.ErrTimeout) {
		time, events, err = a.Advance(a.Process, request, sim.Never)
	}
	g := grant{request: request, time: time}
	for _, e := range events {
		g.events = append(g.events, rig.Must(strconv.Atoi(e.Data.Data)))
	}
	l.do(func(now int) {
		if key := [2]int{a.index, a.member}; err == nil {
			g.at = now
			l.grants[key] = append(l.grants[key], g)
		}
	})
	return err
}

func (c *cast) lost(federate int, dead map[int]bool) bool {
	return slices.ContainsFunc(c.teams[federate], func(node int) bool { return dead[node] })
}

// judge holds a survivor's grants to HLA's rules, and returns the number of its events.
func (l *ledger) judge(c *cast, me int) (int, error) {
	grants, given := l.grants[[2]int{me, 0}], map[int]bool{}
	for member := range c.teams[me] {
		if !slices.EqualFunc(grants, l.grants[[2]int{me, member}], func(a, b grant) bool { return a.time == b.time && slices.Equal(a.events, b.events) }) {
			return 0, fmt.Errorf("its nodes 0 and %d got different grants", member)
		}
	}
	now, closed := 0.0, false
	for _, g := range grants {
		want := g.request.Time
		if g.request.NextEvent && len(g.events) > 0 {
			want = l.sends[g.events[0]].stamp
		}
		ordered := slices.IsSortedFunc(g.events, func(i, j int) int {
			a, b := l.sends[i], l.sends[j]
			return cmp.Or(cmp.Compare(a.stamp, b.stamp), a.from-b.from, a.member-b.member, i-j)
		})
		if g.time != want || g.time > g.request.Time || !ordered {
			return 0, fmt.Errorf("it got the grant %+v", g)
		}
		for _, i := range g.events {
			s := l.sends[i]
			wanted := slices.ContainsFunc(l.spans[[2]int{me, s.topic}], func(p *span) bool { return p.began < g.at && g.at < p.ended })
			if given[i] || !wanted || s.stamp < now || s.stamp == now && closed || s.stamp > g.time {
				return 0, fmt.Errorf("at %v, the grant %+v brought %+v", now, g, *s)
			}
			given[i] = true
		}
		closed, now = !g.request.Available || closed && g.time == now, g.time
		for i, s := range l.sends {
			owed := slices.ContainsFunc(l.spans[[2]int{me, s.topic}], func(p *span) bool { return p.began < s.began && p.began < g.at && g.at < p.ended && s.stamp > p.since })
			if owed && !given[i] && s.returned && !c.lost(s.from, l.dead) && (s.stamp < now || s.stamp == now && closed) {
				return 0, fmt.Errorf("the grant %+v came without %+v", g, *s)
			}
		}
	}
	return len(given), nil
}

// Up to three nodes die at any moment. The survivors either have the option, or each node's watchman evicts whom it knows to be dead.
func TestSurvivorsKeepTheRulesWhoeverDiesWhenever(t *testing.T) {
	events, evictions := 0, 0
	forSeeds(t, 200, 15, func(t *testing.T, seed uint64, live bool) error {
		c, r := newCast(seed, live)
		c.survive = live || r.IntN(2) == 0
		l := &ledger{grants: map[[2]int][]grant{}, spans: map[[2]int][]*span{}, dead: map[int]bool{}}
		doomed := map[int]int{} // by node, the message at which it dies
		for range r.IntN(4) {
			doomed[r.IntN(c.nodes)*r.IntN(2)] = 1 + r.IntN(150*len(c.teams))
		}
		wires, absent := &wires{rand: r, delays: map[lane]units.Time{}, held: map[lane]*sim.FIFO[*fabric.Transfer]{}}, len(slices.Concat(c.teams...))
		err := c.run(t, func(node *fabric.Node) {
			if !live {
				node.Transport = slowed{node.Transport, wires}
				wires.each = func(count int) { l.strike(node.Machine, doomed, count) }
				wires.counting = c.survive // then a node may die while the federates join
			}
		}, func(a *actor) error {
			err := l.act(a, c, rand.New(rand.NewPCG(seed, uint64(a.index))), func() {
				if moment, ok := doomed[a.node.ID-1]; live && ok {
					l.doom(a.node, units.Time(moment)*5*units.Microsecond)
				} else if !c.survive {
					l.evictTheDead(a, c)
					absent--
					wires.counting = absent == 0 // without a handle, a node could evict nobody
				}
			})
			l.Lock()
			defer l.Unlock()
			if a.Federate != nil {
				evictions += len(a.Evicted())
			}
			if errors.Is(err, federate.ErrEvicted) && c.lost(a.index, l.dead) {
				return nil
			}
			return err
		})
		for me := 0; me < len(c.teams) && err == nil; me++ {
			if count := 0; !c.lost(me, l.dead) {
				if count, err = l.judge(c, me); err != nil {
					err = fmt.Errorf("%s: %w", nameOf(me), err)
				}
				events += count
			}
		}
		return err
	})
	if t.Log(events, evictions); events < 200 || evictions < 10 {
		t.Errorf("only %d events were delivered, and %d evictions seen", events, evictions)
	}
}

func (l *ledger) doom(node *fabric.Node, after units.Time) {
	node.Machine.World().Spawn(sim.Options{Daemon: true}, func(p *sim.Process) error {
		p.Sleep(after)
		l.do(func(int) { l.dead[node.ID-1] = true })
		die(node)
		return nil
	})
}

func (l *ledger) strike(m fabric.Machine, doomed map[int]int, count int) {
	for _, node := range m.Nodes() {
		if doomed[node.ID-1] == count {
			l.doom(node, 0)
		}
	}
}

// evictTheDead has the actor evict the federates of a node some time after it has crashed.
func (l *ledger) evictTheDead(a *actor, c *cast) {
	for _, node := range a.node.Machine.Nodes() {
		node.OnCrash(func() {
			a.node.Spawn(sim.Options{Daemon: true}, func(p *sim.Process) error {
				for i, team := range c.teams {
					if p.Sleep(units.Time(a.rand.IntN(300)) * units.Microsecond); slices.Contains(team, node.ID-1) {
						_ = a.Evict(p, nameOf(i)) // it may have been evicted already
					}
				}
				return nil
			})
		})
	}
}
