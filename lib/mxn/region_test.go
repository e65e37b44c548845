package mxn

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// A trial is a coupling, with the index of each element of its two regions, written out one by one.
type trial struct {
	specs    [2]LayoutSpec
	coupling Coupling
	elements [2][][]int
}

// share gives some of an unstructured layout's ids to more ranks, and names some senders.
func share(r *rand.Rand, spec *LayoutSpec) {
	if spec.IDs == nil || r.IntN(3) == 0 {
		return
	}
	spec.Shared, spec.Senders = true, map[int]int{}
	for _, id := range slices.Concat(spec.IDs...) {
		for rank, own := range spec.IDs {
			if r.IntN(4) == 0 && !slices.Contains(own, id) {
				spec.IDs[rank] = slices.Insert(own, r.IntN(len(own)+1), id)
				if r.IntN(3) == 0 {
					spec.Senders[id] = rank
				}
			}
		}
	}
}

func naiveBox(b box, order Order) (elements [][]int) {
	for n := range b.volume() {
		index := naiveIndex(n, b.extents(), order)
		for a := range index {
			index[a] += b.lo[a]
		}
		elements = append(elements, index)
	}
	return elements
}

func (tr *trial) region(s side) *Region { return [2]*Region{&tr.coupling.From, &tr.coupling.To}[s] }

// surround makes a layout round a box with the given extents, among which it puts some of 1.
func (tr *trial) surround(r *rand.Rand, s side, extents []int) box {
	extents = slices.Clone(extents)
	for len(extents) < 4 && r.IntN(3) == 0 {
		extents = slices.Insert(extents, r.IntN(len(extents)+1), 1)
	}
	whole, b, shape := r.IntN(5) == 0, wholeBox(extents).clone(), slices.Clone(extents)
	for a := 0; !whole && a < len(shape); a++ {
		b.lo[a] = r.IntN(7 - len(shape))
		b.hi[a] += b.lo[a]
		shape[a] = b.hi[a] + r.IntN(4)
	}
	seam := !whole && s == destination && r.IntN(2) == 0
	spec := randomSpec(r, shape, seam)
	if spec.IDs == nil && r.IntN(5) == 0 && !seam && len(shape) < 4 {
		spec = LayoutSpec{Shape: shape, Order: spec.Order, IDs: make([][]int, 1+r.IntN(4))}
		for _, id := range r.Perm(wholeBox(shape).volume()) {
			rank := r.IntN(len(spec.IDs))
			spec.IDs[rank] = append(spec.IDs[rank], id)
		}
	}
	share(r, &spec)
	for a := 0; seam && a < len(shape); a++ {
		spec.Ghost[a], spec.Leading[a] = r.IntN(3), 0
		b.lo[a] = []int{-spec.Ghost[a], shape[a] + spec.Ghost[a] - extents[a], b.lo[a]}[r.IntN(3)]
		b.hi[a] = b.lo[a] + extents[a]
	}
	if tr.specs[s] = spec; !whole {
		*tr.region(s) = Region{Lower: b.lo, Upper: b.hi}
	}
	return b
}

func (tr *trial) list(r *rand.Rand, s side, n int) {
	shape := []int{1 + r.IntN(3), n + 1 + r.IntN(5)}
	tr.specs[s] = randomSpec(r, shape, false)
	share(r, &tr.specs[s])
	ids := r.Perm(shape[0] * shape[1])[:n]
	if s == source && n > 1 {
		ids[0] = ids[r.IntN(n)]
	}
	*tr.region(s) = Region{IDs: ids}
	for _, id := range ids {
		tr.elements[s] = append(tr.elements[s], naiveIndex(id, shape, tr.specs[s].Order))
	}
}

