package packet

import (
	"cmp"
	"sort"

	"weft/machine/internal/carry"
	"weft/machine/topology"
	"weft/machine/units"
)

// A device is a switch or a host.
type device struct {
	memory memory
	*topology.Device
	outputs []*port // by hardware number
	failed  bool

	// bus, if a host has limits, is the output by which what it receives reaches its memory.
	bus *port
	// sendingUntil is when a host's bus will have paid for what has been sent, and sendingFor for how long it has worked.
	sendingUntil, sendingFor units.Time
}

func (d *device) init(e *engine, described *topology.Device) {
	d.Device, d.outputs = described, make([]*port, len(described.Ports))
	switch {
	case !d.Switch:
		d.memory.each = carry.HostBuffer
	case e.PortBuffer > 0:
		d.memory.each = e.PortBuffer
	default:
		cabled := 0
		for _, link := range d.Ports {
			if link != topology.NoLink {
				cabled++
			}
		}
		d.memory.size, d.memory.alpha = cmp.Or(e.SharedBuffer, carry.DefaultSharedBuffer(cabled)), e.BufferAlpha
	}
	if !d.Switch && e.buses {
		d.bus = &port{engine: e, from: d, to: d, farSwitch: -1, delivers: true, reach: e.HostDelay}
		d.bus.init(2*len(e.graph.Links) + d.Number)
	}
}

// busTime is how long a packet occupies a host's bus.
func (e *engine) busTime(p *packet) (cost units.Time) {
	if p.kind >= ack {
		return 0
	}
	if e.BusRate > 0 {
		cost = e.BusRate.TimeFor(units.Size(p.segment.Size))
	}
	if e.MessageRate > 0 && p.segment.Last {
		cost = max(cost, units.Rate(e.MessageRate).TimeFor(units.Size(p.messagesEnded())))
	}
	return cost
}

// messagesEnded counts the messages that a last packet ends. Only TCP puts several in one.
func (p *packet) messagesEnded() int {
	c := p.route.connection
	if c == nil {
		return 1
	}
	endingBy := func(seq int64) int {
		return sort.Search(c.messages.Len(), func(i int) bool { return c.messages.At(i).end > seq })
	}
	return max(endingBy(p.segment.Seq+int64(p.segment.Size))-endingBy(p.segment.Seq), 1)
}

// payBus charges a packet that an interface has sent to its host's bus. Paying afterwards lets interfaces take turns.
func (o *port) payBus(p *packet, now units.Time) {
	d, cost := o.from, o.engine.busTime(p)
	d.sendingUntil, d.sendingFor = max(d.sendingUntil, now).Add(cost), d.sendingFor.Add(cost)
	o.paidAt = d.sendingUntil
}

// deliver hands a packet to the host that it is for.
func (e *engine) deliver(p *packet, now units.Time) {
	e.counts.InFlight--
	e.counts.Delivered++
	switch r := p.route; p.kind {
	case data:
		r.connection.receive(p, now)
	case raw:
		r.raw.arrive(p, now)
	default:
		r.connection.hear(p, now)
	}
	e.recycle(p)
}
