package transport

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"weft/machine/units"
)

const (
	us   = units.Microsecond
	ms   = units.Millisecond
	gbit = 1000 * units.MbitPerSecond
	mss  = 1000

	endless units.Size = 1 << 60
)

// testPath sends a full packet in 1 us.
var testPath = Path{Payload: mss, Overhead: 250, LineRate: 10 * gbit}

func reliable(algorithm Algorithm) *Config {
	return &Config{Reliable: DefaultReliable(), Algorithm: algorithm, DCQCN: DCQCNPaper()}
}

func tcp(algorithm Algorithm) *Config {
	params := DefaultTCP()
	return &Config{TCP: &params, Algorithm: algorithm}
}

// A pipe joins two ends, and holds them to the contracts of Sender and Receiver.
type pipe struct {
	testing.TB
	config *Config
	s      Sender
	r      Receiver
	now    units.Time
	delay  units.Time
	// gap is the least time between two segments, as on an interface that is shared.
	gap, freeAt units.Time
	// dataFate and ackFate give the extra delay of each copy that arrives.
	dataFate func(*Segment) []units.Time
	ackFate  func() []units.Time
	mark     func() bool

	flying           []flight // in order of arrival
	ends             []int64
	arrived          []span
	sent             []Segment
	acks             []Ack
	resent, timeouts int
	stalled          bool
}

type flight struct {
	at      units.Time
	segment *Segment
	ack     *Ack // with neither, a notification
}

var once = []units.Time{0}

func newPipe(t testing.TB, c *Config) *pipe {
	t.Helper()
	if err := c.Check(); err != nil {
		t.Fatal(err)
	}
	p := &pipe{TB: t, config: c, delay: 10 * us, gap: us, ends: []int64{0}}
	p.dataFate, p.ackFate, p.mark = func(*Segment) []units.Time { return once }, func() []units.Time { return once }, func() bool { return false }
	p.s, p.r = c.Open(testPath)
	return p
}

// dropping loses the segments that leave in the given places, counted from 0.
func (p *pipe) dropping(places ...int) *pipe {
	p.dataFate = func(*Segment) []units.Time {
		if slices.Contains(places, len(p.sent)-1) {
			return nil
		}
		return once
	}
	return p
}

func (p *pipe) length() int64 { return p.ends[len(p.ends)-1] }

func (p *pipe) push(size units.Size) *pipe {
	p.s.Push(p.now, size)
	p.ends = append(p.ends, p.length()+int64(size))
	return p
}

func (p *pipe) fly(f flight, fates []units.Time) {
	for _, extra := range fates {
		f.at = p.now + p.delay + extra
		i := len(p.flying)
		for i > 0 && p.flying[i-1].at > f.at {
			i--
		}
		p.flying = slices.Insert(p.flying, i, f)
	}
}

func (p *pipe) reply(reply Reply) {
	if reply&SendAck != 0 {
		ack := new(Ack)
		p.r.Ack(ack)
		p.acks = append(p.acks, *ack)
		p.fly(flight{ack: ack}, p.ackFate())
	}
	if reply&SendNotify != 0 {
		p.fly(flight{}, p.ackFate())
	}
}

// step does the next thing that is due by a time, if there is one.
func (p *pipe) step(until units.Time) bool {
	arrival, send := units.Never, max(p.s.ReadyAt(), p.freeAt)
	if len(p.flying) > 0 {
		arrival = p.flying[0].at
	}
	next := min(arrival, send, p.s.Deadline(), p.r.Deadline())
	if next == units.Never || next > until {
		return false
	}
	if min(p.s.Deadline(), p.r.Deadline()) < p.now {
		p.Fatalf("at %v a deadline is past", p.now)
	}
	p.now = max(p.now, next)
	switch next {
	case arrival:
		p.arrive()
	case p.r.Deadline():
		p.reply(p.r.OnTimer(p.now))
	case p.s.Deadline():
		if p.s.OnTimer(p.now) {
			p.timeouts++
			p.stalled = true
		}
	default:
		p.send()
	}
	if (p.stalled || p.s.Acked() == p.length()) && p.s.Deadline() != units.Never {
		p.Fatalf("at %v a sender that waits for nothing has a deadline", p.now)
	}
	if p.s.Acked() > p.r.Delivered() {
		p.Fatalf("%d bytes are acknowledged and %d delivered", p.s.Acked(), p.r.Delivered())
	}
	return true
}

func (p *pipe) send() {
	segment := p.s.Next(p.now)
	end := segment.Seq + int64(segment.Size)
	if segment.Size < 1 || segment.Size > mss || segment.Seq < p.s.Acked() || end > p.length() {
		p.Fatalf("%+v is outside %d to %d", segment, p.s.Acked(), p.length())
	}
	i, _ := slices.BinarySearch(p.ends, segment.Seq+1)
	if segment.Last != (p.ends[i] <= end) || p.config.TCP == nil && (end > p.ends[i] || segment.First != (segment.Seq == p.ends[i-1])) {
		p.Fatalf("%+v does not fit the message from %d to %d", segment, p.ends[i-1], p.ends[i])
	}
	if p.sent, p.freeAt, p.stalled = append(p.sent, segment), p.now+p.gap, false; segment.Resent {
		p.resent++
	}
	p.fly(flight{segment: &segment}, p.dataFate(&segment))
}

