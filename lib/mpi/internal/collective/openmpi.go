package collective

import "weft/machine/units"

// askOpenMPI follows the fixed rules of Open MPI 4.0's tuned component, and its basic component where tuned has none.
// Neither looks at nodes.
func (q *question) askOpenMPI() Choice {
	var a Algorithm
	switch q.op {
	case Barrier:
		a = either(isPower(q.ranks), recursiveDoubling, dissemination)
	case Bcast:
		return q.openMPIBcast()
	case Reduce:
		return q.openMPIReduce()
	case Allreduce:
		return q.openMPIAllreduce()
	case Gather:
		if q.block > 6000 {
			return Choice{linearSync, either(q.block > 90*kib, 32*kib, kib)}
		}
		a = either(q.ranks > 60 || q.ranks > 10 && q.block < kib, binomial, linear)
	case Scatter:
		a = either(q.ranks > 10 && q.block < 300, binomial, linear)
	case Allgather, Allgatherv:
		a = either(q.total >= 50000, neighborExchange, either(q.op == Allgather, recursiveDoubling, bruck))
	case ReduceScatterBlock:
		a = reduceThenScatter
	case ReduceScatter:
		halves := q.total <= 12*kib || q.total <= 256*kib && isPower(q.ranks) || float64(q.ranks) >= q.line(0.0012, 8)
		a = either(q.commutes, either(halves, recursiveHalving, ring), reduceThenScatter)
	case Alltoall:
		a = either(q.block < 200 && q.ranks > 12, bruck, either(q.block < 3000 && q.ranks != 2, linear, pairwise))
	case Alltoallv:
		a = pairwise
	default:
		a = linear
	}
	return Choice{Algorithm: a}
}

// line is a number of ranks that grows with the size. Open MPI fitted such lines to where one algorithm overtakes another.
func (q *question) line(perByte, atZero float64) float64 { return perByte*float64(q.total) + atZero }

func (q *question) openMPIBcast() Choice {
	switch ranks := float64(q.ranks); {
	case q.total < 2*kib || q.count <= 1:
		return Choice{Algorithm: binomialDoubling}
	case q.total < 370728:
		return Choice{splitBinary, kib}
	case ranks < q.line(1.6134e-6, 2.1102):
		return Choice{pipeline, 128 * kib}
	case ranks < 13:
		return Choice{splitBinary, 8 * kib}
	case ranks < q.line(2.3679e-6, 1.1787):
		return Choice{pipeline, 64 * kib}
	case ranks < q.line(3.2118e-6, 8.7936):
		return Choice{pipeline, 16 * kib}
	}
	return Choice{pipeline, 8 * kib}
}

func (q *question) openMPIReduce() Choice {
	switch ranks := float64(q.ranks); {
	case !q.commutes:
		return Choice{Algorithm: either(ranks < 12 && q.total < 2*kib, linear, inOrderBinary)}
	case ranks < 8 && q.total < 512:
		return Choice{Algorithm: linear}
	case ranks < 8 && q.total < 20*kib || q.total < 2*kib || q.count <= 1:
		return Choice{Algorithm: binomial}
	case ranks > q.line(0.6016/1024, 1.3496):
		return Choice{binomial, kib}
	case ranks > q.line(0.0410/1024, 9.7128):
		return Choice{pipeline, kib}
	case ranks > q.line(0.0422/1024, 1.1614):
		return Choice{binary, 32 * kib}
	case ranks > q.line(0.0033/1024, 1.6761):
		return Choice{pipeline, 32 * kib}
	}
	return Choice{pipeline, 64 * kib}
}

func (q *question) openMPIAllreduce() Choice {
	switch {
	case q.total < 10000:
		return Choice{Algorithm: recursiveDoubling}
	case !q.commutes || q.count <= q.ranks:
		return Choice{Algorithm: reduceBcast}
	case q.total <= units.Size(q.ranks)*mib:
		return Choice{Algorithm: ring}
	}
	return Choice{segmentedRing, mib}
}

// askOpenMPINonblocking follows its libnbc component.
func (q *question) askOpenMPINonblocking() Choice {
	var a Algorithm
	switch short := q.total < 64*kib || !q.commutes; q.op {
	case Barrier:
		a = dissemination
	case Bcast:
		a = either(q.ranks <= 4, linear, binomialDoubling)
	case Reduce:
		if !short && q.ranks <= 4 {
			return Choice{pipeline, 8 * kib}
		}
		a = binomial
	case Allreduce:
		a = either(short || q.ranks < 4, reduceBcast, ring)
	case Gather, Gatherv, Scatter, Scatterv:
		a = linearNonblocking
	case ReduceScatterBlock, ReduceScatter:
		a = reduceThenScatter
	default:
		a = linear
	}
	return Choice{Algorithm: a}
}
