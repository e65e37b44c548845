package mpi

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"weft/lib/mpi/internal/engine"
	"weft/machine/sim"
)

// NoColour leaves a rank out of every communicator that Split makes.
const NoColour = -1

// The sizes of what a real library exchanges: two integers from each rank, and one to agree on a free context.
const (
	entryBytes   = 8
	contextBytes = 4
)

// A split has the colours and keys of one call of Split, until all its ranks have their answer. In a simulation the
// ranks pay for exchanging them and then share this one copy, so that the work for each does not grow with their number.
type split struct {
	entries []entry
	left    int
	// groups has the ranks of each colour in order, and places each rank's index there.
	groups map[int][]int
	places []int
}

type entry struct{ colour, key int }

type splitOf struct {
	comm   *engine.Comm
	number int
}

// Split is a collective that makes a communicator of the ranks with each colour, in order of key and then of rank.
// It costs an allgather and an allreduce. With NoColour it returns nil.
func (c *Comm) Split(colour, key int) (*Comm, error) {
	if colour < NoColour || colour > math.MaxInt32 || key < math.MinInt32 || key > math.MaxInt32 {
		return nil, fmt.Errorf("a colour is from 0 to %d, and a key from %d to the same", math.MaxInt32, math.MinInt32)
	}
	j := c.rank.job
	gather := Collective{Op: "allgather", SizesAlone: true, Size: entryBytes}
	if j.far != nil {
		gather = Collective{Op: "allgather", Values: []*Value{{Kind: List, Numbers: []float64{float64(colour), float64(key)}}}}
	}
	t, err := c.startFor("split", gather)
	if err != nil {
		return nil, err
	}
	c.made++
	id := splitOf{c.shared, c.made}
	s := j.splits[id]
	if s == nil {
		s = &split{entries: make([]entry, c.Size())}
		j.splits[id] = s
	}
	s.entries[c.index], s.left = entry{colour, key}, s.left+1
	defer func() {
		if s.left--; s.left == 0 {
			delete(j.splits, id)
		}
	}()
	c.rank.await(all, sim.Never, t.request)
	gathered, _ := t.Results() // only a reduction can fail
	for i, v := range gathered {
		s.entries[i] = entry{int(v.Numbers[0]), int(v.Numbers[1])}
	}
	if err := c.agreeOnContext("split"); err != nil || colour == NoColour {
		return nil, err
	}
	if s.groups == nil {
		s.sort()
	}
	return c.derive(fmt.Sprintf("split%d[%d]", id.number, colour), s.places[c.index], func() []int { return s.groups[colour] }), nil
}

func (s *split) sort() {
	s.groups, s.places = map[int][]int{}, make([]int, len(s.entries))
	for i, e := range s.entries {
		s.groups[e.colour] = append(s.groups[e.colour], i)
	}
	for _, group := range s.groups {
		slices.SortStableFunc(group, func(a, b int) int { return cmp.Compare(s.entries[a].key, s.entries[b].key) })
		for place, i := range group {
			s.places[i] = place
		}
	}
}

// Dup is a collective that makes a communicator of the same ranks, whose messages are kept apart. It costs an allreduce.
func (c *Comm) Dup() (*Comm, error) {
	if err := c.agreeOnContext("dup"); err != nil {
		return nil, err
	}
	c.made++
	return c.derive(fmt.Sprint("dup", c.made), c.index, func() []int {
		everyone := make([]int, c.Size())
		for i := range everyone {
			everyone[i] = i
		}
		return everyone
	}), nil
}

func (c *Comm) agreeOnContext(purpose string) error {
	t, err := c.startFor(purpose, Collective{Op: "allreduce", Reduction: "max", SizesAlone: true, Size: contextBytes, Element: contextBytes})
	if err == nil {
		c.rank.await(all, sim.Never, t.request)
	}
	return err
}

// startFor starts a collective that is part of another call, which reports then name.
func (c *Comm) startFor(purpose string, call Collective) (*collecting, error) {
	call.within = purpose
	return c.startCollective(&call, false)
}

// derive returns the rank's end of a new communicator, whose members are given as indices in this one.
func (c *Comm) derive(name string, index int, members func() []int) *Comm {
	j := c.rank.job.engine
	if c.shared != j.World() {
		name = c.Name() + "." + name
	}
	return &Comm{rank: c.rank, index: index, shared: j.Comm(name, func() []int {
		inWorld := slices.Clone(members())
		for i, member := range inWorld {
			inWorld[i] = c.shared.Rank(member).Index()
		}
		return inWorld
	})}
}