func randomTrial(r *rand.Rand) (tr trial) {
	extents := make([]int, 1+r.IntN(3))
	for a := range extents {
		extents[a] = min(1, r.IntN(40)) * (1 + r.IntN([]int{150, 14, 4}[len(extents)-1]))
	}
	listed := [2]bool{r.IntN(5) == 0, r.IntN(5) == 0}
	for _, s := range []side{source, destination} {
		switch {
		case listed[s]:
			tr.list(r, s, wholeBox(extents).volume())
		case listed[s.other()]:
			b := tr.surround(r, s, extents)
			tr.elements[s] = naiveBox(b, tr.specs[s].Order)
		default:
			tr.elements[s] = naiveBox(tr.surround(r, s, extents), C)
		}
	}
	if tr.coupling.whole() && !slices.Equal(tr.specs[source].Shape, tr.specs[destination].Shape) ||
		slices.Contains(tr.specs[destination].Shape, 0) && len(tr.elements[source]) == 0 && !tr.coupling.To.whole() {
		return randomTrial(r)
	}
	tr.coupling.Sum = tr.specs[source].Shared && r.IntN(2) == 0
	return tr
}

func (tr *trial) schedule() (*Schedule, error) {
	return NewCoupling(must(NewLayout(tr.specs[source])), must(NewLayout(tr.specs[destination])), tr.coupling)
}

// naiveSent gives what the source sends for each index, and from which ranks.
func naiveSent(spec LayoutSpec, src [][]float64, sum bool) (values map[string]float64, senders map[string][]int) {
	values, senders = map[string]float64{}, map[string][]int{}
	for rank, own := range naiveStorage(spec, len(src)) {
		for cell, c := range own {
			key, named := fmt.Sprint(c.index), false
			if c.index == nil || c.ghost > 0 {
				continue
			}
			if spec.IDs != nil {
				sender, given := spec.Senders[spec.IDs[rank][cell]]
				named = given && sender == rank
			}
			if sum {
				values[key], senders[key] = values[key]+src[rank][cell], append(senders[key], rank)
			} else if senders[key] == nil || named {
				values[key], senders[key] = src[rank][cell], []int{rank}
			}
		}
	}
	return values, senders
}

// expect works out the destination's cells, and the elements between each pair of ranks, one cell at a time.
func (tr *trial) expect(src, dst [][]float64) map[[2]int]int {
	values, senders := naiveSent(tr.specs[source], src, tr.coupling.Sum)
	origin, traffic := map[string]string{}, map[[2]int]int{}
	for n, index := range tr.elements[destination] {
		origin[fmt.Sprint(index)] = fmt.Sprint(tr.elements[source][n])
	}
	for rank, own := range naiveStorage(tr.specs[destination], len(dst)) {
		for cell, c := range own {
			outside := false
			for a, i := range c.index {
				outside = outside || i < 0 || i >= tr.specs[destination].Shape[a]
			}
			if key, picked := origin[fmt.Sprint(c.index)]; picked && (c.ghost == 0 || outside) {
				dst[rank][cell] = values[key]
				for _, sender := range senders[key] {
					traffic[[2]int{sender, rank}]++
				}
			}
		}
	}
	return traffic
}

// exchange applies a schedule as a program with its own transport would.
func exchange(s *Schedule, dst, src [][]float64) error {
	inboxes := make([][]float64, len(dst))
	for rank := range src {
		buffer := must(Pack(s, rank, nil, src[rank]))
		for _, m := range must(s.Sends(rank)) {
			inboxes[m.To], buffer = append(inboxes[m.To], buffer[:m.Elements]...), buffer[m.Elements:]
		}
	}
	for rank := range dst {
		if err := Unpack(s, rank, dst[rank], inboxes[rank]); err != nil {
			return err
		}
	}
	return nil
}

func TestRandomRegionsToRandomRegions(t *testing.T) {
	for seed := range cases(500) {
		tr := randomTrial(rand.New(rand.NewPCG(uint64(seed), 6)))
		s, err := tr.schedule()
		if err != nil {
			t.Fatalf("seed %d: %+v %+v: %v", seed, tr.specs, tr.coupling, err)
		}
		src, want := numbered(s.plan.layouts[source]), filled(s.plan.layouts[destination], -1)
		traffic := tr.expect(src, want)
		for name, apply := range map[string]func(*Schedule, [][]float64, [][]float64) error{"Copy": Copy[float64], "Pack": exchange} {
			got := filled(s.plan.layouts[destination], -1)
			if err := apply(s, got, src); err != nil || !sameParts(got, want) {
				t.Fatalf("seed %d, %s: %+v %+v: %v\ngot  %v\nwant %v", seed, name, tr.specs, tr.coupling, err, got, want)
			}
		}
		received, total := map[[2]int]int{}, 0
		for rank := range want {
			for _, m := range must(s.Receives(rank)) {
				received[[2]int{m.From, m.To}], total = m.Elements, total+m.Elements
			}
		}
		if messages, elements, _ := s.Totals(); !maps.Equal(received, traffic) || messages != len(traffic) || elements != total {
			t.Fatalf("seed %d: %d messages of %d elements, %v; want %v", seed, messages, elements, received, traffic)
		}
	}
}

