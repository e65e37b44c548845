package loggp

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"weft/machine/fabric"
	"weft/machine/units"
)

// MaxSegments bounds a profile.
const MaxSegments = 64

// Segment gives the costs of messages from one size up to the next segment's.
type Segment struct {
	From            units.Size `doc:"The smallest message that the segment covers."`
	Latency         units.Time `doc:"L: the time in the network, whatever the size."`
	SendOverhead    units.Time `doc:"o: the sender's processor time for a message."`
	RecvOverhead    units.Time `doc:"o: the receiver's processor time for a message."`
	Gap             units.Time `doc:"g: the time for which a message holds an interface, beyond its bytes."`
	Bandwidth       units.Rate `doc:"1/G: the rate at which one message's bytes arrive." required:"true"`
	StreamBandwidth units.Rate `doc:"The rate at which an interface passes the bytes of successive messages; bandwidth by default."`
	SendBandwidth   units.Rate `doc:"The rate at which the sender's processor handles the bytes, if it does. That is part of their time, and no addition to it."`
}

func (s *Segment) streamRate() units.Rate {
	if s.StreamBandwidth == 0 {
		return s.Bandwidth
	}
	return s.StreamBandwidth
}

// fixedTime is the part of a one-way time that does not grow with the message.
func (s *Segment) fixedTime() units.Time { return s.SendOverhead.Add(s.Latency).Add(s.RecvOverhead) }

// Profile is a cluster's costs, piecewise by message size.
type Profile struct {
	Name string
	// Segments are in order of From, and the first starts at 0.
	Segments []Segment
	// Window is fabric.Node's, for a profile that needs a particular one to reach its streaming rates.
	Window units.Size
	// Notes say where the numbers came from, and which of them are assumed.
	Notes []string

	// Cores is how many of a node's processes can compute at once. Zero means one.
	Cores int
	// MoreCores says that the measurements show only so many or more. Each rank of an MPI job then gets one.
	MoreCores bool
	// Inside has the costs of a message within a node, as Segments has those between nodes. Without it they are free.
	Inside []Segment
	// MemoryBandwidth bounds the sum of a node's copies of such messages. Zero is no limit.
	MemoryBandwidth units.Rate
	// CacheBandwidth, unless it is zero, takes its place for messages of up to CacheLimit.
	CacheBandwidth units.Rate
	CacheLimit     units.Size
	// Software is what is known of the MPI library that was measured.
	Software fabric.Software
	// NoHandshake says that the latencies above the eager limit are not the measured ones, and so hold no handshake.
	NoHandshake bool
}

// check says what is wrong with the profile, if anything.
func (p Profile) check() error {
	if p.Window < 0 {
		return errors.New("the window cannot be negative")
	}
	return cmp.Or(checkSegments(p.Segments), p.checkInside(), checkSoftware(p.Software))
}

// checkRate takes zero for a rate that is not given.
func checkRate(field string, rate units.Rate) error {
	if rate == 0 || rate.Check() == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", field, rate.Check())
}

func checkSoftware(known fabric.Software) error {
	if min(known.ReduceOverhead, known.CopyOverhead) < 0 || min(known.EagerLimit, known.InsideEagerLimit) < 0 {
		return errors.New("an overhead or an eager limit cannot be negative")
	}
	var steps []Segment
	for _, s := range known.SharedSteps {
		steps = append(steps, Segment{From: s.From, Latency: s.Latency, Bandwidth: s.Rate})
	}
	if err := checkSegments(steps); steps != nil && err != nil {
		return fmt.Errorf("shared_steps: %w", err)
	}
	return cmp.Or(checkRate("reduce", known.ReduceRate), checkRate("copy", known.CopyRate))
}

