package coupling

import (
	"slices"
	"strings"

	"weft/bindings/internal/api"
	"weft/lib/mxn"
	"weft/machine/fabric"
)

// portList is the ports of one world.
type portList []*mxnPort

type mxnPort struct {
	*mxn.Port
	machine fabric.Machine
	sizes   map[*mxn.Data]int // the bytes that this program holds of each object
}

// Unstarted says, for each port of the current world, which transfers never started.
func Unstarted(host *api.Host) (notes []string) {
	for _, port := range *api.PerWorld[portList](host) {
		notes = append(notes, port.Unstarted())
	}
	return notes
}

func mxnStatus(c api.Call) int {
	only := api.Opt[fabric.Machine](c, 1, nil)
	var lines []string
	for _, port := range *api.PerWorld[portList](c.Host()) {
		if only == nil || only == port.machine {
			own, err := port.Status(c.Process())
			c.Check(err)
			lines = append(lines, own...)
		}
	}
	if len(lines) == 0 {
		return c.Return("there are no connections")
	}
	return c.Return(strings.Join(lines, "\n"))
}

func portOf(c api.Call, is func(*mxnPort) bool) *mxnPort {
	ports := *api.PerWorld[portList](c.Host())
	if i := slices.IndexFunc(ports, is); i >= 0 {
		return ports[i]
	}
	return nil
}

// replaceMxNObject accounts for an object that is gone, and for its successor if it has one.
func replaceMxNObject(c api.Call, old, next *mxn.Data) {
	port := portOf(c, func(port *mxnPort) bool {
		_, known := port.sizes[old]
		return known
	})
	if port == nil {
		return
	}
	if delete(port.sizes, old); next != nil {
		port.reserve(c, next)
	}
}

// reserve asks for all of a port's objects when a large one is added. Cells are allocated
// at their first use, so those of earlier objects may be yet to come.
func (port *mxnPort) reserve(c api.Call, added *mxn.Data) {
	const large = 256 << 10
	if _, known := port.sizes[added]; known {
		return
	}
	spec, elements := added.Spec(), 0
	for rank, node := range spec.Nodes {
		if !node.Remote && !spec.SizesOnly {
			elements += spec.Layout.Count(rank)
		}
	}
	size, _ := spec.Type.Size(elements) // Register has checked it
	if port.sizes[added] = size; size >= large {
		total := 0
		for _, size := range port.sizes {
			total += size
		}
		c.Reserve(total)
	}
}
