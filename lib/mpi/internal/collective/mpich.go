package collective

import "weft/machine/units"

// askMPICH follows the default tables of MPICH 4.0: first those of its ch4 device, which say when to go by nodes, and then its own.
func (q *question) askMPICH() Algorithm {
	if q.mpichGoesByNodes() {
		return nodeAware
	}
	halves := !q.custom && q.count >= floorPower(q.ranks)
	switch q.op {
	case Barrier:
		return dissemination
	case Bcast:
		return q.mpichBcast()
	case Reduce:
		return either(halves && q.total > 2*kib, rabenseifner, binomial)
	case Allreduce:
		return either(halves && q.total > either[units.Size](q.nonblocking, 2*kib, 8), rabenseifner, recursiveDoubling)
	case Gather, Scatter:
		return binomial
	case Gatherv, Scatterv:
		return linearNonblocking
	case Allgather, Allgatherv:
		if isPower(q.ranks) {
			return either(q.total < 512*kib, recursiveDoubling, ring)
		}
		return either(q.total < 80*kib, bruck, ring)
	case ReduceScatterBlock, ReduceScatter:
		return either(q.commutes, either(q.total < 512*kib, recursiveHalving, pairwise), recursiveDoubling)
	case Scan, Exscan:
		return recursiveDoubling
	case Alltoall:
		// The table says from 8 ranks on, but the library reads this bound as inclusive.
		if q.ranks > 8 && q.block <= either[units.Size](q.nonblocking, 2*kib, 256) {
			return bruck
		}
		return either(q.block <= 32*kib, scattered, either(q.nonblocking, pairwise, pairwiseXor))
	}
	return scattered
}

func (q *question) mpichGoesByNodes() bool {
	switch q.op {
	case Barrier, Allreduce:
		return !q.nonblocking && q.commutes && q.sharesNodes()
	case Bcast:
		short := q.total < 12*kib || isPower(q.ranks) && q.total < 512*kib
		return (q.nonblocking || q.ranks < 8 || short) && q.sharesNodes()
	case Reduce:
		return q.commutes && q.sharesNodes()
	case Scan:
		return q.sharesNodes()
	}
	return false
}

func (q *question) mpichBcast() Algorithm {
	size := q.total
	if q.nonblocking {
		size++ // its bounds are exclusive
	}
	switch {
	case q.ranks < 8 || size <= 12*kib:
		return binomial
	case isPower(q.ranks) && size <= 512*kib:
		return scatterDoubling
	}
	return scatterRing
}

// askCray follows Cray MPICH 8 where it differs from MPICH 4.0. It derives from MPICH 3, which halves a vector only above 2 KiB.
// Its default settings have broadcasts go only by trees, and a bound for Bruck's all-to-all that falls from 512 to 64 bytes as the ranks grow.
func (q *question) askCray() Algorithm {
	switch a := q.askMPICH(); {
	case q.nonblocking:
		return a
	case q.op == Allreduce && a == rabenseifner && q.total <= 2*kib:
		return recursiveDoubling
	case q.op == Bcast:
		return either(q.sharesNodes(), nodeAware, binomial)
	case q.op == Alltoall && q.ranks > 8 && q.block <= 512:
		short := either(q.ranks <= 1<<10, 512, either(q.ranks <= 1<<16, 256, either[units.Size](q.ranks <= 1<<17, 128, 64)))
		return either(q.block <= short, bruck, scattered)
	default:
		return a
	}
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
