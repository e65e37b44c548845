package forward

import (
	"cmp"
	"slices"

	"weft/machine/topology"
)

// A layout is a graph less the links that were down, cut into the subnets within which packets can travel.
type layout struct {
	graph         *topology.Graph
	leftOut       []bool // by link
	subnets       []*subnet
	endpoints     []endpoint // by node, then by port
	firstEndpoint []int      // by node, and one more
	inputs        []input    // by switch, then by port
	firstInput    []int      // by switch
}

// A vertex is a switch, as far as one network sees it.
type vertex struct {
	net     *subnet
	index   int32 // in net.vertices
	device  int
	links   []int    // of the switch, by port
	outputs []output // to other switches, in order of those
	bundles []bundle
	nodes   int
	groups  []group
	rank    int32 // no two in a subnet have the same
	pod     int32 // in a whole fat tree
	level   int   // in a fat tree, from 0 at the leaves
	above   *block
}

// An output is a working link from one vertex to another.
type output struct {
	port, link, peer int32
	index            uint16 // in the vertex's outputs
	up               bool   // the peer has the higher rank, and the link is not a global one
}

// A bundle is all the outputs to one neighbour.
type bundle struct {
	peer    int32
	outputs []output
	rate    float64
	wheel   []turn // over outputs, by their rates
}

// An input is a switch's port, as packets enter by it.
type input struct {
	at                  *vertex
	fromNode, fromAbove bool
	fromAfar            bool // by a dragonfly's global link
}

type endpoint struct {
	id         Endpoint
	node, port int
	link       int
	facing     *endpoint // the far end of a working cable between two nodes
	net        *subnet   // nil unless a working link leads to a switch
	at         *vertex
	switchPort int32
	rail       int // counts the node's earlier endpoints in the subnet
	place      int // in net.endpoints
}

func newLayout(g *topology.Graph, down func(link int) bool) *layout {
	l := &layout{graph: g, leftOut: make([]bool, len(g.Links))}
	for link := range l.leftOut {
		l.leftOut[link] = down(link)
	}
	l.joinSubnets(l.makeVertices())
	l.attachNodes()
	l.subnets = slices.DeleteFunc(l.subnets, func(n *subnet) bool { return len(n.endpoints) == 0 })
	return l
}

func (l *layout) makeVertices() (vertices []*vertex) {
	g, byNetwork := l.graph, map[int]*vertex{}
	for _, device := range g.Switches {
		clear(byNetwork)
		l.firstInput = append(l.firstInput, len(l.inputs))
		for port, link := range g.Devices[device].Ports {
			var in input
			if link != topology.NoLink {
				network := g.Links[link].Network
				if byNetwork[network] == nil {
					byNetwork[network] = &vertex{device: device, links: g.Devices[device].Ports}
					vertices = append(vertices, byNetwork[network])
				}
				in = input{at: byNetwork[network], fromNode: !g.Devices[g.Peer(topology.End{Device: device, Port: port}).Device].Switch}
			}
			l.inputs = append(l.inputs, in)
		}
	}
	return vertices
}

func (l *layout) inputAt(e topology.End) *input {
	return &l.inputs[l.firstInput[l.graph.Devices[e.Device].Number]+e.Port]
}

// neighbours yields the ports of a vertex that have a working link to another, with that other.
func (l *layout) neighbours(v *vertex) func(yield func(int, *vertex) bool) {
	return func(yield func(int, *vertex) bool) {
		for port, link := range v.links {
			end := topology.End{Device: v.device, Port: port}
			if in := l.inputAt(end); in.at != v || in.fromNode || l.leftOut[link] {
				continue
			}
			if peer := l.inputAt(l.graph.Peer(end)).at; peer != v && !yield(port, peer) {
				return
			}
		}
	}
}

