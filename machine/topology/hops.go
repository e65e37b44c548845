package topology

import (
	"errors"
	"fmt"
	"slices"
)

// A Hop takes a packet from one node to the next, through any switches
// between them. Nodes are counted as in Graph.Nodes.
type Hop struct {
	Port     int     // the sender's link
	Node     int     // who receives the packet; if not the destination, it must forward it
	NodePort int     // the link on which it arrives
	Header   []int32 // the labels that lead there, outermost first; none on a plain cable
	Back     []int32 // the labels that lead from NodePort back to Port
}

// Hop returns the first hop from one node to another by the sender's
// choice-th usable link, counting from 0 and wrapping round. The headers are
// shared, and must not be changed.
func (r *Routes) Hop(from, to, choice int) (Hop, bool) {
	// The commonest case is two nodes with one link each, whose labels are in their own order.
	if r.endpointIsNode && r.headers == nil {
		if near, far := &r.endpoints[from], &r.endpoints[to]; near.component >= 0 && near.component == far.component {
			return Hop{near.port, to, far.port, r.labels[to : to+1 : to+1], r.labels[from : from+1 : from+1]}, true
		}
	}
	return r.chooseHop(from, to, choice)
}

func (r *Routes) chooseHop(from, to, choice int) (Hop, bool) {
	var room [4]endpointPair
	pairs := r.pairs(room[:0], from, to)
	if len(pairs) == 0 {
		return Hop{}, false
	}
	p := pairs[choice%len(pairs)]
	near, far := &r.endpoints[p.near], &r.endpoints[p.far]
	return Hop{near.port, far.node, far.port, r.header(p.near, p.far), r.header(p.far, p.near)}, true
}

// Choices counts the links of from that start a best route to the other node.
func (r *Routes) Choices(from, to int) int {
	var room [4]endpointPair
	return len(r.pairs(room[:0], from, to))
}

type endpointPair struct{ near, far int }

// pairs matches the sender's links with the receiver's, the k-th in a component
// with the k-th, so that parallel links are all used.
func (r *Routes) pairs(list []endpointPair, from, to int) []endpointPair {
	for i, near := range r.byNode[from] {
		component := r.endpoints[near].component
		if component < 0 || from == to && near >= len(r.labels) {
			continue
		}
		if _, count := r.inComponent(r.byNode[to], component, 0); count > 0 {
			_, rank := r.inComponent(r.byNode[from][:i], component, 0)
			far, _ := r.inComponent(r.byNode[to], component, rank%count)
			list = append(list, endpointPair{near, far})
		}
	}
	if r.groupsByLabel && from != to && len(r.byNode[to]) > 1 {
		list = r.withSpareLinks(list, to)
	}
	if len(list) > 0 || from == to || r.Addressed() {
		return list
	}
	relays, best := r.relaysTo(to), int32(unreached-1)
	for _, near := range r.byNode[from] {
		component := r.endpoints[near].component
		if component < 0 || relays[component].hops > best {
			continue
		}
		if relays[component].hops < best {
			best, list = relays[component].hops, list[:0]
		}
		list = append(list, endpointPair{near, int(relays[component].endpoint)})
	}
	return list
}

// withSpareLinks deals the receiver's links that no pair has to the sender's, in turn.
func (r *Routes) withSpareLinks(list []endpointPair, to int) []endpointPair {
	turn := 0
	for _, far := range r.byNode[to] {
		if slices.ContainsFunc(list, func(p endpointPair) bool { return p.far == far }) {
			continue
		}
		for range list {
			near := list[turn%len(list)].near
			if turn++; r.endpoints[near].component == r.endpoints[far].component {
				list = append(list, endpointPair{near, far})
				break
			}
		}
	}
	return list
}

// inComponent returns the k-th of the endpoints that are in a component, and their number.
func (r *Routes) inComponent(endpoints []int, component, k int) (kth, count int) {
	for _, t := range endpoints {
		if r.endpoints[t].component == component {
			if count == k {
				kth = t
			}
			count++
		}
	}
	return kth, count
}

// A relay is the best way out of a component towards some destination.
type relay struct{ endpoint, hops int32 }

// relaysTo searches outwards from a node. The results are kept, up to a bound.
func (r *Routes) relaysTo(node int) []relay {
	const mostKept = 1 << 24
	if relays, ok := r.relays[node]; ok {
		return relays
	}
	if r.relays == nil || len(r.relays)*len(r.components) > mostKept {
		r.relays = map[int][]relay{}
	}
	relays := slices.Repeat([]relay{{hops: unreached}}, len(r.components))
	var queue []int
	enter := func(node int, hops int32) {
		for _, t := range r.byNode[node] {
			if component := r.endpoints[t].component; component >= 0 && relays[component].hops == unreached {
				relays[component] = relay{int32(t), hops}
				queue = append(queue, component)
			}
		}
	}
	enter(node, 0)
	for i := 0; i < len(queue); i++ {
		for _, t := range r.components[queue[i]] {
			enter(r.endpoints[t].node, relays[queue[i]].hops+1)
		}
	}
	r.relays[node] = relays
	return relays
}

type headerKey struct{ endpoint, node int }

func (r *Routes) header(near, far int) []int32 {
	if far >= len(r.labels) {
		return nil
	}
	if r.headers != nil {
		if header, ok := r.headers[headerKey{near, r.endpoints[far].node}]; ok {
			return header
		}
	}
	return r.labels[far : far+1 : far+1]
}

// MaxHeader is the most labels that a header may hold.
const MaxHeader = 32

// SetHeader gives the labels that one node puts on packets for another, on
// the chosen link. Outputs that delete headers uncover them one by one.
func (r *Routes) SetHeader(from, to, choice int, labels []int) error {
	if r.routing == Universal {
		return errors.New("headers cannot be set under universal routing")
	}
	if len(labels) == 0 || len(labels) > MaxHeader {
		return fmt.Errorf("a header holds 1 to %d labels, not %d", MaxHeader, len(labels))
	}
	hop, ok := r.Hop(from, to, choice)
	if !ok || hop.Node != to || hop.Header == nil {
		return fmt.Errorf("no switches lead from %s to %s", r.graph.nodeName(from), r.graph.nodeName(to))
	}
	header := make([]int32, len(labels))
	for i, label := range labels {
		if label < 0 || label > MaxLabel {
			return fmt.Errorf("labels run from 0 to %d", MaxLabel)
		}
		header[i] = int32(label)
	}
	if r.headers == nil {
		r.headers = map[headerKey][]int32{}
	}
	near := slices.IndexFunc(r.byNode[from], func(t int) bool { return r.endpoints[t].port == hop.Port })
	r.headers[headerKey{r.byNode[from][near], to}] = header
	return nil
}
