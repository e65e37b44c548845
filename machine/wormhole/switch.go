package wormhole

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"weft/machine/sim"
	"weft/machine/units"
)

const (
	maxHeaderBytes = 3
	maxPriority    = 255
	maxTimeout     = 3600 * units.Second
)

// SwitchConfig describes a switch.
type SwitchConfig struct {
	// Buffer is the tokens that each input holds, a multiple of 8 from 16 up.
	Buffer int
	// RoutingDelay is the time from a header's arrival to its request for an output.
	RoutingDelay units.Time
	// HeaderBytes is the length of a label, from 1 to 3.
	HeaderBytes int
	// Timeout, if it is not 0, spills a packet that has not moved for so long.
	Timeout units.Time
	// AvoidFailed makes packets pass over or wait for a link that is down, as
	// in SpaceWire. A C104 selects it like any other, and the packet is lost.
	AvoidFailed bool
	// WaitsForBusy stops the Timeout while a packet waits for an output that is running.
	WaitsForBusy bool
	// Reconnect is how long after a packet's end its input and its output can be connected again.
	Reconnect units.Time
	// Input and Output delay every token on its way into the buffer, and from the crossbar to the wire.
	Input, Output Pipeline
}

// Switch is a crossbar with a buffer at each input.
type Switch struct {
	config SwitchConfig
	failed bool
	net    *Network
	name   string
	ports  []Port
	table  *table
	random *sim.Stream
	turns  map[rank]*int32 // of the priorities above 0
	losses
}

// Interval is an entry of a routing table. It covers the labels from the limit
// of the entry before it, or 0, up to its own.
type Interval struct {
	// Limit is the first label past the interval; on alpha silicon, the last in it.
	Limit int
	// Ports is the group of outputs. If it is empty and Portal is not set, the labels are invalid.
	Ports []int
	// Delete removes the label as the packet leaves.
	Delete bool
	// Portal removes the label and routes the packet again, on the next.
	Portal bool
	// Priority, from 0 to 255, puts a packet ahead of those with less that wait for the same output.
	Priority int
}

type table struct {
	limits []int32 // exclusive on any silicon
	routes []route
	// In an even table, as in a Clos, every interval but the first and the last holds 1<<shift labels.
	even        bool
	shift       uint8
	first, last int32 // of the limits
}

type route struct {
	group          *group
	only           *channel // the group's member, if it has just one
	priority       int32
	delete, portal bool
}

type labelRange struct{ base, count int32 }

// AddSwitch adds a switch with the given number of ports and an empty table.
func (n *Network) AddSwitch(name string, ports int, config SwitchConfig) (*Switch, error) {
	if err := config.check(ports); err != nil {
		return nil, fmt.Errorf("switch %s: %w", name, err)
	}
	s := &Switch{net: n, name: name, config: config, ports: make([]Port, ports), table: &table{}}
	for i := range s.ports {
		s.ports[i] = Port{device: name, number: i, buffer: config.Buffer, router: s}
	}
	return s, nil
}

func (c SwitchConfig) check(ports int) error {
	switch {
	case ports < 1 || ports > maxPorts:
		return fmt.Errorf("it must have from 1 to %d ports, got %d", maxPorts, ports)
	case c.HeaderBytes < 1 || c.HeaderBytes > maxHeaderBytes:
		return fmt.Errorf("a label must have from 1 to %d bytes, got %d", maxHeaderBytes, c.HeaderBytes)
	case c.Timeout < 0 || c.Timeout > maxTimeout:
		return fmt.Errorf("a timeout must be from 0 to %v, got %v", maxTimeout, c.Timeout)
	}
	if err := checkBuffer(c.Buffer); err != nil {
		return err
	}
	return cmp.Or(checkDelays(c.RoutingDelay, c.Reconnect), c.Input.check(), c.Output.check())
}

// Name is the name given to AddSwitch.
func (s *Switch) Name() string { return s.name }

// Port returns the port with the given number, from 0, or nil if there is none.
func (s *Switch) Port(number int) *Port {
	if number < 0 || number >= len(s.ports) {
		return nil
	}
	return &s.ports[number]
}

func (s *Switch) input(number int) (*channel, error) {
	if p := s.Port(number); p != nil && p.in != nil {
		return p.in, nil
	}
	return nil, fmt.Errorf("switch %s has no link on port %d", s.name, number)
}

// SetTable gives every input the same table. Packets that wait for an output are routed again.
func (s *Switch) SetTable(intervals []Interval) error {
	if err := s.checkTable(intervals); err != nil {
		return err
	}
	s.reroute()
	for i := range s.ports {
		if in := s.ports[i].in; in != nil && in.table != s.table {
			in.table.retire()
		}
	}
	s.table.retire()
	s.table = s.compile(intervals)
	for i := range s.ports {
		if in := s.ports[i].in; in != nil {
			in.table, in.route = s.table, nil
		}
	}
	return nil
}