// joinSubnets gives each vertex its subnet, in which they keep their order, and its outputs.
func (l *layout) joinSubnets(vertices []*vertex) {
	for _, v := range vertices {
		if v.net == nil {
			v.net = &subnet{graph: l.graph, lanes: 1}
			l.subnets = append(l.subnets, v.net)
			for queue := []*vertex{v}; len(queue) > 0; queue = queue[1:] {
				for _, peer := range l.neighbours(queue[0]) {
					if peer.net == nil {
						peer.net, queue = v.net, append(queue, peer)
					}
				}
			}
		}
		v.index = int32(len(v.net.vertices))
		v.net.vertices = append(v.net.vertices, v)
	}
	for _, v := range vertices {
		for port, peer := range l.neighbours(v) {
			v.outputs = append(v.outputs, output{port: int32(port), link: int32(v.links[port]), peer: peer.index})
		}
		slices.SortStableFunc(v.outputs, func(a, b output) int { return cmp.Compare(a.peer, b.peer) })
		for i, first := 0, 0; i < len(v.outputs); i++ {
			if v.outputs[i].index = uint16(i); i+1 == len(v.outputs) || v.outputs[i+1].peer != v.outputs[i].peer {
				v.bundles = append(v.bundles, bundle{peer: v.outputs[i].peer, outputs: v.outputs[first : i+1]})
				first = i + 1
			}
		}
	}
}

func (l *layout) attachNodes() {
	g := l.graph
	for node, device := range g.Nodes {
		l.firstEndpoint = append(l.firstEndpoint, len(l.endpoints))
		for port, link := range g.Devices[device].Ports {
			if link != topology.NoLink {
				l.endpoints = append(l.endpoints, endpoint{id: Endpoint(len(l.endpoints)), node: node, port: port, link: link})
			}
		}
	}
	l.firstEndpoint = append(l.firstEndpoint, len(l.endpoints))
	for i := range l.endpoints {
		e := &l.endpoints[i]
		switch peer := g.Peer(topology.End{Device: g.Nodes[e.node], Port: e.port}); {
		case l.leftOut[e.link]:
		case !g.Devices[peer.Device].Switch:
			e.facing = l.endpointAt(g.Devices[peer.Device].Number, peer.Port)
		default:
			l.inputAt(peer).at.attach(e, peer.Port, l.endpointsOf(e.node))
		}
	}
}

func (v *vertex) attach(e *endpoint, port int, siblings []endpoint) {
	e.rail = countIn(siblings, v.net)
	e.net, e.at, e.switchPort, e.place = v.net, v, int32(port), len(v.net.endpoints)
	v.net.endpoints = append(v.net.endpoints, e)
	v.nodes++
}

func (l *layout) endpointsOf(node int) []endpoint {
	return l.endpoints[l.firstEndpoint[node]:l.firstEndpoint[node+1]]
}

func (l *layout) endpointAt(node, port int) *endpoint {
	own := l.endpointsOf(node)
	if len(own) == 1 {
		return &own[0]
	}
	i, _ := slices.BinarySearchFunc(own, port, func(e endpoint, port int) int { return e.port - port })
	return &own[i]
}

// orient tells the outputs and inputs which way is up, once the vertices are ranked.
func (l *layout) orient() {
	for _, n := range l.subnets {
		for _, v := range n.vertices {
			for i := range v.outputs {
				out := &v.outputs[i]
				in, peer := l.inputAt(topology.End{Device: v.device, Port: int(out.port)}), n.vertices[out.peer]
				in.fromAfar = n.global(v, peer)
				out.up = peer.rank > v.rank && !in.fromAfar
				in.fromAbove = out.up
			}
			for _, g := range v.groups {
				for i, out := range g.outputs {
					g.outputs[i].up = v.outputs[out.index].up
				}
			}
		}
	}
}

// bundleTo is the place in v.bundles of the one to a vertex, if they are neighbours.
func (v *vertex) bundleTo(peer int32) (int, bool) {
	return slices.BinarySearchFunc(v.bundles, peer, func(b bundle, peer int32) int { return int(b.peer - peer) })
}
