package sim

import (
	"cmp"
	"container/heap"
	"fmt"
	"math/rand/v2"
	"testing"
)

// A spread draws delays. The far events are scheduled first, all for one distant span of time.
type spread struct {
	name  string
	delay func(*rand.Rand) Time
	ranks int
	far   int
}

func oneOf(delays ...Time) func(*rand.Rand) Time {
	return func(r *rand.Rand) Time { return delays[r.IntN(len(delays))] }
}

func exponentially(mean float64) func(*rand.Rand) Time {
	return func(r *rand.Rand) Time { return Time(r.ExpFloat64() * mean) }
}

var spreads = []spread{
	{name: "one instant", delay: oneOf(0), ranks: 3},
	{name: "lock step", delay: oneOf(1000), ranks: 1},
	{name: "ranked ties", delay: oneOf(0, 1000, 1000, 3000), ranks: 100_000},
	{name: "few delays", delay: oneOf(6880, 334_240, 1_334_240, 2_234_240), ranks: 1000},
	{name: "exponential", delay: exponentially(1e12), ranks: 1},
	{name: "picoseconds", delay: exponentially(100), ranks: 2},
	{name: "every scale", delay: func(r *rand.Rand) Time { return Time(r.Int64N(1 << r.IntN(44))) }, ranks: 2},
	{name: "two clusters", delay: func(r *rand.Rand) Time { return Time(r.Int64N(1000) + r.Int64N(20)/19<<40) }, ranks: 2},
	{name: "far timer", delay: exponentially(1e6), ranks: 2, far: 1},
	{name: "far crowd", delay: exponentially(1e6), ranks: 2, far: 3000},
}

// extremes soon reaches the clock's last instant, and has every rank.
var extremes = spread{name: "extremes", delay: func(r *rand.Rand) Time { return Time(r.Int64() >> (r.IntN(4) * r.IntN(20))) }, ranks: int(MaxRank) + 1}

type booking struct {
	at           Time
	rank         Rank
	sequence, id int
}

// plainHeap is the reference. It knows a booking's place, and takes a cancelled one out at once.
type plainHeap struct {
	bookings []booking
	places   []int // by id
}

func (h *plainHeap) Len() int { return len(h.bookings) }

func (h *plainHeap) Less(i, j int) bool {
	a, b := h.bookings[i], h.bookings[j]
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.rank, b.rank), a.sequence-b.sequence) < 0
}

func (h *plainHeap) Swap(i, j int) {
	h.bookings[i], h.bookings[j] = h.bookings[j], h.bookings[i]
	h.places[h.bookings[i].id], h.places[h.bookings[j].id] = i, j
}

func (h *plainHeap) Push(b any) {
	h.places[b.(booking).id] = len(h.bookings)
	h.bookings = append(h.bookings, b.(booking))
}

func (h *plainHeap) Pop() any {
	h.bookings = h.bookings[:len(h.bookings)-1]
	return nil
}

// keepBusy keeps a process alive, so that the world runs its events by the short way.
func keepBusy(w *World) {
	w.Spawn(Options{}, func(p *Process) error {
		new(Waiters).Wait(p, Because("ever"), Never)
		return nil
	})
	w.Main().Sleep(0)
}

func TestTheQueueAgreesWithAPlainHeap(t *testing.T) {
	for _, s := range append([]spread{extremes}, spreads...) {
		for seed, count := range []int{3, 40, 300, prefetchEventsFrom * 3 / 2} {
			t.Run(fmt.Sprint(s.name, " ", count), func(t *testing.T) { compareWithHeap(t, s, count, uint64(seed)) })
		}
	}
}

