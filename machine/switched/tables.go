package switched

import (
	"weft/machine/topology"
	"weft/machine/wormhole"
)

func (m *Machine) labelLimit() int { return 1 << (8 * m.hardware.HeaderBytes) }

// silicon returns the intervals that take effect when these are programmed.
// The alpha C104 counts each upper limit in, which moves every boundary up by
// one. Automatic labelling allows for that; tables written from the manual do not.
func (m *Machine) silicon(intervals []topology.Interval) []topology.Interval {
	if m.hardware.SwitchRevision != "alpha" {
		return intervals
	}
	shifted := make([]topology.Interval, len(intervals))
	for i, in := range intervals {
		if in.First > 0 {
			in.First++
		}
		in.Last++
		shifted[i] = in
	}
	return shifted
}

func (m *Machine) setFailed(sw int, failed bool) {
	if failed {
		m.routers[sw].Fail()
	} else {
		m.routers[sw].Restore()
	}
}

func (m *Machine) loadAll() error {
	for sw := range m.routers {
		if err := m.load(sw); err != nil {
			return err
		}
	}
	return nil
}

// load copies one switch's tables from the routes into the engine.
func (m *Machine) load(sw int) error {
	routes, router := m.wiring.routes, m.routers[sw]
	alike := routes.InputsAlike(sw) && m.spying == nil
	if err := router.SetTable(m.table(sw, topology.AnyPort)); err != nil {
		return err
	}
	for port, link := range m.wiring.switches[sw].device().Ports {
		if link == topology.NoLink {
			continue
		}
		if !alike {
			if err := router.SetInputTable(port, m.table(sw, port)); err != nil {
				return err
			}
		}
		first, count := routes.Random(sw, port)
		if m.spying != nil {
			count = 0
		}
		if err := router.Randomise(port, first, count); err != nil {
			return err
		}
	}
	return nil
}

// table is one input's table in the engine's terms.
func (m *Machine) table(sw, input int) []wormhole.Interval {
	routes := m.wiring.routes
	if routes.Addressed() {
		return m.addressTable(sw, input)
	}
	intervals, _ := routes.Intervals(sw, input) // the input is known to have a link
	table := make([]wormhole.Interval, 0, len(intervals)+2)
	alone := make([]int, len(intervals))
	for i, in := range intervals {
		entry := wormhole.Interval{Limit: min(in.Last+1, m.labelLimit()), Portal: in.Port == topology.Portal}
		if !entry.Portal {
			if entry.Ports, entry.Delete = routes.Group(sw, in.Port), routes.Deletes(sw, in.Port); entry.Ports == nil {
				alone[i], entry.Ports = in.Port, alone[i:i+1]
			}
		}
		table = appendAt(table, in.First, entry)
	}
	if m.spying != nil && input != topology.AnyPort {
		return m.spying.appendEntries(table, m.wiring.switches[sw].device().Ports, input)
	}
	return table
}

// addressTable is one input's table in a SpaceWire router.
func (m *Machine) addressTable(sw, input int) []wormhole.Interval {
	routes := m.wiring.routes
	table := make([]wormhole.Interval, 0, len(routes.Graph().Nodes))
	for label := range min(routes.Labels(), topology.LastLogical+1) {
		if e := routes.Entry(sw, input, label); len(e.Ports) > 0 {
			table = appendAt(table, label, wormhole.Interval{Limit: label + 1, Ports: e.Ports, Delete: e.Delete, Priority: e.Priority})
		}
	}
	if m.spying != nil && input != topology.AnyPort {
		return m.spying.appendEntries(table, m.wiring.switches[sw].device().Ports, input)
	}
	return table
}

// appendAt adds an entry that starts at a label, after an invalid one if there is a gap.
func appendAt(table []wormhole.Interval, first int, entry wormhole.Interval) []wormhole.Interval {
	if n := len(table); n == 0 && first > 0 || n > 0 && table[n-1].Limit < first {
		table = append(table, wormhole.Interval{Limit: first})
	}
	return append(table, entry)
}
