package fabric

import "weft/machine/units"

// Software is what a calibrated profile knows of the MPI library on a node. Zero means unknown.
type Software struct {
	// Library names the one that was measured, as the option of mpi.run does.
	Library string
	// EagerLimit and InsideEagerLimit are the largest messages that need no handshake, between nodes and within one.
	// The measured time of a larger message holds its handshake, so Post and Overheads leave out two empty messages.
	EagerLimit, InsideEagerLimit units.Size
	// ReduceRate is the rate at which a core combines one vector with another, and ReduceOverhead its time for each vector.
	ReduceRate     units.Rate
	ReduceOverhead units.Time
	// CopyRate is the rate at which a core moves blocks among a collective's buffers, and CopyOverhead its time for each block.
	CopyRate     units.Rate
	CopyOverhead units.Time
	// SharedSteps are for a library whose allreduce and barrier use shared memory within a node, and not messages.
	// They are in order of From, and the first starts at 0.
	SharedSteps []SharedStep
}

// A SharedStep is the time of one level of the library's tree in shared memory, with any reducing, for vectors from one size up to the next step's.
type SharedStep struct {
	From    units.Size
	Latency units.Time
	Rate    units.Rate
}
