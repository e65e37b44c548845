package mxn

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func sameParts(a, b [][]float64) bool { return slices.EqualFunc(a, b, slices.Equal) }

func TestRandomLayoutsToRandomLayouts(t *testing.T) {
	for seed := range cases(1500) {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		shape := randomShape(r)
		fromSpec, toSpec := randomSpec(r, shape, false), randomSpec(r, shape, false)
		from, to := must(NewLayout(fromSpec)), must(NewLayout(toSpec))
		s := must(NewSchedule(from, to))
		src, dst := naiveValues(naiveStorage(fromSpec, from.Ranks()), -1), filled(to, -2)
		if err := Copy(s, dst, src); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if want := naiveValues(naiveStorage(toSpec, to.Ranks()), -2); !sameParts(dst, want) {
			t.Fatalf("seed %d: %+v to %+v\ngot  %v\nwant %v", seed, fromSpec, toSpec, dst, want)
		}
		sent, received, count := make([]int, from.Ranks()), make([]int, to.Ranks()), 0
		for m := range s.Messages() {
			sent[m.From] += m.Elements
			received[m.To] += m.Elements
			count++
		}
		for i, sums := range [][]int{sent, received} {
			for rank, n := range sums {
				if want := s.plan.layouts[i].Count(rank); n != want {
					t.Fatalf("seed %d: the messages of %v rank %d hold %d elements, want %d", seed, side(i), rank, n, want)
				}
			}
		}
		if messages, elements, _ := s.Totals(); messages != count || elements != from.Size() {
			t.Fatalf("seed %d: totals %d and %d, want %d and %d", seed, messages, elements, count, from.Size())
		}
	}
}

func TestCellsAreFoundByPositionAndByIndex(t *testing.T) {
	for seed := range cases(400) {
		r := rand.New(rand.NewPCG(uint64(seed), 2))
		spec := randomSpec(r, randomShape(r), false)
		l := must(NewLayout(spec))
		for rank, cells := range naiveStorage(spec, l.Ranks()) {
			v, n := l.view(rank), 0
			for linear, cell := range l.Owned(rank) {
				if index := naiveIndex(linear, spec.Shape, spec.Order); !slices.Equal(cells[cell].index, index) || v.nth(n) != cell {
					t.Fatalf("seed %d: element %d of rank %d is %v in cell %d and %d, which holds %v", seed, n, rank, index, cell, v.nth(n), cells[cell])
				}
				n++
			}
			for cell, c := range cells {
				if c.index == nil {
					continue
				}
				if got, ok := v.locate(c.index); !ok || !slices.Equal(cells[got].index, c.index) || c.ghost == 0 && got != cell {
					t.Fatalf("seed %d: rank %d finds %v in cell %d (%v), want %d", seed, rank, c.index, got, ok, cell)
				}
			}
		}
	}
}

func TestRandomHalos(t *testing.T) {
	for seed := range cases(500) {
		r := rand.New(rand.NewPCG(uint64(seed), 3))
		spec := randomSpec(r, randomShape(r), true)
		spec.Ghost[0], spec.Leading[0] = 1+r.IntN(3), 0
		h := Halo{FacesOnly: r.IntN(2) == 0}
		for a, n := range spec.Shape {
			h.Periodic = append(h.Periodic, r.IntN(2) == 0 && spec.Ghost[a] <= n)
		}
		l := must(NewLayout(spec))
		cells := naiveStorage(spec, l.Ranks())
		got, want := naiveValues(cells, -1), naiveValues(cells, -1)
		for rank, own := range cells {
			for n, c := range own {
				inside := c.index != nil && (c.ghost <= 1 || !h.FacesOnly)
				for a, i := range c.index {
					c.index[a] = (i + spec.Shape[a]) % spec.Shape[a]
					inside = inside && (h.Periodic[a] || i >= 0 && i < spec.Shape[a])
				}
				if inside {
					want[rank][n] = valueOf(c.index)
				}
			}
		}
		if err := Copy(must(NewHalo(l, h)), got, got); err != nil || !sameParts(got, want) {
			t.Fatalf("seed %d: %+v %+v: %v\ngot  %v\nwant %v", seed, spec, h, err, got, want)
		}
	}
}

