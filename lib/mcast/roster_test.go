package mcast

import (
	"math/rand/v2"
	"slices"
	"testing"

	"weft/lib/internal/tree"
)

// wires delivers messages in any order that keeps each pair's own.
type wires[M any] struct{ flights []flight[M] }

type flight[M any] struct {
	from, to int
	m        M
}

func (w *wires[M]) send(from, to int, m M) { w.flights = append(w.flights, flight[M]{from, to, m}) }

func (w *wires[M]) take(r *rand.Rand) flight[M] {
	pair := w.flights[r.IntN(len(w.flights))]
	i := slices.IndexFunc(w.flights, func(f flight[M]) bool { return f.from == pair.from && f.to == pair.to })
	f := w.flights[i]
	w.flights = slices.Delete(w.flights, i, i+1)
	return f
}

// peer is a node that makes one request at a time of the owner, which is node -1 here.
type peer struct {
	asked, subscriptions int // asked is an op, or -1
	sending              bool
	members              []int
}

func TestEverySenderKnowsOfAJoinOrLeaveBeforeItReturns(t *testing.T) {
	const owner, nodes, most = -1, 6, 7
	refusals := 0
	for seed := range uint64(200) {
		r, w := rand.New(rand.NewPCG(seed, 2)), &wires[control]{}
		roster := newRoster(groupID{}, nodes, GroupOptions{MaxSubscriptions: most}, func(to int, c control) { w.send(owner, to, c) })
		peers := slices.Repeat([]peer{{asked: -1}}, nodes)
		for step := 0; step < 500 || len(w.flights) > 0; step++ {
			if i := r.IntN(3 * nodes); i < nodes && step < 500 && peers[i].asked < 0 {
				op := []int{opAttach, opJoin, opJoin, opLeave}[r.IntN(4)]
				if op != opLeave || peers[i].subscriptions > 0 {
					peers[i].asked = op
					w.send(i, owner, control{Op: op})
				}
			} else if len(w.flights) > 0 {
				if f := w.take(r); f.to == owner {
					if err := roster.deliver(f.from, f.m); err != nil {
						t.Fatalf("seed %d: %v", seed, err)
					}
				} else {
					refusals += peers[f.to].deliver(f, w)
				}
			}
			checkCopies(t, seed, peers, most)
		}
		if i := slices.IndexFunc(peers, func(p peer) bool { return p.asked >= 0 }); i >= 0 {
			t.Fatalf("seed %d: node %d never got its reply", seed, i)
		}
	}
	if refusals == 0 {
		t.Error("no group ever filled")
	}
}

func (p *peer) deliver(f flight[control], w *wires[control]) (refusals int) {
	switch {
	case f.m.Op == opMembers:
		if p.members, p.sending = f.m.Members.appendTo(nil), true; f.m.Serial != unacknowledged {
			w.send(f.to, f.from, control{Op: opAck})
		}
		return 0
	case f.m.Full:
		refusals = 1
	case p.asked == opJoin:
		p.subscriptions++
	case p.asked == opLeave:
		p.subscriptions--
	}
	p.asked = -1
	return refusals
}

func checkCopies(t *testing.T, seed uint64, peers []peer, most int) {
	total := 0
	for i, member := range peers {
		if total += member.subscriptions; member.asked == opLeave {
			total--
		}
		for j, sender := range peers {
			settled := member.asked != opJoin && member.asked != opLeave
			if sender.sending && settled && slices.Contains(sender.members, i) != (member.subscriptions > 0) {
				t.Fatalf("seed %d: node %d has %d subscriptions, but node %d sends to %v", seed, i, member.subscriptions, j, sender.members)
			}
		}
	}
	if total > most {
		t.Fatalf("seed %d: %d subscriptions", seed, total)
	}
}

func TestNobodyPassesABarrierEarly(t *testing.T) {
	const laps = 4
	for seed := range uint64(100) {
		r, w := rand.New(rand.NewPCG(seed, 3)), &wires[int]{}
		nodes, fanout := 1+r.IntN(12), 1+r.IntN(4)
		barriers, entered, passed := make([]barrier, nodes), make([]int, nodes), make([]int, nodes)
		for i := range barriers {
			barriers[i] = barrier{place: tree.At(i, nodes, fanout), send: func(to, number int) { w.send(i, to, number) }}
		}
		for slices.Min(entered) < laps || len(w.flights) > 0 {
			i := r.IntN(nodes)
			if r.IntN(2) == 0 && entered[i] == passed[i] && entered[i] < laps {
				entered[i]++
				barriers[i].enter()
			} else if len(w.flights) > 0 {
				f := w.take(r)
				i = f.to
				if err := barriers[i].deliver(f.from, f.m); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
			if passed[i] = barriers[i].passed; passed[i] > slices.Min(entered) {
				t.Fatalf("seed %d: passed %v, entered %v", seed, passed, entered)
			}
		}
		if slices.Min(passed) != laps {
			t.Fatalf("seed %d: passed %v", seed, passed)
		}
	}
}
