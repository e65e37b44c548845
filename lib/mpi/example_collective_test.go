package mpi_test

import (
	"fmt"

	"weft/lib/mpi"
	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/units"
)

func ExampleComm_Collective() {
	w := sim.New(1)
	defer w.Close()
	profile := loggp.Profile{Segments: []loggp.Segment{{Latency: 10 * units.Microsecond, Bandwidth: 1e9}}}
	m, err := loggp.New(w, loggp.Config{Nodes: 4, Profile: profile})
	if err != nil {
		panic(err)
	}
	err = mpi.Run(m, mpi.Options{Library: "openmpi"}, func(c *mpi.Comm) error {
		mine := &mpi.Value{Kind: mpi.Number, Numbers: []float64{float64(c.Rank())}}
		sum, err := c.Collective(mpi.Collective{Op: "allreduce", Values: []*mpi.Value{mine}})
		if err == nil && c.Rank() == 1 {
			fmt.Println(sum[0].Numbers, "by", c.Chosen().Algorithm, "at", w.Now())
		}
		return err
	})
	fmt.Println(err)
	// Output:
	// [10] by recursive_doubling at 20.0192 us
	// <nil>
}
