package packetnet

import (
	"cmp"
	"fmt"

	"weft/machine/fabric"
	"weft/machine/internal/carry"
	"weft/machine/loggp"
	"weft/machine/probe"
	"weft/machine/units"
)

// hostCosts is what a LogGP profile says that the hosts add to the network. The profile was measured
// through one switch, so whatever such a network gives by itself is taken off its latency.
type hostCosts struct {
	profile  *loggp.Profile // nil for hosts that cost nothing
	hardware *carry.Hardware
	// path is the delay of two cables and a switch, with the mean jitter, and rate that of the cables.
	path     units.Time
	rate     units.Rate
	switched bool
}

// newHostCosts also fits the hardware's bus and delay to the profile, where the user has not set them.
func newHostCosts(c *Config, h *carry.Hardware) (*hostCosts, error) {
	link := c.usualHostLink()
	costs := &hostCosts{profile: c.Host, hardware: h, path: link.Delay, rate: link.Rate, switched: len(c.Graph.Switches) > 0}
	if c.Host == nil {
		return costs, nil
	}
	if _, err := c.Host.Encode(); err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	if costs.switched {
		costs.path = 2*link.Delay + h.RoutingDelay
	}
	if c.Jitter == nil {
		h.Jitter = min(h.Jitter, c.Host.Segment(0).Latency/4)
	}
	costs.path += h.Jitter / 2
	bandwidth := peakBandwidth(c.Host)
	h.BusRate = cmp.Or(h.BusRate, bandwidth)
	smallest := c.Host.Segment(0).Latency
	if c.HostDelay == nil {
		h.HostDelay = max(0, min(h.HostDelay, smallest-(costs.network(0, 1)-h.HostDelay)))
	}
	if network := costs.network(0, 1); network > smallest+smallest/20 {
		c.note("host: the network alone takes %v through one switch, which is more than the profile's latency of %v", network, smallest)
	}
	ports := 1
	for _, node := range c.Graph.Nodes {
		ports = max(ports, cabledPorts(c, node))
	}
	links := costs.rate * units.Rate(ports) * units.Rate(h.Payload()) / units.Rate(h.Frame(h.Payload(), false)+h.Gap())
	if bandwidth < 0.9*links && bandwidth <= h.BusRate {
		c.note("host: the profile's bandwidth of %v is the limit, since a node's links could carry %v", bandwidth, links)
	}
	return costs, nil
}

func cabledPorts(c *Config, device int) (count int) {
	for _, link := range c.Graph.Devices[device].Ports {
		if link >= 0 {
			count++
		}
	}
	return count
}

// peakBandwidth is the most that messages of any size reach, alone or in a stream.
func peakBandwidth(p *loggp.Profile) units.Rate {
	last := &p.Segments[len(p.Segments)-1]
	peak := max(last.Bandwidth, last.StreamBandwidth)
	for _, next := range p.Segments[1:] {
		size := next.From - 1
		s := p.Segment(size)
		if each := max(s.SendOverhead, s.RecvOverhead, interfaceTime(s, size)); each > 0 {
			peak = max(peak, units.Rate(float64(size)/each.Seconds()))
		}
	}
	return peak
}

func interfaceTime(s *loggp.Segment, size units.Size) units.Time {
	return s.Gap.Add(cmp.Or(s.StreamBandwidth, s.Bandwidth).TimeFor(size))
}

// of prices a message, which may be a posted one.
func (c *hostCosts) of(size units.Size, posted bool) loggp.Segment {
	if c.profile == nil {
		return loggp.Segment{}
	}
	return c.profile.Price(size, posted)
}

// occupancy is how long a message keeps the sender's next from starting.
func (c *hostCosts) occupancy(s *loggp.Segment, size units.Size) (least units.Time) {
	if h := c.hardware; h.Transport.TCP != nil && h.MessageRate > 0 { // or they would leave together, in one segment
		least = units.Rate(h.MessageRate).TimeFor(1)
	}
	if c.profile == nil {
		return least
	}
	return max(least, interfaceTime(s, size))
}

// beyondNetwork is what the profile's one-way time has that neither its overheads nor the network give.
func (c *hostCosts) beyondNetwork(b *bundle, size units.Size, posted bool) units.Time {
	if c.profile == nil {
		return 0
	}
	s, rails := c.profile.Price(size, posted), 1
	if size >= leastStriped {
		rails = min(b.ways, len(b.from.Links), len(b.to.Links))
	}
	return max(0, s.Latency.Add(s.Bandwidth.TimeFor(size))-c.network(size, rails))
}

// network is the time of a message through one idle switch.
func (c *hostCosts) network(size units.Size, rails int) units.Time {
	h := c.hardware
	// The first packet crosses the wire, and the last is in once those before it have crossed the bus.
	first := min(size, h.Payload())
	before := units.Size(h.Packets(size)-1) * first
	bytes := max(c.rate.TimeFor(h.Wire(size/units.Size(rails))), c.rate.TimeFor(h.Wire(first)).Add(h.BusRate.TimeFor(before)))
	if h.StoreAndForward && c.switched {
		bytes = bytes.Add(c.rate.TimeFor(h.Wire(first)))
	}
	return bytes.Add(c.path + h.HostDelay)
}

func (c *hostCosts) appendUsage(usage []probe.Usage, node *fabric.Node) []probe.Usage {
	if c.profile == nil {
		return usage
	}
	h, now := node.Transport.(*host), node.Machine.World().Now()
	return append(usage, h.sending.usage(node, "sending", now), h.receiving.usage(node, "receiving", now))
}

// A gate lets messages through one at a time.
type gate struct {
	freeAt, busy units.Time
	waited       float64
}

// pass books the gate, and returns the wait for it.
func (g *gate) pass(now, hold units.Time) units.Time {
	wait := max(g.freeAt-now, 0)
	g.freeAt, g.busy = now.Add(wait).Add(hold), g.busy.Add(hold)
	g.waited += wait.Seconds()
	return wait
}

func (g *gate) usage(node *fabric.Node, job string, now units.Time) probe.Usage {
	return probe.Usage{
		Name: node.Name + ".host (" + job + ")", Kind: probe.Interface, Owner: node.Name, Group: job + " hosts",
		Busy: g.busy - max(g.freeAt-now, 0), Waited: g.waited,
	}
}
