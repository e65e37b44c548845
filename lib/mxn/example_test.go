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
