package gateway

import (
	"fmt"
	"slices"

	"weft/machine/fabric"
	"weft/machine/topology"
	"weft/machine/wormhole"
)

// A link is a virtual link: a channel each way, and a number at each end.
type link struct {
	gateway            *Gateway
	node               *fabric.Node
	number, nodeNumber int
}

// Connect makes the gateway's next virtual link, to a T9000, and returns its two channels.
func (g *Gateway) Connect(node *fabric.Node) (toGateway, toNode fabric.Channel, err error) {
	l, err := g.newLink(node)
	if err != nil {
		return nil, nil, err
	}
	return newChannel(l, true), newChannel(l, false), nil
}

func (g *Gateway) newLink(node *fabric.Node) (*link, error) {
	if node.Machine != g.node.Machine {
		return nil, fmt.Errorf("%s and %s are on different machines", node.Name, g.Name())
	}
	if find(node) != nil {
		return nil, fmt.Errorf("%s is a gateway, and a virtual link needs a T9000 at one end", node.Name)
	}
	l := &link{gateway: g, node: node, number: len(g.links), nodeNumber: linksAt(node)}
	if most := 1 << (8 * g.labelBytes()); max(l.number, l.nodeNumber) >= most {
		return nil, fmt.Errorf("the headers of this machine can number only %d virtual links", most)
	}
	if _, _, err := l.paths(); err != nil {
		return nil, err
	}
	g.links = append(g.links, l)
	return l, nil
}

// linksAt counts a T9000's virtual links to all gateways.
func linksAt(node *fabric.Node) (count int) {
	for _, g := range gateways(node.Machine.World()) {
		for _, l := range g.links {
			if l.node == node {
				count++
			}
		}
	}
	return count
}

// Entry is one row of a gateway's header table.
type Entry struct {
	Link      int    `doc:"The virtual link's number on the gateway, from 0."`
	Node      string `doc:"The name of the T9000 at its other end."`
	NodeLink  int    `doc:"Its number among that T9000's virtual links to gateways, from 0."`
	ToNode    []int  `doc:"The labels on the gateway's packets: the route, and then node_link."`
	ToGateway []int  `doc:"The labels on the T9000's packets: the route, and then link."`
}

// Headers makes the header table from the switches' interval tables as they are now.
func (g *Gateway) Headers() ([]Entry, error) {
	table := make([]Entry, len(g.links))
	for i, l := range g.links {
		in, out, err := l.paths()
		if err != nil {
			return nil, err
		}
		table[i] = Entry{Link: l.number, Node: l.node.Name, NodeLink: l.nodeNumber}
		for _, label := range in.labels {
			table[i].ToGateway = append(table[i].ToGateway, int(label))
		}
		for _, label := range out.labels {
			table[i].ToNode = append(table[i].ToNode, int(label))
		}
	}
	return table, nil
}

// A path is how one end of a virtual link reaches the other.
type path struct {
	terminal *wormhole.Terminal
	labels   []int32
}

func (l *link) paths() (toGateway, toNode path, err error) {
	g := l.gateway
	if toGateway, err = g.findPath(l.node, g.node, l.number); err == nil {
		toNode, err = g.findPath(g.node, l.node, l.nodeNumber)
	}
	return toGateway, toNode, err
}

// findPath takes the machine's own header if it leads to the node. Otherwise the intervals were
// set by hand, and it searches them: first their middles, which suit both revisions of the C104,
// and then their starts, among which is the start of every run of labels that works.
func (g *Gateway) findPath(from, to *fabric.Node, number int) (path, error) {
	routes := g.machine.Wiring().Routes()
	hop, ok := routes.Hop(from.ID-1, to.ID-1, 0)
	if !ok || hop.Node != to.ID-1 {
		return path{}, fmt.Errorf("neither a cable nor switches alone lead from %s to %s", from.Name, to.Name)
	}
	found := path{terminal: g.machine.Terminals(from.ID - 1)[hop.Port]}
	works := func(route ...int32) bool {
		found.labels = append(slices.Clip(route), int32(number))
		steps, err := routes.Follow(from.ID-1, hop.Port, found.labels, func(int) bool { return false })
		return err == nil && steps[len(steps)-1].To.Device == routes.Graph().Nodes[to.ID-1] && len(steps[len(steps)-1].Header) > 0
	}
	if works(hop.Header...) {
		return found, nil
	}
	var intervals []topology.Interval
	for sw := range routes.Graph().Switches {
		table, _ := routes.Intervals(sw, topology.AnyPort) // only a named port can be wrong
		intervals = append(intervals, table...)
	}
	if slices.ContainsFunc(intervals, func(in topology.Interval) bool { return works(int32((in.First + in.Last) / 2)) }) ||
		slices.ContainsFunc(intervals, func(in topology.Interval) bool { return works(int32(in.First)) }) {
		return found, nil
	}
	return path{}, fmt.Errorf("no label in the switches' tables leads from %s to %s", from.Name, to.Name)
}

func (g *Gateway) labelBytes() int {
	var room [4]byte
	return len(g.machine.AppendHeader(room[:0], []int32{0}))
}

// lastLabel returns -1 if the header is too short to hold one.
func lastLabel(header []byte, bytes int) (label int) {
	if len(header) < bytes {
		return -1
	}
	for _, b := range header[len(header)-bytes:] {
		label = label<<8 | int(b)
	}
	return label
}
