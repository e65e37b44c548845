package calibrate

import (
	"fmt"

	"weft/lib/mpi"
	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/units"
)

func (c *collective) check() error {
	if c.ranks > maxRanks || c.perNode > loggp.MaxCores {
		return fmt.Errorf("a collective can be simulated on %d ranks at most, and %d to a node; this has %d and %d", maxRanks, loggp.MaxCores, c.ranks, c.perNode)
	}
	return nil
}

// simulate times the collective as OSU's and Intel's benchmarks do: each rank times its own call, after a barrier,
// and the result is their mean. It also counts the simulation's events.
func (c *collective) simulate(profile loggp.Profile, size units.Size) (seconds float64, events uint64, err error) {
	const float = 4 // what both reduce
	call, rounds := mpi.Collective{Op: c.operation, SizesAlone: true, Size: size}, 2
	switch c.operation {
	case "allreduce", "reduce":
		call.Element = float
	case "reduce_scatter": // the size is that of all the blocks
		call.Element, call.Sizes = float, evenShares(size/float, c.ranks, float)
	case "alltoall", "allgather": // these are dear, and their ranks end together, so a round before changes little
		rounds = 1
	}
	w := sim.New(0)
	defer w.Close()
	m, err := loggp.New(w, loggp.Config{Nodes: c.nodes, Profile: profile, NodeOptions: loggp.NodeOptions{Cores: c.perNode}})
	if err != nil {
		return 0, 0, err
	}
	err = mpi.Run(m, mpi.Options{Ranks: c.ranks, PerNode: c.perNode}, func(comm *mpi.Comm) error {
		var began units.Time
		for range rounds {
			if _, err := comm.Collective(mpi.Collective{Op: "barrier", SizesAlone: true}); err != nil {
				return err
			}
			began = w.Now()
			if _, err := comm.Collective(call); err != nil {
				return err
			}
		}
		seconds += (w.Now() - began).Seconds() / float64(c.ranks)
		return nil
	})
	if err != nil {
		err = fmt.Errorf("simulating %s of %v on %d ranks: %w", c.operation, size, c.ranks, err)
	}
	return max(seconds, minSeconds), w.Events(), err
}

func evenShares(elements units.Size, ranks int, each units.Size) []units.Size {
	shares := make([]units.Size, ranks)
	for i := range shares {
		shares[i] = (elements + units.Size(ranks-1-i)) / units.Size(ranks) * each
	}
	return shares
}
