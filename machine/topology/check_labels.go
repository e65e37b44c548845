package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"weft/machine/internal/disjoint"
)

// Check is the function Check on the live tables. It follows ranges of interval labels, not single
// packets, so its cost grows with the size of the tables and not with the number of pairs.
func (r *Routes) Check(down func(link int) bool) error {
	c := r.checker(down)
	if r.Addressed() {
		r.followAddresses(c)
	} else {
		r.followLabels(c)
		r.followHeaders(c)
	}
	return c.report()
}

// checker returns one that knows groups, and knows packets by their labels.
func (r *Routes) checker(down func(link int) bool) *checker {
	c := newChecker(r, down)
	c.target, c.grouped = r.labelName, r
	c.witness = func(in Packet) int {
		for sw := r.graph.Devices[in.At.Device].Number; len(in.Header) > 1 && r.lookup(sw, in.At.Port, int(in.Header[0])) == Portal; {
			in.Header = in.Header[1:]
		}
		return int(in.Header[0])
	}
	return c
}

func (r *Routes) labelName(label int) string {
	if endpoint := slices.Index(r.labels, int32(label)); endpoint >= 0 {
		return fmt.Sprintf("%s (label %d)", r.graph.nodeName(r.endpoints[endpoint].node), label)
	}
	return fmt.Sprintf("label %d", label)
}

// followHeaders checks every path of the headers that were set by hand.
func (r *Routes) followHeaders(c *checker) {
	for _, key := range slices.SortedFunc(maps.Keys(r.headers), func(a, b headerKey) int {
		return cmp.Or(cmp.Compare(a.endpoint, b.endpoint), cmp.Compare(a.node, b.node))
	}) {
		g, source := r.graph, r.endpoints[key.endpoint]
		clear(c.seen)
		c.follow(Packet{At: End{g.Nodes[source.node], source.port}, To: key.node, Header: r.headers[key]},
			fmt.Sprintf("from %s to %s", g.nodeName(source.node), g.nodeName(key.node)))
	}
}

// A labelFlow carries ranges of labels through the tables.
type labelFlow struct {
	*Routes
	check   *checker
	outputs []output // by Graph.output
	queue   []End
	whole   []spans // the labels in each component
	entered []spans // by switch, the labels from nodes that its one table has sorted
	alike   []bool
	passes  int
}

// An output is one direction of a link. The members of a group carry the same
// labels, so the first member's record holds them for all.
type output struct {
	labels spans
	queued bool

	// Scratch for pass, valid while shared equals the count of passes.
	share  spans
	shared int
}

func (r *Routes) followLabels(c *checker) {
	f := &labelFlow{Routes: r, check: c, outputs: make([]output, 2*len(r.graph.Links)), entered: make([]spans, len(r.tables))}
	f.whole = f.componentLabels()
	for sw := range r.tables {
		f.alike = append(f.alike, r.InputsAlike(sw))
	}
	f.checkComponents()
	f.inject()
	f.flow()
}

// checkComponents names the nodes that the last labelling left cut off from the largest part.
func (f *labelFlow) checkComponents() {
	sets, sizes := disjoint.New[int](len(f.byNode)), make([]int, len(f.byNode))
	for _, endpoints := range f.components {
		for _, t := range endpoints {
			sets.Join(f.endpoints[endpoints[0]].node, f.endpoints[t].node)
		}
	}
	for node := range sizes {
		sizes[sets.Find(node)]++
	}
	largest := slices.Index(sizes, slices.Max(sizes))
	for node := range sizes {
		if sets.Find(node) != largest {
			f.check.problem("%s cannot reach %s: no working links join them", f.graph.nodeName(node), f.graph.nodeName(largest))
		}
	}
}

// inject starts, at every node link, the labels that the node may send on it.
func (f *labelFlow) inject() {
	byHand := map[int][]int{}
	for key := range f.headers {
		byHand[key.endpoint] = append(byHand[key.endpoint], f.byNode[key.node]...)
	}
	for i, t := range f.endpoints {
		if t.component < 0 {
			continue
		}
		from := End{f.graph.Nodes[t.node], t.port}
		if i >= len(f.labels) {
			f.check.working(from)
			continue
		}
		f.offer(from, f.whole[t.component].without(append(byHand[i], f.byNode[t.node]...)))
	}
}