func checkSegments(segments []Segment) error {
	if len(segments) == 0 || len(segments) > MaxSegments {
		return fmt.Errorf("a profile has 1 to %d segments, not %d", MaxSegments, len(segments))
	}
	for i, s := range segments {
		var err error
		switch {
		case i == 0 && s.From != 0:
			err = fmt.Errorf("the first must start from 0 bytes, not %d", s.From)
		case i > 0 && s.From <= segments[i-1].From:
			err = fmt.Errorf("it starts from %d bytes, which is not above the one before", s.From)
		case min(s.Latency, s.SendOverhead, s.RecvOverhead, s.Gap) < 0:
			err = errors.New("a time cannot be negative")
		case s.Bandwidth.Check() != nil:
			err = fmt.Errorf("bandwidth: %w", s.Bandwidth.Check())
		case s.streamRate().Check() != nil:
			err = fmt.Errorf("stream_bandwidth: %w", s.streamRate().Check())
		default:
			err = checkRate("send_bandwidth", s.SendBandwidth)
		}
		if err != nil {
			return fmt.Errorf("segment %d: %w", i+1, err)
		}
	}
	return nil
}

// Segment returns the costs of a message of the given size. The profile must have passed Check.
func (p Profile) Segment(size units.Size) *Segment { return segmentFor(p.Segments, size) }

func segmentFor(segments []Segment, size units.Size) *Segment {
	i := len(segments) - 1
	for i > 0 && size < segments[i].From {
		i--
	}
	return &segments[i]
}

// window is by default 32 times the bytes that pass in one latency,
// so that waiting for room costs a stream 6% at most, and as much again for the delay of a hop.
func (p Profile) window(hop units.Time) units.Size {
	const latencies, largest = 32, 1 << 30
	first, last := &p.Segments[0], &p.Segments[len(p.Segments)-1]
	fills := func(latency units.Time) units.Size {
		return units.Size(min(latencies*latency.Seconds()*float64(last.streamRate()), largest)) / 1024 * 1024
	}
	return cmp.Or(p.Window, max(fabric.DefaultWindow, fills(max(first.fixedTime(), last.fixedTime())))) + fills(hop)
}

// BuiltIn lists the built-in profiles.
func BuiltIn() []Profile {
	const us = units.Microsecond
	const myrinetOneWay, myrinetOverhead = 14400 * units.Nanosecond, 3 * us
	// A ping-pong cannot tell overhead from latency. Where nothing else does, the share of software is taken
	// from the Meiko, which needs 40 us without MPI and 257 us with it.
	const assumed = "The split into overhead and latency is assumed."
	return []Profile{
		{
			Name: "myrinet",
			Segments: []Segment{{
				Latency: myrinetOneWay - 2*myrinetOverhead, SendOverhead: myrinetOverhead, RecvOverhead: myrinetOverhead,
				Bandwidth: 17.1 * units.MBPerSecond,
			}},
			Notes: []string{"Fast Messages on SPARCstation 20s with LANai 4.1 boards: 14.4 us one way and 17.1 MB/s. The overheads are assumed."},
		},
		fromPingPong("sgi", "SGI Challenge", [4]float64{132.2, 145.9, 150.4, 239.6}, 55.8, 55.8, assumed),
		fromPingPong("sp2", "IBM SP-2", [4]float64{164.1, 168.8, 214.1, 326.2}, 69.3, 69.3, assumed),
		fromPingPong("meiko", "Meiko CS-2", [4]float64{257, 262, 286, 392}, 44, 100, "The overheads are fitted to Table 5.5."),
	}
}

// fromPingPong joins the four points of one column of Heeley's Table 5.3, in microseconds, with three segments.
func fromPingPong(name, machine string, micros [4]float64, sendMicros, recvMicros float64, note string) Profile {
	sizes := [4]float64{1, 64, 256, 1024}
	toTime := func(us float64) units.Time { return units.Time(math.Round(us * float64(units.Microsecond))) }
	send, recv := toTime(sendMicros), toTime(recvMicros)
	p := Profile{Name: name, Notes: []string{machine + " with MPI, fitted to Heeley's Table 5.3. " + note}}
	for i := range len(sizes) - 1 {
		perByte := (micros[i+1] - micros[i]) / (sizes[i+1] - sizes[i])
		p.Segments = append(p.Segments, Segment{
			From: units.Size(sizes[i]), Latency: toTime(micros[i]-float64(sizes[i]*perByte)) - send - recv,
			SendOverhead: send, RecvOverhead: recv, Bandwidth: units.MBPerSecond / units.Rate(perByte),
		})
	}
	p.Segments[0].From = 0
	return p
}
