package collective

import (
	"slices"
	"strings"
)

// Op is one of MPI's collective operations.
type Op uint8

// The operations. Those that end in v, and ReduceScatter, are the uneven forms, whose blocks may differ in size.
const (
	Barrier Op = iota
	Bcast
	Reduce
	Allreduce
	Gather
	Gatherv
	Scatter
	Scatterv
	Allgather
	Allgatherv
	ReduceScatterBlock
	ReduceScatter
	Scan
	Exscan
	Alltoall
	Alltoallv
)

// OpNames lists the operations in the order of their constants.
func OpNames() []string {
	return []string{"barrier", "bcast", "reduce", "allreduce", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv",
		"reduce_scatter_block", "reduce_scatter", "scan", "exscan", "alltoall", "alltoallv"}
}

func (op Op) String() string { return OpNames()[op] }

// OpNamed finds an operation by its name, such as "allreduce".
func OpNamed(name string) (Op, bool) {
	i := slices.Index(OpNames(), name)
	return Op(max(i, 0)), i >= 0
}

// Rooted says whether the operation has a root.
func (op Op) Rooted() bool { return op == Bcast || op == Reduce || op >= Gather && op <= Scatterv }

// Reduces says whether the operation combines values.
func (op Op) Reduces() bool {
	return op == Reduce || op == Allreduce || op >= ReduceScatterBlock && op <= Exscan
}

// Uneven says whether the operation's blocks may differ in size.
func (op Op) Uneven() bool {
	return op == Gatherv || op == Scatterv || op == Allgatherv || op == ReduceScatter || op == Alltoallv
}

// Deals says whether a rank that has data for the operation has a block for every rank.
func (op Op) Deals() bool {
	return op == Scatter || op == Scatterv || op == ReduceScatterBlock || op == ReduceScatter || op >= Alltoall
}

// Collects says whether a rank that has a result of the operation has a block from every rank.
func (op Op) Collects() bool {
	return op == Gather || op == Gatherv || op == Allgather || op == Allgatherv || op >= Alltoall
}

// Algorithm is a way of carrying out an operation. Several operations have one of the same name.
type Algorithm uint8

// Automatic leaves the choice to the library. The others are reached by name, through Op.AlgorithmNamed.
const (
	Automatic Algorithm = iota
	linear
	linearNonblocking
	linearSync
	binomial
	binomialDoubling
	binary
	splitBinary
	inOrderBinary
	pipeline
	scatterDoubling
	scatterRing
	recursiveDoubling
	recursiveHalving
	rabenseifner
	ring
	segmentedRing
	reduceBcast
	reduceThenScatter
	dissemination
	bruck
	neighborExchange
	pairwise
	pairwiseXor
	scattered
	nodeAware
)

func (a Algorithm) String() string {
	return [...]string{"automatic", "linear", "linear_nonblocking", "linear_sync", "binomial", "binomial_doubling", "binary",
		"split_binary", "in_order_binary", "pipeline", "scatter_doubling", "scatter_ring", "recursive_doubling", "recursive_halving",
		"rabenseifner", "ring", "segmented_ring", "reduce_bcast", "reduce_then_scatter", "dissemination", "bruck",
		"neighbor_exchange", "pairwise", "pairwise_xor", "scattered", "node_aware"}[a]
}

// Algorithms lists the operation's algorithms.
func (op Op) Algorithms() []Algorithm {
	switch op {
	case Barrier:
		return []Algorithm{linear, binomial, recursiveDoubling, dissemination, nodeAware}
	case Bcast:
		return []Algorithm{linear, binomial, binomialDoubling, binary, splitBinary, pipeline, scatterDoubling, scatterRing, nodeAware}
	case Reduce:
		return []Algorithm{linear, binomial, binary, inOrderBinary, pipeline, rabenseifner, nodeAware}
	case Allreduce:
		return []Algorithm{recursiveDoubling, rabenseifner, ring, segmentedRing, reduceBcast, nodeAware}
	case Gather:
		return []Algorithm{linear, linearNonblocking, linearSync, binomial, nodeAware}
	case Gatherv, Scatter, Scatterv:
		return []Algorithm{linear, linearNonblocking, binomial, nodeAware}
	case Allgather, Allgatherv:
		return []Algorithm{linear, recursiveDoubling, bruck, ring, neighborExchange, nodeAware}
	case ReduceScatterBlock, ReduceScatter:
		return []Algorithm{recursiveHalving, recursiveDoubling, pairwise, ring, reduceThenScatter, nodeAware}
	case Scan, Exscan:
		return []Algorithm{linear, recursiveDoubling, nodeAware}
	case Alltoall:
		return []Algorithm{linear, scattered, pairwise, pairwiseXor, bruck, nodeAware}
	default:
		return []Algorithm{linear, scattered, pairwise, pairwiseXor}
	}
}

// AlgorithmNamed finds one of the operation's algorithms by its name, such as "ring".
func (op Op) AlgorithmNamed(name string) (Algorithm, bool) {
	for _, a := range op.Algorithms() {
		if a.String() == name {
			return a, true
		}
	}
	return Automatic, false
}

// keepsOrder says whether the algorithm combines values in the order of their ranks.
func (op Op) keepsOrder(a Algorithm) bool {
	switch a {
	case binary, pipeline, ring, segmentedRing, recursiveHalving, pairwise:
		return !op.Reduces()
	case nodeAware:
		return !op.Reduces() || op == Scan || op == Exscan
	}
	return true
}

// takesSegment says whether the algorithm can cut its messages into segments.
func (op Op) takesSegment(a Algorithm) bool {
	switch a {
	case binomial:
		return op == Bcast || op == Reduce
	case binomialDoubling, binary, splitBinary, inOrderBinary, pipeline, segmentedRing, linearSync:
		return true
	}
	return false
}

// Library is an MPI library whose choice of algorithms is followed.
type Library uint8

// The libraries: the first two at version 4.0, and HPE's Cray MPICH at 8.
const (
	MPICH Library = iota
	OpenMPI
	Cray
)

// LibraryNames lists the libraries in the order of their constants.
func LibraryNames() []string { return []string{"mpich", "openmpi", "cray"} }

func (l Library) String() string { return LibraryNames()[l] }

// LibraryNamed finds a library by its name. The empty name is the default, MPICH.
func LibraryNamed(name string) (Library, bool) {
	i := slices.Index(LibraryNames(), name)
	return Library(max(i, 0)), i >= 0 || name == ""
}

func listed(algorithms []Algorithm) string {
	names := make([]string, len(algorithms))
	for i, a := range algorithms {
		names[i] = a.String()
	}
	return strings.Join(names, ", ")
}
