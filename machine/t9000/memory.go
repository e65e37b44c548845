package t9000

import (
	"errors"
	"fmt"

	"weft/machine/sim"
	"weft/machine/units"
)

// Place is where an array lies.
type Place string

// The places.
const (
	Internal Place = "internal"
	// Cached is external memory behind the cache.
	Cached Place = "cached"
	// External is external memory that the cache does not serve.
	External Place = "uncached"
)

// The memory system's costs, in processor cycles for a cache line.
const (
	lineBytes      = 16
	internalCycles = 4.82
	// refreshFactor stretches the cycles of Table 2.2 by the DRAM's refresh.
	refreshFactor = 1.085
	// The crossing from the memory interface to internal memory or a link, which the E03 shortened.
	crossingD02, crossingE03 = 11.4, 3.4
)

func (d *design) setMemory(p Params) error {
	d.home, d.cache = Place(p.Memory), given(p.Cache, 8<<10)
	switch {
	case d.home != "":
	case p.Processor == "transalpha": // its messages cross the T9000's external bus to the Alpha
		d.home = External
	case p.CacheCorruption:
		d.home = Cached
	default:
		d.home = Internal
	}
	if err := d.home.check(); err != nil {
		return err
	}
	d.cacheCorruption = p.CacheCorruption && d.home == Cached
	cycles, err := interfaceCycles(p, d.home)
	crossing := crossingE03
	if p.Revision == "D02" {
		crossing = crossingD02
	}
	perCycle := float64(units.Second) / float64(d.clock) / lineBytes
	dram := given(p.ExternalCycles, cycles*refreshFactor)
	d.inside = given(p.InternalCycles, internalCycles) * perCycle
	d.across, d.outside = (float64(dram)+given(p.CrossingCycles, crossing))*perCycle, 2*dram*perCycle
	return err
}

func (p Place) check() error {
	if p != Internal && p != Cached && p != External {
		return fmt.Errorf("unknown memory %q: it is internal, cached or uncached", string(p))
	}
	return nil
}

// interfaceCycles is the rule behind Table 2.2: an access takes 4 cycles, and in page mode a line's later ones take 2.
func interfaceCycles(p Params, home Place) (float64, error) {
	width := p.MemoryWidth
	switch {
	case width == 0 && home == External:
		width = 32
	case width == 0:
		width = 64
	case width == 64 && home == External:
		return 0, errors.New("a 64-bit memory interface cannot work uncached")
	case width != 8 && width != 16 && width != 32 && width != 64:
		return 0, fmt.Errorf("the memory interface is 8, 16, 32 or 64 bits wide, not %d", width)
	}
	accesses := 8 * lineBytes / width
	if p.PageMode {
		return float64(4 + 2*(accesses-1)), nil
	}
	return float64(4 * accesses), nil
}

// An array is a buffer as the cache sees it.
type array struct {
	size units.Size
	// loadedAt is how much the cache had loaded before it loaded this.
	loadedAt units.Size
}

// fetch reports whether an access to the whole of an array goes to external memory. The cache
// holds whole arrays, and evicts the one that it loaded first.
func (n *Node) fetch(a *array, size units.Size, place Place) (external bool) {
	if place != Cached {
		return place == External
	}
	if size <= a.size && n.loaded-a.loadedAt <= n.design.cache {
		return false
	}
	a.size, a.loadedAt = size, n.loaded
	n.loaded += size
	return true
}

// moveTime is how long size bytes take between two arrays, or between one array and a link.
func (d *design) moveTime(size units.Size, fromExternal, toExternal bool) units.Time {
	perByte := d.inside
	switch {
	case fromExternal && toExternal:
		perByte = d.outside
	case fromExternal || toExternal:
		perByte = d.across
	}
	return units.Time(min(float64(size)*perByte, float64(units.Never/2)))
}

// Copy makes p, the current process, move size bytes from one array to another with the move
// instruction. Every call uses the same two arrays, which the cache keeps if they fit.
func (n *Node) Copy(p *sim.Process, size units.Size, from, to Place) error {
	if err := errors.Join(from.check(), to.check()); err != nil {
		return err
	}
	return n.act(p, func() {
		fromExternal, toExternal := n.fetch(&n.copied[0], size, from), n.fetch(&n.copied[1], size, to)
		n.node.CPU.Compute(p, n.design.moveTime(size, fromExternal, toExternal))
	})
}