func compareWithHeap(t *testing.T, s spread, count int, seed uint64) {
	w, random := New(seed), rand.New(rand.NewPCG(seed, 1))
	defer w.Close()
	keepBusy(w)
	events := make([]Event, count+s.far)
	want, sequence, left := &plainHeap{places: make([]int, len(events))}, 0, 2000+2*count
	forget := func(id int) {
		if events[id].Pending() {
			heap.Remove(want, want.places[id])
		}
	}
	schedule := func(id int, at Time) {
		forget(id)
		at = min(at, Never-1)
		sequence++
		heap.Push(want, booking{at, events[id].rank, sequence, id})
		w.Schedule(&events[id], at)
	}
	for id := range events {
		events[id].Init(Rank(random.IntN(s.ranks)), HandlerFunc(func() {
			if first := want.bookings[0]; first.id != id || first.at != w.Now() {
				t.Fatalf("event %d ran at %d; want %+v", id, w.Now(), first)
			}
			if heap.Pop(want); random.IntN(4) == 0 {
				w.queue.peek() // as a process does before it sleeps
			}
			if left--; left < 0 {
				return
			}
			schedule(id, w.In(s.delay(random)))
			switch other := random.IntN(count); random.IntN(8) {
			case 0:
				forget(other)
				w.Cancel(&events[other])
			case 1, 2:
				schedule(other, w.In(s.delay(random)))
			case 3:
				for range random.IntN(1000) / 999 * 3 * count { // now and then, enough to cause a sweep
					schedule(random.IntN(count), w.In(s.delay(random)))
				}
			}
		}))
	}
	for id := range s.far {
		schedule(count+id, 1<<55+Time(random.IntN(1000)))
	}
	w.queue.peek()
	for id := range count {
		schedule(id, s.delay(random))
	}
	if _, err := w.Run(); want.Len() > 0 || w.queue.held() > 0 || w.Events() < uint64(count) {
		t.Errorf("%d events ran, %d did not, and %d entries are left: %v", w.Events(), want.Len(), w.queue.held(), err)
	}
}

// load is a world whose events each come again after a delay.
type load struct {
	world  *World
	delays []Time
	left   int
	heaped int // how many events went into a jumbled heap
}

type recurring struct {
	event Event
	load  *load
}

func (r *recurring) Fire() {
	l := r.load
	if l.left--; l.left == 0 {
		l.world.Stop()
	}
	before := len(l.world.queue.heap.entries)
	l.world.Schedule(&r.event, l.world.In(l.delays[l.left&(len(l.delays)-1)]))
	if h := &l.world.queue.heap; h.jumbled && len(h.entries) > before {
		l.heaped++
	}
}

func newLoad(tb testing.TB, s spread, count int) *load {
	l, random := &load{world: New(1), delays: make([]Time, 1<<14)}, rand.New(rand.NewPCG(1, 2))
	tb.Cleanup(l.world.Close)
	keepBusy(l.world)
	for i := range l.delays {
		l.delays[i] = s.delay(random)
	}
	for range s.far {
		l.world.After(1<<60+Time(random.IntN(1000)), HandlerFunc(func() {}))
	}
	l.world.queue.peek() // the queue has looked far ahead when the other events come
	all := make([]recurring, count)
	for i := range all {
		all[i].load = l
		all[i].event.Init(Rank(random.IntN(s.ranks)), &all[i])
		l.world.Schedule(&all[i].event, s.delay(random))
	}
	return l
}

func (l *load) run(tb testing.TB, events int) {
	l.left, l.heaped = events, 0
	if outcome, err := l.world.Run(); outcome != Stopped {
		tb.Fatal(outcome, err)
	}
}

func TestABusyQueueSeldomNeedsItsHeapOrMoreMemory(t *testing.T) {
	const events = 50_000
	for _, s := range spreads {
		l := newLoad(t, s, 5000)
		allocations := testing.AllocsPerRun(1, func() { l.run(t, events) })
		if allocations > events/200 {
			t.Errorf("%s: %v allocations in %d events", s.name, allocations, events)
		}
		if l.heaped > events/10 {
			t.Errorf("%s: %d of %d events went into a jumbled heap", s.name, l.heaped, events)
		}
	}
}

func BenchmarkQueue(b *testing.B) {
	for _, s := range spreads {
		for _, count := range []int{10, 1000, 100_000} {
			b.Run(fmt.Sprint(s.name, "/", count), func(b *testing.B) {
				l := newLoad(b, s, count)
				b.ResetTimer()
				l.run(b, b.N)
			})
		}
	}
}
