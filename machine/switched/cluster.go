package switched

import (
	"errors"

	"weft/machine/fabric"
	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/topology"
)

// Cluster is a LogGP machine whose messages share the links of a topology.
type Cluster struct {
	*loggp.Machine
	wiring *Wiring
	cut    map[int]bool // the links that were cut only because their switch failed
}

// NewCluster builds a cluster in w, from a config that has no Network.
func NewCluster(w *sim.World, g *topology.Graph, routing topology.Routing, config loggp.Config) (*Cluster, error) {
	if routing == topology.Universal {
		return nil, errors.New("a LogGP profile has no universal routing")
	}
	routes, err := topology.Label(g, routing)
	if err != nil {
		return nil, err
	}
	routes.GroupByLabel()
	c := &Cluster{cut: map[int]bool{}}
	config.Network = &loggp.Network{Router: routes}
	for _, node := range g.Nodes {
		config.Network.Names = append(config.Network.Names, g.Devices[node].Name)
	}
	end := func(e topology.End) fabric.End { return fabric.End{Device: g.Devices[e.Device].Name, Port: e.Port} }
	for i, l := range g.Links {
		config.Network.Cables = append(config.Network.Cables, loggp.Cable{Name: g.LinkName(i), A: end(l.Ends[0]), B: end(l.Ends[1]), Rate: l.Rate})
	}
	if c.Machine, err = loggp.New(w, config); err != nil {
		return nil, err
	}
	c.wiring = newWiring(routes, clusterEngine{c})
	if err := c.wiring.connect(); err != nil {
		return nil, err
	}
	for _, node := range c.Nodes() {
		node.Machine = c
	}
	return c, nil
}

// Wiring gives the switches and the routes.
func (c *Cluster) Wiring() *Wiring { return c.wiring }

// Check proves the routes sound, given the links and switches that have failed.
func (c *Cluster) Check() error { return c.wiring.check() }

// Channel makes a channel between two of the cluster's nodes.
func (c *Cluster) Channel(from, to *fabric.Node) (fabric.Channel, error) {
	return fabric.NewChannel(c, from, to)
}

type clusterEngine struct{ *Cluster }

func (c clusterEngine) Connect(link int) (fabric.Link, error) { return c.Links()[link], nil }

func (c clusterEngine) Reroute(int) error {
	c.Machine.Reroute()
	return nil
}

func (c clusterEngine) SetFailed(sw int, failed bool) {
	s, fault := c.wiring.switches[sw], ""
	if failed {
		fault = "has failed"
	}
	c.World().SetFault(s.Name(), fault)
	for _, index := range s.device().Ports {
		if index == topology.NoLink {
			continue
		}
		switch link := c.wiring.links[index]; {
		case failed && !link.Failed():
			c.cut[index] = true
			link.Fail()
		case c.cut[index] && !c.wiring.atFailedSwitch(index):
			delete(c.cut, index)
			link.Restore()
		}
	}
}
