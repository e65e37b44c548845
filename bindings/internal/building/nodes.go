package building

import (
	"fmt"
	"slices"
	"strings"

	"weft/bindings/internal/api"
	"weft/lib/option"
	"weft/machine/fabric"
)

// A group is some nodes, given as a list, a count or a pattern.
type group struct {
	count   int
	list    []*fabric.Node
	pattern string
}

// DecodeLua takes any of the forms.
func (g *group) DecodeLua(r *api.Runtime, value api.Value) error {
	var err error
	if text, _ := api.AsString(value); strings.Trim(text, "0123456789") != "" { // "4" is more likely meant as a count
		g.pattern = text
		return nil
	} else if api.IsTable(value) {
		err = r.Decode(value, &g.list)
		g.count = len(g.list)
	} else if r.Decode(value, &g.count) != nil {
		g.count = 0
	}
	if err == nil && g.count < 1 {
		return r.Mismatch("a count of at least 1, a pattern, or a list of nodes that is not empty", value)
	}
	return err
}

// find lists the nodes of a pattern.
func (g *group) find(r *api.Runtime, m fabric.Machine) error {
	if g == nil || g.pattern == "" {
		return nil
	}
	for _, node := range m.Nodes() {
		if found, err := r.Matches(node.Name, g.pattern); err != nil {
			return err
		} else if found {
			g.list = append(g.list, node)
		}
	}
	if g.list == nil {
		return fmt.Errorf("no node's name matches %q; the first is %s", g.pattern, m.Nodes()[0].Name)
	}
	return nil
}

// among gives the group's own nodes, or else the first of the candidates.
func (g *group) among(m fabric.Machine, candidates []*fabric.Node) ([]*fabric.Node, error) {
	if g.list == nil {
		if g.count > len(candidates) {
			return nil, fmt.Errorf("%d nodes are wanted, and %s has %d left; give a list for nodes that both read out and build", g.count, m.Name(), len(candidates))
		}
		return candidates[:g.count], nil
	}
	seen := map[*fabric.Node]bool{}
	for _, node := range g.list {
		if node.Machine != m {
			return nil, fmt.Errorf("%s belongs to another machine", node.Name)
		}
		if seen[node] {
			return nil, fmt.Errorf("%s is listed twice", node.Name)
		}
		seen[node] = true
	}
	return g.list, nil
}

// others lists the machine's nodes that are not taken, or all of them if none is left.
func others(m fabric.Machine, taken ...[]*fabric.Node) (nodes []*fabric.Node, spare bool) {
	used := make([]bool, len(m.Nodes())+1)
	for _, node := range slices.Concat(taken...) {
		used[node.ID] = true
	}
	if nodes = slices.DeleteFunc(slices.Clone(m.Nodes()), func(n *fabric.Node) bool { return used[n.ID] }); len(nodes) > 0 {
		return nodes, true
	}
	return m.Nodes(), false
}

// placeNodes gives out the jobs, and sets the manager's node.
func (o *options) placeNodes() (sources, destinations []*fabric.Node, err error) {
	m := o.Machine
	var manager []*fabric.Node
	if o.Manager != nil && o.Manager.Machine != m {
		return nil, nil, fmt.Errorf("manager: %s belongs to another machine", o.Manager.Name)
	} else if o.Manager != nil && (o.Schedule == "manager" || o.Schedule == "pull" && o.Assign == "free") {
		manager = []*fabric.Node{o.Manager}
	}
	workers, _ := others(m, manager)
	rest := func(taken []*fabric.Node) []*fabric.Node {
		if nodes, spare := others(m, manager, taken); spare {
			return nodes
		}
		return workers
	}
	if o.Destinations != nil && o.Destinations.list != nil {
		if destinations, err = o.Destinations.among(m, nil); err != nil {
			return nil, nil, option.At("destinations", err)
		}
	}
	if o.Sources != nil {
		if sources, err = o.Sources.among(m, workers); err != nil {
			return nil, nil, option.At("sources", err)
		}
	}
	if candidates := rest(sources); o.Destinations == nil {
		destinations = candidates
	} else if destinations == nil {
		if o.Sources == nil {
			candidates = candidates[max(0, len(candidates)-o.Destinations.count):]
		}
		if destinations, err = o.Destinations.among(m, candidates); err != nil {
			return nil, nil, option.At("destinations", err)
		}
	}
	if sources == nil {
		sources = rest(destinations)
	}
	if idle, spare := others(m, sources, destinations); o.Manager == nil && spare {
		o.Manager = idle[0]
	} else if o.Manager == nil {
		o.Manager = idle[len(idle)-1]
	}
	return sources, destinations, nil
}
