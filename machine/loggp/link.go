package loggp

import (
	"fmt"
	"math"

	"weft/machine/fabric"
	"weft/machine/internal/share"
	"weft/machine/probe"
	"weft/machine/units"
)

// A link is a cable with its faults. It is a fabric.Link.
type link struct {
	machine *Machine
	cable   Cable
	number  int
	rate    units.Rate // zero for the profile's
	cut     bool
	atNode  bool
	noise   float64
	delay   units.Time
	upSince units.Time // when an outage last ended
	held    []*message // those that wait for the end of an outage, without a Network
}

// A Link is a fabric.Link of a Network, which has a delay of its own.
type Link struct{ *link }

// Delay is what the cable adds to the latency.
func (l *Link) Delay() units.Time { return l.delay }

// SetDelay changes that for every message that has not yet left.
func (l *Link) SetDelay(delay units.Time) error {
	if delay < 0 || delay > units.Second {
		return fmt.Errorf("%s: a cable's delay is from 0 to 1 s, not %v", l.Name(), delay)
	}
	l.delay = delay
	l.machine.Reroute()
	return nil
}

// A lane is one direction of a link.
type lane struct {
	queue     // without a Network
	waited    float64
	peakQueue int
	tap       *probe.Tap
	link      *link
	from, to  string
	// sends and receives say that a node's interface is at that end.
	sends, receives bool
	time            *share.Resource // with one: the flows share a second of it each second
	load            float64         // counts them, each by its share of the lane
	trunk           *trunk
	traced          units.Time // how far a trace has heard of them
}

// A trunk is all the lanes from one switch to another, or a single lane of a node.
type trunk struct{ lanes []*lane }

func (m *Machine) addLink(cable Cable, a, b *fabric.Node) {
	l := &link{machine: m, cable: cable, number: len(m.links), rate: cable.Rate, atNode: a != nil || b != nil}
	var public fabric.Link = l
	if m.config.Network != nil {
		public = &Link{l}
	}
	m.links = append(m.links, public)
	m.lanes = append(m.lanes,
		&lane{link: l, from: cable.A.Device, to: cable.B.Device, sends: a != nil, receives: b != nil},
		&lane{link: l, from: cable.B.Device, to: cable.A.Device, sends: b != nil, receives: a != nil})
	l.lane(0).setTap(m.world.NewTap(queueUnit))
	l.lane(1).setTap(m.world.NewTap(queueUnit))
	for _, node := range []*fabric.Node{a, b} {
		if node != nil {
			node.Links = append(node.Links, public)
		}
	}
}

func (l *link) Name() string                   { return l.cable.Name }
func (l *link) Ends() (fabric.End, fabric.End) { return l.cable.A, l.cable.B }
func (l *link) Failed() bool                   { return l.cut }
func (l *link) Fail()                          { l.setFaults(true, l.noise) }
func (l *link) Restore()                       { l.setFaults(false, l.noise) }
func (l *link) SetNoise(bitErrorRate float64)  { l.setFaults(l.cut, bitErrorRate) }

func (l *link) Rate() units.Rate {
	if l.rate != 0 {
		return l.rate
	}
	return l.machine.streamRate
}

func (l *link) SetRate(rate units.Rate) error {
	if err := rate.Check(); err != nil {
		return err
	}
	l.machine.alter()
	if l.rate = rate; l.machine.flows != nil {
		l.machine.flows.noteIfFaster(l)
	}
	l.machine.Reroute()
	return nil
}

// Under noise a message is resent in frames of this size, each with a header.
const frameBytes, frameHeaderBytes units.Size = 4096, 16

// survival is the chance that a frame with the given payload crosses unharmed.
func (l *link) survival(payload units.Size) float64 {
	return math.Pow(1-l.noise, float64(8*(payload+frameHeaderBytes)))
}

// stops reports whether a message cannot cross: the link is cut, or hardly one of the message's frames would survive.
func (l *link) stops(size units.Size) bool {
	return l.cut || l.noise > 0 && l.survival(min(size, frameBytes)) < 1e-3
}

func (l *link) fault() string {
	switch {
	case l.cut:
		return "is cut"
	case l.noise > 0:
		return fmt.Sprintf("has a bit error rate of %g", l.noise)
	}
	return ""
}

func (l *link) setFaults(cut bool, noise float64) {
	w, was := l.machine.world, l.fault()
	if l.cut && !cut {
		l.upSince = w.Now()
	}
	l.machine.alter()
	l.cut, l.noise = cut, noise
	if l.fault() != was {
		w.SetFault(l.Name(), l.fault())
	}
	l.machine.Reroute()
	held := l.held
	l.held = nil
	for _, m := range held {
		m.split().Blocked += w.Now() - m.since
		m.launch()
	}
}

// resent draws how many frames of a message noise makes the link carry again.
func (l *link) resent(size units.Size) int64 {
	const drawnSingly = 256 // beyond this many frames, the mean is close enough
	frames := max(1, (size+frameBytes-1)/frameBytes)
	survival := l.survival(min(size, frameBytes))
	switch {
	case survival >= 1 || l.stops(size):
		return 0
	case frames > drawnSingly:
		mean := float64(frames) * (1 - survival) / survival
		return int64(mean + l.machine.world.Random(l.Name()+".noise").Float64())
	}
	random, count := l.machine.world.Random(l.Name()+".noise"), int64(0)
	for range frames {
		count += int64(random.ExpFloat64() / -math.Log1p(-survival))
	}
	return count
}

// occupancy is how long a message holds the lane.
func (l *lane) occupancy(costs *Segment, size units.Size) units.Time {
	bytes := costs.streamRate().TimeFor(size)
	switch rate := l.link.rate; {
	case (l.sends || l.receives) && rate != 0:
		return max(costs.Gap.Add(bytes), rate.TimeFor(size))
	case l.sends || l.receives:
		return costs.Gap.Add(bytes)
	case rate != 0:
		return rate.TimeFor(size)
	}
	return bytes
}

// resending is the time that noise costs on a lane: a round trip and a frame for each frame lost.
func (l *lane) resending(costs *Segment, size units.Size, frames int64) units.Time {
	if frames == 0 {
		return 0
	}
	each := l.occupancy(costs, min(size, frameBytes)).Add(costs.Latency).Add(costs.Latency)
	if each > units.Never/units.Time(frames) {
		return units.Never
	}
	return each * units.Time(frames)
}

func (l *lane) name() string { return l.link.Name() + " to " + l.to }

func (l *lane) track() probe.Track {
	return probe.Track{Owner: l.from, Name: l.name(), Serial: l.link.machine.serial}
}

// A label is what a trace says of a message.
type label struct {
	size     units.Size
	from, to *fabric.Node
}

func (l *lane) reportSpan(of label, start, end units.Time) {
	l.link.machine.world.Watcher().Span(l.track(), fmt.Sprintf("%v from %s to %s", of.size, of.from.Name, of.to.Name), start, end)
}

func (l *lane) usage(now units.Time) probe.Usage {
	u := probe.Usage{
		Name: l.name(), Kind: probe.Link, Group: "links between switches", Link: l.link.Name(),
		Busy: l.busyTime(now), Waited: l.waited, PeakQueue: l.peakQueue, Tap: l.tap,
	}
	if l.sends {
		u.Kind, u.Group = probe.Interface, "sending interfaces"
	} else if l.receives {
		u.Kind, u.Group = probe.Interface, "receiving interfaces"
	}
	return u
}
