package wormhole

import (
	"cmp"
	"fmt"
	"math"

	"weft/machine/dslink"
	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

const (
	minRate = units.MbitPerSecond / 1000
	maxRate = units.MbitPerSecond * 1e6
)

// LinkConfig describes a cable and the interfaces at its ends.
type LinkConfig struct {
	// Rate is the signalling rate in each direction: 100 Mbit/s is 12.5e6.
	Rate units.Rate
	// RateBack, if it is not 0, is the rate from the second port to the first.
	RateBack units.Rate
	// Delay is the time that a bit spends in the cable.
	Delay units.Time
	// Restart is how long the link is down after a bit error.
	Restart units.Time
	// Disconnect is how long a receiver takes to see that the cable has been cut.
	Disconnect units.Time
	// MaxCredit bounds the tokens that may be promised to a sender, if it is not 0.
	MaxCredit int
	// AvoidFailed makes packets wait while the link is down. A switch at either end can ask the same.
	AvoidFailed bool
	// Startup, if set, brings the link back after a cut or a switch's failure. Without it, the link runs at once.
	Startup Startup
	// FCTLimit is the fewest token times in which FCTs may cost a packet one more, at equal rates. By default it is 8.
	FCTLimit int
}

// Link is a cable: a channel in each direction. It is a fabric.Link.
type Link struct {
	channels *[2]channel
	name     string
	config   LinkConfig
	cut      bool
	noise    *noise
	outage   *outage
	losses
}

// Connect joins two free ports with a cable.
func (n *Network) Connect(name string, a, b *Port, config LinkConfig) (*Link, error) {
	if err := n.checkCable(a, b, config); err != nil {
		return nil, fmt.Errorf("link %s: %w", name, err)
	}
	l := &Link{name: name, config: config, channels: n.newChannels()}
	for i, ends := range [2][2]*Port{{a, b}, {b, a}} {
		c := &l.channels[i]
		c.link, c.reverse, c.from, c.to = l, &l.channels[1-i], ends[0], ends[1]
		c.number = sim.Rank(2*len(n.links) + i)
		c.tap = n.world.NewTap(queueUnit)
		n.tapped = n.tapped || c.tap != nil
		c.port, c.terminal = uint16(c.to.number), c.to.terminal
		c.limit, c.ownTurn = int64(c.to.buffer), -1
		if c.router = c.to.router; c.router != nil {
			c.table = c.router.table
			c.request.Init(requestRank+c.number, (*requesting)(c))
		} else {
			c.request.Init(requestRank+c.number, (*accepting)(c))
		}
		c.release.Init(releaseRank+c.number, (*releasing)(c))
		c.from.out, c.to.in = c, c
		if c.sender = c.from.terminal; c.sender != nil {
			c.sender.out = c
		}
	}
	l.addSteppers()
	for i := range l.channels {
		c := &l.channels[i]
		c.configure(n)
		c.freeAt, c.inputFree = -c.outputGap, -c.inputGap
		c.addWatchdog()
	}
	n.links = append(n.links, l)
	l.update()
	return l, nil
}

func (n *Network) checkCable(a, b *Port, config LinkConfig) error {
	switch {
	case len(n.links) >= maxLinks:
		return fmt.Errorf("a network has at most %d links", maxLinks)
	case a == nil || b == nil:
		return fmt.Errorf("there is no such port")
	case a == b:
		return fmt.Errorf("%v cannot be joined to itself", a)
	case config.MaxCredit != 0 && checkBuffer(config.MaxCredit) != nil:
		return fmt.Errorf("the most credit must be a multiple of %d from %d up, got %d", dslink.CreditTokens, minBuffer, config.MaxCredit)
	}
	for _, p := range []*Port{a, b} {
		if p.out != nil {
			return fmt.Errorf("%v is taken by %s", p, p.out.link.name)
		}
	}
	if err := cmp.Or(checkRate(config.Rate), checkRate(cmp.Or(config.RateBack, config.Rate))); err != nil {
		return err
	}
	return checkDelays(config.Delay, config.Restart, config.Disconnect)
}

func checkRate(rate units.Rate) error {
	if rate >= minRate && rate <= maxRate {
		return nil
	}
	return fmt.Errorf("a link's rate must be from 1 kbit/s to 1000 Gbit/s, where a bit takes the clock's resolution of 1 ps; got %g bit/s", 8*float64(rate))
}

// bitsTime returns the whole picoseconds that bits take, and the fraction left.
func bitsTime(bits int, rate units.Rate) (units.Time, float64) {
	whole, fraction := math.Modf(float64(bits) * float64(units.Second/8) / float64(rate))
	return units.Time(whole), fraction
}

// Name is the name given to Connect.
func (l *Link) Name() string { return l.name }

// Ends says where the cable is plugged in.
func (l *Link) Ends() (fabric.End, fabric.End) {
	a, b := l.channels[0].from, l.channels[0].to
	return fabric.End{Device: a.device, Port: a.number}, fabric.End{Device: b.device, Port: b.number}
}

// Rate is the signalling rate from the first end to the second.
func (l *Link) Rate() units.Rate { return l.config.Rate }

// RateBack is the signalling rate from the second end to the first.
func (l *Link) RateBack() units.Rate { return cmp.Or(l.config.RateBack, l.config.Rate) }

// Delay is the time that a bit spends in the cable.
func (l *Link) Delay() units.Time { return l.config.Delay }

// SetRate changes the signalling rate of both directions, from the next token on.
func (l *Link) SetRate(rate units.Rate) error { return l.SetRates(rate, rate) }

// SetRates is SetRate with one rate from the first end to the second, and another back.
func (l *Link) SetRates(forth, back units.Rate) error {
	config := l.config
	config.Rate, config.RateBack = forth, back
	return l.reconfigure(config, cmp.Or(checkRate(forth), checkRate(back)))
}

// SetDelay changes the cable's delay.
func (l *Link) SetDelay(delay units.Time) error {
	config := l.config
	config.Delay = delay
	return l.reconfigure(config, checkDelays(delay))
}

func (l *Link) reconfigure(config LinkConfig, refusal error) error {
	if refusal != nil {
		return fmt.Errorf("link %s: %w", l.name, refusal)
	}
	l.config = config
	l.addSteppers()
	for i := range l.channels {
		c := &l.channels[i]
		worms := c.rewind()
		c.configure(c.net)
		c.debt, c.share, c.windowFree = 0, 0, 0
		worms.replay()
	}
	if l.lopsided() {
		l.channels[0].stepper.arm()
		l.channels[1].stepper.arm()
	}
	if l.noise != nil {
		l.SetNoise(l.noise.rate)
	}
	return nil
}
