package engine

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func receiveOf(comm *Comm, source, tag int) *Request {
	return &Request{Envelope: Envelope{Comm: comm, Peer: source, Tag: tag}}
}

// fits is MPI's rule, written apart from key.takes.
func fits(q *Request, p *packet) bool {
	return q.Comm == p.comm && slices.Contains([]int{Any, int(p.key.source)}, q.Peer) && slices.Contains([]int{Any, p.key.tag}, q.Tag)
}

// takeFirst is the reference: a search from the oldest.
func takeFirst[T any](items *[]*T, wanted func(*T) bool) *T {
	i := slices.IndexFunc(*items, wanted)
	if i < 0 {
		return nil
	}
	item := (*items)[i]
	*items = slices.Delete(*items, i, i+1)
	return item
}

func TestMatchingAgreesWithASearchFromTheOldest(t *testing.T) {
	comms, indexed := []*Comm{{context: 0}, {context: 2}}, 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		sources, tags, wild := 1+random.IntN(6), 1+random.IntN(12), random.Float64()/2
		orAny := func(n int) int {
			if random.Float64() < wild {
				return Any
			}
			return random.IntN(n)
		}
		var m matcher
		var posted []*Request
		var unexpected []*packet
		for step, sends := 0, 0.5; step < 1000; step++ {
			if step%100 == 0 { // floods and droughts make the indexes come and go
				sends = [...]float64{0.02, 0.5, 0.98}[random.IntN(3)]
			}
			switch comm := comms[random.IntN(2)]; {
			case len(posted) > 0 && random.IntN(10) == 0:
				q := posted[random.IntN(len(posted))]
				m.unpost(takeFirst(&posted, func(other *Request) bool { return other == q }))
			case random.Float64() < sends:
				p := &packet{comm: comm, key: key{comm.context, int32(random.IntN(sources)), random.IntN(tags)}}
				got, want := m.receiveFor(p.key), takeFirst(&posted, func(q *Request) bool { return fits(q, p) })
				if got != want {
					t.Fatalf("seed %d, step %d: a message %v matched %v, not %v", seed, step, p.key, got, want)
				} else if got != nil {
					m.unpost(got)
				} else {
					m.keep(p)
					unexpected = append(unexpected, p)
				}
			default:
				q := receiveOf(comm, orAny(sources), orAny(tags))
				got, want := m.messageFor(q.key(q.Peer)), takeFirst(&unexpected, func(p *packet) bool { return fits(q, p) })
				if got != want {
					t.Fatalf("seed %d, step %d: a receive %v matched %v, not %v", seed, step, q.key(q.Peer), got, want)
				} else if got != nil {
					m.take(got)
				} else {
					m.post(q)
					posted = append(posted, q)
				}
			}
		}
		if m.index != nil {
			indexed++
		}
	}
	if indexed < 200 {
		t.Errorf("only %d runs needed an index", indexed)
	}
}

// matchBackwards fills each list with n items and takes them from the far end, by receives of every form that can tell them apart.
func matchBackwards(tb testing.TB, n int) {
	tb.Helper()
	var m matcher
	comm, packets := &Comm{}, make([]packet, n)
	receives := make([]*Request, n)
	for i := range packets {
		packets[i].key = key{0, int32(i), i}
		wanted := packets[i].key.as(i % (forms - 1))
		receives[i] = receiveOf(comm, int(wanted.source), wanted.tag)
		m.keep(&packets[i])
	}
	for i, q := range slices.Backward(receives) {
		if m.messageFor(q.key(q.Peer)) != &packets[i] {
			tb.Fatal("the wrong message for receive", i)
		}
		m.take(&packets[i])
	}
	for _, q := range receives {
		m.post(q)
	}
	for i, q := range slices.Backward(receives) {
		if m.receiveFor(packets[i].key) != q {
			tb.Fatal("the wrong receive for message", i)
		}
		m.unpost(q)
	}
	if len(m.index.posted)+len(m.index.unexpected) > 0 {
		tb.Error("the index keeps what has been matched")
	}
}

func TestLongListsAreMatchedThroughAnIndex(t *testing.T) { matchBackwards(t, 50_000) }

func BenchmarkMatchBackwards(b *testing.B) {
	for _, n := range []int{100, 10_000, 1_000_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				matchBackwards(b, n)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(2*n*b.N), "ns/match")
		})
	}
}
