package mxn_test

import (
	"fmt"
	"log"

	"weft/lib/mxn"
)

func ExampleCopy() {
	layout := func(dist mxn.Dist, ranks int) *mxn.Layout {
		l, err := mxn.NewLayout(mxn.LayoutSpec{Shape: []int{6}, Axes: []mxn.Axis{{Dist: dist, Ranks: ranks}}})
		if err != nil {
			log.Fatal(err)
		}
		return l
	}
	schedule, err := mxn.NewSchedule(layout(mxn.Block, 2), layout(mxn.Cyclic, 3))
	if err != nil {
		log.Fatal(err)
	}
	src := [][]string{{"a", "b", "c"}, {"d", "e", "f"}}
	dst := [][]string{make([]string, 2), make([]string, 2), make([]string, 2)}
	if err := mxn.Copy(schedule, dst, src); err != nil {
		log.Fatal(err)
	}
	fmt.Println(dst)
	// Output: [[a d] [b e] [c f]]
}

// Two ranks send the last row of a field to a vector on two others. Here the transport is
// a channel for each pair of ranks; it could be sockets, or MPI_Alltoallv.
func ExamplePack() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	field, err := mxn.NewLayout(mxn.LayoutSpec{Shape: []int{2, 4}, Axes: []mxn.Axis{{Dist: mxn.None, Ranks: 1}, {Dist: mxn.Block, Ranks: 2}}})
	check(err)
	vector, err := mxn.NewLayout(mxn.LayoutSpec{Shape: []int{4}, Axes: []mxn.Axis{{Dist: mxn.Cyclic, Ranks: 2}}})
	check(err)
	row, err := field.Face(0, 1)
	check(err)
	schedule, err := mxn.NewCoupling(field, vector, mxn.Coupling{From: row})
	check(err)

	wires := map[mxn.Message]chan []float64{}
	for m := range schedule.Messages() {
		wires[m] = make(chan []float64, 1)
	}
	for rank, cells := range [][]float64{{11, 12, 21, 22}, {13, 14, 23, 24}} {
		buffer, err := mxn.Pack(schedule, rank, nil, cells)
		check(err)
		sends, err := schedule.Sends(rank)
		check(err)
		for _, m := range sends {
			wires[m] <- buffer[:m.Elements]
			buffer = buffer[m.Elements:]
		}
	}
	for rank := range vector.Ranks() {
		receives, err := schedule.Receives(rank)
		check(err)
		var buffer []float64
		for _, m := range receives {
			buffer = append(buffer, <-wires[m]...)
		}
		cells := make([]float64, vector.Cells(rank))
		check(mxn.Unpack(schedule, rank, cells, buffer))
		fmt.Println(cells)
	}
	// Output:
	// [21 23]
	// [22 24]
}
