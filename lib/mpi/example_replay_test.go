package mpi_test

import (
	"fmt"

	"github.com/spf13/afero"

	"weft/lib/factory"
	"weft/lib/mpi"
	"weft/lib/option"
	"weft/machine/sim"
)

func ExampleReplay() {
	w, fsys := sim.New(1), afero.NewMemMapFs()
	defer w.Close()
	const schedule = "num_ranks 2\nrank 0 {\nsend 4000b to 1\n}\nrank 1 {\nrecv 4000b from 0\n}\n"
	if err := afero.WriteFile(fsys, "one.goal", []byte(schedule), 0o600); err != nil {
		panic(err)
	}
	f := &factory.Factory{World: w, FS: fsys}
	m, err := f.Build("loggp", option.New("nodes", 2, "latency", "10us", "bandwidth", "1GB/s"))
	if err != nil {
		panic(err)
	}
	run, err := mpi.Replay(m, fsys, "one.goal", mpi.ReplayOptions{Scaled: f.Scaled})
	if err != nil {
		panic(err)
	}
	fmt.Println(run.Time, *run.WhatIf.HalfLatency, *run.WhatIf.DoubleBandwidth)
	// Output: 14 us 9 us 12 us
}
