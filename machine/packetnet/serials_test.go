package packetnet

import (
	"math/rand/v2"
	"testing"

	"weft/machine/fabric"
)

func TestSerialsCountEachPairOnItsOwn(t *testing.T) {
	random, ids := rand.New(rand.NewPCG(1, 2)), []int{1, 2, 63, 64, 65, 128, 257, fabric.MaxNodes}
	s, want := serials{map[uint64]uint64{}, map[uint64]int{}}, map[[2]int]int{}
	for range 500 {
		from, to := ids[random.IntN(len(ids))], ids[random.IntN(len(ids))]
		if got := s.next(pairOf(&fabric.Node{ID: from}, &fabric.Node{ID: to})); got != want[[2]int{from, to}] {
			t.Fatalf("%d to %d: got %d, want %d", from, to, got, want[[2]int{from, to}])
		}
		want[[2]int{from, to}]++
	}
}
