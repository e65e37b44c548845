package mpi_test

import (
	"fmt"

	"weft/lib/factory"
	"weft/lib/mpi"
	"weft/lib/option"
	"weft/machine/fabric"
	"weft/machine/sim"
)

// Four ranks pass their names round a ring.
func ExampleRun() {
	w := sim.New(1)
	defer w.Close()
	m, _ := (&factory.Factory{World: w}).Build("loggp", option.New("nodes", 4, "latency", "10us", "bandwidth", "1MB/s"))

	heard := make([]string, 4)
	err := mpi.Run(m, mpi.Options{}, func(comm *mpi.Comm) error {
		next, name := comm.Rank()%comm.Size()+1, fabric.Message{Data: comm.Node().Name}
		got, err := comm.Sendrecv(next, 0, name, mpi.Any, mpi.Any)
		heard[comm.Rank()-1] = got.Message.Data
		return err
	})
	fmt.Println(heard, w.Now(), err)
	// Output: [node4 node1 node2 node3] 15 us <nil>
}