// SetInputTable gives one input a table of its own, until the next SetTable.
func (s *Switch) SetInputTable(port int, intervals []Interval) error {
	in, err := s.input(port)
	if err == nil {
		err = s.checkTable(intervals)
	}
	if err != nil {
		return err
	}
	in.reroute()
	if in.table != s.table {
		in.table.retire()
	}
	in.table, in.route = s.compile(intervals), nil
	return nil
}

func (s *Switch) reroute() {
	for i := range s.ports {
		if in := s.ports[i].in; in != nil {
			in.reroute()
		}
	}
}

func (c *channel) reroute() {
	if c.waiting {
		c.stopWaiting()
		c.offer()
	}
}

func (s *Switch) labels() int { return 1 << (8 * s.config.HeaderBytes) }

func (s *Switch) checkTable(intervals []Interval) error {
	lowest := 0
	for i, interval := range intervals {
		if err := s.checkInterval(interval, lowest); err != nil {
			return fmt.Errorf("switch %s, interval %d: %w", s.name, i+1, err)
		}
		lowest = interval.Limit
	}
	return nil
}

func (s *Switch) checkInterval(interval Interval, lowest int) error {
	switch {
	case interval.Limit < lowest || interval.Limit > s.labels():
		return fmt.Errorf("its limit must be from %d to %d, got %d", lowest, s.labels(), interval.Limit)
	case interval.Priority < 0 || interval.Priority > maxPriority:
		return fmt.Errorf("its priority must be from 0 to %d, got %d", maxPriority, interval.Priority)
	case interval.Portal && len(interval.Ports) > 0:
		return fmt.Errorf("a portal has no ports")
	}
	for _, number := range interval.Ports {
		if p := s.Port(number); p == nil || p.out == nil {
			return fmt.Errorf("port %d has no link", number)
		}
	}
	return nil
}

func (s *Switch) compile(intervals []Interval) *table {
	t := &table{limits: make([]int32, len(intervals)), routes: make([]route, len(intervals))}
	for i, interval := range intervals {
		t.limits[i] = int32(interval.Limit)
		r := route{group: s.groupOf(interval.Ports), priority: int32(interval.Priority), delete: interval.Delete, portal: interval.Portal}
		if r.group != nil && len(r.group.members) == 1 {
			r.only = r.group.members[0]
		}
		t.routes[i] = r
	}
	t.noteEvenness()
	return t
}

func (t *table) noteEvenness() {
	count := len(t.limits)
	if count < 3 || t.limits[1] == t.limits[0] {
		return
	}
	t.first, t.last = t.limits[0], t.limits[count-1]
	t.even, t.shift = true, uint8(bits.TrailingZeros32(uint32(t.limits[1]-t.first)))
	for i := 1; i < count-1; i++ {
		t.even = t.even && t.limits[i]-t.limits[i-1] == 1<<t.shift
	}
}

// groupOf returns the one group of exactly these ports, so that all who use them share an arbiter.
func (s *Switch) groupOf(ports []int) *group {
	if len(ports) == 0 {
		return nil
	}
	if len(ports) > 1 {
		ports = slices.Clone(ports)
		slices.Sort(ports)
		ports = slices.Compact(ports)
	}
	for _, g := range s.ports[ports[0]].out.groups {
		if slices.EqualFunc(g.members, ports, func(c *channel, port int) bool { return c.from.number == port }) {
			g.users++
			return g
		}
	}
	g := &group{members: make([]*channel, len(ports)), turn: &s.ports[ports[0]].out.soleTurn, users: 1}
	if len(ports) > 1 {
		g.turn = &g.sharedTurn
	}
	*g.turn = -1
	for i, port := range ports {
		g.members[i] = s.ports[port].out
		g.members[i].setGroups(append(g.members[i].groups, g))
	}
	return g
}

func (t *table) retire() {
	for _, r := range t.routes {
		if r.group == nil {
			continue
		}
		if r.group.users--; r.group.users == 0 {
			for _, c := range r.group.members {
				c.setGroups(slices.DeleteFunc(c.groups, func(g *group) bool { return g == r.group }))
			}
		}
	}
}

// find returns the index of the interval that holds label, which is past the last if none does.
func (t *table) find(label int32) int {
	if t.even && label < t.last {
		return min(max(int((label-t.first)>>t.shift)+1, 0), len(t.limits)-1)
	}
	// The search has no branch on the label, which a processor could not predict.
	low, size := 0, len(t.limits)
	for ; size > 0; size /= 2 {
		passed := int(t.limits[low+size/2]-label-1) >> 31
		low += (size - size/2) & passed
	}
	return low
}

// Randomise makes an input put a random label, one of count from base up, in
// front of each packet: the first phase of universal routing. A count of 0 ends that.
func (s *Switch) Randomise(port, base, count int) error {
	in, err := s.input(port)
	if err != nil {
		return err
	}
	if base < 0 || count < 0 || count > s.labels()-base {
		return fmt.Errorf("switch %s: random labels must lie from 0 to %d", s.name, s.labels()-1)
	}
	in.random, in.randomises = labelRange{int32(base), int32(count)}, count > 0
	if s.random == nil {
		s.random = s.net.world.Random(s.name + ".universal")
	}
	return nil
}
