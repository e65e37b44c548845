package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"weft/lib/mpi/internal/collective"
	"weft/lib/mpi/internal/engine"
	"weft/machine/sim"
	"weft/machine/units"
)

// Value is what a rank gives to a collective or gets from one: a Number, a List of numbers, Text, or a Boolean, which is the number 1 or 0.
// Numbers take 8 bytes each.
// If Blob is set it takes Size bytes, whatever it holds, and may hold nothing. Ranks share values, so do not change one.
type Value = collective.Value

// The kinds of Value, beside the zero kind, which holds nothing.
const (
	Number  = collective.Number
	List    = collective.List
	Text    = collective.Text
	Boolean = collective.Boolean
)

// Collective is one rank's call of an operation in which all of a communicator's ranks take part.
type Collective struct {
	// Op is MPI's name for it in lower case, such as "allreduce" or "gatherv".
	Op string
	// Root is by default rank 1.
	Root int
	// Values has the rank's value, or one for each rank in a scatter, a reduce-scatter or an all-to-all.
	// In a broadcast or a scatter only the root needs any.
	Values []*Value
	// SizesAlone moves no values, and takes the time of one of Size bytes, or of a block of that size for each rank.
	SizesAlone bool
	Size       units.Size
	// Sizes has the size of each rank's block in an uneven operation with sizes alone, and may in an allgatherv of values.
	// Receives has those that come from each rank in an alltoallv, which then skips empty blocks if its algorithm can.
	Sizes, Receives []units.Size
	// Element is the size of what is never cut in two, in a blob or with sizes alone: by default 8 in a reduction, or else 1.
	Element units.Size
	// Reduction names a built-in reduction, "sum" by default, unless there is a Custom one.
	Reduction string
	Custom    *Custom
	// Rate is the rate of reducing, in place of the machine's.
	Rate units.Rate
	// Algorithm overrules the job's library, and Segment is the size of its segments, if it has any.
	Algorithm string
	Segment   units.Size

	// within names the call that it is a part of, if any.
	within string
}

// Custom is a program's own reduction, which must be associative. Its functions are called from events, so they must not block.
// Left comes from lower ranks than right, unless it Commutes.
type Custom struct {
	Commutes bool
	Numbers  func(left, right float64) (float64, error)
	Texts    func(left, right string) (string, error)
}

// Choice is the algorithm of a collective, and the size of its segments or 0.
type Choice struct {
	Algorithm string
	Segment   units.Size
}

// Algorithms lists the algorithms of an operation.
func Algorithms(op string) ([]string, error) {
	found, known := collective.OpNamed(op)
	if !known {
		return nil, unknown("collective", op, collective.OpNames())
	}
	var names []string
	for _, a := range found.Algorithms() {
		names = append(names, a.String())
	}
	return names, nil
}

// collectives is what a job keeps for them.
type collectives struct {
	reductions []*collective.Reduction
	// used lists the communicators that have had one, once for each rank.
	used []*engine.Comm
	// rateDoubted says that the job has weighed the default rate of reducing against its machine.
	rateDoubted bool
}

func (j *job) reduction(call *Collective) (*collective.Reduction, error) {
	if own := call.Custom; own != nil {
		return collective.Custom("a function", own.Commutes, own.Numbers, own.Texts), nil
	}
	if j.collectives.reductions == nil {
		j.collectives.reductions = collective.Reductions()
	}
	for _, r := range j.collectives.reductions {
		if r.Name == cmp.Or(call.Reduction, "sum") {
			return r, nil
		}
	}
	var names []string
	for _, r := range j.collectives.reductions {
		names = append(names, r.Name)
	}
	return nil, unknown("reduction", call.Reduction, names)
}

func unknown(what, name string, names []string) error {
	return fmt.Errorf("there is no %s %q; there are %s", what, name, strings.Join(names, ", "))
}

