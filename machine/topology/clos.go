package topology

import "fmt"

// Clos describes a folded Clos network.
type Clos struct {
	Nodes     int
	PerSwitch int // nodes on each terminal switch
	Uplinks   int // links from each terminal switch to the stage above
	Ports     int // on each switch
	Levels    int // stages of switches; zero takes the fewest that fit
	Centres   int // switches in the top stage of a two-level network; zero takes the fewest that fit
	Networks  int
}

// closStage is one level of a folded Clos. Its switches form blocks, each
// serving its own run of nodes; a block of the stage above joins several.
type closStage struct {
	blocks  int
	width   int // switches in each block
	joins   int // blocks below that each block joins
	parents int // switches that each switch below spreads its uplinks over
	links   int // uplinks of each switch below
}

// Build wires the network.
func (c Clos) Build() (*Graph, error) {
	stages, err := c.plan()
	if err != nil {
		return nil, err
	}
	switches, links := 0, c.Nodes
	for i, s := range stages {
		switches += s.blocks * s.width
		if i > 0 {
			links += stages[i-1].blocks * stages[i-1].width * s.links
		}
	}
	w, err := newWiring(c.Nodes, c.Networks, switches, links)
	if err != nil {
		return nil, err
	}
	return w.eachNetwork(func() {
		below := w.switches("terminal", stages[0].blocks)
		for n := range c.Nodes {
			w.bundle(n, below+n/c.PerSwitch, 1)
		}
		for i := 1; i < len(stages); i++ {
			above := w.switches(stageName(i, len(stages)), stages[i].blocks*stages[i].width)
			w.joinStages(stages[i-1], stages[i], below, above)
			below = above
		}
	})
}

func stageName(stage, stages int) string {
	switch {
	case stage == stages-1:
		return "centre"
	case stages == 3:
		return "middle"
	}
	return fmt.Sprintf("middle%d.", stage)
}

func (w *wiring) joinStages(lower, upper closStage, below, above int) {
	for block := range lower.blocks {
		for i := range lower.width {
			first := above + block/upper.joins*upper.width + i*upper.parents
			for p := range upper.parents {
				w.bundle(below+block*lower.width+i, first+p, share(upper.links, upper.parents, p))
			}
		}
	}
}

func (c Clos) plan() ([]closStage, error) {
	switch {
	case c.Nodes < 1 || c.Nodes > MaxNodes:
		return nil, fmt.Errorf("a machine has 1 to %d nodes, not %d", MaxNodes, c.Nodes)
	case c.Ports < 4 || c.Ports > MaxPorts:
		return nil, fmt.Errorf("the switches of a Clos have 4 to %d ports, not %d", MaxPorts, c.Ports)
	case c.PerSwitch < 1 || c.Uplinks < 1 || c.PerSwitch > c.Ports-c.Uplinks:
		return nil, fmt.Errorf("%d nodes and %d uplinks do not fit a terminal switch of %d ports", c.PerSwitch, c.Uplinks, c.Ports)
	}
	stages := []closStage{{blocks: ceilDiv(c.Nodes, c.PerSwitch), width: 1}}
	levels, err := c.levels(stages[0].blocks)
	if err != nil {
		return nil, err
	}
	links, half := c.Uplinks, c.Ports/2
	for len(stages) < levels {
		lower := stages[len(stages)-1]
		if lower.blocks*lower.width > MaxSwitches {
			return nil, fmt.Errorf("this needs more than the %d switches that a machine may have", MaxSwitches)
		}
		joins, room := lower.blocks, c.Ports
		if left := levels - len(stages); left > 1 {
			joins, room = min(half, ceilDiv(lower.blocks, 2)), half
			if lower.blocks <= half { // more levels than needed: share the joining among them
				joins = min(joins, root(lower.blocks, left))
			}
		}
		parents := fewestParents(links, room/joins)
		if c.Centres > 0 {
			if levels != 2 || c.Centres < parents || c.Centres > links {
				return nil, fmt.Errorf("centres is for two levels, where these terminal switches can have %d to %d", parents, links)
			}
			parents = c.Centres
		}
		stages = append(stages, closStage{ceilDiv(lower.blocks, joins), lower.width * parents, joins, parents, links})
		links = joins * ceilDiv(links, parents)
	}
	return stages, nil
}

// levels settles how many stages join this many terminal switches.
func (c Clos) levels(terminals int) (int, error) {
	fewest := 1
	for reach := 1; reach < terminals; fewest++ {
		if reach *= c.Ports / 2; fewest == 1 {
			reach = c.Ports
		}
	}
	if c.Levels == 0 {
		return fewest, nil
	}
	if c.Levels < fewest {
		return 0, fmt.Errorf("%d terminal switches need at least %d levels of %d-port switches, not %d", terminals, fewest, c.Ports, c.Levels)
	}
	return c.Levels, nil
}

// fewestParents spreads links over as few switches as take them, at most
// widest on each, and in equal bundles so that no parent is a bottleneck.
func fewestParents(links, widest int) int {
	parents := ceilDiv(links, widest)
	for links%parents != 0 {
		parents++
	}
	return parents
}

// root is the least r for which r to the power k reaches n.
func root(n, k int) int {
	for r := 1; ; r++ {
		power := 1
		for i := 0; i < k && power < n; i++ {
			power *= r
		}
		if power >= n {
			return r
		}
	}
}
