// Package rig runs the libraries' tests on a small cluster.
package rig

import (
	"testing"

	"weft/machine/fabric"
	"weft/machine/loggp"
	"weft/machine/sim"
	"weft/machine/units"
)

// Cluster builds a machine with a latency of 10 us in a new world, which ends with the test.
func Cluster(t testing.TB, seed uint64, nodes int, jitter units.Time) fabric.Machine {
	t.Helper()
	w := sim.New(seed)
	t.Cleanup(w.Close)
	m, err := loggp.New(w, loggp.Config{Nodes: nodes, Jitter: jitter, Profile: loggp.Profile{Segments: []loggp.Segment{{
		Latency: 10 * units.Microsecond, SendOverhead: units.Microsecond, RecvOverhead: units.Microsecond,
		Bandwidth: 100 * units.MBPerSecond,
	}}}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// SPMD runs body on every node, and returns the run's error.
func SPMD(m fabric.Machine, body func(*sim.Process, *fabric.Node) error) error {
	for _, node := range m.Nodes() {
		node.Spawn(sim.Options{}, func(p *sim.Process) error { return body(p, node) })
	}
	_, err := m.World().Run()
	return err
}

// Must returns value, or ends the current process with err.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(sim.Unwind{Err: err})
	}
	return value
}
