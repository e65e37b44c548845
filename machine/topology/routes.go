package topology

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"weft/machine/internal/disjoint"
)

// Routing is a way of choosing routes.
type Routing string

// The ways of routing. Only Shortest can deadlock.
const (
	Adaptive      Routing = "adaptive"      // a packet takes whichever of the equally good outputs is free
	Deterministic Routing = "deterministic" // each pair of nodes has one path
	Universal     Routing = "universal"     // by way of a switch drawn at random
	Shortest      Routing = "shortest"      // fewest hops, whatever the risk
)

// Routes is the Router of the C104 and of SpaceWire: the labels of a graph's nodes and the tables of its switches.
// Every node link that leads to a switch has a label of its own.
type Routes struct {
	graph      *Graph
	routing    Routing
	tables     []table
	planes     []plane
	endpoints  []endpoint // every cabled port of every node; those with labels come first, in label order
	byNode     [][]int    // each node's endpoints, by rising port
	labels     []int32    // labels[i] is that of endpoint i, so that a one-label header needs no allocation
	components [][]int    // the endpoints that working links join without passing through a node
	headers    map[headerKey][]int32
	relays     map[int][]relay

	firstLabel     int         // that of the first endpoint
	readdressed    bool        // the labels are the user's, in any order, and endpoints may share one
	pathPriority   map[int]int // by switch
	groupsByLabel  bool
	endpointIsNode bool // node i has just endpoint i, which has a label
}

// An endpoint is where a node is attached to the network.
type endpoint struct {
	node, port int
	peer       End
	plane      int
	component  int // -1 while its link is down
}

// A plane is a part of the network that packets cross without help from a
// node: one of the parallel networks, or one cable between two nodes.
type plane struct {
	network  int
	switches []int // device indices, rising
	labels   span
}

// Label gives labels to the nodes of g, which must not change afterwards, and
// tables to its switches.
func Label(g *Graph, routing Routing) (*Routes, error) { return label(g, routing, 0) }

func label(g *Graph, routing Routing, first int) (*Routes, error) {
	if err := g.Validate(); err != nil {
		return nil, err
	}
	r := &Routes{graph: g, firstLabel: first}
	r.findEndpoints(r.findPlanes())
	if err := r.Relabel(routing, func(int) bool { return false }); err != nil {
		return nil, err
	}
	return r, nil
}

// Graph returns the wiring that the routes are for.
func (r *Routes) Graph() *Graph { return r.graph }

// Routing returns the way in which the tables were last made.
func (r *Routes) Routing() Routing { return r.routing }

// joinLinks unites the links that meet at a switch in the same network.
func (g *Graph) joinLinks(down func(link int) bool) disjoint.Sets[int] {
	sets := disjoint.New[int](len(g.Links))
	firsts := map[int]int{}
	for _, sw := range g.Switches {
		clear(firsts)
		for _, link := range g.Devices[sw].Ports {
			if link == NoLink || down(link) {
				continue
			}
			if first, ok := firsts[g.Links[link].Network]; ok {
				sets.Join(first, link)
			} else {
				firsts[g.Links[link].Network] = link
			}
		}
	}
	return sets
}

// findPlanes fills r.planes and returns the plane of each link.
func (r *Routes) findPlanes() []int {
	g := r.graph
	sets := g.joinLinks(func(int) bool { return false })
	planeOf := make([]int, len(g.Links))
	for link := range g.Links {
		if first := sets.Find(link); first != link {
			planeOf[link] = planeOf[first]
			continue
		}
		planeOf[link] = len(r.planes)
		r.planes = append(r.planes, plane{network: g.Links[link].Network})
	}
	for _, sw := range g.Switches {
		for _, link := range g.Devices[sw].Ports {
			if link == NoLink {
				continue
			}
			if p := &r.planes[planeOf[link]]; len(p.switches) == 0 || p.switches[len(p.switches)-1] != sw {
				p.switches = append(p.switches, sw)
			}
		}
	}
	return planeOf
}

// findEndpoints numbers the node links switch by switch, so that the nodes behind
// any run of switches have one run of labels.
func (r *Routes) findEndpoints(planeOf []int) {
	g := r.graph
	var cables []endpoint
	for node, device := range g.Nodes {
		for port, link := range g.Devices[device].Ports {
			if link == NoLink {
				continue
			}
			t := endpoint{node: node, port: port, peer: g.Peer(End{device, port}), plane: planeOf[link]}
			if g.Devices[t.peer.Device].Switch {
				r.endpoints = append(r.endpoints, t)
			} else {
				cables = append(cables, t)
			}
		}
	}
	slices.SortStableFunc(r.endpoints, func(a, b endpoint) int {
		return cmp.Or(cmp.Compare(a.plane, b.plane), cmp.Compare(a.peer.Device, b.peer.Device))
	})
	r.labels = make([]int32, len(r.endpoints))
	for label, t := range r.endpoints {
		r.labels[label] = int32(r.firstLabel + label)
		labels := &r.planes[t.plane].labels
		if labels.below == 0 {
			labels.first = label
		}
		labels.below = label + 1
	}
	r.endpoints = append(r.endpoints, cables...)
	r.byNode = make([][]int, len(g.Nodes))
	for i, t := range r.endpoints {
		r.byNode[t.node] = append(r.byNode[t.node], i)
	}
	r.endpointIsNode = len(r.labels) == len(g.Nodes)
	for node, endpoints := range r.byNode {
		r.endpointIsNode = r.endpointIsNode && len(endpoints) == 1 && endpoints[0] == node
		slices.SortFunc(endpoints, func(a, b int) int { return cmp.Compare(r.endpoints[a].port, r.endpoints[b].port) })
	}
}

// Relabel makes every table afresh, leaving out the links that are down. The
// nodes keep their labels, and whatever was set by hand is forgotten. After
// an error nothing has changed.
func (r *Routes) Relabel(routing Routing, down func(link int) bool) error {
	if !slices.Contains([]Routing{Adaptive, Deterministic, Universal, Shortest}, routing) {
		return fmt.Errorf("routing is adaptive, deterministic, universal or shortest, not %q", routing)
	}
	if routing == Universal && r.Addressed() {
		return errors.New("SpaceWire routers have no universal routing")
	}
	l := labeller{Routes: r, down: down, fresh: make([]table, len(r.graph.Switches)), nextPortal: len(r.labels)}
	if err := l.run(routing); err != nil {
		return err
	}
	for sw := range l.fresh {
		l.fresh[sw].shift(r.firstLabel)
	}
	r.tables, r.routing, r.headers, r.relays = l.fresh, routing, nil, nil
	r.findComponents(down)
	if r.readdressed {
		r.useAddresses(down)
	}
	return nil
}

func (r *Routes) findComponents(down func(link int) bool) {
	g := r.graph
	sets := g.joinLinks(down)
	numbers := map[int]int{}
	r.components = nil
	for i := range r.endpoints {
		t := &r.endpoints[i]
		link := g.LinkAt(t.peer)
		if down(link) {
			t.component = -1
			continue
		}
		component, ok := numbers[sets.Find(link)]
		if !ok {
			component = len(r.components)
			numbers[sets.Find(link)] = component
			r.components = append(r.components, nil)
		}
		t.component = component
		r.components[component] = append(r.components[component], i)
	}
}

// LabelOf returns the label of a node's port, if that port leads to a switch.
func (r *Routes) LabelOf(node, port int) (int, bool) {
	for _, t := range r.byNode[node] {
		if r.endpoints[t].port == port && t < len(r.labels) {
			return int(r.labels[t]), true
		}
	}
	return 0, false
}
