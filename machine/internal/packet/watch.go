package packet

import (
	"fmt"

	"weft/machine/internal/carry"
	"weft/machine/probe"
	"weft/machine/units"
)

// name is what explanations and traces call a port.
func (o *port) name() string {
	if o.link == nil {
		return o.from.Name + " receiving"
	}
	return fmt.Sprintf("%s:%d -> %s:%d", o.from.Name, o.number, o.to.Name, o.farPort)
}

func (o *port) track(suffix string) probe.Track {
	return probe.Track{Owner: o.from.Name, Name: o.name() + suffix, Serial: o.engine.serial}
}

func (o *port) reportPacket(p *packet, now units.Time) {
	activity := [...]string{data: "packet", raw: "packet", ack: "acknowledgement", notification: "notification"}[p.kind]
	if c := p.route.connection; c != nil {
		activity += " of " + o.engine.pairName(c.from, c.to)
	}
	if o.freeAt > now {
		o.engine.world.Watcher().Span(o.track(""), activity, now, o.freeAt)
	}
}

func (o *port) reportStall(now units.Time) {
	activity := "paused"
	if o.engine.Kind == carry.InfiniBand {
		activity = "waiting for credit"
	}
	o.engine.world.Watcher().Span(o.track(""), activity, o.stalledSince, now)
}

func (o *port) reportQueue(now units.Time) {
	if o.tap != nil {
		o.tap.Set(probe.Level, now, float64(o.queued()))
	}
	if watcher := o.engine.world.Watcher(); watcher != nil {
		watcher.Level(o.track(" bytes waiting"), now, int64(o.queued()))
	}
}

func (o *port) tellStall(now units.Time) {
	if o.tap == nil {
		return
	}
	stalled := 0.0
	if o.stalledOn != nil {
		stalled = 1
	}
	o.tap.Set(probe.Stalled, now, stalled)
}

// count tells the port's tap of a pause or a drop.
func (o *port) count(measure probe.Measure) {
	if o.tap != nil {
		o.tap.Add(measure, o.engine.world.Now(), 1)
	}
}

const queueUnit = "bytes waiting"

// Has reports whether a measure of the link can be other than 0.
func (l *link) Has(measure probe.Measure) bool {
	return measure != probe.Pauses || l.ports[0].engine.Kind != carry.InfiniBand
}

// Tap tells of one end's queue, whether it is Stalled, and its Pauses and Drops.
func (l *link) Tap(end int) *probe.Tap {
	o := l.ports[end]
	if o.tap == nil {
		o.tap = probe.NewTap(queueUnit, false)
		o.tap.Set(probe.Level, o.engine.world.Now(), float64(o.queued()))
		o.tellStall(o.engine.world.Now())
	}
	return o.tap
}

// Busy is how long one end has been sending.
func (l *link) Busy(end int) units.Time {
	o := l.ports[end]
	return o.busyUntil(o.engine.world.Now())
}

func (o *port) busyUntil(now units.Time) units.Time { return o.busy - max(o.freeAt-now, 0) }

func (o *port) queued() (bytes units.Size) {
	for _, l := range o.lanes {
		bytes += l.bytes
	}
	return bytes
}

func (e *engine) pairName(from, to int) string {
	return fmt.Sprintf("%s to %s", e.host(from).Name, e.host(to).Name)
}

func (e *engine) Usage() []probe.Usage {
	var parts []probe.Usage
	now := e.world.Now()
	for o := range e.ports {
		parts = append(parts, o.usage(now))
		if d := o.from; o.link == nil {
			busy := d.sendingFor - max(d.sendingUntil-now, 0)
			parts = append(parts, probe.Usage{Name: d.Name + " sending", Kind: probe.Interface, Owner: d.Name, Group: "sending hosts", Busy: busy})
		}
	}
	return parts
}

func (o *port) usage(now units.Time) probe.Usage {
	t := o.troubleSoFar()
	u := probe.Usage{
		Name: o.name(), Kind: probe.Link, Busy: o.busyUntil(now), Tap: o.tap,
		Stalled: t.stalled, Waited: o.waited / float64(units.Second), PeakQueue: int(o.peakPackets),
	}
	for _, d := range t.drops {
		if d.why == bufferFull {
			u.Overflowed = d.packets
		}
	}
	for _, cause := range t.causes.list {
		u.StalledBy = append(u.StalledBy, probe.Stall{Name: cause.port.name(), Time: cause.time})
	}
	if o.link == nil {
		u.Kind, u.Group, u.Owner = probe.Interface, "receiving hosts", o.from.Name
	} else {
		u.Link, u.Group = o.link.Name(), carry.LinkGroup(o.from.Device, o.to.Device)
	}
	return u
}
