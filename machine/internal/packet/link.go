package packet

import (
	"errors"
	"fmt"
	"math"

	"weft/machine/fabric"
	"weft/machine/internal/carry"
	"weft/machine/units"
)

// A link is a cable, with its faults. It is a carry.Link.
type link struct {
	ports  [2]*port // the first leaves its first end
	number int
	cut    bool
	noise  float64
}

func (e *engine) Connect(number int) (fabric.Link, error) {
	l, cable := &link{number: number, ports: [2]*port{&e.wires[2*number], &e.wires[2*number+1]}}, &e.graph.Links[number]
	e.links = append(e.links, l)
	for side, end := range cable.Ends {
		o, far := l.ports[side], cable.Ends[1-side]
		o.engine, o.link, o.back, o.from, o.to = e, l, l.ports[1-side], &e.devices[end.Device], &e.devices[far.Device]
		if o.number, o.farSwitch, o.farPort = int32(end.Port), -1, int32(far.Port); o.to.Switch {
			o.farSwitch = int32(o.to.Number)
		}
		o.from.outputs[end.Port], o.fromHost = o, !o.from.Switch
		o.whole, o.delivers = e.StoreAndForward || !o.to.Switch, !o.to.Switch && o.to.bus == nil
		o.init(2*number + side)
	}
	return l, l.retime(cable.Rate, cable.Delay)
}

func (l *link) Name() string { return l.ports[0].engine.graph.LinkName(l.number) }

func (l *link) Ends() (a, b fabric.End) {
	end := func(o *port) fabric.End { return fabric.End{Device: o.from.Name, Port: int(o.number)} }
	return end(l.ports[0]), end(l.ports[1])
}

func (l *link) Rate() units.Rate                { return l.ports[0].rate }
func (l *link) Delay() units.Time               { return l.ports[0].delay }
func (l *link) Failed() bool                    { return l.cut }
func (l *link) SetRate(rate units.Rate) error   { return l.change(rate, l.Delay()) }
func (l *link) SetDelay(delay units.Time) error { return l.change(l.Rate(), delay) }

// change is retime, but after an error nothing has changed.
func (l *link) change(rate units.Rate, delay units.Time) error {
	oldRate, oldDelay := l.Rate(), l.Delay()
	err := l.retime(rate, delay)
	if err != nil {
		_ = l.retime(oldRate, oldDelay) // they fitted before
	}
	return err
}

func (l *link) retime(rate units.Rate, delay units.Time) error {
	if err := carry.CheckCable(rate, delay); err != nil {
		return fmt.Errorf("%s: %w", l.Name(), err)
	}
	whole, fraction := math.Modf(float64(units.Second) / float64(rate))
	e := l.ports[0].engine
	for _, o := range l.ports {
		o.rate, o.delay, o.perByte, o.fractionPerByte = rate, delay, units.Time(whole), uint32(fraction*(1<<32))
		if o.reach = delay; o.to.Switch {
			o.reach += e.RoutingDelay
		} else if o.delivers {
			o.reach += e.HostDelay
		}
	}
	e.mixedRates = e.mixedRates || rate != e.graph.Links[0].Rate
	return l.keepHeadroom()
}

func (l *link) Queue(end int) units.Size { return l.ports[end].queued() }

func (l *link) Fail() { l.setFaults(func() { l.cut = true }) }

func (l *link) Restore() {
	l.setFaults(func() { l.cut, l.ports[0].stormed, l.ports[1].stormed = false, false, false })
}

func (l *link) SetNoise(bitErrorRate float64) { l.setFaults(func() { l.noise = bitErrorRate }) }

func (l *link) Storm(end int) error {
	o := l.ports[1-end]
	if !o.engine.Lossless() {
		return errors.New("a storm of pauses needs pfc")
	}
	if !o.stormed && o.engine.Kind != carry.InfiniBand {
		o.countPause()
	}
	l.setFaults(func() { o.stormed, o.hadStorm = true, true })
	return nil
}

func (l *link) fault() string {
	stormer := ""
	if l.ports[0].stormed {
		stormer = l.ports[0].to.Name
	} else if l.ports[1].stormed {
		stormer = l.ports[1].to.Name
	}
	return l.ports[0].engine.Fault(l.cut, stormer, l.noise)
}

func (l *link) setFaults(set func()) {
	was := l.fault()
	if set(); l.fault() != was {
		l.ports[0].engine.world.SetFault(l.Name(), l.fault())
	}
	l.applyFaults()
}

func (e *engine) SetFailed(sw int, failed bool) {
	d, fault := &e.devices[e.graph.Switches[sw]], ""
	if d.failed = failed; failed {
		fault = "has failed"
	}
	e.world.SetFault(d.Name, fault)
	for _, o := range d.outputs {
		if o != nil {
			o.link.applyFaults()
		}
	}
}

// applyFaults brings both directions into line with the faults of the link and of its ends.
func (l *link) applyFaults() {
	e := l.ports[0].engine
	e.changed()
	for _, o := range l.ports {
		o.noisy, o.down = l.noise > 0, l.cut || o.from.failed || o.to.failed
		if o.down {
			e.damaged = true
			o.flush(e.world.Now())
		}
		if o.waiting > 0 || o.stalledOn != nil {
			e.bringForward(&o.wake, max(e.world.Now(), o.freeAt))
		}
	}
}

// outage says why a port is down, or was.
func (o *port) outage() loss {
	if o.from.failed || o.to.failed {
		return switchFailed
	}
	return linkFailed
}

// flush drops what waits for a port, and dooms what is on its wire.
func (o *port) flush(now units.Time) {
	o.lostUntil, o.engine.lostUntil = o.lastArrival, max(o.engine.lostUntil, o.lastArrival)
	o.lastArrival++
	for ; o.urgent.head != nil; o.waiting-- {
		o.drop(o.urgent.pop(), o.outage())
	}
	for _, l := range o.lanes {
		for l.first() != nil {
			p := l.take(now)
			p.came.free(p, now)
			o.drop(p, o.outage())
		}
	}
}

// survival is the chance that a frame crosses the link unharmed.
func (l *link) survival(frame int32) float64 { return math.Pow(1-l.noise, 8*float64(frame)) }
