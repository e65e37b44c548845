package collective

import (
	"math"
	"testing"

	"weft/machine/units"
)

// cost is a textbook time: so many latencies, bytes sent one after another, and bytes reduced.
type cost struct{ latencies, sent, reduced float64 }

const reduceRate units.Rate = 4e9

func (c cost) time() units.Time {
	return units.Time(math.Round(c.latencies*float64(latency))) + bandwidth.TimeFor(units.Size(math.Round(c.sent))) +
		reduceRate.TimeFor(units.Size(math.Round(c.reduced)))
}

func (c cost) plus(d cost) cost {
	return cost{c.latencies + d.latencies, c.sent + d.sent, c.reduced + d.reduced}
}

type formula struct {
	op        Op
	algorithm Algorithm
	cost      cost
}

// textbook gives the times on p ranks, a power of two, each on its own node. The whole value, or one block, has n bytes,
// and a pipeline has m segments. A rank's eager sends follow each other at once, so it pays one latency for them all.
func textbook(p, n, m float64) []formula {
	lg, rest, s := math.Log2(p), (p-1)/p*n, n/m
	tree, ringPass := cost{lg, (p - 1) * n, 0}, cost{p - 1, (p - 1) * n, 0}
	direct := cost{1, (p - 1) * n, 0}
	binomialReduce, binomialBcast := cost{lg, lg * n, lg * n}, cost{lg, lg * n, 0}
	formulas := []formula{
		{Barrier, linear, cost{2, 0, 0}},
		{Barrier, binomial, cost{2 * lg, 0, 0}},
		{Barrier, recursiveDoubling, cost{lg, 0, 0}},
		{Barrier, dissemination, cost{lg, 0, 0}},

		{Bcast, linear, direct},
		{Bcast, binomial, binomialBcast},
		{Bcast, binomialDoubling, binomialBcast},
		// The last full level of a binary tree is lg-1 deep, and each parent on the way serves two children.
		{Bcast, binary, cost{lg - 1, 2 * (lg - 1) * n, 0}},
		{Bcast, splitBinary, cost{lg, (lg-1)*n + n/2, 0}},
		{Bcast, pipeline, cost{p - 1, (p - 2 + m) * s, 0}},
		{Bcast, scatterDoubling, cost{2 * lg, 2 * rest, 0}},
		{Bcast, scatterRing, cost{lg + p - 1, 2 * rest, 0}},

		// A root reduces one value while the next is on the wire.
		{Reduce, linear, direct.plus(cost{0, 0, n})},
		{Reduce, binomial, binomialReduce},
		{Reduce, pipeline, cost{p - 1, (p - 2 + m) * s, (p - 1) * s}},
		{Reduce, rabenseifner, cost{2 * lg, 2 * rest, rest}},

		{Allreduce, recursiveDoubling, binomialReduce},
		{Allreduce, rabenseifner, cost{2 * lg, 2 * rest, rest}},
		{Allreduce, ring, cost{2 * (p - 1), 2 * rest, rest}},
		{Allreduce, segmentedRing, cost{(m + 1) * (p - 1), 2 * rest, rest}},
		// MPICH's choice for the two parts.
		{Allreduce, reduceBcast, cost{4 * lg, 4 * rest, rest}},

		{Gather, linearSync, cost{2 * (p - 1), (p-2)*s + n, 0}},
		{Scan, linear, cost{p - 1, (p - 1) * n, (p - 1) * n}},
		{Exscan, linear, cost{p - 1, (p - 1) * n, (p - 2) * n}},
		{Scan, recursiveDoubling, cost{lg, lg * n, 2 * lg * n}},
		{Exscan, recursiveDoubling, cost{lg, lg * n, (2*lg - 1) * n}},

		{Alltoall, bruck, cost{lg, lg * p / 2 * n, 0}},
		// MPICH reduces by halves and then scatters, down a tree or from the root.
		{ReduceScatterBlock, reduceThenScatter, cost{3 * lg, 3 * (p - 1) * n, (p - 1) * n}},
		{ReduceScatter, reduceThenScatter, cost{2*lg + 1, 3 * (p - 1) * n, (p - 1) * n}},
	}
	for _, op := range []Op{Gather, Gatherv, Scatter, Scatterv} {
		formulas = append(formulas, formula{op, linear, direct}, formula{op, linearNonblocking, direct}, formula{op, binomial, tree})
	}
	for _, op := range []Op{Allgather, Allgatherv} {
		formulas = append(formulas, formula{op, linear, direct}, formula{op, recursiveDoubling, tree}, formula{op, bruck, tree},
			formula{op, ring, ringPass}, formula{op, neighborExchange, cost{p / 2, (p - 1) * n, 0}})
	}
	for _, op := range []Op{ReduceScatterBlock, ReduceScatter} {
		adding, others := cost{0, 0, (p - 1) * n}, (p*lg-(p-1))*n
		formulas = append(formulas, formula{op, recursiveHalving, tree.plus(adding)}, formula{op, recursiveDoubling, cost{lg, others, others}},
			formula{op, pairwise, ringPass.plus(adding)}, formula{op, ring, ringPass.plus(adding)})
	}
	for _, op := range []Op{Alltoall, Alltoallv} {
		formulas = append(formulas, formula{op, linear, direct}, formula{op, scattered, cost{math.Ceil(p / 32), (p - 1) * n, 0}},
			formula{op, pairwise, ringPass}, formula{op, pairwiseXor, ringPass})
	}
	return formulas
}

