package wormhole

import (
	"slices"

	"weft/machine/fabric"
	"weft/machine/units"
)

// Path lists the ports that the packet has entered so far, in order.
func (p *Packet) Path() []fabric.End {
	var path []fabric.End
	for h := p.front; h != nil; h = h.prev {
		if h.channel != nil {
			path = append(path, fabric.End{Device: h.channel.to.device, Port: h.channel.to.number})
		}
	}
	slices.Reverse(path)
	return path
}

// AppendGrants appends the time at which the packet was given each wire so far, in order.
func (p *Packet) AppendGrants(times []units.Time) []units.Time {
	first := len(times)
	for h := p.front; h != nil; h = h.prev {
		if h.channel != nil {
			times = append(times, h.grant)
		}
	}
	slices.Reverse(times[first:])
	return times
}
