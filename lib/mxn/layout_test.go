package mxn

import (
	"encoding/json"
	"os"
	"slices"
	"testing"
)

// WEFT_DARRAY names a file of MPI_Type_create_darray's answers, one JSON object on each line.
func TestOwnershipEqualsMPI(t *testing.T) {
	path := os.Getenv("WEFT_DARRAY")
	if path == "" {
		path = "../../../shared/reference/darray.jsonl"
	}
	file, err := os.Open(path)
	if err != nil {
		t.Skip(err)
	}
	defer func() { _ = file.Close() }()
	for line, decoder := 1, json.NewDecoder(file); decoder.More(); line++ {
		var c struct {
			Shape, Grid, Blocksize []int
			Dist                   []Dist
			Order                  Order
			Owned                  [][]int
		}
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		spec := LayoutSpec{Shape: c.Shape, Order: c.Order}
		for a, dist := range c.Dist {
			spec.Axes = append(spec.Axes, Axis{Dist: dist, Ranks: c.Grid[a], Block: c.Blocksize[a]})
		}
		l := must(NewLayout(spec))
		for rank, want := range c.Owned {
			var got []int
			for index := range l.Owned(rank) {
				got = append(got, index)
			}
			if !slices.Equal(got, want) {
				t.Errorf("line %d, rank %d: got %v, want %v", line, rank, got, want)
			}
		}
	}
}

func TestLayoutsRefuse(t *testing.T) {
	ten, square := []int{10}, []int{6, 6}
	whole := Axis{Dist: None, Ranks: 1}
	top := Patch{0, []int{0, 0}, []int{3, 6}}
	for text, spec := range map[string]LayoutSpec{
		"rank 3 is the last and no rank owns elements 7..10":                {Shape: ten, Axes: []Axis{{Dist: Block, Ranks: 3, Block: 2}}},
		"rank 2 is the last and no rank owns elements 10":                   {Shape: ten, Axes: []Axis{{Dist: Sizes, Ranks: 2, Sizes: []int{4, 5}}}},
		"rank 2 has 7 elements from element 5 on":                           {Shape: ten, Axes: []Axis{{Dist: Sizes, Ranks: 2, Sizes: []int{4, 7}}}},
		"element 2 belongs to rank 3":                                       {Shape: []int{2}, Axes: []Axis{{Dist: Owners, Ranks: 2, Owners: []int{0, 2}}}},
		"on one rank, but the grid has 2":                                   {Shape: ten, Axes: []Axis{{Dist: None, Ranks: 2}}},
		"the first rank is 3":                                               {Shape: ten, Axes: []Axis{{Dist: Cyclic, Ranks: 2, First: 2}}},
		"does not fit in 64 bits":                                           {Shape: []int{1 << 32, 1 << 32}, Axes: []Axis{whole, whole}},
		"rank 1: the size of its storage":                                   {Shape: square, Axes: []Axis{whole, whole}, Ghost: []int{1 << 40, 1 << 40}},
		"rank 1: axis 1 needs 12 cells, but its leading dimension is 11":    {Shape: ten, Axes: []Axis{whole}, Ghost: []int{1}, Leading: []int{11}},
		"rank 1 (patch 1) and rank 2 (patch 2) both own elements (3, 1..6)": {Shape: square, Patches: []Patch{top, {1, []int{2, 0}, square}}},
		"no rank owns elements (4..6, 1..2), next to patch 1 of rank 1":     {Shape: square, Patches: []Patch{top, {1, []int{3, 2}, square}}},
		"patch 1, of rank 1: elements (1..3, 1..6) are not a box within":    {Shape: []int{6, 5}, Patches: []Patch{top}},
		"rank 1 and rank 2 both own element 8":                              {IDs: [][]int{{7, 3}, {7}}},
		"no rank owns elements 2..3, next to one of rank 2":                 {Shape: []int{4}, IDs: [][]int{{3}, {0}}},
		"rank 1 owns element 5, but":                                        {Shape: []int{4}, IDs: [][]int{{4}}},
		"exactly one of":                                                    {Shape: ten},
	} {
		_, err := NewLayout(spec)
		wantError(t, err, text)
	}
}

func TestExtentsAreTheShapeOfTheStorage(t *testing.T) {
	dealt := must(NewLayout(LayoutSpec{
		Shape: []int{5, 4}, Ghost: []int{1, 0}, Leading: []int{0, 9}, Axes: []Axis{{Dist: Cyclic, Ranks: 2}, {Dist: None, Ranks: 1}},
	}))
	patched := must(NewLayout(LayoutSpec{Shape: []int{3, 2}, Ranks: 3, Patches: []Patch{
		{0, []int{0, 0}, []int{1, 2}}, {1, []int{1, 0}, []int{2, 2}}, {0, []int{2, 0}, []int{3, 2}},
	}}))
	got := [][]int{dealt.Extents(0), dealt.Extents(1), patched.Extents(0), patched.Extents(1), patched.Extents(2)}
	if want := [][]int{{5, 9}, {4, 9}, {4}, {1, 2}, {0}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}
