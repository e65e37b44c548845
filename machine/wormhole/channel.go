package wormhole

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"weft/machine/dslink"
	"weft/machine/probe"
	"weft/machine/sim"
	"weft/machine/units"
)

// channel is one direction of a link: a wire, and the buffer at its far end.
// Its tokens are numbered from 0, across packets.
//
// Memory sets the speed. A packet that does not wait touches only the fields before number, which fill four
// cache lines: all of them as it is granted the wire, the first two as it leaves the buffer, and the third of the reverse.
type channel struct {
	request sim.Event
	// head and last are the packets in the buffer that have not been granted onwards.
	head      *hop
	inputFree units.Time // when the packet before head will have left, or never until that is known
	drain     *hop       // carries that packet off; it may have been reused once inputFree has passed

	*channelType
	table      *table // nil at a terminal
	route      *route // of head, once its header is timed; nil if it must be looked up again
	reverse    *channel
	freeAt     units.Time // when the holder's end token will have left, or never until that is known
	sent       int64      // the number of the next packet's first token
	limit      int64      // the credit for tokens before this one has a known time
	port       uint16     // at the far end
	waiting    bool       // head is queued for its route's group
	down       bool
	closed     bool // down, and packets wait for it
	watched    bool // it has noise, a watchdog or a stepper
	randomises bool

	overhead
	busy units.Time // like stalled, it counts the holder's share as soon as that is known

	last     *hop
	holder   *hop   // it may have been reused once freeAt has passed
	turn     *int32 // the input that this output's arbiter served last
	terminal *Terminal
	// credits holds those of the known credits that may come late enough to matter.
	credits  []credit
	wanted   int32 // groups and senders that wait for the wire
	soleTurn int32 // of the group that has just this output

	number   sim.Rank
	ownTurn  int32 // for an output that several groups share
	release  sim.Event
	sender   *Terminal // at the near end, if any
	stalled  units.Time
	router   *Switch
	since    units.Time // when head began to wait
	priority int        // of head, while it waits
	queueing
	groups   []*group
	link     *Link
	from, to *Port
	random   labelRange
	watchdog *watchdog
	seen     uint64
	unevenness
	tenure
	stepper  *stepper
	codeEnds units.Time // when the last control code will have left
	tap      *probe.Tap
	_        [40]byte // fills the last cache line
}

// channelType is what a channel shares with the others of its kind. It never changes.
type channelType struct {
	world      *sim.World
	net        *Network
	token, end units.Time
	delay      units.Time // of a token, in the cable and the pipelines
	latency    units.Time // the pipelines' part of that
	// An FCT for this buffer takes fct on the other wire, and has arrived creditDelay after its start.
	fct, creditDelay units.Time
	// These are the Reconnect of the switches at the near and far ends.
	outputGap, inputGap units.Time
	mostStretch         units.Time // of one token
	routingDelay        units.Time
	buffer              int64
	labelBytes          uint8
	stepped             bool    // the link is lopsided
	uneven              bool    // there is a fraction or a pause
	fraction            float64 // of a picosecond, in a token's time
	// On a long cable the sender stops for pause after each buffer's worth, and so averages a token every sustained.
	pause, sustained units.Time
}

// newChannels cuts a pair from a slab, since the allocator starts only large objects on a cache line.
func (n *Network) newChannels() *[2]channel {
	const smallestAligned, largest = 32, 1024
	if len(n.slab) == 0 {
		size := 1
		if len(n.links) >= smallestAligned {
			size = min(len(n.links), largest)
		}
		n.slab = make([][2]channel, size)
	}
	pair := &n.slab[0]
	n.slab = n.slab[1:]
	return pair
}

func (c *channel) configure(n *Network) {
	config := &c.link.config
	t := channelType{world: n.world, net: n, latency: c.pipelines(), buffer: int64(c.to.buffer)}
	if s := c.router; s != nil {
		t.routingDelay, t.labelBytes, t.inputGap = s.config.RoutingDelay, uint8(s.config.HeaderBytes), s.config.Reconnect
	}
	if s := c.from.router; s != nil {
		t.outputGap = s.config.Reconnect
	}
	t.token, t.fraction = bitsTime(dslink.DataBits, c.rate())
	t.end, t.fct = controlTime(c.rate()), controlTime(c.reverse.rate())
	t.delay, t.creditDelay = config.Delay+t.latency, t.fct+config.Delay
	// The FCTs' share of the wire grows with the rate of the tokens that they pay for.
	limit, ratio := float64(cmp.Or(config.FCTLimit, maxStretch)), float64(c.reverse.rate()/c.rate())
	t.mostStretch = units.Time(float64(t.token) * ratio / max(limit+1-ratio, 1))

	window := c.window()
	roundTrip := dslink.CreditTokens*t.token + t.delay + t.creditDelay
	t.pause = max(0, roundTrip-units.Time(window)*t.token)
	t.sustained = (roundTrip + units.Time(window) - 1) / units.Time(window)
	t.uneven = t.fraction > 0 || t.pause > 0
	c.slower, t.stepped = ratio > 1, c.link.lopsided()
	starts := t.stepped && (c.channelType == nil || !c.stepped)
	if c.channelType = n.share(t); starts {
		c.stepper.begin()
	}
}

func controlTime(rate units.Rate) units.Time {
	whole, fraction := bitsTime(dslink.ControlBits, rate)
	return whole + units.Time(math.Ceil(fraction))
}

// share returns a copy of t, which is an old one if it is among the last few.
func (n *Network) share(t channelType) *channelType {
	const remembered = 8
	if i := slices.IndexFunc(n.types, func(old *channelType) bool { return *old == t }); i >= 0 {
		return n.types[i]
	}
	fresh := new(t)
	n.types = append(n.types[max(0, len(n.types)-remembered+1):], fresh)
	return fresh
}

func (c *channel) name() string {
	return fmt.Sprintf("%s:%d -> %s:%d", c.from.device, c.from.number, c.to.device, c.to.number)
}

func (c *channel) now() units.Time { return c.world.Now() }