func TestRandomSharedIDsAgreeInPlace(t *testing.T) {
	for seed := range cases(600) {
		r := rand.New(rand.NewPCG(uint64(seed), 7))
		spec := randomSpec(r, []int{1 + r.IntN(30)}, false)
		if share(r, &spec); !spec.Shared {
			continue
		}
		l, all := must(NewLayout(spec)), naiveBox(wholeBox(spec.Shape), C)
		tr := trial{[2]LayoutSpec{spec, spec}, Coupling{Sum: r.IntN(2) == 0}, [2][][]int{all, all}}
		got, want := numbered(l), numbered(l)
		tr.expect(got, want)
		if err := Copy(must(NewHalo(l, Halo{Sum: tr.coupling.Sum})), got, got); err != nil || !sameParts(got, want) {
			t.Fatalf("seed %d: %+v: %v\ngot  %v\nwant %v", seed, spec, err, got, want)
		}
		for rank, ids := range spec.IDs {
			v := l.view(rank)
			for id := range spec.Shape[0] {
				if cell, found := v.locate([]int{id}); found != slices.Contains(ids, id) || found && ids[cell] != id {
					t.Fatalf("seed %d: rank %d finds %d in cell %d (%v) of %v", seed, rank, id, cell, found, ids)
				}
			}
		}
	}
}

func TestAScheduleFitsOtherGhostWidths(t *testing.T) {
	for seed := range cases(150) {
		r := rand.New(rand.NewPCG(uint64(seed), 8))
		tr := randomTrial(r)
		planned := must(tr.schedule()).plan
		for s := range tr.specs {
			if spec := &tr.specs[s]; spec.IDs == nil {
				a := r.IntN(len(spec.Shape))
				spec.Ghost[a], spec.Leading[a] = spec.Ghost[a]+r.IntN(3), 0
			}
		}
		from, to := must(NewLayout(tr.specs[source])), must(NewLayout(tr.specs[destination]))
		if fits(planned.layouts[source], from) != nil || fits(planned.layouts[destination], to) != nil {
			t.Fatalf("seed %d: the schedule does not fit", seed)
		}
		p := must(planned.fit(from, to))
		src, got, want := numbered(from), filled(to, -1), filled(to, -1)
		tr.expect(src, want)
		if err := Copy(&Schedule{p}, got, src); err != nil || !sameParts(got, want) {
			t.Fatalf("seed %d: %v\ngot  %v\nwant %v", seed, err, got, want)
		}
		if !slices.Equal(p.crossings, planned.crossings) && p.crossings != nil || must(planned.fit(from, to)) != p {
			t.Fatalf("seed %d: it was planned again", seed)
		}
	}
}

func TestHugeRegionsArePlannedByTheirPeriod(t *testing.T) {
	const n = 1 << 28
	dealt, blocks := Axis{Dist: Cyclic, Ranks: 3, Block: 5}, Axis{Dist: Block, Ranks: 4}
	field := grid(t, []int{n + 77, 9, n + 1}, dealt, blocks, Axis{Dist: Cyclic, Ranks: 2})
	region := Region{Lower: []int{70, 8, 1}, Upper: []int{n + 70, 9, n + 1}}
	sheet := grid(t, []int{n, n}, Axis{Dist: Cyclic, Ranks: 7, Block: 3}, blocks)
	seam := must(NewLayout(LayoutSpec{Shape: []int{2, n, n}, Ghost: []int{1, 0, 0}, Axes: []Axis{{Dist: None, Ranks: 1}, blocks, blocks}}))
	for to, c := range map[*Layout]Coupling{sheet: {From: region}, seam: {From: region, To: must(seam.Face(0, -1))}} {
		s := must(NewCoupling(field, to, c))
		for rank := range to.Ranks() {
			got := 0
			for _, m := range must(s.Receives(rank)) {
				got += m.Elements
			}
			if want := to.Count(rank) / (to.Size() / n / n); got != want {
				t.Errorf("rank %d of %v receives %d elements, want %d", rank, to.Shape(), got, want)
			}
		}
	}
}

