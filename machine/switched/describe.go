package switched

import (
	"weft/machine/fabric"
	"weft/machine/topology"
)

// Describe returns the wiring of any machine as it is now. Whatever a link
// leads to that is not a node counts as a switch.
func Describe(m fabric.Machine) (*topology.Graph, error) {
	if wired, ok := m.(Wired); ok {
		return wired.Wiring().snapshot(), nil
	}
	g := &topology.Graph{}
	for _, node := range m.Nodes() {
		if _, err := g.AddNode(node.Name); err != nil {
			return nil, err
		}
	}
	for _, link := range m.Links() {
		l := topology.Link{Rate: link.Rate()}
		a, b := link.Ends()
		for side, end := range []fabric.End{a, b} {
			device, known := g.Find(end.Device)
			if !known {
				var err error
				if device, err = g.AddSwitch(end.Device); err != nil {
					return nil, err
				}
			}
			l.Ends[side] = topology.End{Device: device, Port: end.Port}
		}
		if err := g.Connect(l); err != nil {
			return nil, err
		}
	}
	return g, nil
}
