package topology

import "fmt"

// Differences lists, in sentences, how a network as found departs from its
// description. Devices are matched by name, and links by their two ports.
func Differences(found, described *Graph) []string {
	var list []string
	for _, d := range described.Devices {
		if i, ok := found.byName[d.Name]; !ok {
			list = append(list, fmt.Sprintf("%s %s was not found", d.kind(), d.Name))
		} else if found.Devices[i].Switch != d.Switch {
			list = append(list, fmt.Sprintf("%s is a %s, not a %s", d.Name, found.Devices[i].kind(), d.kind()))
		}
	}
	for _, d := range found.Devices {
		if _, ok := described.byName[d.Name]; !ok {
			list = append(list, fmt.Sprintf("%s %s is not in the description", d.kind(), d.Name))
		}
	}
	for i, l := range described.Links {
		a, b := described.PortName(l.Ends[0]), described.PortName(l.Ends[1])
		switch actual := found.leadsTo(described, l.Ends[0]); actual {
		case b:
		case "":
			list = append(list, fmt.Sprintf("link %s was not found", described.LinkName(i)))
		default:
			list = append(list, fmt.Sprintf("%s leads to %s, not to %s", a, actual, b))
		}
	}
	for i, l := range found.Links {
		if described.leadsTo(found, l.Ends[0]) == "" && described.leadsTo(found, l.Ends[1]) == "" {
			list = append(list, fmt.Sprintf("link %s is not in the description", found.LinkName(i)))
		}
	}
	return list
}

// leadsTo names the far end of the port of g that has the same name as a port of other.
func (g *Graph) leadsTo(other *Graph, e End) string {
	var ok bool
	if e.Device, ok = g.byName[other.Devices[e.Device].Name]; !ok || g.LinkAt(e) == NoLink {
		return ""
	}
	return g.PortName(g.Peer(e))
}

func (d Device) kind() string {
	if d.Switch {
		return "switch"
	}
	return "node"
}
