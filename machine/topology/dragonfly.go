package topology

import (
	"cmp"
	"fmt"
)

// Dragonfly describes groups of switches, with a link between every two switches of a group and at least one between
// every two groups. Sizes that are zero follow from the others, so that PerGroup is twice PerSwitch and GlobalLinks.
type Dragonfly struct {
	Nodes       int // they fill the switches in order
	Groups      int
	PerGroup    int // switches in each group
	PerSwitch   int // nodes on each switch
	GlobalLinks int // from each switch to other groups
	Ports       int // on each switch
	Networks    int
}

// Build wires the network.
func (c Dragonfly) Build() (*Graph, error) {
	for _, size := range []int{c.Nodes, c.Groups, c.PerGroup, c.PerSwitch, c.GlobalLinks} {
		if size < 0 || size > MaxNodes {
			return nil, fmt.Errorf("the sizes of a dragonfly run from 1 to %d, and do not include %d", MaxNodes, size)
		}
	}
	c = c.balanced()
	if err := c.check(); err != nil {
		return nil, err
	}
	switches := c.Groups * c.PerGroup
	w, err := newWiring(c.Nodes, c.Networks, switches, c.Nodes+switches*(c.PerGroup-1+c.GlobalLinks)/2)
	if err != nil {
		return nil, err
	}
	w.GroupSize = c.PerGroup
	return w.eachNetwork(func() {
		first := len(w.Devices)
		for group := range c.Groups {
			w.switches(fmt.Sprintf("group%d.switch", group+1), c.PerGroup)
		}
		for n := range c.Nodes {
			w.bundle(n, first+n/c.PerSwitch, 1)
		}
		for a := range switches {
			for b := a + 1; b%c.PerGroup != 0; b++ {
				w.bundle(first+a, first+b, 1)
			}
		}
		for group := range c.Groups {
			for slot := range c.PerGroup * c.GlobalLinks {
				ahead, farSlot := c.farEnd(slot)
				if far := (group + ahead) % c.Groups; far > group {
					w.bundle(first+group*c.PerGroup+slot/c.GlobalLinks, first+far*c.PerGroup+farSlot/c.GlobalLinks, 1)
				}
			}
		}
	})
}

// balanced fills in the sizes that are not given.
func (c Dragonfly) balanced() Dragonfly {
	if c.Nodes > 0 && c.Groups > 0 && (c.PerGroup == 0) != (c.PerSwitch == 0) {
		other := ceilDiv(c.Nodes, c.Groups*(c.PerGroup+c.PerSwitch))
		c.PerGroup, c.PerSwitch = cmp.Or(c.PerGroup, other), cmp.Or(c.PerSwitch, other)
	}
	half := ceilDiv(c.PerGroup, 2)
	if half == 0 {
		half = c.leastHalf()
	}
	c.PerGroup, c.PerSwitch = cmp.Or(c.PerGroup, 2*half), cmp.Or(c.PerSwitch, half)
	c.Groups = cmp.Or(c.Groups, ceilDiv(c.Nodes, c.PerGroup*c.PerSwitch), c.PerGroup*cmp.Or(c.GlobalLinks, half)+1)
	if c.GlobalLinks = cmp.Or(c.GlobalLinks, max(half, ceilDiv(c.Groups-1, c.PerGroup))); c.Groups == 1 {
		c.GlobalLinks = 0
	}
	c.Nodes = cmp.Or(c.Nodes, min(c.Groups, MaxSwitches+1)*c.PerGroup*c.PerSwitch)
	return c
}

// leastHalf is half the switches in a group of the smallest balanced dragonfly that has the nodes, groups and global links.
func (c Dragonfly) leastHalf() int {
	if c.Nodes == 0 && c.Groups == 0 {
		return cmp.Or(c.PerSwitch, c.GlobalLinks, 2)
	}
	for half := cmp.Or(c.PerSwitch, c.GlobalLinks, 1); ; half++ {
		most := 2*half*cmp.Or(c.GlobalLinks, half) + 1
		if most >= c.Groups && 2*half*cmp.Or(c.PerSwitch, half)*cmp.Or(c.Groups, most) >= c.Nodes {
			return half
		}
	}
}

func (c Dragonfly) check() error {
	switch ports := c.PerSwitch + c.PerGroup - 1 + c.GlobalLinks; {
	case c.Groups > MaxSwitches/c.PerGroup:
		return fmt.Errorf("%d groups of %d switches are more than the %d that a machine may have", c.Groups, c.PerGroup, MaxSwitches)
	case c.Groups > c.PerGroup*c.GlobalLinks+1:
		return fmt.Errorf("groups of %d switches with %d global links each can join at most %d groups, not %d: raise global_links or per_group",
			c.PerGroup, c.GlobalLinks, c.PerGroup*c.GlobalLinks+1, c.Groups)
	case c.Nodes > c.Groups*c.PerGroup*c.PerSwitch:
		return fmt.Errorf("%d groups of %d switches with %d nodes each hold %d nodes, not %d",
			c.Groups, c.PerGroup, c.PerSwitch, c.Groups*c.PerGroup*c.PerSwitch, c.Nodes)
	case ports > c.Ports:
		return fmt.Errorf("each switch needs %d ports (%d for nodes, %d within its group, %d global), and has %d",
			ports, c.PerSwitch, c.PerGroup-1, c.GlobalLinks, c.Ports)
	}
	return nil
}

// farEnd says how many groups ahead one of a group's global links leads, and to which slot there. The slots go round the
// other groups in order. Those too few for another round go to the nearest on both sides, and an odd one to the opposite, if any.
func (c Dragonfly) farEnd(slot int) (ahead, farSlot int) {
	slots, others := c.PerGroup*c.GlobalLinks, c.Groups-1
	switch place := slot % others; {
	case slot-place+others <= slots:
		return place + 1, slot - place + others - 1 - place
	case place%2 == 1:
		return c.Groups - (place+1)/2, slot - 1
	case slot+1 < slots:
		return place/2 + 1, slot + 1
	case c.Groups%2 == 0:
		return c.Groups / 2, slot
	}
	return 0, 0
}
