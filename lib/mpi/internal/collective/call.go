// Package collective is MPI's collective operations, made of the engine's messages.
//
// An algorithm is a few stages, which plan.go lists, and a stage gives one rank's steps a round at a time, with no clock and no
// values. A Run plays those steps on the engine. Ranks count from 0, within their communicator.
package collective

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"weft/machine/units"
)

// Unknown is the Size of a broadcast or a scatter at a rank that leaves it to the root.
const Unknown units.Size = -1

// Call is what one rank asks for.
type Call struct {
	Op      Op
	Library Library
	// Algorithm overrules the library, and Segment is then the size of the pieces in a pipeline, or 0 for the algorithm's own.
	Algorithm Algorithm
	// Nonblocking says that the program goes on meanwhile. Libraries choose differently then.
	Nonblocking bool
	// HasValues says that the call moves Values, which give the sizes. Otherwise it has sizes alone.
	HasValues bool
	Root      int
	Segment   units.Size
	// Size is one rank's block where the operation deals or collects, and otherwise the whole value.
	Size units.Size
	// Unit is the size of an element, which is never cut: by default 8 in a reduction, and otherwise 1.
	Unit units.Size
	// Sizes has every rank's block in an uneven operation. In Gatherv and Scatterv only the root needs it.
	// In Alltoallv it is what goes to each rank, and Receives is what comes from each. Start copies both.
	// With values either may be nil.
	Sizes, Receives []units.Size
	// Values is the rank's value, or one for each rank where the operation deals, or none where the rank has nothing to give.
	Values []*Value
	// Reduction may be nil with sizes alone, and is then taken for one of MPI's own.
	Reduction *Reduction
	// Rate is the rate of reducing, or 0 for the node's.
	Rate units.Rate
	// File and Line are the call's place, for messages.
	File string
	Line int
}

// reducesText says whether the call reduces strings, whose length may change as it goes.
func (c *Call) reducesText() bool {
	return c.Op.Reduces() && len(c.Values) > 0 && c.Values[0].Kind == Text && !c.Values[0].Blob
}

// ragged says that blocks cannot be cut, since their sizes may differ.
func (c *Call) ragged() bool { return c.Op.Uneven() || c.reducesText() }

// prepare checks one rank's call on its own, and works out what it leaves unsaid.
func (c *Call) prepare(rank, ranks int) error {
	if !c.Op.Rooted() {
		c.Root = 0
	}
	if c.Root < 0 || c.Root >= ranks {
		return fmt.Errorf("the root is not one of the %d ranks", ranks)
	}
	c.Sizes, c.Receives = slices.Clone(c.Sizes), slices.Clone(c.Receives)
	if c.HasValues {
		if err := c.measure(rank, ranks); err != nil {
			return err
		}
	}
	if c.Unit == 0 {
		if c.Unit = 1; c.Op.Reduces() {
			c.Unit = numberSize
		}
	}
	return errors.Join(c.checkSizes(rank, ranks), c.checkAlgorithm())
}

func (c *Call) checkSizes(rank, ranks int) error {
	if !c.Op.Uneven() {
		c.Sizes = nil
	}
	if c.Op != Alltoallv {
		c.Receives = nil
	}
	// An all-to-all between nodes puts up to ranks squared blocks in one message.
	most := units.Size(math.MaxInt64 / 4 / int64(ranks))
	if c.Op == Alltoall && c.Algorithm == nodeAware {
		most /= units.Size(ranks)
	}
	for _, sizes := range [...][]units.Size{c.Sizes, c.Receives} {
		if sizes != nil && len(sizes) != ranks {
			return fmt.Errorf("there are %d sizes for %d ranks", len(sizes), ranks)
		}
		if sizes != nil && (slices.Min(sizes) < 0 || slices.Max(sizes) > most) {
			return fmt.Errorf("a block's size must be from 0 to %v", most)
		}
	}
	direct := c.Algorithm == Automatic || c.Algorithm == linear || c.Algorithm == linearNonblocking
	switch follows := (c.Op == Bcast || c.Op == Scatter) && rank != c.Root; {
	case c.Size > most || c.Size < 0 && (c.Size != Unknown || !follows):
		return fmt.Errorf("the size must be from 0 to %v", most)
	case c.Unit < 0 || c.Segment < 0 || c.Rate < 0:
		return errors.New("an element, a segment or a rate cannot be negative")
	case c.HasValues || !c.Op.Uneven():
	case c.Sizes == nil && (!c.Op.Rooted() || rank == c.Root || !direct), c.Op == Alltoallv && c.Receives == nil:
		return errors.New("it needs the size of every rank's block")
	case c.Op.Rooted() && c.Sizes != nil:
		c.Size = c.Sizes[rank]
	}
	return nil
}

