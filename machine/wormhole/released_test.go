package wormhole

import (
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"testing"

	"weft/machine/probe"
	"weft/machine/units"
)

// troubledDesign is a random tree or a busy Clos, on which rates change and time-codes go.
func troubledDesign(seed uint64, random *rand.Rand) *design {
	d := randomDesign(seed, seed%3 > 0)
	if seed%5 < 2 {
		d = clos(seed, 3, 4, pick(random, 2, 4))
		d.terminalBuffer = pick(random, 24, 24, 40)
		d.offer(32, pick(random, 0.2, 0.6), 100*us)
		d.offer(0, 0.02, 100*us)
		for i := range d.nodes {
			d.nodes[i].hold = units.Time(seed%2) * pick(random, 0, 4570*ns)
		}
	}
	d.config.Timeout = pick(random, 0, 0, 0, 0, 20*us)
	d.config.Reconnect = pick(random, 0, 0, 0, 70*ns)
	for range pick(random, 0, 0, 2, 6) {
		c, at := &d.cables[random.IntN(len(d.cables))], units.Time(random.Int64N(int64(100*us)))
		if random.IntN(2) == 0 {
			c.changes = append(c.changes, change{at, pick[units.Rate](random, 30, 100, 200) * mbit, pick[units.Rate](random, 0, 0, 20, 150) * mbit})
		} else {
			c.codes[0] = append(c.codes[0], at)
		}
	}
	return d
}

// scribe writes down all that a watcher hears.
type scribe struct{ io.Writer }

func (s scribe) note(figures ...any) { must(fmt.Fprintln(s, figures...)) }

func (s scribe) Level(track probe.Track, at units.Time, level int64) {
	s.note(track.Name, int64(at), level)
}

func (s scribe) Message(probe.Track, probe.Track, units.Time, units.Time, units.Size) {}

func (s scribe) Span(track probe.Track, what string, from, to units.Time) {
	s.note(track.Name, what, int64(from), int64(to))
}

// playTroubled writes down every figure of a run with faults, in mid-run and at its end.
func playTroubled(t *testing.T, seed uint64, record scribe) {
	random := rand.New(rand.NewPCG(seed, 2))
	d := troubledDesign(seed, random)
	r := d.build(t)
	someTime := func() units.Time { return units.Time(random.Int64N(int64(100 * us))) }
	for range pick(random, 0, 0, 2, 5) {
		l, s, at := pick(random, r.links...), random.IntN(len(r.switches)), someTime()
		fault := pick(random,
			[2]func(){l.Fail, l.Restore}, [2]func(){r.switches[s].Fail, r.switches[s].Restore},
			[2]func(){func() { l.SetNoise(1e-3) }, func() { l.SetNoise(0) }},
			[2]func(){r.hosts[0].Hold, r.hosts[0].Resume},
			[2]func(){func() { must(0, r.switches[s].SetTable(nil)) }, func() { must(0, r.switches[s].SetTable(d.switches[s].table)) }})
		r.after(at, fault[0])
		r.after(at+someTime()/5, fault[1])
	}
	if seed%7 == 0 {
		r.world.Watch(record)
		r.OnBlock(func(b Block) { record.note(b.Victim, b.Culprit, b.Where, int64(b.From), int64(b.To)) })
	}
	for _, until := range []units.Time{someTime() / 2, 50*us + someTime()/2, never} {
		for _, o := range r.run(until) {
			record.note(int64(o.at), o.node, o.dropped)
		}
		c := r.Counters()
		record.note(c.Injected, c.Delivered, c.InFlight, c.Drops, r.Latency().Total, r.Latency().Wire, r.Latency().Blocked)
		for _, u := range r.Usage() {
			record.note(int64(u.Busy), int64(u.Stalled), u.Waited, u.PeakQueue)
			for _, s := range u.StalledBy {
				record.note(s.Name, int64(s.Time))
			}
		}
	}
}

// Where FCTs use the wire the reference agrees only within 2%. The digests are of the released
// engine's figures, and hold every short cut to those exactly.
func TestResultsAreThoseOfTheRelease(t *testing.T) {
	const designsEach = 50
	released := []uint32{
		0xf8f45695, 0x668ba49d, 0x60dc082b, 0xc705cc9d, 0x96d60daa, 0x09986823, 0x0db30392, 0xf76b7b69, 0xd41c37ca, 0x9ff48b25,
		0x808e01f7, 0xa26e7c47, 0x3bf5326f, 0xa0ce10cf, 0xf6a27ba1, 0x1d0c19e0, 0x95c568a1, 0x7531262a, 0x6e9273a8, 0x958b5091,
	}
	for batch, want := range released[:min(len(released), 8*scale())] {
		digest := fnv.New32a()
		for seed := batch * designsEach; seed < (batch+1)*designsEach; seed++ {
			playTroubled(t, uint64(seed), scribe{digest})
		}
		if got := digest.Sum32(); got != want {
			t.Errorf("batch %d has the digest %#08x, want %#08x", batch, got, want)
		}
	}
}

// A hop that has ever been planned in parts keeps its schedule.
func TestHopsThatNothingHoldsUpAreTimedInOneStep(t *testing.T) {
	for _, c := range []struct {
		seed              uint64 // packets have a Sink if it is even
		events, schedules int
	}{{0, 4, 0}, {1, 5, 1}} {
		d := clos(c.seed, 2, 1, 1)
		d.terminalBuffer = 24
		d.send(0, 0, 1, 32)
		r, schedules := d.build(t), 0
		r.run(never)
		for h := r.spareHop; h != nil; h = h.prev {
			if h.schedule != nil {
				schedules++
			}
		}
		const own = 2 // the test sends the packet, and sleeps
		if events := int(r.world.Events()) - own; events != c.events || schedules != c.schedules {
			t.Errorf("%d events and %d schedules on four links, want %+v", events, schedules, c)
		}
	}
}