// decode puts a call in the runner's terms.
func (c *Comm) decode(call *Collective) (decoded collective.Call, err error) {
	op, known := collective.OpNamed(call.Op)
	if !known {
		return decoded, unknown("collective", call.Op, collective.OpNames())
	}
	decoded = collective.Call{Op: op, Root: cmp.Or(call.Root, 1) - 1, HasValues: !call.SizesAlone, Values: call.Values, Size: call.Size,
		Sizes: call.Sizes, Receives: call.Receives, Unit: call.Element, Rate: call.Rate, Segment: call.Segment}
	decoded.Library, _ = collective.LibraryNamed(c.rank.job.Library)
	if decoded.Algorithm, known = op.AlgorithmNamed(call.Algorithm); !known && call.Algorithm != "" {
		names, _ := Algorithms(call.Op)
		return decoded, unknown(call.Op+" algorithm", call.Algorithm, names)
	}
	switch {
	case decoded.Root < 0 || decoded.Root >= c.Size():
		return decoded, fmt.Errorf("there is no rank %d to be the root: the ranks of %s are 1 to %d", call.Root, c.Name(), c.Size())
	case slices.ContainsFunc(call.Values, collective.Malformed):
		return decoded, errors.New("a value is nil, or does not hold what its kind says")
	case op.Reduces():
		decoded.Reduction, err = c.rank.job.reduction(call)
	}
	return decoded, err
}

// collecting is a collective as the task of a request.
type collecting struct {
	collective.Run
	request *Request
}

func (t *collecting) Finished(*collective.Run) { t.request.complete() }

func (t *collecting) blockers() []*engine.Rank {
	if blocker := t.Blocker(); blocker != nil {
		return []*engine.Rank{blocker}
	}
	return nil
}

func (c *Comm) startCollective(call *Collective, nonblocking bool) (*collecting, error) {
	decoded, err := c.decode(call)
	if err = cmp.Or(c.rank.enter(), err); err != nil {
		return nil, err
	}
	if j := &c.rank.job.collectives; !c.collected {
		c.collected, j.used = true, append(j.used, c.shared)
	}
	t := &collecting{request: c.rank.placed()}
	t.request.task, t.Listener, t.Cookie = t, t, t.request.op.Cookie
	decoded.Nonblocking = nonblocking
	if decoded.File, _ = t.Cookie.(string); call.within != "" && decoded.File != "" {
		decoded.File += ", as part of " + call.within
	}
	err = t.Start(c.shared, c.index, decoded)
	if j := c.rank.job; err == nil && !j.collectives.rateDoubted && t.DoubtsRate() {
		j.collectives.rateDoubted = true
		j.note(fmt.Sprintf(collective.DoubtfulRate, collective.DefaultReduceRate, c.Node().Machine.Name(), "give the collective a rate"))
	}
	return t, err
}

// Collective blocks until the rank's part in a collective is done. It returns the rank's result: one value, or one from each
// rank in a gather or an all-to-all, or none if the result is another rank's. Calls that do not match are an error.
func (c *Comm) Collective(call Collective) ([]*Value, error) {
	t, err := c.startCollective(&call, false)
	if err != nil {
		return nil, err
	}
	defer c.rank.discard(t.request)
	c.rank.await(all, sim.Never, t.request)
	c.chosen = t.Choice()
	return t.Results()
}

// Icollective starts a Collective. All ranks must start their collectives in the same order.
func (c *Comm) Icollective(call Collective) (*Request, error) {
	t, err := c.startCollective(&call, true)
	if err != nil {
		return nil, err
	}
	return c.rank.issue(t.request), nil
}

// Values is what Collective would return, for a request from Icollective that has ended.
func (q *Request) Values() ([]*Value, error) {
	if t, ok := q.task.(*collecting); ok {
		return t.Results()
	}
	return nil, nil
}

func choiceOf(c collective.Choice) Choice {
	if c.Algorithm == collective.Automatic {
		return Choice{}
	}
	return Choice{c.Algorithm.String(), c.Segment}
}

// Chosen is the algorithm of the rank's last Collective in this communicator, or the zero value.
func (c *Comm) Chosen() Choice { return choiceOf(c.chosen) }

// Chosen is the algorithm of a request from Icollective that has ended, or the zero value.
func (q *Request) Chosen() Choice {
	if t, ok := q.task.(*collecting); ok && q.ended {
		return choiceOf(t.Choice())
	}
	return Choice{}
}

// unfinishedCollective finds a collective that some ranks called and others never did, though none was killed.
func (j *job) unfinishedCollective() error {
	for i := range j.ranks {
		if !j.ranks[i].returned {
			return nil
		}
	}
	for _, comm := range j.collectives.used {
		if err := collective.Unfinished(comm); err != nil {
			return err
		}
	}
	return nil
}
