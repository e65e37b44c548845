package collective

import (
	"strings"
	"testing"

	"weft/machine/units"
)

// Each bound of the libraries' rules is tried from both sides. The traits are n for not blocking, o for a reduction that
// must keep its order, c for a program's own that need not, and 4 for four ranks on a node.
func TestLibrariesChooseAsTheRealOnesDo(t *testing.T) {
	type bound struct {
		op           Op
		ranks        int
		traits       string
		last         units.Size
		upTo, beyond Choice
	}
	by := func(a Algorithm) Choice { return Choice{Algorithm: a} }
	for library, bounds := range map[Library][]bound{
		OpenMPI: {
			{Allreduce, 64, "4", 9999, by(recursiveDoubling), by(ring)},
			{Allreduce, 64, "o", 9999, by(recursiveDoubling), by(reduceBcast)},
			{Allreduce, 2048, "", 16 * kib, by(reduceBcast), by(ring)},
			{Allreduce, 4, "", 4 * mib, by(ring), Choice{segmentedRing, mib}},
			{Allreduce, 4, "n", 65535, by(reduceBcast), by(ring)},
			{Alltoall, 13, "", 199, by(bruck), by(linear)},
			{Alltoall, 12, "", 1, by(linear), by(linear)},
			{Alltoall, 12, "", 2999, by(linear), by(pairwise)},
			{Allgather, 16, "", 3124, by(recursiveDoubling), by(neighborExchange)},
			{Allgather, 25, "", 1999, by(bruck), by(ring)},
			{Allgatherv, 16, "", 3124, by(bruck), by(neighborExchange)},
			{Barrier, 16, "4", 0, by(recursiveDoubling), by(recursiveDoubling)},
			{Barrier, 12, "", 0, by(dissemination), by(dissemination)},
			{Bcast, 16, "", 2047, by(binomialDoubling), Choice{splitBinary, kib}},
			{Bcast, 16, "", 370727, Choice{splitBinary, kib}, Choice{pipeline, 8 * kib}},
			{Bcast, 8, "", 3650551, Choice{splitBinary, 8 * kib}, Choice{pipeline, 128 * kib}},
			{Bcast, 16, "", 2243726, Choice{pipeline, 8 * kib}, Choice{pipeline, 16 * kib}},
			{Bcast, 16, "", 6259259, Choice{pipeline, 16 * kib}, Choice{pipeline, 64 * kib}},
			{Reduce, 7, "", 511, by(linear), by(binomial)},
			{Reduce, 7, "", 20479, by(binomial), Choice{binary, 32 * kib}},
			{Reduce, 64, "", 2047, by(binomial), Choice{binomial, kib}},
			{Reduce, 64, "", 106638, Choice{binomial, kib}, Choice{pipeline, kib}},
			{Reduce, 4, "", 68879, Choice{binary, 32 * kib}, Choice{pipeline, 32 * kib}},
			{Reduce, 4, "", 721113, Choice{pipeline, 32 * kib}, Choice{pipeline, 64 * kib}},
			{Reduce, 11, "o", 2047, by(linear), by(inOrderBinary)},
			{Gather, 11, "", 1023, by(binomial), by(linear)},
			{Gather, 61, "", 6000, by(binomial), Choice{linearSync, kib}},
			{Gather, 4, "", 92160, Choice{linearSync, kib}, Choice{linearSync, 32 * kib}},
			{Scatter, 11, "", 299, by(binomial), by(linear)},
			{ReduceScatter, 12, "", 1024, by(recursiveHalving), by(ring)},
			{ReduceScatter, 16, "", 16384, by(recursiveHalving), by(ring)},
			{Scan, 16, "4", 8, by(linear), by(linear)},
		},
		MPICH: {
			{Allreduce, 2, "", 8, by(recursiveDoubling), by(rabenseifner)},
			{Allreduce, 100, "", 63 * 8, by(recursiveDoubling), by(rabenseifner)},
			{Allreduce, 16, "c", mib, by(recursiveDoubling), by(recursiveDoubling)},
			{Allreduce, 4, "4", 8, by(nodeAware), by(nodeAware)},
			{Allreduce, 16, "4o", 8, by(recursiveDoubling), by(recursiveDoubling)},
			{Allreduce, 16, "4n", 2048, by(recursiveDoubling), by(rabenseifner)},
			{Alltoall, 8, "", 1, by(scattered), by(scattered)},
			{Alltoall, 9, "4", 256, by(bruck), by(scattered)},
			{Alltoall, 9, "n", 2048, by(bruck), by(scattered)},
			{Alltoall, 8, "", 32768, by(scattered), by(pairwiseXor)},
			{Alltoall, 7, "", 32768, by(scattered), by(pairwise)},
			{Allgather, 16, "4", 32767, by(recursiveDoubling), by(ring)},
			{Allgather, 20, "", 4095, by(bruck), by(ring)},
			{Barrier, 16, "", 0, by(dissemination), by(dissemination)},
			{Barrier, 16, "4", 0, by(nodeAware), by(nodeAware)},
			{Bcast, 7, "", mib, by(binomial), by(binomial)},
			{Bcast, 8, "", 12288, by(binomial), by(scatterDoubling)},
			{Bcast, 8, "", 524288, by(scatterDoubling), by(scatterRing)},
			{Bcast, 9, "", 12288, by(binomial), by(scatterRing)},
			{Bcast, 12, "4", 12287, by(nodeAware), by(binomial)},
			{Bcast, 16, "4", 524287, by(nodeAware), by(scatterDoubling)},
			{Reduce, 16, "", 2048, by(binomial), by(rabenseifner)},
			{Reduce, 16, "4", 2048, by(nodeAware), by(nodeAware)},
			{ReduceScatterBlock, 16, "", 32767, by(recursiveHalving), by(pairwise)},
			{Scan, 16, "4", 8, by(nodeAware), by(nodeAware)},
			{Exscan, 16, "4", 8, by(recursiveDoubling), by(recursiveDoubling)},
		},
	} {
		for _, b := range bounds {
			has := func(trait string) bool { return strings.Contains(b.traits, trait) }
			for i, want := range []Choice{b.upTo, b.beyond} {
				s := schedule{group: &group{size: b.ranks, nodeOf: inBlocks(either(has("4"), 4, 1))}, call: sized(b.op, Automatic, b.ranks, b.last+units.Size(i))}
				s.call.Library, s.call.Nonblocking = library, has("n")
				if has("o") || has("c") {
					s.call.Reduction = Custom("own", has("c"), nil, nil)
				}
				if err := s.call.prepare(0, b.ranks); err != nil {
					t.Fatal(err)
				}
				if s.begin(); s.choice != want {
					t.Errorf("%v, %v of %d bytes on %d ranks (%s): chose %v, want %v", library, b.op, s.call.Size, b.ranks, b.traits, s.choice, want)
				}
			}
		}
	}
}

func TestUnevenSizesThatDisagreeNameBothCalls(t *testing.T) {
	for _, op := range []Op{Gatherv, Scatterv} {
		for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}} {
			g := newRig(t, 3, apart, noLimit)
			var err error
			for i := 0; i < 3 && err == nil; i++ {
				rank := order[i]
				call := Call{Op: op, Size: 10, File: "trace", Line: 7 + rank, Sizes: either(rank == 0, []units.Size{10, 10, 11}, nil)}
				err = g.runs[rank].Start(g.job.World(), rank, call)
			}
			for _, want := range []string{"10 bytes", "11 bytes", "rank 1 called", "trace:7", "rank 3 called", "trace:9"} {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("%v: got %v, want %q in it", op, err, want)
				}
			}
		}
	}
}