func TestCouplingsRefuse(t *testing.T) {
	whole, halves := Axis{Dist: None, Ranks: 1}, Axis{Dist: Block, Ranks: 2}
	cube, sheet := grid(t, []int{4, 5, 6}, whole, whole, halves), grid(t, []int{5, 4}, whole, halves)
	dealt := must(NewLayout(LayoutSpec{Shape: []int{6}, Ghost: []int{1}, Axes: []Axis{{Dist: Cyclic, Ranks: 2}}}))
	mesh := must(NewLayout(LayoutSpec{IDs: [][]int{{9, 3}, {4}}}))
	crowd := must(NewLayout(LayoutSpec{IDs: slices.Repeat([][]int{{7}}, 1000), Shared: true}))
	span := func(lo, hi int) Region { return Region{Lower: []int{lo}, Upper: []int{hi}} }
	ids := func(ids ...int) Region { return Region{IDs: ids} }
	for text, c := range map[string]struct {
		from, to *Layout
		Coupling
	}{
		"has the 4 x 5 x 1 elements (1..4, 1..5, 6), and the destination the 5 x 4": {cube, sheet, Coupling{From: must(cube.Face(2, 5))}},
		"the source has 2 listed elements, and the destination the 3 elements":      {mesh, dealt, Coupling{From: ids(3, 4), To: span(0, 3)}},
		"source's region: (0) reaches outside the array, whose axis 1":              {dealt, dealt, Coupling{From: span(-1, 0), To: span(0, 1)}},
		"axis 1 has indices 1 to 6, and ghost cells to a width of 1":                {dealt, dealt, Coupling{From: span(0, 2), To: span(6, 8)}},
		"surround a box, but rank 1 owns separate blocks":                           {dealt, dealt, Coupling{From: span(0, 1), To: span(6, 7)}},
		"ends before it begins on axis 1":                                           {dealt, dealt, Coupling{From: span(3, 1)}},
		"its corners have 1 and 1 indices, but the array has 3 axes":                {cube, dealt, Coupling{From: span(0, 6)}},
		"entry 2 is element 6, which no rank of the source owns":                    {mesh, dealt, Coupling{From: ids(3, 5), To: ids(0, 1)}},
		"entries 1 and 3 are both element 2":                                        {mesh, dealt, Coupling{From: ids(3, 4, 9), To: ids(1, 0, 1)}},
		"they lack element 5, of rank 2":                                            {cube, mesh, Coupling{From: ids(3, 9)}},
		"that is a box; list the ids":                                               {dealt, mesh, Coupling{From: span(0, 3)}},
		"without a shape have no boxes":                                             {mesh, dealt, Coupling{From: span(0, 3)}},
		"both corners and ids":                                                      {dealt, dealt, Coupling{From: Region{Lower: []int{0}, IDs: []int{1}}}},
		"does not share ids":                                                        {mesh, mesh, Coupling{Sum: true}},
		"more than the limit":                                                       {crowd, crowd, Coupling{Sum: true}},
	} {
		_, err := NewCoupling(c.from, c.to, c.Coupling)
		wantError(t, err, text)
	}
	_, err := cube.Face(1, 5)
	wantError(t, err, "no face at 6: axis 2 has indices 1 to 5")
}

func TestPackingRefuses(t *testing.T) {
	l := must(NewLayout(LayoutSpec{IDs: [][]int{{0, 1}, {1}}, Shared: true}))
	s := must(NewHalo(l, Halo{Sum: true}))
	_, err := Pack(s, 2, nil, []int{1})
	wantError(t, err, "the source has ranks 1 to 2, not 3")
	_, err = Pack(s, 0, nil, []int{1})
	wantError(t, err, "rank 1 of the source should have 2 elements, but 1")
	wantError(t, Unpack(s, 1, []int{0}, []int{1}), "rank 2 of the destination receives 2 elements, but the buffer has 1")
	wantError(t, Unpack(s, 1, []string{""}, []string{"a", "b"}), "not string")
	s.Free()
	_, err = s.Sends(0)
	wantError(t, err, "freed")
}