func sized(op Op, a Algorithm, ranks int, size units.Size) Call {
	call := Call{Op: op, Algorithm: a, Size: size, Rate: reduceRate}
	for rank := 0; op.Uneven() && rank < ranks; rank++ {
		call.Sizes = append(call.Sizes, size)
	}
	call.Receives = call.Sizes
	return call
}

func (g *rig) expect(call Call, want units.Time) {
	g.Helper()
	// Bytes within a node take a picosecond each, which the formulas leave out.
	if got := g.play(all(call)); math.Abs(float64(got-want)) > 0.002*float64(want)*either(call.Algorithm == nodeAware, 1.0, 0) {
		g.Errorf("%v by %v of %v on %d ranks took %v, want %v", call.Op, call.Algorithm, call.Size, len(g.runs), got, want)
	}
}

func TestAlgorithmsTakeTheirTextbookTimes(t *testing.T) {
	const n, m = 16 * kib, 4
	covered := map[formula]bool{{Reduce, binary, cost{}}: true, {Reduce, inOrderBinary, cost{}}: true}
	for _, p := range []int{8, 16, 64} {
		g := newRig(t, p, apart, noLimit)
		for _, f := range textbook(float64(p), float64(n), m) {
			call := sized(f.op, f.algorithm, p, n)
			switch f.algorithm {
			case pipeline, linearSync:
				call.Segment = n / m
			case segmentedRing:
				call.Segment = n / m / units.Size(p)
			}
			g.expect(call, f.cost.time())
			covered[formula{f.op, f.algorithm, cost{}}] = true
		}
	}
	for op := range eachOp {
		for _, a := range op.Algorithms() {
			if !covered[formula{op, a, cost{}}] && a != nodeAware {
				t.Errorf("%v by %v has no formula", op, a)
			}
		}
	}
}

// At each level of a full binary tree two values come one after the other, the lower rank's first. That one is reduced
// while the second comes, except in the ordered tree, which must begin with the higher rank's.
func TestBinaryTreesReduceInTheirTextbookTimes(t *testing.T) {
	const size, depth = 16 * kib, 4
	n, g := float64(size), newRig(t, 2<<depth-1, apart, noLimit)
	g.expect(sized(Reduce, binary, 0, size), cost{depth, 2 * depth * n, depth * n}.time())
	ordered := sized(Reduce, inOrderBinary, 0, size)
	ordered.Root = len(g.runs) - 1
	g.expect(ordered, cost{depth, 2 * depth * n, 2 * depth * n}.time())
}

func TestRanksBeyondAPowerOfTwoCostWhatTheTextbookSays(t *testing.T) {
	const size, p, lg = 16 * kib, 15, 3 // 8 is the power of two below
	n, g := float64(size), newRig(t, p, apart, noLimit)
	for _, f := range []formula{
		{Barrier, dissemination, cost{lg + 1, 0, 0}},
		{Allreduce, recursiveDoubling, cost{lg + 2, (lg + 2) * n, (lg + 1) * n}},
		{Allreduce, rabenseifner, cost{2*lg + 2, (2 + 2*7.0/8) * n, (1 + 7.0/8) * n}},
		{Allgather, bruck, cost{lg + 1, (p - 1) * n, 0}},
		{Alltoall, bruck, cost{lg + 1, (lg + 1) * 7 * n, 0}},
	} {
		g.expect(sized(f.op, f.algorithm, p, size), f.cost.time())
	}
}

