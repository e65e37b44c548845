package forward

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"weft/machine/topology"
)

// An installer matches a dump to a graph, and proves that its tables deliver every packet.
type installer struct {
	*layout
	*dump
	config  *Config
	byGUID  map[uint64]int       // devices
	tableOf map[int]*dumpedTable // by device
	address map[Endpoint]uint16
}

// install routes by the tables in a file.
func (l *layout) install(config *Config) error {
	d, err := readDump(config.TablesName, config.Tables)
	if err != nil {
		return err
	}
	in := installer{l, d, config, guidsOf(l.graph), map[int]*dumpedTable{}, map[Endpoint]uint16{}}
	d.tell(config, d.stray, "lines that are in no unicast table are not used")
	if err := in.matchSwitches(); err != nil {
		return err
	}
	if err := in.matchAddresses(); err != nil {
		return err
	}
	for _, n := range l.subnets {
		for _, to := range n.endpoints {
			column, err := in.column(to)
			if err != nil {
				return err
			}
			n.table = append(n.table, column)
		}
		n.findLevels()
		n.rankBy(heightInTree)
		n.byDestination, n.mayCycle = true, newWalker(n).mostRisesInTable() > 0
	}
	return nil
}

// guidsOf finds the devices that go by a GUID, as ibnetdiscover or iblinkinfo writes it.
func guidsOf(g *topology.Graph) map[uint64]int {
	pattern, devices := regexp.MustCompile(`^(?:[SHR]-|0x)([0-9a-fA-F]{1,16})$`), map[uint64]int{}
	for i, d := range g.Devices {
		if m := pattern.FindStringSubmatch(cmp.Or(d.Alias, d.Name)); m != nil {
			guid, _ := strconv.ParseUint(m[1], 16, 64)
			devices[guid] = i
		}
	}
	return devices
}

// find goes by GUID, then by name. An adapter's ports may have its GUID plus their numbers.
func (in *installer) find(id identity) (*topology.Device, int) {
	fitting := func(device int, ok bool) bool { return ok && in.graph.Devices[device].Switch == id.isSwitch }
	device, ok := in.byGUID[id.guid]
	if !fitting(device, ok) {
		device, ok = in.graph.Find(id.name)
	}
	for port := 1; port <= 2 && !fitting(device, ok) && !id.isSwitch; port++ {
		device, ok = in.byGUID[id.guid-uint64(port)]
		ok = ok && in.graph.LinkAt(topology.End{Device: device, Port: port}) != topology.NoLink
	}
	if !fitting(device, ok) {
		return nil, 0
	}
	return &in.graph.Devices[device], device
}

func (in *installer) matchSwitches() error {
	var unknown remark
	for _, t := range in.tables {
		switch d, device := in.find(t.identity); {
		case d == nil:
			unknown.add(t.line, t.String())
		case in.tableOf[device] != nil:
			return in.errorAt(t.line, "%s already has a table, on line %d", d.Name, in.tableOf[device].line)
		default:
			in.tableOf[device] = t
		}
	}
	if len(in.tableOf) == 0 {
		return in.errorAt(unknown.line, "these are another network's tables: no switch has the name or GUID of %s, or of any other here", unknown.first)
	}
	in.tell(in.config, unknown, "the tables of switches that are not in the network are not used")
	return nil
}

// matchAddresses gives each endpoint its lowest address. One that names no known node belongs where its last switch sends it.
func (in *installer) matchAddresses() error {
	var unknown, renamed, further remark
	delivered := in.deliveries()
	for _, lid := range slices.Sorted(maps.Keys(in.owners)) {
		owner, candidates := in.owners[lid], delivered[lid]
		if owner.isSwitch {
			continue
		}
		d, _ := in.find(owner)
		if d != nil {
			candidates = slices.DeleteFunc(candidates, func(e *endpoint) bool { return e.node != d.Number })
			if own := in.endpointsOf(d.Number); len(candidates) == 0 && len(own) == 1 {
				candidates = append(candidates, &own[0])
			}
		}
		if len(candidates) == 0 {
			if owner.guid != 0 && !strings.Contains(strings.ToLower(owner.name), "aggregation node") {
				unknown.add(owner.line, owner.String())
			}
			continue
		}
		e := candidates[0]
		if _, has := in.address[e.id]; has {
			further.add(owner.line, fmt.Sprintf("0x%04x of %s", lid, in.nodeName(e)))
			continue
		}
		if in.address[e.id] = lid; d == nil && owner.guid != 0 {
			renamed.add(owner.line, fmt.Sprintf("%v for %s", owner, in.nodeName(e)))
		}
	}
	in.tell(in.config, unknown, "routes to adapters that are not in the network are not used")
	in.tell(in.config, renamed, "an adapter of unknown name and GUID is taken for the node on the port that its routes end at")
	in.tell(in.config, further, "only a port's lowest address is used, and not")
	return in.leaveOutUnaddressed()
}

