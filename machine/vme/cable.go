package vme

import (
	"fmt"
	"math"

	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// Direction is one way along a Cable.
type Direction int

// Data usually flow downstream: from the array to the iSIB, and from the Sun to the CM.
const (
	Downstream Direction = iota
	Upstream
)

const (
	// maxAttempts is how often a frame is damaged before the cable counts as cut.
	maxAttempts = 12
	// backoff is the extra delay that exploration may give a frame on a shared network.
	backoff = 10 * units.Millisecond
)

// Cable is a reliable, ordered connection, and a fabric.Link. A frame that noise or a cut
// destroys is sent again, so faults delay frames and never lose them.
type Cable struct {
	world          *sim.World
	name           string
	ends           [2]string
	rate           units.Rate
	latency, retry units.Time
	noise          float64
	failed         bool
	lanes          [2]lane
}

// lane is one direction of a cable.
type lane struct {
	cable    *Cable
	name     string
	frames   sim.FIFO[frame]
	event    sim.Event // the end of the first frame, or of the pause before it goes again
	attempts int
	// lastArrival keeps frames in order when their delays differ.
	lastArrival units.Time

	busy      meter
	waited    float64
	peakQueue int
}

type frame struct {
	size   units.Size
	queued units.Time
	arrive func()
}

func newCable(w *sim.World, name, from, to string, rate units.Rate) *Cable {
	c := &Cable{world: w, name: name, ends: [2]string{from, to}, rate: rate}
	for i, suffix := range []string{".down", ".up"} {
		c.lanes[i] = lane{cable: c, name: name + suffix}
		c.lanes[i].event.Init(0, &c.lanes[i])
	}
	return c
}

// Send queues a frame, and calls arrive, outside every process, when it has crossed.
func (c *Cable) Send(direction Direction, size units.Size, arrive func()) {
	l := &c.lanes[direction]
	l.peakQueue = max(l.peakQueue, l.frames.Len())
	l.frames.Push(frame{size, c.world.Now(), arrive})
	l.transmit()
}

func (l *lane) transmit() {
	c, w := l.cable, l.cable.world
	if c.failed || l.event.Pending() || l.frames.Len() == 0 {
		return
	}
	f := l.frames.At(0)
	l.waited += (w.Now() - f.queued).Seconds()
	l.busy.start(w.Now())
	w.Schedule(&l.event, w.In(c.rate.TimeFor(f.size)))
}

// Fire ends a frame or a pause.
func (l *lane) Fire() {
	c, w := l.cable, l.cable.world
	if !l.busy.running {
		l.transmit()
		return
	}
	if watcher := w.Watcher(); watcher != nil {
		watcher.Span(probe.Track{Name: l.name}, "frame", l.busy.since, w.Now())
	}
	l.stop()
	intact := math.Pow(1-c.noise, 8*float64(l.frames.At(0).size))
	if c.noise == 0 || w.Random(l.name).Float64() < intact {
		l.deliver()
	} else if l.attempts++; l.attempts < maxAttempts {
		w.Schedule(&l.event, w.In(c.retry))
	} else {
		c.cut(fmt.Sprintf("is down after %d damaged frames in a row", maxAttempts))
	}
}

func (l *lane) stop() {
	w := l.cable.world
	if l.busy.running {
		l.frames.At(0).queued = w.Now()
	}
	l.busy.stop(w.Now())
	w.Cancel(&l.event)
}

func (l *lane) deliver() {
	c, w := l.cable, l.cable.world
	delay := c.latency
	if w.Exploring() && delay > 0 && w.Choose(sim.Choice{Kind: sim.Delay, Options: 2, Describe: l.describeDelay}) == 1 {
		delay = delay.Add(backoff)
	}
	l.attempts, l.lastArrival = 0, max(l.lastArrival, w.In(delay))
	w.After(l.lastArrival-w.Now(), sim.HandlerFunc(l.frames.Pop().arrive))
	l.transmit()
}

func (l *lane) describeDelay(option int) string {
	return "a frame on " + l.name + [...]string{" arrives on time", " is held up by other traffic"}[option]
}

func (c *Cable) usage(group string) []probe.Usage {
	parts := make([]probe.Usage, len(c.lanes))
	for i := range c.lanes {
		l := &c.lanes[i]
		parts[i] = probe.Usage{
			Name: l.name, Kind: probe.Link, Group: group, Link: c.name,
			Busy: l.busy.at(c.world.Now()), Waited: l.waited, PeakQueue: l.peakQueue,
		}
	}
	return parts
}

// Name is the cable's name in reports.
func (c *Cable) Name() string { return c.name }

// Ends are the upstream and the downstream device.
func (c *Cable) Ends() (fabric.End, fabric.End) {
	return fabric.End{Device: c.ends[0]}, fabric.End{Device: c.ends[1]}
}

// Rate is the rate of each direction.
func (c *Cable) Rate() units.Rate { return c.rate }

// SetRate changes Rate, even for the rest of a frame that has begun.
func (c *Cable) SetRate(rate units.Rate) error {
	if err := rate.Check(); err != nil {
		return err
	}
	for i := range c.lanes {
		if l := &c.lanes[i]; l.busy.running {
			left := float64(l.event.At()-c.world.Now()) * float64(c.rate/rate)
			c.world.Schedule(&l.event, c.world.In(units.Time(min(left, float64(sim.Never/2)))))
		}
	}
	c.rate = rate
	return nil
}

// SetNoise sets the chance that a bit is corrupted.
func (c *Cable) SetNoise(bitErrorRate float64) { c.noise = bitErrorRate }

// Failed reports whether the cable is cut.
func (c *Cable) Failed() bool { return c.failed }

// Fail cuts the cable. Frames wait at their sender until Restore.
func (c *Cable) Fail() { c.cut("is cut") }

func (c *Cable) cut(fault string) {
	c.failed = true
	c.world.SetFault(c.name, fault)
	for i := range c.lanes {
		c.lanes[i].stop()
	}
}

// Restore mends the cable.
func (c *Cable) Restore() {
	c.failed = false
	c.world.SetFault(c.name, "")
	for i := range c.lanes {
		c.lanes[i].attempts = 0
		c.lanes[i].transmit()
	}
}
