package wormhole

import (
	"math"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

var _ fabric.Link = (*Link)(nil)

// Failed reports whether the cable is cut.
func (l *Link) Failed() bool { return l.cut }

// Running reports whether the link carries tokens: it is whole, both ends work, and it is not restarting.
func (l *Link) Running() bool { return !l.channels[0].down }

// Fail cuts the cable. Packets that are crossing it are cut short.
func (l *Link) Fail() { l.setCut(true, "is cut") }

// Restore mends the cable.
func (l *Link) Restore() { l.setCut(false, "") }

func (l *Link) setCut(cut bool, fault string) {
	if l.cut != cut {
		l.cut = cut
		l.world().SetFault(l.name, fault)
		l.update()
	}
}

func (l *Link) world() *sim.World { return l.channels[0].net.world }

// Failed reports whether the switch is out of order.
func (s *Switch) Failed() bool { return s.failed }

// Fail stops the switch. Its links go down and the packets in it are lost.
func (s *Switch) Fail() { s.setFailed(true, "has failed") }

// Restore starts the switch again, with the tables that it had.
func (s *Switch) Restore() { s.setFailed(false, "") }

func (s *Switch) setFailed(failed bool, fault string) {
	if s.failed == failed {
		return
	}
	s.failed = failed
	s.net.world.SetFault(s.name, fault)
	for i := range s.ports {
		if l := s.ports[i].Link(); l != nil {
			l.update()
		}
	}
	s.reroute()
}

// cause says why the link is down. Its Reason is empty if it is not.
func (l *Link) cause() Drop {
	for i := range l.channels {
		if s := l.channels[i].router; s != nil && s.failed {
			return Drop{switchFailed, s.name}
		}
	}
	switch {
	case l.cut:
		return Drop{linkFailed, l.name}
	case l.noise != nil && l.noise.restarting:
		return Drop{bitError, l.name}
	}
	return Drop{}
}

// update brings the link up or down, as its faults require.
func (l *Link) update() {
	cause := l.cause()
	down := cause.Reason != ""
	if down == l.channels[0].down {
		return
	}
	notice := l.config.Disconnect
	if cause.Reason == bitError {
		notice = 0
	}
	var broken [2]*Packet
	for i := range l.channels {
		c := &l.channels[i]
		c.down, c.closed = down, down && l.avoided()
		if down {
			broken[i] = c.sever(notice, true)
		}
		c.armRelease()
	}
	for _, p := range broken {
		if p != nil {
			p.net.drop(p, cause, &l.losses)
		}
	}
}

// avoided reports whether packets wait while the link is down.
func (l *Link) avoided() bool {
	for i := range l.channels {
		if s := l.channels[i].router; s != nil && s.config.AvoidFailed {
			return true
		}
	}
	return l.config.AvoidFailed
}

// spill frees an output whose packet has stalled for the switch's timeout.
func (c *channel) spill() {
	if c.net.onBlock != nil {
		c.reportBlocked()
	}
	if p := c.sever(0, false); p != nil {
		c.net.drop(p, Drop{timedOut, c.from.device}, &c.from.router.losses)
	}
}

// noise makes a link's bit errors. An idle link sends NULs, so errors come at
// any time; but only those that meet a packet become events, so that noise
// alone never keeps a stuck world running.
type noise struct {
	link       *Link
	rate       float64
	random     *sim.Stream
	next       units.Time
	restarting bool
	errors     int64
	event      sim.Event
}

// SetNoise sets the chance that a bit is corrupted, from 0 to 1. An error cuts
// short the packets in both directions, and the link is down until it has restarted.
func (l *Link) SetNoise(bitErrorRate float64) {
	world := l.world()
	if l.noise == nil {
		l.noise = &noise{link: l, random: world.Random(l.name + ".noise")}
		l.noise.event.Init(0, l.noise)
	}
	z := l.noise
	if z.rate = bitErrorRate; z.restarting {
		return
	}
	world.Cancel(&z.event)
	z.draw(world.Now())
	for i := range l.channels {
		if h := l.channels[i].moving(); h != nil {
			z.expose(h)
		}
	}
}

// draw picks the time of the first error after from, in either direction.
func (z *noise) draw(from units.Time) {
	z.next = never
	if z.rate > 0 {
		const bitsPerByte, directions = 8, 2
		perSecond := -math.Log1p(-min(z.rate, 1)) * float64(z.link.config.Rate) * bitsPerByte * directions
		if gap := z.random.ExpFloat64() / perSecond * float64(units.Second); gap < float64(never/2) {
			z.next = from.Add(units.Time(gap))
		}
	}
}

// expose schedules the next error if it falls within what is planned of a hop.
func (z *noise) expose(h *hop) {
	world, config := z.link.world(), &z.link.config
	if z.restarting || z.event.Pending() {
		return
	}
	// An error that came while the link was idle matters only if the restart is not yet over.
	harmless := h.grant - config.Restart
	if z.link.avoided() {
		harmless = h.grant
	}
	if z.next < harmless {
		z.draw(harmless)
	}
	until := h.ready
	if h.tail != never {
		until = h.tail
	}
	if z.next <= until {
		world.Schedule(&z.event, max(z.next, world.Now()))
	}
}

// Fire is an error, or the end of the restart that follows one.
func (z *noise) Fire() {
	world := z.link.world()
	if z.restarting = !z.restarting; z.restarting {
		z.errors++
		world.Schedule(&z.event, max(z.next+z.link.config.Restart, world.Now()))
	} else {
		z.draw(world.Now())
	}
	z.link.update()
}