// deliveries lists for each address the endpoints that their own switches send it to.
func (in *installer) deliveries() map[uint16][]*endpoint {
	delivered := map[uint16][]*endpoint{}
	for _, device := range in.graph.Switches {
		if t := in.tableOf[device]; t != nil {
			for lid, e := range t.entries {
				if end := (topology.End{Device: device, Port: int(e.port)}); in.graph.LinkAt(end) != topology.NoLink && in.inputAt(end).fromNode {
					peer := in.graph.Peer(end)
					delivered[lid] = append(delivered[lid], in.endpointAt(in.graph.Devices[peer.Device].Number, peer.Port))
				}
			}
		}
	}
	return delivered
}

// leaveOutUnaddressed cuts off the ports that no table knows, as they are in a real subnet.
func (in *installer) leaveOutUnaddressed() error {
	var missing remark
	for _, n := range in.subnets {
		all := n.endpoints
		n.endpoints = nil
		for _, e := range all {
			if _, has := in.address[e.id]; !has {
				missing.add(0, in.graph.PortName(topology.End{Device: in.graph.Nodes[e.node], Port: e.port}))
				e.net, e.at.nodes = nil, e.at.nodes-1
				continue
			}
			e.place, e.rail = len(n.endpoints), countIn(in.endpoints[in.firstEndpoint[e.node]:e.id], n)
			n.endpoints = append(n.endpoints, e)
		}
	}
	switch last := in.tables[len(in.tables)-1]; {
	case missing.count > 0 && !last.ended:
		return in.errorAt(last.line, "the file ends within the table of %v, and has no route to %s", last.identity, missing.first)
	case missing.count > 0 && len(in.address) == 0:
		return in.errorAt(in.tables[0].line, "these are another network's tables: they have no route to %s, or to any other node", missing.first)
	}
	in.tell(in.config, missing, "a port that is in no table can neither send nor receive until m:relabel()")
	return nil
}

func (in *installer) nodeName(e *endpoint) string {
	return in.graph.Devices[in.graph.Nodes[e.node]].Name
}

// column follows the routes from every switch that has nodes to one endpoint. Entries that no packet meets are not read.
func (in *installer) column(to *endpoint) ([]uint16, error) {
	n := to.net
	column, walk := slices.Repeat([]uint16{noOutput}, len(n.vertices)), make([]int, len(n.vertices))
	for i, v := range n.vertices {
		if v.nodes == 0 {
			continue
		}
		for walk[v.index] == 0 {
			walk[v.index] = i + 1
			out, line, err := in.output(v, to)
			if err != nil {
				return nil, err
			}
			if out == nil {
				break
			}
			if column[v.index], v = out.index, n.vertices[out.peer]; walk[v.index] == i+1 {
				return nil, in.errorAt(line, "packets for %s go round in a loop, back to %s", in.nodeName(to), in.graph.Devices[v.device].Name)
			}
		}
	}
	return column, nil
}

// output is that of a vertex's entry for an endpoint, with its line, or nil where the entry delivers the packet.
func (in *installer) output(v *vertex, to *endpoint) (*output, int, error) {
	g, t, name := in.graph, in.tableOf[v.device], in.graph.Devices[v.device].Name
	if last := in.tables[len(in.tables)-1]; t == nil {
		return nil, 0, in.errorAt(last.line, "this is the last table, and there is none for %s, which packets for %s pass: "+
			"the file is cut short, or is another network's", name, in.nodeName(to))
	}
	e, ok := t.entries[in.address[to.id]]
	if !ok {
		return nil, 0, in.errorAt(t.line, "the table of %s has no route to %s (address 0x%04x)", name, in.nodeName(to), in.address[to.id])
	}
	if v == to.at && e.port == to.switchPort {
		return nil, 0, nil
	}
	if i := slices.IndexFunc(v.outputs, func(out output) bool { return out.port == e.port }); i >= 0 {
		return &v.outputs[i], int(e.line), nil
	}
	end, fault := topology.End{Device: v.device, Port: int(e.port)}, "has no cable"
	if g.LinkAt(end) != topology.NoLink {
		fault = "leads to " + g.PortName(g.Peer(end))
	}
	return nil, 0, in.errorAt(int(e.line), "%s sends packets for %s by port %d, which %s: the tables were made for other wiring",
		name, in.nodeName(to), e.port, fault)
}