// With two ranks on each node, only the leaders use the network, and they carry the blocks of both.
func TestNodeAwareAlgorithmsTakeTheirTextbookTimes(t *testing.T) {
	const size, nodes, lg = 1 * kib, 8, 3
	n, g := float64(size), newRig(t, 2*nodes, inBlocks(2), noLimit)
	hop := float64(inside) / float64(latency)
	blocks := 2 * (nodes - 1) * n
	for op, want := range map[Op]cost{
		Barrier: {lg + 2*hop, 0, 0}, Bcast: {lg + hop, lg * n, 0}, Reduce: {lg + hop, lg * n, (lg + 1) * n},
		Allreduce: {2*lg + 2*hop, 2 * 7.0 / 8 * n, (1 + 7.0/8) * n},
		Gather:    {lg + hop, blocks, 0}, Gatherv: {lg + hop, blocks, 0}, Scatter: {lg + hop, blocks, 0}, Scatterv: {lg + hop, blocks, 0},
		Allgather: {lg + 2*hop, blocks, 0}, Allgatherv: {lg + 2*hop, blocks, 0},
		ReduceScatterBlock: {lg + 2*hop, blocks, 2*nodes*n + blocks}, ReduceScatter: {lg + 2*hop, blocks, 2*nodes*n + blocks},
		Scan: {lg + 2*hop, lg * n, (2*lg + 1) * n}, Exscan: {lg + 2*hop, lg * n, (2*lg + 1) * n},
		Alltoall: {1 + 2*hop, 2 * blocks, 0},
	} {
		g.expect(sized(op, nodeAware, 2*nodes, size), want.time())
	}
}

func TestValuesTakeTheTimeOfTheirSizes(t *testing.T) {
	const ranks, length = 6, 700
	g, s := newRig(t, ranks, inBlocks(2), 4*kib), samples()[0]
	for op := range eachOp {
		for _, a := range op.Algorithms() {
			call := sized(op, a, ranks, length*numberSize)
			call.Unit = either(op.Reduces(), numberSize, 1)
			want := g.play(all(call))
			call.HasValues, call.Reduction = true, s.reduction
			for range either(op.Deals(), ranks, 1) {
				call.Values = append(call.Values, numbers(0, 0, length))
			}
			g.expect(call, want)
		}
	}
}

func TestACollectiveOfNothingSendsNothing(t *testing.T) {
	g := newRig(t, 4, apart, noLimit)
	for op := range eachOp {
		g.expect(sized(op, Automatic, 4, 0), either(op == Barrier, 2*latency, 0))
	}
}

func TestSteadyCollectivesAllocateNothing(t *testing.T) {
	g := newRig(t, 32, inBlocks(4), kib)
	for _, op := range []Op{Barrier, Bcast, Allreduce, Allgather, Alltoall, Scan} {
		for _, library := range []Library{MPICH, OpenMPI} {
			allocations := testing.AllocsPerRun(3, func() {
				for rank := range g.runs {
					g.start(&g.runs[rank], rank, Call{Op: op, Library: library, Size: 100})
				}
				g.world.Main().Sleep(units.Second) // settle would write a report
			})
			if allocations > 2 || g.runs[0].Pending() {
				t.Errorf("%v as in %v allocates %v times, or has not ended", op, library, allocations)
			}
		}
	}
}

func BenchmarkCollectives(b *testing.B) {
	for _, call := range []Call{
		{Op: Allreduce, Algorithm: recursiveDoubling, Size: 8}, {Op: Allreduce, Algorithm: nodeAware, Size: 8},
		{Op: Alltoall, Algorithm: pairwise, Size: 4 * kib}, {Op: Alltoall, Algorithm: linear, Size: kib}, {Op: Bcast, Algorithm: splitBinary, Segment: kib, Size: 64 * kib},
	} {
		b.Run(call.Op.String()+"/"+call.Algorithm.String(), func(b *testing.B) {
			g := newRig(b, 512, inBlocks(16), 64*kib)
			for b.Loop() {
				g.play(all(call))
			}
			messages, _ := g.job.Traffic()
			b.ReportMetric(float64(b.Elapsed())/float64(messages), "ns/message")
		})
	}
}
