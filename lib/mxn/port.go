package mxn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"weft/machine/fabric"
	"weft/machine/sim"
	"weft/machine/units"
)

// Port is the MxN service of one machine: the data objects registered with it,
// and the connections between them.
//
// Its control calls take the current process and a part, by. With a nil part
// the caller is a third party. Otherwise the call is collective: every rank of
// that part's object makes it, in the same order, and all get the same result.
type Port struct {
	machine     fabric.Machine
	world       *sim.World
	copyRate    units.Rate
	stations    map[sim.Host]*station
	data        []*Data
	byName      map[string]*Data
	connections []*Connection
	names       map[string]*Connection
	requests    int
}

// NewPort starts the service. Packing and unpacking take processor time at copyRate; 0 makes them free.
func NewPort(m fabric.Machine, copyRate units.Rate) (*Port, error) {
	if copyRate != 0 {
		if err := copyRate.Check(); err != nil {
			return nil, err
		}
	}
	port := &Port{
		machine: m, world: m.World(), copyRate: copyRate,
		stations: map[sim.Host]*station{}, byName: map[string]*Data{}, names: map[string]*Connection{},
	}
	for _, n := range m.Nodes() {
		port.stations[n.CPU] = newStation(n)
	}
	port.world.AddDiagnosis(port.diagnose)
	return port, nil
}

func (port *Port) chargeCopy(p *sim.Process, at *station, bytes int) {
	if port.copyRate != 0 {
		at.node.CPU.Compute(p, port.copyRate.TimeFor(units.Size(bytes)))
	}
}

// Access says which ends of a connection a data object may be.
type Access string

// The kinds of access.
const (
	ReadWrite Access = "both"
	ReadOnly  Access = "read"  // a source only
	WriteOnly Access = "write" // a destination only
)

// DataSpec describes a data object.
type DataSpec struct {
	Name   string
	Layout *Layout
	Nodes  []*fabric.Node // of each rank; a node may come more than once
	Type   Type           // Float64 if empty
	Access Access         // ReadWrite if empty
	// Units and Grid are labels. Connected objects that both have one must agree on it.
	Units, Grid string
	// Synch is what a connection's Default means for this object.
	Synch bool
	// Collective lets every rank register the same object, and gives them one handle.
	Collective bool
	// SizesOnly makes an object with no content. Its transfers cost what real ones would, and it takes no memory.
	SizesOnly bool
	// InPlace says that each rank brings its own cells, with [Part.SetStorage]. They may be of any size.
	InPlace bool
}

// Data is a distributed array that is registered with a port. Its ranks are a cohort.
type Data struct {
	port       *Port
	spec       DataSpec
	parts      []*Part
	calls      sim.FIFO[*call] // the collective calls that some rank has yet to make
	callsMade  int             // those that every rank has made
	iterations int             // that all its parts together have begun
	registered bool
}

// Register adds a data object whose cells are all zero.
func (port *Port) Register(spec DataSpec) (*Data, error) {
	spec.Type, spec.Access, spec.Nodes = cmp.Or(spec.Type, Float64), cmp.Or(spec.Access, ReadWrite), slices.Clone(spec.Nodes)
	if spec.Name == "" || spec.Layout == nil {
		return nil, errors.New("a data object needs a name and a layout")
	}
	if old := port.byName[spec.Name]; old != nil {
		if !spec.Collective || !old.spec.Collective {
			return nil, fmt.Errorf("%q is already registered; if every rank registers it, make the call collective", spec.Name)
		}
		if !old.spec.equal(spec) {
			return nil, fmt.Errorf("the ranks that register %q describe it differently", spec.Name)
		}
		return old, nil
	}
	if err := port.check(spec); err != nil {
		return nil, fmt.Errorf("%q: %w", spec.Name, err)
	}
	d := &Data{port: port, spec: spec, registered: true}
	for rank, n := range spec.Nodes {
		d.parts = append(d.parts, &Part{data: d, station: port.stations[n.CPU], view: spec.Layout.view(rank)})
	}
	port.data, port.byName[spec.Name] = append(port.data, d), d
	return d, nil
}

func (s DataSpec) equal(t DataSpec) bool {
	return s.Type == t.Type && s.Access == t.Access && s.Units == t.Units && s.Grid == t.Grid && s.Synch == t.Synch &&
		s.SizesOnly == t.SizesOnly && s.InPlace == t.InPlace && slices.Equal(s.Nodes, t.Nodes) && s.Layout.equal(t.Layout)
}

func (port *Port) check(spec DataSpec) error {
	if len(spec.Nodes) != spec.Layout.ranks {
		return fmt.Errorf("the layout has %d ranks, but there are %d nodes", spec.Layout.ranks, len(spec.Nodes))
	}
	if !slices.Contains([]Access{ReadWrite, ReadOnly, WriteOnly}, spec.Access) {
		return fmt.Errorf("no access %q; use read, write or both", spec.Access)
	}
	for rank, n := range spec.Nodes {
		if n == nil || n.Machine != port.machine {
			return fmt.Errorf("the node of rank %d is not on the port's machine", rank+1)
		}
	}
	return spec.checkSize()
}

// Find returns the data object with the given name, or nil.
func (port *Port) Find(name string) *Data { return port.byName[name] }

// List returns the registered data objects, oldest first.
func (port *Port) List() []*Data { return slices.Clone(port.data) }

// Spec returns the object's description, with its defaults filled in. The caller must not change its Nodes.
func (d *Data) Spec() DataSpec { return d.spec }

// Part returns one rank's share of the object.
func (d *Data) Part(rank int) (*Part, error) {
	if rank < 0 || rank >= len(d.parts) {
		return nil, fmt.Errorf("%q has ranks 1 to %d, not %d", d.spec.Name, len(d.parts), rank+1)
	}
	return d.parts[rank], nil
}

// Unregister releases the object's connections and frees its name. A
// collective call does so when the last rank makes it. The parts keep their elements.
func (d *Data) Unregister(by *Part) error {
	if by != nil {
		if by.data != d {
			return fmt.Errorf("%v is not a part of %q", by, d.spec.Name)
		}
		k, err := by.join("unregister")
		if err != nil || !k.complete() {
			return err
		}
	}
	if !d.registered {
		return nil
	}
	d.registered = false
	for first := d.parts[0]; len(first.members) > 0; {
		first.members[0].conn.release()
	}
	for _, part := range d.parts {
		part.interrupted = part.interrupted || part.served < part.wanted
		part.review()
	}
	d.port.data = slices.DeleteFunc(d.port.data, func(e *Data) bool { return e == d })
	delete(d.port.byName, d.spec.Name)
	return nil
}

func (d *Data) checkRegistered() error {
	if !d.registered {
		return fmt.Errorf("%q is no longer registered", d.spec.Name)
	}
	return nil
}