func (f *labelFlow) componentLabels() []spans {
	whole := make([]spans, len(f.components))
	for label := range f.labels {
		if component := f.endpoints[label].component; component >= 0 {
			whole[component] = whole[component].with(span{label, label + 1})
		}
	}
	return whole
}

func (f *labelFlow) offer(leader End, labels spans) {
	out := &f.outputs[f.graph.output(leader)]
	var grew bool
	if out.labels, grew = out.labels.union(labels); grew && !out.queued {
		out.queued = true
		f.queue = append(f.queue, leader)
	}
}

// flow carries labels across links and through tables until nothing new turns up.
func (f *labelFlow) flow() {
	for ; len(f.queue) > 0; f.queue = f.queue[1:] {
		leader := f.queue[0]
		out := &f.outputs[f.graph.output(leader)]
		out.queued = false
		labels := out.labels
		for _, port := range f.check.members(leader) {
			from := End{leader.Device, port}
			if !f.check.working(from) {
				continue
			}
			in := f.graph.Peer(from)
			device, sender := &f.graph.Devices[in.Device], &f.graph.Devices[from.Device]
			switch {
			case !device.Switch:
				f.deliver(in, labels)
			case sender.Switch && f.Deletes(sender.Number, port):
				f.check.problem("packets for %s have no header left at %s, since %s deletes it",
					f.labelName(labels[0].first), f.graph.PortName(in), f.graph.PortName(from))
			default:
				f.enter(from, in, labels)
			}
		}
	}
}

// enter passes labels into a switch. At a portal, any of the component's labels may be uncovered.
func (f *labelFlow) enter(from, in End, labels spans) {
	sw := f.graph.Devices[in.Device].Number
	if first, count := f.Random(sw, in.Port); count > 0 {
		labels = spans{{first, first + count}}
	}
	// One node's link has no dependencies of its own, so it can add nothing to what another's has shown.
	if !f.graph.Devices[from.Device].Switch && f.alike[sw] {
		var more bool
		if f.entered[sw], more = f.entered[sw].union(labels); !more {
			return
		}
	}
	if portal := f.pass(from, in, labels); portal >= 0 {
		f.pass(from, in, f.whole[f.portalComponent(portal)])
	}
}

func (f *labelFlow) portalComponent(portal int) int {
	for _, p := range f.planes {
		for _, t := range f.endpoints[p.labels.first:p.labels.below] {
			first, count := f.Random(f.graph.Devices[t.peer.Device].Number, t.peer.Port)
			if portal < first || portal >= first+count {
				break
			}
			if t.component >= 0 {
				return t.component
			}
		}
	}
	return 0
}

// pass sorts labels by output. It returns a random label that met its portal, or -1.
func (f *labelFlow) pass(from, in End, labels spans) (portal int) {
	t := f.tables[f.graph.Devices[in.Device].Number].of(in.Port)
	var leaders []End
	portal = -1
	f.passes++
	f.check.hold(from, 0)
	for _, s := range labels {
		for i := t.find(s.first); s.first < s.below; i++ {
			part := s
			if i < len(t.entries) {
				part.below = min(s.below, int(t.entries[i].below))
			}
			s.first = part.below
			switch port := t.port(i, in.Port); {
			case port == invalid:
				f.check.problem("%s cannot be reached from %s, which has no interval for it", f.labelName(part.first), f.graph.PortName(in))
			case port == Portal && part.first < len(f.labels):
				f.check.problem("packets for %s have no header left at %s, which discards it", f.labelName(part.first), f.graph.PortName(in))
			case port == Portal:
				portal = part.first
			default:
				leader := f.check.leader(End{in.Device, port})
				out := &f.outputs[f.graph.output(leader)]
				if out.shared != f.passes {
					out.shared, out.share, leaders = f.passes, out.share[:0], append(leaders, leader)
				}
				out.share = out.share.with(part)
			}
		}
	}
	for _, leader := range leaders {
		share := f.outputs[f.graph.output(leader)].share
		f.check.await(leader, 0, share[0].first)
		f.offer(leader, share)
	}
	return portal
}

func (f *labelFlow) deliver(at End, labels spans) {
	for _, s := range labels {
		for label := s.first; label < s.below; label++ {
			if label >= len(f.labels) || f.graph.Nodes[f.endpoints[label].node] != at.Device {
				f.check.problem("packets for %s arrive at %s", f.labelName(label), f.graph.PortName(at))
				return
			}
		}
	}
}
