package wormhole

import (
	"flag"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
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

var (
	update      = flag.Bool("update", false, "rewrite "+digestsFile)
	showFigures = flag.Bool("figures", false, "print the figures behind each digest")
)

const (
	digestsFile    = "testdata/digests.txt"
	pinnedNetworks = 1000
)

// Where FCTs use the wire, the reference engine agrees only within 2%, so it would miss a small slip in a short cut.
// This test pins every figure of each network by a digest. A change that is only for speed must leave them all.
//
// To see what has moved, compare what -run 'TestFiguresAreThePinnedOnes/^SEED$' -figures -v prints before and after,
// with WEFT_LONG=1 from seed 400 on. If the model is meant to change, run this test with -update.
func TestFiguresAreThePinnedOnes(t *testing.T) {
	if *update {
		var lines strings.Builder
		for seed := range uint64(pinnedNetworks) {
			lines.WriteString(digestOf(t, seed) + "\n")
		}
		must(0, os.WriteFile(digestsFile, []byte(lines.String()), 0o600))
	}
	pinned := strings.Fields(string(must(os.ReadFile(digestsFile))))
	if len(pinned) != pinnedNetworks {
		t.Fatalf("%s has %d digests, want %d", digestsFile, len(pinned), pinnedNetworks)
	}
	for seed, want := range pinned[:min(pinnedNetworks, 400*scale())] {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			if got := digestOf(t, uint64(seed)); got != want {
				t.Errorf("the figures have the digest %s, want %s", got, want)
			}
		})
	}
}

func digestOf(t *testing.T, seed uint64) string {
	digest := fnv.New32a()
	record := scribe{digest}
	if *showFigures {
		record.Writer = io.MultiWriter(digest, t.Output())
	}
	playTroubled(t, seed, record)
	return fmt.Sprintf("%08x", digest.Sum32())
}