func (p *pipe) arrive() {
	f := p.flying[0]
	p.flying = p.flying[1:]
	switch {
	case f.ack != nil:
		p.s.OnAck(p.now, f.ack)
	case f.segment == nil:
		p.s.OnNotify(p.now)
	default:
		known := p.r.Delivered()
		p.arrived = append(p.arrived, span{f.segment.Seq, f.segment.Seq + int64(f.segment.Size)})
		p.reply(p.r.OnData(p.now, f.segment, p.mark()))
		if p.r.Delivered() < known {
			p.Fatalf("delivery went back from %d to %d", known, p.r.Delivered())
		}
		for known < p.r.Delivered() {
			i := slices.IndexFunc(p.arrived, func(s span) bool { return s.from <= known && known < s.to })
			if i < 0 {
				p.Fatalf("byte %d was delivered and never arrived", known)
			}
			known = p.arrived[i].to
			p.arrived = slices.DeleteFunc(p.arrived, func(s span) bool { return s.to <= known })
		}
	}
}

func (p *pipe) runFor(d units.Time) *pipe {
	until := p.now + d
	for p.step(until) {
	}
	p.now = until
	return p
}

// finish runs until nothing is left to do, and returns when the last byte was acknowledged.
func (p *pipe) finish() (at units.Time) {
	p.Helper()
	at = p.now
	for steps, acked := 0, p.s.Acked(); p.step(units.Never); steps++ {
		if p.s.Acked() > acked {
			steps, acked, at = 0, p.s.Acked(), p.now
		}
		if steps > 2_000_000 {
			p.Fatalf("no progress beyond byte %d", acked)
		}
	}
	if p.s.Acked() != p.length() || p.r.Delivered() != p.length() {
		p.Fatalf("of %d bytes, %d are delivered and %d acknowledged", p.length(), p.r.Delivered(), p.s.Acked())
	}
	return at
}

func seeds(quick int) uint64 {
	if os.Getenv("WEFT_LONG") != "" {
		return uint64(30 * quick)
	}
	return uint64(quick)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// wild is a Controller that sets anything at all.
type wild struct{ random *rand.Rand }

func (w wild) Start(c *Control) {
	c.Window = pick[units.Size](w.random, 0, -5, 1, 2500, 20_000, math.MaxInt64, math.MinInt64)
	c.Rate = pick(w.random, 0, -1, units.Rate(math.NaN()), units.Rate(math.Inf(1)), units.Rate(math.Inf(-1)), 1e-300, gbit, 1e300)
	c.Timer = pick(w.random, 0, -1, 1, 30*us, units.Never)
	c.Path, c.Now = Path{}, pick(w.random, 0, units.Never)
}
func (w wild) Ack(c *Control, _ units.Size, _ units.Time) { w.Start(c) }
func (w wild) Mark(c *Control)                            { w.Start(c) }
func (w wild) Loss(c *Control, _ bool)                    { w.Start(c) }
func (w wild) Timer(c *Control)                           { w.Start(c) }

func randomConfig(random *rand.Rand) *Config {
	c := reliable(pick(random, None, DCQCN, Own))
	c.DCQCN = pick(random, DCQCNPaper(), DCQCNToday())
	c.Reliable = ReliableParams{pick(random, 1, 4, 16, 1024), pick(random, 5*us, 200*us, 67*ms), pick(random, 0, 0, 3, 64)}
	if random.IntN(2) == 0 {
		c = tcp(pick(random, Reno, CUBIC, DCTCP, Own))
		*c.TCP = TCPParams{
			MinRTO: pick(random, us, 300*us, 200*ms), InitialWindow: pick(random, 1, 2, 10, 100),
			ReceiveWindow: pick[units.Size](random, 700, 4500, 1<<20, 1<<20), AckEvery: pick(random, 1, 2, 2, 8), AckDelay: 40 * ms,
			QuickAcks: pick(random, 0, 16), SACK: random.IntN(3) > 0, FindLostResends: random.IntN(2) == 0,
			TailProbes: random.IntN(2) == 0, RestartAfterIdle: random.IntN(2) == 0, DCTCPGain: 1.0 / 16,
		}
	}
	c.NewController = func() Controller { return wild{random} }
	return c
}

func TestEveryByteArrivesOnceAndInOrder(t *testing.T) {
	for seed := range seeds(1500) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			p := newPipe(t, randomConfig(random))
			loss, copies, spread, marks := pick(random, 0, 0.01, 0.1, 0.3), pick(random, 0, 0.05), pick(random, 1, 5*us, 60*us), pick(random, 0, 0.1, 1)
			p.ackFate = func() (fates []units.Time) {
				for again := random.Float64() >= loss; again; again = random.Float64() < copies {
					fates = append(fates, units.Time(random.Int64N(int64(spread))))
				}
				return fates
			}
			p.dataFate = func(*Segment) []units.Time { return p.ackFate() }
			p.mark = func() bool { return random.Float64() < marks }
			for range 1 + random.IntN(10) {
				p.push(pick[units.Size](random, 1, 64, mss, mss+1, 7*mss, 40_500)).runFor(pick(random, 0, 0, 30*us, ms))
			}
			p.finish()
		})
	}
}
