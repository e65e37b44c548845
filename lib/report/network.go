package report

import (
	"cmp"
	"fmt"
	"strings"

	"weft/lib/explain"
	"weft/machine/fabric"
	"weft/machine/probe"
	"weft/machine/switched"
)

// network is a machine's wiring and its load at one instant.
type network struct {
	devices []device
	links   []link
	byName  map[string]int
	// mostMerged, unless it is 0, is the most devices of the machine that one here stands for.
	mostMerged int
}

type device struct {
	name     string
	isSwitch bool
	load
	// neighbours lists each device that a link leads to, once.
	neighbours []int
	// packed lists the nodes that are drawn as a block beside this device; each of them has hidden set.
	packed []int
	hidden bool
	x, y   float64
}

// link stands for all the cables between two devices.
type link struct {
	a, b, cables int
	name         string
	load
}

// load is the busiest part of a device or a link.
type load struct {
	part          string
	busy, stalled float64
	failed        int // cables
	// down says that a device has failed, crashed or stalled.
	down bool
}

func (l *load) consider(part explain.Part) {
	if l.part == "" || part.Utilisation > l.busy {
		l.part, l.busy, l.stalled = part.Name, part.Utilisation, part.Stalled
	}
}

func (l load) describe(name string) string {
	if l.failed > 0 {
		name += fmt.Sprintf(" (failed cables: %d)", l.failed)
	}
	if l.down {
		name += " (out of order)"
	}
	if l.part == "" {
		return name + ": idle"
	}
	return fmt.Sprintf("%s\n%s: busy %.0f%%, stalled %.0f%%", name, l.part, 100*l.busy, 100*l.stalled)
}

// newNetwork returns nil for a source that has no wiring.
func newNetwork(source probe.Source, e explain.Explanation) *network {
	wired, ok := source.(interface{ Links() []fabric.Link })
	if !ok {
		return nil
	}
	n := &network{byName: map[string]int{}}
	machine, hasNodes := source.(fabric.Machine)
	if hasNodes {
		for _, node := range machine.Nodes() {
			i := n.device(node.Name, false)
			n.devices[i].down = node.CPU != nil && node.CPU.Stalled()
		}
	}
	linkOf, between := map[string]int{}, map[[2]int]int{}
	for _, cable := range wired.Links() {
		from, to := cable.Ends()
		a, b := n.device(from.Device, hasNodes), n.device(to.Device, hasNodes)
		pair := [2]int{min(a, b), max(a, b)}
		i, known := between[pair]
		if !known {
			i, between[pair] = len(n.links), len(n.links)
			n.connect(pair[0], pair[1], cable.Name())
		}
		linkOf[cable.Name()] = i
		if n.links[i].cables++; cable.Failed() {
			n.links[i].failed++
		}
	}
	if m, ok := source.(switched.Wired); ok {
		for _, s := range m.Wiring().Switches() {
			i := n.device(s.Name(), true)
			n.devices[i].down = s.Failed()
		}
	}
	for _, part := range e.Parts {
		if i, ok := linkOf[cmp.Or(part.Link, part.Name)]; ok {
			n.links[i].consider(part)
		} else if owner := n.owner(part); owner != nil {
			owner.consider(part)
		}
	}
	return n
}

func (n *network) device(name string, isSwitch bool) int {
	i, known := n.byName[name]
	if !known {
		i, n.byName[name] = len(n.devices), len(n.devices)
		n.devices = append(n.devices, device{name: name, isSwitch: isSwitch})
	}
	return i
}

func (n *network) connect(a, b int, name string) {
	n.links = append(n.links, link{a: a, b: b, name: name})
	if a != b {
		n.devices[a].neighbours, n.devices[b].neighbours = append(n.devices[a].neighbours, b), append(n.devices[b].neighbours, a)
	}
}

// owner finds the device that a part is in, or nil. A script's resource has only its name to go by, as in "node3.disk".
func (n *network) owner(part explain.Part) *device {
	if part.Owner != "" {
		return n.named(part.Owner)
	}
	for end := len(part.Name); end > 0; end = strings.LastIndexAny(part.Name[:end], ".: ") {
		if d := n.named(part.Name[:end]); d != nil {
			return d
		}
	}
	return nil
}

func (n *network) named(name string) *device {
	if i, ok := n.byName[name]; ok {
		return &n.devices[i]
	}
	return nil
}

// nodes and shown list devices by their places.
func (n *network) nodes() []int { return n.where(func(d device) bool { return !d.isSwitch }) }
func (n *network) shown() []int { return n.where(func(d device) bool { return !d.hidden }) }

func (n *network) where(test func(device) bool) (found []int) {
	for i, d := range n.devices {
		if test(d) {
			found = append(found, i)
		}
	}
	return found
}

// splitLinks parts the links of the packed nodes, by node, from the others.
func (n *network) splitLinks() (uplinks map[int]link, others []link) {
	uplinks = map[int]link{}
	for _, k := range n.links {
		switch {
		case n.devices[k.a].hidden:
			uplinks[k.a] = k
		case n.devices[k.b].hidden:
			uplinks[k.b] = k
		default:
			others = append(others, k)
		}
	}
	return uplinks, others
}

// hops gives each device's distance from the nearest of some others, or -1 if none can be reached.
func (n *network) hops(from ...int) []int {
	distance := make([]int, len(n.devices))
	for i := range distance {
		distance[i] = -1
	}
	queue := append([]int(nil), from...)
	for _, i := range from {
		distance[i] = 0
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, next := range n.devices[queue[0]].neighbours {
			if distance[next] < 0 {
				distance[next], queue = distance[queue[0]]+1, append(queue, next)
			}
		}
	}
	return distance
}