func (c *Call) checkAlgorithm() error {
	op, a := c.Op, c.Algorithm
	those := func(can func(Algorithm) bool) string {
		return listed(slices.DeleteFunc(op.Algorithms(), func(a Algorithm) bool { return !can(a) }))
	}
	switch {
	case a != Automatic && !c.Reduction.commutes() && !op.keepsOrder(a):
		return fmt.Errorf("%v does not keep the order of the ranks, which %s needs; these do: %s", a, c.Reduction.Name, those(op.keepsOrder))
	case c.Segment > 0 && (c.ragged() || those(op.takesSegment) == ""):
		return errors.New("it has no segments, since it cannot cut these values")
	case c.Segment > 0 && !op.takesSegment(a):
		return fmt.Errorf("a segment needs one of these algorithms: %s", those(op.takesSegment))
	}
	return nil
}

// measure takes the sizes from the values.
func (c *Call) measure(rank, ranks int) error {
	follows := (c.Op == Bcast || c.Op == Scatter || c.Op == Scatterv) && rank != c.Root
	wanted := 1
	if c.Op.Deals() {
		wanted = ranks
	}
	switch {
	case c.Op == Barrier:
		return nil
	case follows:
		// A blob states the size that the rank expects. Anything else is only a buffer, to be overwritten.
		if c.Size = Unknown; c.Op == Scatterv {
			c.Size = 0
		} else if len(c.Values) == 1 && c.Values[0].Blob {
			c.Size = c.Values[0].Size
		}
		c.Values = nil
		return nil
	case len(c.Values) != wanted:
		return fmt.Errorf("it needs a value for each of the %d ranks, got %d", wanted, len(c.Values))
	}
	first := c.Values[0]
	if c.Op.Reduces() {
		if err := c.Reduction.accepts(c.Values); err != nil {
			return err
		}
	}
	if c.Size = first.Bytes(); c.Op.Reduces() && !first.Blob {
		c.Unit = numberSize * units.Size(c.Reduction.width)
	}
	switch {
	case c.reducesText():
		c.Size = 0
	case c.Op.Deals() && c.Op.Uneven():
		c.Size, c.Sizes = 0, make([]units.Size, ranks)
		for i, v := range c.Values {
			if c.Sizes[i] = v.Bytes(); c.Sizes[i] == 0 && v.Rider != nil && c.Receives != nil {
				return errors.New("with sizes, an empty block need not be sent, so a blob of 0 bytes cannot carry a value")
			}
		}
	case c.Op.Deals():
		if i := slices.IndexFunc(c.Values, func(v *Value) bool { return v.Bytes() != c.Size }); i >= 0 {
			return fmt.Errorf("its blocks must be of one size, but are of %v and %v; %v takes any", c.Size, c.Values[i].Bytes(), c.Op+1)
		}
	case c.Op == Allgatherv && len(c.Sizes) == ranks && c.Sizes[rank] != c.Size:
		return fmt.Errorf("the sizes give this rank %v, but its value is of %v", c.Sizes[rank], c.Size)
	}
	return nil
}