func TestHugeAxesArePlannedByTheirPeriod(t *testing.T) {
	shape := []int{1<<50 + 12345}
	layouts := []*Layout{
		grid(t, shape, Axis{Dist: Block, Ranks: 7}),
		grid(t, shape, Axis{Dist: Cyclic, Ranks: 5}),
		grid(t, shape, Axis{Dist: Cyclic, Ranks: 6, Block: 64, First: 2}),
		must(NewLayout(LayoutSpec{Shape: shape, Patches: []Patch{{0, []int{9}, shape}, {1, []int{0}, []int{9}}}})),
	}
	for i, from := range layouts {
		for j, to := range layouts {
			received := make([]int, to.Ranks())
			for m := range must(NewSchedule(from, to)).Messages() {
				received[m.To] += m.Elements
			}
			for rank, n := range received {
				if n != to.Count(rank) {
					t.Errorf("layout %d to %d: rank %d receives %d elements, want %d", i, j, rank, n, to.Count(rank))
				}
			}
		}
	}
}

func TestExtrapolateKeepsUnchangedAxes(t *testing.T) {
	shape := []int{12, 10}
	rows := Axis{Dist: Cyclic, Ranks: 3}
	from := grid(t, shape, Axis{Dist: Block, Ranks: 2}, Axis{Dist: None, Ranks: 1})
	old := must(NewSchedule(from, grid(t, shape, rows, Axis{Dist: Block, Ranks: 2})))
	to := grid(t, shape, rows, Axis{Dist: Cyclic, Ranks: 4})
	s := must(old.Extrapolate(nil, to))
	if s.plan.crossings[0] != old.plan.crossings[0] {
		t.Error("the unchanged axis was planned again")
	}
	old.Free()
	if got, want := slices.Collect(s.Messages()), slices.Collect(must(NewSchedule(from, to)).Messages()); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	_, err := old.Extrapolate(nil, nil)
	wantError(t, err, "freed")
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestSchedulesRefuse(t *testing.T) {
	block := func(n int) *Layout { return grid(t, []int{n}, Axis{Dist: Block, Ranks: 4}) }
	ids := func(ids ...[]int) *Layout { return must(NewLayout(LayoutSpec{IDs: ids})) }
	dealt := func(b int) *Layout { return grid(t, []int{1 << 60}, Axis{Dist: Cyclic, Ranks: 4, Block: b}) }
	for text, layouts := range map[string][2]*Layout{
		"the source lacks elements (9..12), which begin on rank 3 of the destination": {block(8), block(12)},
		"rank 2 of the source owns element 71, which the destination lacks":           {ids([]int{9}, []int{70}), ids([]int{80, 9})},
		"rank 2 of the destination owns element 2, which the source lacks":            {ids([]int{0, 5}), block(2)},
		"more than the limit": {dealt(10_000_019), dealt(10_000_079)},
	} {
		_, err := NewSchedule(layouts[0], layouts[1])
		wantError(t, err, text)
	}
}

func TestCopyRefusesPartsOfOtherSizes(t *testing.T) {
	declared := grid(t, []int{14}, Axis{Dist: Block, Ranks: 4})
	supplied := grid(t, []int{14}, Axis{Dist: Sizes, Ranks: 4, Sizes: []int{2, 3, 4, 5}})
	dst := filled(declared, 0)
	wantError(t, Copy(must(NewSchedule(declared, declared)), dst, filled(supplied, 1)), "rank 1 of the source should have 4 elements, but 2")
	if !sameParts(dst, filled(declared, 0)) {
		t.Error("elements moved before the refusal")
	}
}
