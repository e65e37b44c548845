package wormhole

import (
	"slices"

	"weft/machine/fabric"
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
